"""A store of each format, as it was saved. Every later release must open these very files."""

import lzma
from pathlib import Path

from chargebook.desk import people
from chargebook.store import database
from tests.office import PASSWORD, POSTINGS, Office
from tests.records import dispute, saved, table, transaction

SAVED = Path(__file__).with_name("saved")


def test_format_1_opens_whole_and_goes_on(office):
    Path("saved.db").write_bytes(lzma.decompress((SAVED / "format-1.db.xz").read_bytes()))
    if "://" in office.location:
        Office(office.owner).do("store", "restore", "saved.db")
    else:
        office = Office("saved.db")
    assert office.verify("--checkpoint", SAVED / "format-1.checkpoint.json")["status"] == "anchored"
    with database.opened(office.location) as store:
        office.tokens["admin"] = people.sign_in(store, "admin", PASSWORD)
    found = office.breaks("--status", "all")
    assert {name: (each["verdict"], each["status"]) for name, each in found.items()} == {
        "CB-1002": ("MISSING-CREDIT", "open"),
        "CB-1003": ("RECONCILED", "overridden"),
        "CB-1005": ("WRONG-AMOUNT", "written_off"),
        "CB-1006": ("RECONCILED", "cleared"),
        "CB-1007": ("MISSING-CREDIT", "open"),
        "CB-1008": ("UNSUPPORTED", "open"),
        "du_1": ("MISSING-CREDIT", "open"),
    }
    case = office.get("case", "CB-1002")
    assert (case["gap_amount"], case["break"]["owner"]) == ("2340.50", "analyst")
    assert case["rests_on"][0]["subject"] == "ND-3002"
    assert office.get("case", "CB-1005")["evidence"][0]["order"]["total_minor"] == "41500"
    assert office.get("period", "show", "2026-05")["status"] == "closed"
    assert [each["case"] for each in office.get("orphans")] == ["CB-2001"]
    assert [each["subject"] for each in office.get("change", "list")] == ["rulebook"]

    credit = table("credit.csv", POSTINGS, "CB-1007,PST-9,2026-05-30,REP-CREDIT,CR,389.00,")
    paid = dispute("won", transaction(), transaction("txn_2", 5000, 0, day=20))
    for path in (credit, saved("paid.json", paid)):
        office.load(path)
    assert office.verdicts().keys() == {"CB-1002", "CB-1008"}
