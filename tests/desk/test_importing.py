import hashlib
import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

import chargebook
from chargebook.evaluation import books
from chargebook.store import log
from tests.helpers import append, edit, read_rows, write_rows
from tests.office import POSTINGS
from tests.records import AS_AT, SCENARIOS, rulebook, table

REVERSAL = "CB-1003,PST-5000,2026-06-02,REVERSAL,CR,64.90,PST-4008"


def one_off(*paths, **options):
    found = chargebook.reconcile(*paths, **{"reader": "none"} | options).breaks
    return {
        case: tuple(rest) for case, *rest in found.select("case", "verdict", "gap_amount").rows()
    }


def test_the_breaks_are_those_of_a_one_off_run_and_a_repeat_adds_nothing(office, book, model):
    first = office.load(book, reader="local")
    assert office.verdicts() == one_off(book, reader="local")
    assert {"currency": "JPY", "debits": "51000", "credits": "1500"} in first["control_totals"]
    again = office.load(book, reader="local")
    assert again["import"] is None
    assert again["flags"][0].startswith("Repeated:")
    (recorded,) = office.get("imports")
    digest = hashlib.sha256((book / "cases.csv").read_bytes()).hexdigest()
    assert digest in [each["sha256"] for each in recorded["files"]]
    assert recorded["rulebooks"][0].startswith("CLR-2026 ")
    # The claims are kept, so an import with no reader does not lose them.
    office.load(table("more.csv", POSTINGS, "CB-1002,X,2026-05-30,REP-CREDIT,CR,2340.50,"))
    assert "CB-1002" not in office.breaks()


def test_a_book_in_overlapping_pieces_is_the_whole_book(office, tmp_path):
    books.write(Path("whole"), Path("key.jsonl"), 300, None)
    shutil.copytree("whole", "first")
    header, *rows = read_rows(Path("whole/postings.csv"))
    by_day = sorted(rows, key=lambda row: row[header.index("date")])
    write_rows(Path("first/postings.csv"), [header, *(e for e in rows if e in by_day[:300])])
    write_rows(Path("rest.csv"), [header, *(e for e in rows if e in by_day[200:])])
    office.load("first")
    assert office.verdicts() != one_off("whole")
    assert office.load("rest.csv")["checked"] < 300
    office.load("whole")
    assert office.verdicts() == one_off("whole")
    assert office.verify()["status"] == "unanchored"


def test_a_changed_row_is_a_new_version_and_the_old_file_does_not_bring_it_back(office, book):
    office.load(book)
    later = shutil.copytree(book, "later")
    edit(Path(later, "postings.csv"), "451.00", "415.00")
    assert office.load(later)["checked"] == 1
    assert office.load(book)["import"] is None
    assert "CB-1005" not in office.breaks()
    assert office.get("case", "CB-1005")["history"][-1]["details"] == [
        "posting PST-4012: amount 451.00 to 415.00",
        "RECONCILED, gap 0.00 USD",
    ]


def test_an_older_export_only_fills_gaps(office, book):
    office.load(book)
    edit(book / "cases.csv", ",2026-05-31\n", ",2026-05-20\n")
    edit(book / "postings.csv", "451.00", "415.00")
    office.load(book)
    assert office.verdicts()["CB-1005"] == ("WRONG-AMOUNT", "36.00")


def test_a_row_that_is_left_out_stays_unless_the_files_replace_the_case(office, book):
    office.load(book)
    edit(book / "postings.csv", "CB-1003,PST-4008,2026-05-05,CB-DEBIT,DR,64.90,EV-2007\n", "")
    assert office.load(book)["flags"][-1] == "Repeated: the new files change no case."
    assert "CB-1003" in office.breaks()
    office.load(book, "--replace")
    assert "CB-1003" not in office.breaks()


def test_a_bad_row_stops_everything_or_holds_its_case_until_that_row_is_mended(office, book):
    office.load(book)
    bad = table("a.csv", POSTINGS, REVERSAL, "CB-1001,P9,2026-05-07,CB-DEBIT,DR,lots,")
    assert "a.csv, row 3" in office.refusal("import", bad)
    assert office.verify()["size"] == 2
    office.load(bad, "--hold-bad-rows")
    office.load(table("b.csv", POSTINGS, "CB-1001,P8,2026-05-07,CB-FEE,DR,15.00,"))
    assert office.verdicts()["CB-1001"][0] == "HELD"
    office.load(table("c.csv", POSTINGS, "CB-1001,P9,2026-05-07,CB-DEBIT,DR,820.00,"))
    assert office.verdicts()["CB-1001"] == ("DUPLICATE", "835.00")


