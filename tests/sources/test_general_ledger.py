import json
import shutil
from pathlib import Path

import openpyxl
import pytest

import chargebook
from tests.helpers import by_case, by_columns
from tests.records import batch, dispute, saved, settled, table, transaction, webhook

LACKING, EXTRA = "posted, and not in the general ledger", "in the general ledger, and not posted"
JOURNAL = "Date,Journal,Account,Description,Debit,Credit"


@pytest.fixture
def stripe():
    return saved(
        "stripe.json",
        dispute("won", transaction(), transaction("txn_2", 5000, 0, day=20)),
        dispute(
            "lost",
            transaction("txn_3", -8000, day=14, source="du_2"),
            id_="du_2",
            amount=8000,
            charge="ch_2",
        ),
    )


def differences(*paths, **options):
    found = by_columns(*paths, as_at="2026-03-31", **options).general_ledger
    return found.select("difference", "case", "amount").rows()


def journals(*entries):
    rows = [
        row
        for number, (day, debit, credit, text, amount) in enumerate(entries)
        for row in (
            f"2026-03-{day:02},J{number},{debit},{text},{amount},",
            f"2026-03-{day:02},J{number},{credit},{text},,{amount}",
        )
    ]
    return table("books.csv", JOURNAL, *rows)


BOOKED = [
    (1, "Stripe clearing", "Sales", "Sale ch_1", "50.00"),
    (3, "Chargebacks", "Stripe clearing", "du_1", "50.00"),
    (3, "Bank fees", "Stripe clearing", "Fee on txn_1", "15.00"),
    (15, "Chargebacks", "Stripe clearing", "Dispute on ch_2 with its fee", "95.00"),
    (21, "Stripe clearing", "Chargebacks", "Chargeback won", "50.00"),
]


def test_both_legs_of_right_journals_agree(stripe):
    assert differences(stripe, journals(*BOOKED)) == []


def test_what_the_books_lack_and_what_only_they_have(stripe, cli):
    books = journals(
        *BOOKED[:-1], BOOKED[1], (30, "Chargebacks", "Stripe clearing", "Ann Lee", "7.00")
    )
    assert differences(stripe, books, accounts="chargebacks")[:2] == [
        (EXTRA, "du_1", "-50.00"),
        (EXTRA, None, "-7.00"),
    ]
    assert differences(stripe, books) == [
        (EXTRA, "du_1", "-50.00"),
        (EXTRA, None, "-7.00"),
        (LACKING, "du_1", "50.00"),
    ]
    result = cli(
        "reconcile", stripe, "--general-ledger", books, "--format", "json", "--fail-on-breaks"
    )
    report = json.loads(result.stdout)
    assert (result.exit_code, len(report["general_ledger"])) == (1, 3)
    assert {each["verdict"] for each in report["cases"]} == {"RECONCILED"}
    assert LACKING in " ".join(report["cases"][0]["warnings"])
    assert "Ann Lee" not in result.output


def test_an_entry_on_the_wrong_side_is_found(stripe):
    books = journals(
        *BOOKED[:3], (15, "Stripe clearing", "Chargebacks", "du_2", "95.00"), BOOKED[4]
    )
    assert (EXTRA, "du_2", "95.00") in differences(stripe, books)


def test_a_journal_that_was_reversed_comes_to_nothing(stripe):
    slip = [
        (4, "Chargebacks", "Stripe clearing", "du_1", "5.00"),
        (5, "Stripe clearing", "Chargebacks", "du_1", "5.00"),
    ]
    assert differences(stripe, journals(*BOOKED, *slip)) == []


def test_a_months_total_takes_its_postings(stripe):
    books = journals(
        (31, "Chargebacks", "Stripe clearing", "March", "80.00"),
        (31, "Dispute fees", "Stripe clearing", "March", "30.00"),
    )
    assert differences(stripe, books) == []


