import asyncio
import json
import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

from chargebook.desk.access import Desk
from chargebook.guard.limits import Policy
from chargebook.mcp.asking import Asking
from chargebook.mcp.server import build
from chargebook.pipeline.settings import Settings
from chargebook.store.database import opened
from tests.helpers import append
from tests.office import on_sqlite

BAD_ROW = "CB-1004,P-9,someday,CB-FEE,DR,1.00,"
OF_A_RESULT = {"gap_amount", "credit_owed", "candidate", "why", "lines", "exceptions"}


def calls(server, *asked):
    """Each answer, or its error's text."""

    async def session():
        async with Client(server) as client:
            return [await client.call_tool(*each) for each in asked]

    return [
        e.content[0].text if e.is_error else e.structured_content for e in asyncio.run(session())
    ]


def of_a_store(office, *asked, by="analyst", allowed=()):
    with opened(office.location) as store:
        desk, policy = Desk(store, office.tokens.get(by)), Policy(unsupervised=allowed)
        return calls(build(Asking(desk, Path.cwd(), Settings(reader="none"), policy, ())), *asked)


def test_an_agent_gets_results_or_refusals_from_the_command(book, tmp_path):
    append(book / "postings.csv", BAD_ROW)
    (root := tmp_path / "root").mkdir()
    (root / "linked").mkdir()
    (root / "linked/cases.csv").symlink_to(book.rename(root / "book").parents[1] / "private.csv")
    (tmp_path / "private.csv").write_text("case")
    words = ["-m", "chargebook", "mcp", "--reader", "none", "--root", str(root)]
    whole, released, held, refused, *errors = calls(
        StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ)),
        ("reconcile", {"paths": ["book"]}),
        ("explain_case", {"case": "cb-1003", "paths": ["book"]}),
        ("explain_case", {"case": "CB-1004", "paths": ["book"]}),
        (
            "diagnose",
            {"start": "2026-05-01", "end": "2026-05-31", "paths": ["book"], "action": "tag"},
        ),
        *(("reconcile", {"paths": [each]}) for each in ("..", str(tmp_path), "linked")),
    )
    breaks = {each["case"]: each for each in whole["breaks"]}
    assert (breaks["CB-1003"]["gap_amount"], len(released["lines"])) == ("64.90", 3)
    for each in (breaks["CB-1004"], held):
        assert (each["verdict"], each["refusals"][0]["check"]) == ("HELD", "provenance")
        assert not OF_A_RESULT & each.keys()
    assert "1180" not in json.dumps([whole, held])
    assert whole["problems"][0]["source"] == str(Path("book/postings.csv"))
    assert (refused["status"], refused["cause"], refused["action"]["status"]) == (
        "REFUSED",
        None,
        "HELD",
    )
    assert all("within the server's folder" in each for each in errors)


@on_sqlite
def test_a_stores_held_case_and_its_notes_are_kept_from_an_agent(office, book):
    append(book / "postings.csv", BAD_ROW)
    office.load(book, "--hold-bad-rows")
    office.do("review", "correct", "CB-1002", "--note=1", "--claim=final ND-3002 2026-05-22")
    listed, large, held, noted = of_a_store(
        office.staff(),
        ("list_breaks", {}),
        ("list_breaks", {"min_amount": "1100", "currency": "USD"}),
        ("explain_case", {"case": "CB-1004"}),
        ("explain_case", {"case": "CB-1002"}),
    )
    assert listed["breaks"][-1]["case"] == "CB-1004"
    (start,) = of_a_store(office, ("list_breaks", {"limit": len(listed["breaks"]) - 1}))
    (rest,) = of_a_store(office, ("list_breaks", {"cursor": start["next"]}))
    assert (start["breaks"] + rest["breaks"], rest["next"]) == (listed["breaks"], None)
    assert [each["case"] for each in large["breaks"]] == ["CB-1002", "CB-1006"]
    assert "1180" not in json.dumps([listed, held]) and "someday" in held["refusals"][0]["reason"]
    assert noted["rests_on"][0]["subject"] == "ND-3002" and "Chased" not in json.dumps(noted)
    assert "Nobody is signed in" in of_a_store(office, ("list_breaks", {}), by=None)[0]


@on_sqlite
def test_an_action_needs_the_policy_a_released_case_and_the_role(office, book):
    append(book / "postings.csv", BAD_ROW)
    office.load(book, "--hold-bad-rows")
    assign = "assign", {"cases": ["CB-1003"], "owner": "me"}
    write_off = "propose_write_off", {"cases": ["CB-1005"], "code": "small-balance"}
    size = office.staff().verify()["size"]
    allowed = ("assign", "Comment", "propose-write-off", "propose_journal")
    lines = {
        e: [{"account": "The customer is a fraudster", "amount": "1"}]
        for e in ("debits", "credits")
    }
    held = of_a_store(office, assign, write_off) + of_a_store(
        office,
        ("assign", {"cases": ["CB-1003", "CB-1004"], "owner": "me"}),
        ("comment", {"cases": ["CB-1003"], "text": "The cardholder committed fraud."}),
        ("comment", {"cases": ["CB-1003"], "text": '"We will refund the merchant."'}),
        ("propose_journal", {"case": "CB-1003", "memo": "Second debit"} | lines),
        allowed=allowed,
    )
    assert [each["status"] for each in held] == ["HELD"] * 6
    assert "lacks the permission" in of_a_store(office, assign, by="auditor", allowed=allowed)[0]
    assert office.verify()["size"] == size
    comment = "comment", {"cases": ["CB-1003"], "text": "PST-4008 repeats the first debit."}
    done = of_a_store(office, assign, comment, write_off, allowed=allowed)
    assert [each["status"] for each in done] == ["DONE"] * 3
    breaks = office.breaks()
    assert (breaks["CB-1003"]["owner"], breaks["CB-1005"]["status"]) == ("analyst", "open")
    assert [each["status"] for each in office.get("proposals")] == ["pending"]