def test_new_cases_need_their_ledger_and_a_known_one_can_be_corrected_alone(office, book):
    tables = [book / f"{each}.csv" for each in ("cases", "events", "decisions")]
    assert "no usable postings table" in office.refusal("import", *tables)
    office.load(book)
    edit(book / "cases.csv", "415.00", "451.00")
    assert office.load(book / "cases.csv")["breaks"]["cleared"] == 1


def test_a_row_that_comes_before_its_case_waits_for_it(office, book):
    early = ["CB-1001,P9,27/05/2026,CB-DEBIT,DR,820.00,", "CB-7,P1,03/04/2026,CB-FEE,DR,1.00,"]
    early.append("CB-1002,PST-4004,14/04/2026,CB-DEBIT,DR,2340.50,EV-2004")
    assert office.load(table("early.csv", POSTINGS, *early))["orphans"] == 3
    number = office.load(book)["import"]
    assert office.verdicts() == one_off(book) | {"CB-1001": ("DUPLICATE", "820.00")}
    assert [(e["case"], e["date"]) for e in office.get("orphans")] == [("CB-7", "2026-04-03")]
    office.do("undo", number, "--reason", "wrong book")
    assert len(office.get("orphans")) == 3


def test_a_mistyped_id_holds_the_stored_case_that_it_resembles(office, book):
    office.load(book)
    office.load(
        table("a.csv", POSTINGS, "CB1001,P9,2026-05-07,CB-DEBIT,DR,820.00,"), "--hold-bad-rows"
    )
    assert office.verdicts()["CB-1001"][0] == "HELD"


def test_a_case_keeps_its_rulebook_and_wakes_when_a_credit_falls_due(office, book):
    slow = rulebook("CLR-2026", "[matching]\ndays_to_post = 30")
    office.load(book, "--rulebook", slow)
    Path(slow).unlink()
    office.load(table("a.csv", POSTINGS, "CB-1007,P9,2026-05-07,REVERSAL,CR,20.00,PST-4018"))
    assert "CB-1007" not in office.breaks()
    office.load(table("b.csv", POSTINGS, REVERSAL), "--as-at", "2026-06-30")
    assert office.verdicts()["CB-1007"][0] == "MISSING-CREDIT"


@pytest.mark.parametrize(
    ("names", "flag"),
    [
        (["batch-7", "batch-9"], "Missing: the series batch-N has no file between 7 and 9."),
        (["l_20260601", "l_20260602", "l_20260604"], "between 2026-06-02 and 2026-06-04."),
        (["l_2026-06-04", "l_2026-06-05", "l_2026-06-08"], None),
        (["l 2025-12", "l 2026-02"], "between 2025-12 and 2026-02."),
        (["batch-7", "batch-7"], "Repeated: batch-N for 7 has come before, with other content."),
    ],
)
def test_missing_and_repeated_batches(office, names, flag):
    for number, name in enumerate(names):
        flags = office.load(table(f"{name}.csv", POSTINGS, f"C,P{number},2026-05-07,CB-FEE,DR,1,"))[
            "flags"
        ]
    assert [flag in each for each in flags] == [True] * bool(flag)


@pytest.mark.parametrize(
    ("name", "deliveries"),
    [
        ("stripe", [["disputes.json"], ["balance_transactions.json"]]),
        ("adyen", [["dispute_report.csv", "*41.csv", "*42.csv"], ["*4[45].csv"], ["*43.csv"]]),
        ("paypal", [["disputes.json", "STL-20260228*"], ["STL-*"]]),
    ],
)
def test_a_processors_files_over_several_days(office, name, deliveries):
    so_far = set()
    for patterns in deliveries:
        paths = sorted(path for each in patterns for path in (SCENARIOS / name).glob(each))
        so_far.update(paths)
        before = office.verdicts() if len(so_far) > len(paths) else None
        number = office.load(*paths, "--as-at", AS_AT[name])["import"]
        assert office.verdicts() == one_off(*sorted(so_far), as_at=AS_AT[name])
    assert office.load(*paths, "--as-at", AS_AT[name])["import"] is None
    office.do("undo", number, "--reason", "a test")
    assert office.verdicts() == before
    assert office.verify()["status"] == "unanchored"


