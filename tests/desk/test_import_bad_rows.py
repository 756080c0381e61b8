"""A bad row that is let in holds a case until that very row comes sound."""

from tests.helpers import append, edit
from tests.office import POSTINGS
from tests.records import table

DEBIT = "2026-05-07,CB-DEBIT,DR,5.00,"


def held(office):
    return {case for case, (verdict, _) in office.verdicts().items() if verdict == "HELD"}


def test_a_row_that_lost_its_id_or_its_case_is_mended_by_its_copy_alone(office, book):
    ledger = book / "postings.csv"
    append(ledger, f"CB-1001,,{DEBIT}", f"CB1002,P2,{DEBIT}", f"CB-1009,,{DEBIT}")
    # A row with no case holds its neighbour's.
    edit(ledger, "CB-1009,PST-4023", f",P3,{DEBIT}\nCB-1009,PST-4023")
    office.load(book, "--hold-bad-rows")
    assert held(office) == {"CB-1001", "CB-1002", "CB-1008", "CB-1009"}
    edit(ledger, f"CB-1001,,{DEBIT}", f"CB-1001,P1,{DEBIT}")
    edit(ledger, "CB1002,", "CB-1002,")
    edit(ledger, "\n,P3", "\nCB-1010,P3")
    edit(ledger, f"CB-1009,,{DEBIT}", "CB-1009,P4,2026-05-08,CB-FEE,DR,20.00,")
    office.load(ledger)
    assert held(office) == {"CB-1009"}
    assert office.verdicts()["CB-1001"] == ("DUPLICATE", "5.00")


def test_a_row_with_no_case_is_refused_or_holds_the_case_that_it_cites(office, book):
    office.load(book)
    nameless = table("a.csv", POSTINGS, f",P9,{DEBIT}")
    assert "a.csv, row 2: case is empty" in office.refusal("import", nameless, "--hold-bad-rows")
    resent = "CB-1002,PST-4005,2026-04-14,CB-FEE,DR,lots,EV-2004"
    office.load(table("a.csv", POSTINGS, f",P9,{DEBIT}EV-2001", resent), "--hold-bad-rows")
    assert held(office) == {"CB-1001", "CB-1002"}
    # A file that came before still counts for a row that has since come bad.
    office.load(book / "postings.csv")
    assert held(office) == {"CB-1001"}


def test_postings_are_in_no_total_until_their_case_has_a_currency(office, book):
    edit(book / "cases.csv", "M-TEAHOUSE,JPY", "M-TEAHOUSE,YEN")
    totals = office.load(book, "--hold-bad-rows")["control_totals"]
    assert [each["currency"] for each in totals] == ["EUR", "USD"]
    edit(book / "cases.csv", "YEN", "JPY")
    office.load(book / "cases.csv")
    assert "CB-1010" not in office.breaks()
