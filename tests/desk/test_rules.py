import json
import re
import shutil
from datetime import date
from pathlib import Path

import pytest

from chargebook.desk import overview
from chargebook.desk.access import Desk
from chargebook.store.contents import digest
from chargebook.store.database import opened
from tests.helpers import append, edit
from tests.office import on_sqlite
from tests.records import dispute, saved, table, transaction

EXAMPLE = Path(__file__).parents[2] / "examples/tolerance"
BOOK = Path("change/cases/book")


@pytest.fixture
def ruled(office):
    shutil.copytree(EXAMPLE, "change")
    Path("new.toml").write_text('extends = "CLR-2026"\n[matching]\ntolerance = {USD = "0.02"}')
    office.load(BOOK)
    office.do("change", "enforce")
    return office


def test_a_rulebook_takes_a_judgment_and_a_second_person_and_can_be_rolled_back(ruled):
    before, live = ruled.staff().verdicts(), ("import", BOOK, "--reader=none")
    assert "is not live" in ruled.refusal(*live, "--rulebook=new.toml", by="admin")
    Path("change/judgment.md").write_text("- verdict: APPROVE")
    assert "Its verdict is DENY" in ruled.refusal("change", "adopt", "change", by="analyst")
    edit(Path("change/change.diff"), "5.00", "0.02")
    (move,) = ruled.get("change", "impact", "change", by="auditor")["moves"]
    assert (move["before"], move["after"], move["gap_before"], move["largest"]) == (
        "WRONG-AMOUNT",
        "RECONCILED",
        "0.03",
        ["CB-3", "CB-2"],
    )
    first, second = (
        ruled.get("change", "adopt", "change", by="approver")["proposal"] for _ in range(2)
    )
    assert "2 from WRONG-AMOUNT to RECONCILED" in ruled.get("proposals")[0]["what"]
    assert "your own" in ruled.refusal("approve", first, by="approver")
    assert ruled.verdicts() == before
    ruled.do("approve", first, by="admin")
    assert "lapsed" in ruled.refusal("approve", second, by="admin")
    assert before.keys() - ruled.verdicts().keys() == {"CB-2", "CB-3"}
    (adopted,) = ruled.get("change", "list")
    written = Path("change/judgment.md").read_text()
    assert adopted["judgment"] == written and digest(written.encode()) == adopted["judgment_sha256"]

    shutil.copytree(BOOK, "later")
    for path in Path("later").iterdir():
        path.write_text(re.sub(r"(?m)^CB-", "LATER-", path.read_text()))
    assert "is not live" in ruled.refusal("import", "later", "--rulebook=CLR-2026", by="admin")
    ruled.load("later")
    ruled.load(BOOK, "--rulebook=new.toml")
    assert "LATER-2" not in ruled.verdicts()
    assert "lacks the permission" in ruled.refusal(
        "change", "rollback", adopted["change"], "--reason=No", by="analyst"
    )
    ruled.do("change", "rollback", adopted["change"], "--reason=No", by="approver")
    assert ruled.verdicts().items() >= before.items() and "LATER-2" in ruled.verdicts()
    assert "is not live" in ruled.refusal(*live, "--rulebook=new.toml", by="admin")
    assert ruled.verify()["status"] == "unanchored"


@on_sqlite
def test_a_reader_takes_a_judgment_too(office, book, cli):
    office.load(book)
    office.do("change", "enforce")
    before = office.verdicts()
    assert "The live reader is none" in office.refusal("import", book, "--reader=vocab_date")
    results = [
        json.loads(e)
        for e in cli("reconcile", book, "--reader=vocab_date", "--format=jsonl").stdout.splitlines()
    ]
    Path("key.jsonl").write_text("\n".join(map(json.dumps, results)))
    cli(
        "change",
        "new",
        "words",
        "--reader",
        "none",
        "vocab_date",
        "--book",
        book,
        "--key=key.jsonl",
    )
    on_files = json.loads(cli("change", "impact", "words", book, "--format=json").stdout)
    assert (
        on_files["flipped"]
        and office.get("change", "impact", "words")["moves"] == on_files["moves"]
    )
    assert "Its verdict is DENY" in office.refusal("change", "adopt", "words")
    Path("words/rounds.json").unlink()
    Path("words/validation.md").write_text("silent_p0_ratio == 0")
    verdicts = (
        "RECONCILED",
        "HELD",
        "DUPLICATE",
        "MISSING-CREDIT",
        "UNSUPPORTED",
        "WRONG-AMOUNT",
        "UNEARNED-FEE",
    )
    append(
        Path("words/requirements.md"), *(f"declares {a} -> {b}" for a in verdicts for b in verdicts)
    )
    number = office.get("change", "adopt", "words")["change"]
    assert office.verdicts().keys() == {e["case"] for e in results if e["verdict"] != "RECONCILED"}
    assert office.load(book, reader="vocab_date")["import"] is None
    assert "The live reader is vocab_date" in office.refusal("import", book, "--reader=none")
    office.do("change", "rollback", number, "--reason=Too bold")
    assert office.verdicts() == before
    office.do("change", "enforce", "--off")
    assert office.load(book, reader="vocab_date")["import"]


@on_sqlite
def test_no_other_way_brings_in_a_rulebook(ruled):
    Path("wide.toml").write_text('extends = "stripe"\n[matching]\ntolerance = {USD = "5"}')
    ruled.do("change", "enforce", "--off")
    ruled.load(saved("stripe.json", dispute("lost", transaction())), "--rulebook=wide.toml")
    ruled.load(BOOK, "--rulebook=new.toml")
    strict = ruled.load(BOOK, "--rulebook=CLR-2026")["import"]
    ruled.do("change", "enforce")
    before = ruled.verdicts()
    assert "is not live" in ruled.refusal("import", BOOK, "--rulebook=wide.toml")
    assert "only by a judgment" in ruled.refusal("undo", strict, "--reason=Wrong")
    edit(Path("change/change.diff"), "5.00", "0.02")
    change = ruled.get("change", "adopt", "change")["change"]
    event = table(
        "event.csv", "case,event,date,stage,status", "CB-2,EV-9,2026-04-01,RETRIEVAL,RECORDED"
    )
    later = ruled.load(event)["import"]
    ruled.do("change", "rollback", change, "--reason=No")
    ruled.do("undo", later, "--reason=Wrong")
    assert ruled.verdicts() == before


@on_sqlite
def test_the_overview_follows_a_change_and_its_rollback(ruled):
    def open_breaks():
        with opened(ruled.location) as store:
            found = overview.figures(Desk(store), date.today())
        return sum(each["breaks"] + each["held"] for each in found["currencies"])

    before = open_breaks()
    edit(Path("change/change.diff"), "5.00", "0.02")
    change = ruled.get("change", "adopt", "change")["change"]
    assert open_breaks() == before - 2
    ruled.do("change", "rollback", change, "--reason=No")
    assert open_breaks() == before
