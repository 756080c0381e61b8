from datetime import timedelta
from decimal import Decimal
from hashlib import sha256
from pathlib import Path

import openpyxl
import pytest
from beancount import loader

from chargebook.store import log
from tests.helpers import read_rows
from tests.office import PASSWORD, POSTINGS, on_sqlite
from tests.records import table

WRITE_OFF = ("propose", "write-off", "--code", "small-balance")
OVERRIDE = ("propose", "override", "--verdict", "reconciled", "--reason", "seen at source")
JOURNAL = (
    *("propose", "journal", "CB-1003", "--memo", '="dup" \\', "--date", "2026-06-05"),
    *("--debit", "Assets:Due=60", "--debit", "Expenses:Fees=4.90", "--credit", "4000 Sales=64.90"),
)
NOTES = "case,desk,text"


def test_a_store_with_no_accounts_serves_one_person(office, book):
    office.load(book)
    for words in (
        (*WRITE_OFF, "CB-1003"),
        (*OVERRIDE, "CB-1003"),
        JOURNAL,
        ("period", "close", "2026-05"),
    ):
        assert "needs a second person" in office.refusal(*words)
    assert "first account" in office.refusal(
        "user", "add", "ann", "--role", "analyst", typed=PASSWORD
    )


@pytest.mark.parametrize("role", [None, "auditor", "analyst", "approver"])
def test_each_role_is_refused_what_is_not_its_own(desk, book, role):
    commands = [
        [("breaks",), ("case", "CB-1003"), ("position",), ("audit", "pack", "-o", "p.zip")],
        [("import", book), ("comment", "--all", "-m", "x"), ("review", "sample"), JOURNAL],
        [("approve", 1)],
        [("undo", 2, "--reason", "x"), ("erase", "M-HOTEL"), ("store", "backup", "-o", "b.db")],
    ]
    rank = [None, "auditor", "analyst", "approver"].index(role)
    for words in (each for group in commands[rank:] for each in group):
        said = desk.refusal(*words, by=role)
        assert ("lacks the permission" if role else "Nobody is signed in") in said


@on_sqlite
def test_a_sign_in_takes_the_place_of_the_last_as_a_new_private_file(desk):
    desk.do("login", "analyst", typed=PASSWORD)
    (saved,) = Path(".config/chargebook/sessions").iterdir()
    first = saved.read_text()
    saved.chmod(0o644)
    with saved.open() as being_read:
        desk.do("login", "approver", typed=PASSWORD)
        assert being_read.read() == first != saved.read_text()
    assert saved.stat().st_mode & 0o077 == 0


def test_signing_in_and_tokens(desk, monkeypatch):
    assert "is wrong" in desk.refusal("login", "analyst", typed="not the password")
    assert "is wrong" in desk.refusal("login", "stranger", typed=PASSWORD)
    desk.do("login", "Analyst", typed=PASSWORD + "\r\n")
    desk.do("breaks")
    desk.do("logout")
    assert "Nobody" in desk.refusal("breaks")
    create = ("token", "create", "analyst", "--scope")
    assert "not among" in desk.refusal(*create, "approve", typed=PASSWORD)
    token = desk.do(*create, "read", typed=PASSWORD)
    assert "lacks the scope" in desk.refusal(*WRITE_OFF, "CB-1003", by=token)
    stored = repr([desk.sql(f"SELECT * FROM {each}") for each in ("log", "vault", "tokens")])
    assert "$argon2id$" in stored
    assert token not in stored
    assert PASSWORD not in stored
    desk.do("user", "set", "approver", "--disable", by="admin")
    assert "not known" in desk.refusal("breaks", by="approver")
    assert "no admin" in desk.refusal("user", "set", "admin", "--role", "analyst", by="admin")
    tomorrow = log.now() + timedelta(1)
    monkeypatch.setattr(log, "now", lambda: tomorrow)
    assert "expired" in desk.refusal("breaks", by="admin")
    desk.do("breaks", by=token)
    desk.do("user", "password", "analyst", typed=f"{PASSWORD}\n{PASSWORD}!\n")
    assert "not known" in desk.refusal("breaks", by=token)


def test_nobody_approves_their_own_and_limits_hold_for_overrides_too(desk):
    own = desk.do(*WRITE_OFF, "CB-1003", by="admin")
    assert "your own" in desk.refusal("approve", own, by="admin")
    large = desk.do(*OVERRIDE, "CB-1004", by="analyst")
    assert "limit for the role approver is 1000.00" in desk.refusal(
        "approve", own, large, by="approver"
    )
    assert "CB-1003" in desk.breaks()
    desk.do("limits", "--set", "approver", "1180", "usd", by="admin")
    desk.do("approve", own, large, by="approver")
    statuses = {k: v["status"] for k, v in desk.breaks("--status", "all").items()}
    assert (statuses["CB-1003"], statuses["CB-1004"]) == ("written_off", "overridden")
    assert "approved already" in desk.refusal("approve", own, by="approver")
    (shop,) = desk.get("position", "--merchant", "M-BOOKSHOP")
    assert (shop["spendable"], shop["credits_written_off"]) == ("-144.80", "64.90")


def test_an_approval_lapses_when_the_case_changes(desk):
    waiting = desk.do(*WRITE_OFF, "CB-1007", by="analyst")
    desk.settle(*OVERRIDE, "CB-1005")
    desk.settle(*WRITE_OFF, "CB-1003")
    desk.settle(*JOURNAL)
    desk.load(table("n.csv", NOTES, *(f"CB-100{n},Disputes desk,Called." for n in (3, 5, 7))))
    assert "lapsed" in desk.refusal("approve", waiting, by="approver")
    assert "No approved journal" in desk.refusal("journal", "export", "-o", "j.csv", by="analyst")
    assert "CB-1005" in desk.breaks()
    assert "CB-1003" not in desk.breaks()
    desk.load(table("a.csv", POSTINGS, "CB-1003,P2,2026-06-09,CB-FEE,DR,15.00,"))
    assert desk.verdicts()["CB-1003"] == ("DUPLICATE", "79.90")
    assert {each["status"] for each in desk.get("proposals", "--status", "all")} == {"lapsed"}
    assert desk.verify()["status"] == "unanchored"