def test_a_mapped_ledger_with_no_ids_keeps_each_days_rows_apart(office, book):
    office.load(book)
    Path("m.toml").write_text(
        'format = 1\n[[tables]]\nholds = "postings"\n'
        'columns = {case = "Dispute", date = "Day", amount = "Sum"}\n'
    )
    first, second = "CB-1001,2026-05-20,-820.00", "CB-1001,2026-05-21,-820.00"
    for name, rows in {"a.csv": [first], "b.csv": [second], "c.csv": [second, first]}.items():
        office.load(table(name, "Dispute,Day,Sum", *rows), "--mapping", "m.toml")
    assert office.verdicts()["CB-1001"] == ("DUPLICATE", "1640.00")


@pytest.mark.parametrize("name", ["plain", "tables"])
def test_the_keyed_books(office, shared_books, name):
    office.load(shared_books / name, reader="vocab_date")
    assert office.verdicts() == one_off(shared_books / name, reader="vocab_date")


def test_a_case_as_at_a_day_and_as_known_on_a_day(office, book, monkeypatch):
    for day, path in ((1, book), (3, table("a.csv", POSTINGS, REVERSAL))):
        monkeypatch.setattr(log, "now", lambda day=day: datetime(2099, 6, day, tzinfo=UTC))
        office.load(path)

    def verdict(*words):
        return office.get("case", "cb-1003", *words)["verdict"]

    assert verdict() == verdict("--known-on", "2099-06-03") == "RECONCILED"
    assert verdict("--as-at", "2026-06-01") == "DUPLICATE"
    assert verdict("--as-at", "2026-06-05", "--known-on", "2099-06-02") == "DUPLICATE"
    assert "had no case" in office.refusal("case", "CB-1003", "--known-on", "2099-05-31")


def test_undoing_goes_newest_first_and_keeps_the_evidence(office, book):
    first = office.load(book)["import"]
    before = office.verdicts()
    second = office.load(table("a.csv", POSTINGS, REVERSAL))["import"]
    assert f"Undo {second} first" in office.refusal("undo", first, "--reason", "wrong")
    office.do("undo", second, "--reason", "wrong")
    assert office.verdicts() == before
    office.do("undo", first, "--reason", "wrong")
    assert office.verdicts() == {}
    assert {(e["held"], float(e["spendable"])) for e in office.get("position")} <= {
        ("0.00", 0),
        ("0", 0),
    }
    assert [each["undone"] for each in office.get("imports")] == [True, True]
    assert office.load(book)["new_cases"] == 10
    assert office.verdicts() == before
    assert office.verify()["size"] == 6


def test_a_position_is_the_sum_of_its_events_and_held_value_stays_apart(office, book):
    def hotel():
        (found,) = office.get("position", "--merchant", "m-hotel")
        return found["held"], found["spendable"]

    append(book / "postings.csv", "CB-1002,P9,2026-05-09,REP-CREDIT,CR,2340.50,")
    office.load(book)
    assert hotel() == ("2340.50", "-2821.50")
    office.load(book, reader="vocab_date")
    edit(book / "decisions.csv", "EV-2005,MERCHANT,PROVISIONAL", "EV-2005,MERCHANT,FINAL")
    edit(book / "postings.csv", "451.00", "415.00")
    append(book / "postings.csv", "CB-1005,P8,2026-05-20,REVERSAL,CR,15.00,PST-4013")
    office.load(book)
    assert hotel() == ("0.00", "-430.00")
    events = office.get("position", "--merchant", "M-HOTEL", "--events")
    assert [(e["kind"], e["held"], e["spendable"]) for e in events if e["kind"] != "SPEND"] == [
        ("GRANT_HELD", "2340.50", "0.00"),
        ("REVERSE", "0.00", "15.00"),
        ("RELEASE", "-2340.50", "2340.50"),
        ("ADJUST", "0.00", "36.00"),
    ]


def test_settings_give_the_store_and_rows_are_json_lines(cli, book):
    Path("chargebook.toml").write_text('store = "own.db"\nreader = "none"\nformat = "csv"')
    assert "no store at" in cli("breaks").stderr
    assert cli("import", book).exit_code == cli("log", "verify").exit_code == 0
    rows = list(map(json.loads, cli("breaks", "--format", "jsonl").stdout.splitlines()))
    assert list(rows[0])[:4] == ["case", "verdict", "gap_amount", "currency"]
