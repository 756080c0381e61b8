from datetime import date
from pathlib import Path

from chargebook.notes.labelling import as_wordings
from chargebook.sources.labels import read_labels
from tests.helpers import append
from tests.office import POSTINGS
from tests.records import table

REVERSAL = "CB-1003,P1,2026-06-02,REVERSAL,CR,64.90,PST-4008"


def test_a_break_clears_itself_and_reopens_with_its_owner_age_and_comments(desk):
    desk.do("assign", "cb-1003", "--to", "me", by="analyst")
    desk.do("comment", "CB-1003", "-m", "Asked the ledger team", by="analyst")
    desk.load(table("a.csv", POSTINGS, REVERSAL))
    assert "CB-1003" in desk.breaks("--status", "cleared")
    again = table("b.csv", POSTINGS, "CB-1003,P2,2026-06-09,CB-FEE,DR,15.00,")
    assert desk.load(again)["breaks"]["reopened"] == 1
    found = desk.breaks()["CB-1003"]
    assert (found["owner"], found["opened_on"], found["reopened"]) == ("analyst", "2026-05-31", 1)
    assert found["age_days"] == (date.today() - date(2026, 5, 31)).days
    assert "“Asked the ledger team”" in desk.get("case", "CB-1003")["history"][2]["details"]


def test_filters_and_bulk_actions(desk):
    def fitting(*words):
        return sorted(each[-1] for each in desk.breaks(*words))

    assert fitting("--verdict", "duplicate", "--min-amount", "1,180.00") == ["4", "6"]
    assert fitting("--max-amount", "64.90", "--currency", "usd") == ["3", "5"]
    assert fitting("--merchant", "M-Hotel") == ["5"]
    assert fitting("--min-age", 36500) == []
    assert "pass --all" in desk.refusal("assign", "--to", "analyst", by="admin")
    for empty in ("--merchant", "--owner", "--currency"):
        assert f"{empty} is empty" in desk.refusal("assign", empty, "", "--to", "me", by="admin")
    assert "write it like 1000" in desk.refusal("breaks", "--min-amount", "1.000", by="admin")
    assert "cannot work" in desk.refusal("assign", "--all", "--to", "auditor", by="admin")
    desk.do("assign", "--verdict", "DUPLICATE", "--to", "Analyst", by="admin")
    assert fitting("--owner", "analyst") == ["3", "4", "6"]
    assert fitting("--owner", "nobody") == ["5", "7"]


def test_text_stays_text(desk):
    desk.do("comment", "CB-1003", "-m", "[red]\x1b[2J'); DROP TABLE cases;-- \0", by="analyst")
    shown = desk.do("case", "CB-1003", by="auditor")
    assert "[red]" in shown
    assert "\x1b" not in shown
    desk.do(
        "propose",
        "override",
        "CB-1003",
        "--verdict",
        "reconciled",
        "--reason",
        "=1+1",
        by="analyst",
    )
    assert ",'=1+1," in desk.do("proposals", "--format", "csv", by="auditor")


def test_confirming_releases_a_held_case_and_a_correction_outlasts_the_reader(office, book, model):
    office.load(book, reader="local")
    assert office.verdicts()["CB-1006"][0] == "HELD"
    assert "CB-1006" in [each["case"] for each in office.get("review", "list")]
    assert (
        office.get("review", "confirm", "CB-1006", "--dry-run")["after"]["verdict"] == "RECONCILED"
    )
    seen = office.get("case", "CB-1006")["version"]
    office.do("review", "confirm", "CB-1006", "--version", seen)
    assert "CB-1006" not in office.breaks()
    assert "has changed" in office.refusal("review", "confirm", "CB-1006", "--version", seen)
    office.do("review", "correct", "CB-1004", "--claim", "none")
    append(book / "postings.csv", "CB-1004,P1,2026-05-30,CB-FEE,DR,20.00,")
    number = office.load(book, reader="local")["import"]
    assert office.verdicts()["CB-1004"] == ("DUPLICATE", "1200.00")
    office.do("review", "confirm", "CB-1002")
    office.do("undo", number, "--reason", "a test")
    assert office.verdicts()["CB-1004"] == ("DUPLICATE", "1180.00")
    office.do("review", "export", "-o", "labels.csv")
    labels = read_labels(Path("labels.csv"))
    assert [each.effect for each in labels] == ["final", None, None, "reversed"]
    assert len(as_wordings(labels, None)) == 4


def test_one_persons_word_does_not_clear_a_large_gap_or_lend_a_desk_authority(office, book):
    office.load(book)
    said = ("--claim", "reversed pst-4016 14 May 2026")
    assert office.get("review", "correct", "CB-1006", *said)["after"]["verdict"] == "HELD"
    assert office.get("review", "confirm", "CB-1006")["after"]["verdict"] == "HELD"
    said = ("--claim", "reversed PST-4008 2026-05-20")
    assert office.get("review", "correct", "CB-1003", *said)["after"]["verdict"] == "DUPLICATE"
    assert "PST-4006" in office.refusal("review", "correct", "CB-1003", "--claim", "reversed P0")


def test_a_random_sample_gives_an_error_rate(office, book, model):
    office.load(book, reader="local")
    drawn = office.do("review", "sample", "--size", 50).split()
    assert sorted(drawn) == [f"CB-{n}" for n in (1001, 1002, 1003, 1004, 1005, 1008, 1009, 1010)]
    assert office.get("review", "rate")["wrong_result"]["interval"] is None
    for case in ("CB-1001", "CB-1002", "CB-1003"):
        office.do("review", "confirm", case)
    office.do("review", "correct", "CB-1004", "--claim", "none")
    office.do("review", "correct", "CB-1006", "--claim", "none")
    found = office.get("review", "rate")
    assert (found["sampled"], found["reviewed"]) == (8, 4)
    assert found["wrong_result"] == {"cases": 1, "rate": 0.25, "interval": [0.0063, 0.8059]}
