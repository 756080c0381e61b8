"""Processors' files, after a spreadsheet or a script has saved them again."""

import re
from datetime import datetime, time
from pathlib import Path

import pytest
from openpyxl import Workbook

from tests.helpers import append, by_columns, read_rows
from tests.records import SCENARIOS, dispute, only, reasons, saved, table, transaction
from tests.sources.processors import test_braintree as braintree
from tests.sources.processors import test_paypal as paypal

STRIPE_LEDGER = "balance_transaction_id,created_utc,currency,gross,fee,source_id,reporting_category"


def workbook(*rows):
    made = Workbook()
    for row in rows:
        made.active.append(row)
    made.save("a.xlsx")
    return "a.xlsx"


def test_paypals_typed_times_still_order_a_days_rows():
    folder = SCENARIOS / "paypal"
    header, *rows = read_rows(folder / "activity.csv")
    typed = (
        [datetime.strptime(day, "%m/%d/%Y"), time.fromisoformat(clock), *rest]
        for day, clock, *rest in rows
    )
    found, clean = (
        by_columns(folder / "disputes.json", each, as_at="2026-04-30").lines
        for each in (workbook(header, *typed), folder / "activity.csv")
    )
    assert found.equals(clean)


def test_an_error_in_a_cell_is_not_a_blank():
    header = ["Date", "Type", "Currency", "Gross", "Fee", "Transaction ID", "Reference Txn ID"]
    row = ["2026-03-05", "Chargeback", "USD", -50, "#REF!", "CB1", "SALE"]
    paths = saved("d.json", paypal.dispute()), workbook(header, row)
    found = by_columns(*paths, as_at="2026-03-05")
    assert found.cases["verdict"].to_list() == ["HELD"]
    assert [str(each) for each in found.problems if "#REF!" in each.message] == [
        "a.xlsx, row 2: Fee '#REF!' is not an amount (case PP-1)"
    ]


def test_a_line_of_totals_under_a_settlement_report_is_passed_over():
    paths = saved("d.json", paypal.dispute()), paypal.settlement(paypal.DEBIT)
    clean = by_columns(*paths, as_at="2026-03-31")
    append(Path(paths[1]), "Total,,,,,,5000,")
    found = by_columns(*paths, as_at="2026-03-31")
    assert (found.problems, found.cases.rows()) == (clean.problems, clean.cases.rows())


def test_a_count_of_pages_may_have_become_a_float():
    folder = SCENARIOS / "paypal"
    text, count = re.subn(
        r'("total_pages": 1)', r"\1.0", (folder / "transactions.json").read_text()
    )
    Path("a.json").write_text(text)
    found = by_columns(folder / "disputes.json", "a.json", as_at="2026-04-30")
    assert (count, found.cases["verdict"].to_list().count("RECONCILED")) == (1, 8)


@pytest.mark.parametrize(("mark", "is_held"), [("WAHR", True), ("1", True), ("FALSCH", False)])
def test_stripes_mark_of_an_automatic_refund_in_other_words(mark, is_held):
    disputes = table(
        "d.csv",
        "id,Dispute Created (UTC),Dispute Amount,Dispute Currency,Status,Charge ID,"
        "Is Visa Rapid Dispute Resolution",
        f"du_1,2026-03-02,50.00,usd,lost,ch_1,{mark}",
    )
    ledger = table("l.csv", STRIPE_LEDGER, "txn_1,2026-03-02,usd,-50.00,15.00,du_1,dispute")
    case = only(disputes, ledger, as_at="2026-03-02")
    assert ("automatic refund" in reasons(case)) is is_held


def test_a_stripe_object_is_known_in_any_letter_case():
    path = saved("d.json", dispute("lost", transaction(), object=" Dispute"))
    assert only(path)["verdict"] == "RECONCILED"


def test_the_date_order_that_a_message_asks_for_serves_json_too():
    path = saved("d.json", braintree.dispute("open", reply_by_date="04/07/2026"))
    assert only(path, braintree.postings(), date_order="dmy")["days_left"] == 4