def test_a_report_with_account_headings_and_totals(stripe):
    books = table(
        "report.csv",
        "Account Transactions",
        "Date,Source,Description,Reference,Debit,Credit,Running Balance",
        "Chargebacks",
        "Opening Balance,,,,10.00,,10.00",
        "3 Mar 2026,Spend Money,,ch_1,65.00,,75.00",
        "14 Mar 2026,Spend Money,,,95.00,,170.00",
        "Total Chargebacks,,,,170.00,,",
        "Rent",
        "20 Mar 2026,Receive Money,,,,50.00,",
    )
    result = by_columns(stripe, books, as_at="2026-03-31")
    assert result.general_ledger.select("posting", "amount").rows() == [("txn_2", "50.00")]
    assert result.problems == ()
    result.write("report.xlsx")
    assert openpyxl.load_workbook("report.xlsx")["General ledger"].max_row == 2


def test_converted_postings_are_compared_as_settled():
    hooks = saved("hooks.json", webhook("CHARGEBACK", currency="USD"))
    rows = batch(1, settled("Chargeback", currency="USD", fee="7.5", net=("EUR", "50.50")))
    for amount, count in (("50.50", 0), ("57.50", 3)):
        books = table("books.csv", "Date,Amount,Text", f"2026-03-20,{amount},Chargeback P1")
        assert len(differences(hooks, rows, general_ledger=books)) == count


def test_it_serves_the_five_tables_and_changes_no_verdict(book):
    books = table("books.csv", JOURNAL, "2026-05-01,J1,Chargebacks,CB-1002,2340.50,")
    result = by_columns(book, general_ledger=books)
    assert result.cases["verdict"].equals(by_columns(book).cases["verdict"])
    assert result.general_ledger.filter(case="CB-1002")["amount"].to_list() == ["-15.00"]
    assert by_case(result)["CB-1002"]["warnings"]
    assert by_columns(book).general_ledger is None


def test_bad_books_are_reported(stripe):
    books = table("books.csv", JOURNAL, "2026-03-03,J1,Chargebacks,du_1,5O.00,")
    assert [(e.row, e.severity) for e in by_columns(stripe, books).problems] == [(2, "error")]
    with pytest.raises(chargebook.InputError, match="no header row has a date"):
        by_columns(stripe, general_ledger=table("other.csv", "a,b", "1,2"))
    with pytest.raises(chargebook.ChargebookError, match="There are: Bank fees, Chargebacks"):
        by_columns(stripe, journals(*BOOKED), accounts=["Rent"])


def test_a_second_booking_in_other_accounts_is_found(stripe):
    books = journals(*BOOKED, (16, "Chargeback losses", "Fees payable", "du_2", "95.00"))
    assert differences(stripe, books) == [(EXTRA, "du_2", "-95.00")]


def test_overlapping_exports_add_only_what_is_new(stripe):
    assert differences(stripe, journals(*BOOKED), shutil.copy("books.csv", "again.csv")) == []


def test_a_mapping_reads_other_titles_and_may_ignore_lines(stripe):
    Path("map.toml").write_text(
        '[[tables]]\nholds = "general_ledger"\nvalues.account = { Budget = "ignore" }\n'
        'columns = { date = "Tag", account = "Konto", description = "Zweck", amount = "Wert" }'
    )
    rows = "2026-03-03,Chargebacks,du_1,15.00", "2026-03-15,Budget,du_2,95.00"
    found = differences(
        stripe, table("buch.csv", "Tag,Konto,Zweck,Wert", *rows), mapping="map.toml"
    )
    assert {case for _, case, amount in found if amount == "-80.00"} == {"du_2"}


def test_a_statement_that_lies_among_the_five_tables_is_skipped(book):
    table("book/bank.csv", JOURNAL, "03/04/2026,J1,Bank,Chargeback,1.00,")
    result = by_columns(book)
    assert (result.general_ledger, [e.severity for e in result.problems]) == (None, ["warning"])


@pytest.mark.parametrize("placeholder", ["nan", "N/A"])
def test_a_placeholder_for_an_amount_is_a_bad_row(stripe, placeholder):
    books = journals((3, "Chargebacks", "Stripe clearing", "du_1", placeholder))
    found = by_columns(stripe, books, as_at="2026-03-31").problems
    assert [(each.row, each.message) for each in found] == [(n, "Amount is empty") for n in (2, 3)]