def lines(statement):
    names = ("opening", "new", "cleared", "written_off", "closing")
    return {(e["currency"], e["measure"]): [e[n] for n in names] for e in statement["lines"]}


def test_a_period_is_closed_gross_locked_and_reopened_on_the_record(desk):
    desk.load(table("a.csv", POSTINGS, "CB-1003,P1,2026-05-30,REP-CREDIT,CR,64.90,"))
    stale = desk.do("period", "close", "2026-05", by="analyst")
    desk.settle(*WRITE_OFF, "CB-1005", "--date", "2026-05-31")
    assert "lapsed" in desk.refusal("approve", stale, by="approver")
    desk.settle("period", "close", "2026-05")
    may = desk.get("period", "show", "2026-05")
    assert may["status"] == "closed"
    assert lines(may)["USD", "credits"] == ["0.00", "8880.90", "0.00", "36.00", "8844.90"]
    assert lines(may)["USD", "debits"] == ["0.00", "64.90", "0.00", "0.00", "64.90"]
    assert "closed up to" in desk.refusal(
        *WRITE_OFF, "CB-1007", "--date", "2026-05-31", by="analyst"
    )
    # A back-dated correction counts in the first open period.
    position = desk.get("position", "--as-at", "2026-05-31")
    desk.load(table("b.csv", POSTINGS, "CB-1004,P1,2026-05-15,REVERSAL,CR,1180.00,PST-4011"))
    assert desk.get("position", "--as-at", "2026-05-31") == position
    assert desk.get("position", "--as-at", "2026-06-01") != position
    june = lines(desk.get("period", "show", "2026-06"))
    assert june["USD", "credits"] == ["8844.90", "0.00", "1180.00", "0.00", "7664.90"]
    assert june["USD", "breaks"] == [3, 0, 1, 0, 2]
    for opening, new, cleared, written_off, closing in (map(Decimal, e) for e in june.values()):
        assert opening + new - cleared - written_off == closing
    desk.settle("period", "reopen", "--reason", "a late write-off")
    assert lines(desk.get("period", "show", "2026-05")) == lines(may)
    desk.settle(*WRITE_OFF, "CB-1007", "--date", "2026-05-31")
    assert desk.verify()["status"] == "unanchored"


def test_a_journal_is_balanced_approved_and_exported_once(desk):
    export = ("journal", "export", "-o")
    assert "does not balance" in desk.refusal(*JOURNAL, "--debit", "X=1", by="analyst")
    number = desk.do(*JOURNAL, by="analyst")
    assert "No approved journal" in desk.refusal(*export, "a.csv", by="analyst")
    desk.do("approve", number, by="approver")
    assert "not a Beancount account" in desk.refusal(*export, "a.beancount", by="analyst")
    for layout, said in (
        ('[fixed]\n"Debit " = 9999', "under [fixed]"),
        ('[fixed]\nexternal_id = "X"', "under [fixed]"),
        ('date_format = "01/01/2020"', "must give a day"),
    ):
        Path("l.toml").write_text(layout)
        how = ("--format", "netsuite", "--layout", "l.toml")
        assert said in desk.refusal(*export, "a.csv", *how, by="analyst")
    Path("l.toml").write_text(
        '[accounts]\n"4000 Sales" = "Income:Sales"\n[fixed]\nSubsidiary = "UK"'
    )
    desk.do(*export, "a.beancount", "--layout", "l.toml", by="analyst")
    entries, errors, _ = loader.load_file("a.beancount")
    assert not errors
    assert entries[-1].narration == '="dup" \\'
    assert [str(e.units) for e in entries[-1].postings] == ["60.00 USD", "4.90 USD", "-64.90 USD"]
    assert "No approved journal" in desk.refusal(*export, "b.csv", by="analyst")
    assert "same lines" in desk.refusal(*JOURNAL, by="analyst")
    assert not Path("b.csv").exists()

    again, id_ = ("--again", desk.verify()["size"]), entries[-1].meta["id"]
    desk.do(*export, "n.csv", *again, "--format", "netsuite", "--layout", "l.toml", by="analyst")
    assert read_rows(Path("n.csv"))[:2] == [
        ["External ID", "Date", "Currency", "Memo", "Account", "Debit", "Credit", "Subsidiary"],
        [id_, "06/05/2026", "USD", 'CB-1003: ="dup" \\', "Assets:Due", "60.00", "", "UK"],
    ]
    Path("l.toml").write_text(
        '[columns]\nRef = "id"\nGL = "account"\nNet = "amount"\nText = "memo"'
    )
    desk.do(*export, "m.csv", *again, "--layout", "l.toml", by="analyst")
    recorded = desk.get("log", "show")[0]["body"]
    assert [recorded["layout_sha256"], recorded["file_sha256"]] == [
        sha256(Path(each).read_bytes()).hexdigest() for each in ("l.toml", "m.csv")
    ]
    assert read_rows(Path("m.csv"))[3] == [id_, "4000 Sales", "-64.90", '\'="dup" \\']
    desk.do(*export, "m.xlsx", *again, "--layout", "l.toml", by="analyst")
    cells = openpyxl.load_workbook("m.xlsx").active[4]
    assert [(e.value, e.data_type) for e in cells[2:]] == [(-64.9, "n"), ('="dup" \\', "s")]
