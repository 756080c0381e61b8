from unicodedata import normalize

import pytest

from tests.helpers import append, edit

pytestmark = pytest.mark.parametrize("office", ["sqlite"], indirect=True)


def test_erasure_changes_no_result(office, book):
    append(book / "notes.csv", normalize("NFD", "CB-1004,Disputes desk,Rang José Nuñez"))
    edit(book / "notes.csv", "dup debit PST-4011 backed out by MJ-5101", "PST-4011 was reversed on")
    office.load(book, reader="vocab_date")
    assert "rests on those words" in office.refusal("erase", "PST-4011", "--yes")
    assert "that stays" in office.attempt("erase", "Settlement", "--yes").stderr
    assert "No text in the store" in office.attempt("erase", "Jose").stderr
    office.do("erase", "josé nuñez", "--yes")
    found = office.get("case", "CB-1004")
    assert found["verdict"] == "RECONCILED"
    assert found["notes"][0]["desk"] == "Settlement desk"
    assert found["notes"][1]["text"] == "xxxx xxxxxxxxxxxx"


def test_rows_that_come_again_after_an_erasure_undo_nothing(office, book):
    journal = ("propose", "journal", "CB-1005", "--memo", "m", "--credit", "Sales=36", "--debit")
    append(book / "notes.csv", "CB-1009,Network liaison,Al Okonde: ND-3005 became final on 20 May.")
    office.load(book, reader="vocab_date")
    office.staff().settle("propose", "write-off", "CB-1005", "--code", "goodwill")
    office.settle(*journal, "Due:M-HOTEL=36")
    assert office.verdicts()["CB-1009"][0] == "MISSING-CREDIT"
    office.do("review", "correct", "CB-1009", "--note", 2, "--claim", "none", by="analyst")
    for name in ("M-HOTEL", "Al Okonde"):
        office.do("erase", name, "--yes", by="admin")
    before = office.verdicts()
    edit(book / "cases.csv", "2026-05-31,2026-05-31", "2026-05-31,2026-06-01")
    append(book / "notes.csv", "CB-1009,Network liaison,Al Okonde: ND-3005 is to be seen in June.")
    assert office.load(book, reader="vocab_date")["checked"] == 1
    assert office.verdicts() == before
    notes = office.get("case", "CB-1009")["notes"]
    assert ["Okonde" in each["text"] for each in notes] == [False, False, True]
    assert {each["status"] for each in office.get("proposals", "--status", "all")} == {"approved"}
    assert "same lines" in office.refusal(*journal, "Due:M-HOTEL=36", by="analyst")
    office.do(*journal, "Owed:M-HOTEL=36", by="analyst")
