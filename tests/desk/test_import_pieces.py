"""Tables that come apart from each other, early, late or in place of what is stored."""

from tests.helpers import append, edit
from tests.office import POSTINGS
from tests.records import table

NOTES = "case,desk,text,date"


def test_replacing_touches_only_the_tables_given_and_the_cases_that_they_name(office, book):
    office.load(book)
    before = office.verdicts()
    assert office.load(book / "cases.csv", "--replace")["import"] is None
    rows = "PST-4006,2026-05-05,CB-DEBIT,DR,64.90,", "PST-4007,2026-05-05,CB-FEE,DR,15.00,"
    office.load(table("a.csv", POSTINGS, *(f"CB-1003,{each}" for each in rows)), "--replace")
    assert before.pop("CB-1003") == ("DUPLICATE", "64.90")
    assert office.verdicts() == before
    assert len(office.get("case", "CB-1003")["notes"]) == 1


def test_a_waiting_note_joins_its_case_once(office, book):
    one, next_day, other_desk = (
        f"CB-1007,{desk},Chased.,2026-05-{day}"
        for desk, day in (("Disputes desk", 20), ("Disputes desk", 21), ("Settlement desk", 20))
    )
    office.load(table("a.csv", NOTES, one, next_day))
    respelled = one.replace("2026-05-20", "20/05/2026")
    assert office.load(table("b.csv", NOTES, respelled, other_desk))["orphans"] == 3
    table(book / "notes.csv", NOTES, other_desk)
    assert office.load(book)["orphans"] == 0
    desks = sorted(each["desk"] for each in office.get("case", "CB-1007")["notes"])
    assert desks == ["Disputes desk", "Disputes desk", "Settlement desk"]


def test_late_rows_take_their_place_among_the_stored_ones(office, book):
    debit = "CB-1004,PST-4009,2026-05-12,CB-DEBIT,DR,1180.00,EV-2008"
    edit(book / "postings.csv", f"{debit}\n", "")
    append(book / "postings.csv", "ZZ-1,P1,2026-04-03,CB-FEE,DR,1.00,")
    append(book / "cases.csv", "CB-2000,M-HOTEL,USD,1.00,1.00,1.00,2026-05-31,2026-05-31")
    office.load(book, "--hold-bad-rows")
    assert office.verdicts()["CB-2000"] == ("HELD", "0.00")
    # Only CB-2000 has an event here, and a row has no case. The others' events are stored.
    edit(book / "cases.csv", "M-HOTEL", "M-INN")
    event = "case,event,date,stage,status", "CB-2000,E1,2026-05-01,RETRIEVAL,RECORDED"
    late = table("late.csv", POSTINGS, debit, "ZZ-2,P1,2026-04-03,CB-FEE,DR,1.00,")
    office.load(book / "cases.csv", table("more.csv", *event), late)
    assert set(office.breaks()) == {"CB-1003", "CB-1004", "CB-1005", "CB-1006", "CB-1007"}
    lines = office.get("case", "CB-1004")["lines"]
    assert [each["posting"] for each in lines if each["flag"] == "DUPLICATE"] == ["PST-4011"]


def test_a_bad_row_that_holds_no_case_waits_to_hold_its_own(office, book):
    table(book / "postings.csv", POSTINGS, "CB-7,P1,never,CB-DEBIT,DR,1.00,")
    assert office.load(book, "--hold-bad-rows")["orphans"] == 1
    append(book / "cases.csv", "CB-7,M-HOTEL,USD,1.00,1.00,1.00,2026-05-31,2026-05-31")
    append(book / "events.csv", "CB-7,E1,2026-05-01,RETRIEVAL,RECORDED")
    table(book / "postings.csv", POSTINGS)
    assert office.load(book)["orphans"] == 0
    assert office.verdicts()["CB-7"] == ("HELD", "0.00")
