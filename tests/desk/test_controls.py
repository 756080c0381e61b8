"""One person cannot do what takes two, and nothing is signed or written over that should not be."""

from pathlib import Path

import pytest

from chargebook.store.signing import key_path
from tests.helpers import append, edit
from tests.office import PASSWORD, POSTINGS
from tests.records import table

pytestmark = pytest.mark.parametrize("office", ["sqlite"], indirect=True)
OVERRIDE = ("propose", "override", "--reason", "seen at source", "--verdict")
JOURNAL = ("propose", "journal", "CB-1003", "--debit", "A=5", "--credit", "B=5", "--memo", "m")


def test_a_correction_that_clears_a_large_gap_waits_for_a_second_person(office, book):
    def review(*words, by="analyst"):
        return office.get("review", *words, by=by)["after"]

    for name in ("cases.csv", "postings.csv"):
        edit(book / name, "2340.50", "23405.00")
    edit(book / "notes.csv", "Chased the network on 18 May. ", "")
    edit(book / "notes.csv", ", though we only heard on 2 June", "")
    append(book / "notes.csv", "CB-1002,Network liaison,ND-3002 became final on 22 May.")
    office.load(book, reader="vocab_date")
    office.staff()
    none = ("correct", "CB-1002", "--claim", "none", "--note")
    assert review(*none, 1)["verdict"] == "MISSING-CREDIT"
    after = review(*none, 3)
    assert after["verdict"] == "HELD"
    assert after["review"] == [
        "Review of its notes: one person's correction clears a gap of 23405.00 USD. "
        "It needs a second person to confirm it, or an override."
    ]
    assert review("confirm", "CB-1002")["verdict"] == "HELD"
    later = (f"CB-100{n},Disputes desk,Called." for n in (1, 2, 3))
    office.load(table("n.csv", "case,desk,text", *later), reader="vocab")
    assert office.verdicts()["CB-1002"] == ("HELD", "0.00")
    number = office.do(*OVERRIDE, "reconciled", "CB-1002", by="analyst")
    assert "23405.00 USD at stake" in office.refusal("approve", number, by="admin")
    office.do("review", "export", "-o", "labels.csv", by="analyst")
    assert ",final," not in Path("labels.csv").read_text()
    assert review("confirm", "CB-1002", by="approver")["verdict"] == "RECONCILED"
    assert office.verdicts()["CB-1008"][1] == "1250.00"
    assert review("correct", "CB-1008", "--claim", "none")["verdict"] == "RECONCILED"


def test_the_limit_binds_on_the_gap_that_a_held_case_could_have(desk):
    desk.do("review", "correct", "CB-1006", "--claim", "reversed PST-4016 2026-05-14", by="analyst")
    assert desk.verdicts()["CB-1006"] == ("HELD", "0.00")
    number = desk.do(*OVERRIDE, "reconciled", "CB-1006", by="analyst")
    assert "7600.00 USD at stake" in desk.refusal("approve", number, by="approver")
    desk.do("reject", number, "--reason", "too large", by="approver")
    desk.settle(*OVERRIDE, "duplicate", "CB-1006")
    number = desk.do("propose", "write-off", "CB-1006", "--code", "goodwill", by="analyst")
    assert "7600.00 USD at stake" in desk.refusal("approve", number, by="approver")
    desk.load(table("a.csv", POSTINGS, "CB-1008,P1,2026-05-20,CB-FEE,DR,?,"), "--hold-bad-rows")
    number = desk.do(*OVERRIDE, "reconciled", "CB-1008", by="analyst")
    assert "1250.00 EUR at stake" in desk.refusal("approve", number, by="approver")


def test_a_write_off_is_reversed_by_two_and_a_journal_withdrawn_before_its_export(desk):
    desk.settle("propose", "write-off", "CB-1005", "--code", "goodwill")
    number = desk.do("propose", "reversal", "CB-1005", "--reason", "paid", by="approver")
    assert "your own" in desk.refusal("approve", number, by="approver")
    assert "CB-1005" not in desk.breaks()
    desk.do("approve", number, by="admin")
    assert desk.verdicts()["CB-1005"] == ("WRONG-AMOUNT", "36.00")
    assert desk.get("position", "--merchant", "M-HOTEL")[0]["credits_written_off"] == "0.00"
    token = desk.do("token", "create", "approver", "--scope", "approve", typed=PASSWORD)
    reject = ("reject", "--reason", "a slip")
    number = desk.settle(*JOURNAL)
    assert "lacks the permission" in desk.refusal(*reject, number, by="auditor")
    desk.do(*reject, number, by=token)
    assert "No approved journal" in desk.refusal("journal", "export", "-o", "j.csv", by="analyst")
    number = desk.settle(*JOURNAL)
    desk.do("journal", "export", "-o", "j.csv", by="analyst")
    assert "exported already" in desk.refusal(*reject, number, by="analyst")
    statuses = [each["status"] for each in desk.get("proposals", "--status", "all")]
    assert statuses == ["reversed", "approved", "rejected", "exported"]
    assert desk.verify()["status"] == "unanchored"


def test_nothing_is_signed_over_a_projection_that_the_log_does_not_give(desk):
    close = desk.do("period", "close", "2026-05", by="analyst")
    for signing in (("audit", "pack", "-o", "p.zip"), ("approve", close)):
        desk.sql("UPDATE cases SET gap_minor = 1 WHERE key = 'CB-1005'")
        assert "projection cases" in desk.refusal(*signing, by="approver")
        assert "Writes are stopped" in desk.refusal("comment", "--all", "-m", "x", by="analyst")
        desk.do("log", "rebuild")
    assert not Path("p.zip").exists()
    desk.tamper("UPDATE log SET body = '{' WHERE seq = 3")
    assert "Row 3 of the log is damaged" in desk.refusal("breaks", by="admin")


def test_no_output_replaces_a_key_a_store_or_a_backup(desk):
    assert "another name" in desk.refusal("store", "backup", "-o", key_path(None), by="admin")
    desk.do("store", "backup", "-o", "b.db", by="admin")
    desk.do("log", "checkpoint", "-o", "c.json", "--signing-key", "other.pem")
    for name in ("b.db", "other.pem", "store.db", "store.db-wal", key_path(None)):
        for words in (("log", "checkpoint"), ("audit", "pack"), ("review", "export")):
            assert "another name" in desk.refusal(*words, "-o", name, by="admin")
