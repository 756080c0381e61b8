import json

import pytest

import chargebook
from tests.helpers import SIX_FIELDS, by_case, by_columns

NOTE_FAMILIES = {"in_error", "withdrawn", "final", "set_aside", "reversed"}
BOOKS = ("plain", "hard", "tables")


def marked(found, key_file):
    """Each case's key, and whether all six fields agree with it."""
    results = by_case(found)
    for key in map(json.loads, key_file.read_text().splitlines()):
        key["candidate"] = key["verdict"]
        yield key, all(results[key["case"]][name] == key[name] for name in SIX_FIELDS)


@pytest.mark.parametrize("name", BOOKS)
def test_every_case_that_columns_decide_is_exact(shared_books, name):
    found = by_columns(shared_books / name)
    assert found.problems == ()
    for key, is_right in marked(found, shared_books / f"{name}.key.jsonl"):
        assert is_right == (key["family"] not in NOTE_FAMILIES), key["case"]


@pytest.mark.parametrize("name", BOOKS)
def test_the_reader_settles_the_rest_and_spoils_none(shared_books, model, name):
    marks = list(
        marked(chargebook.reconcile(shared_books / name), shared_books / f"{name}.key.jsonl")
    )
    assert [key["case"] for key, ok in marks if not ok and key["family"] not in NOTE_FAMILIES] == []
    assert sum(ok for _, ok in marks) / len(marks) > 0.95


def test_the_published_pack(shared_books, model, cli):
    run = cli("reconcile", shared_books / "published/CLR-0041.txt", "--format", "jsonl")
    found = json.loads(run.stdout)
    expected = {
        "case": "CB-560140",
        "file": "CLR-0041",
        "currency": "USD",
        "as_at": "2026-05-30",
        "events": ["EV-40320", "EV-40321", "EV-40323", "EV-40324"],
        "decisions": ["ND-7160"],
        "reversed": ["PST-300484"],
        "gap_amount": "0.00",
        "credit_owed": "0.00",
        "posted_net": "-1264.00",
        "exceptions": [],
        "verdict": "RECONCILED",
        "review": [],
    }
    assert {name: found[name] for name in expected} == expected
    assert [(x["subject"], x["verdict_without"], x["gap_without"]) for x in found["rests_on"]] == [
        ("PST-300484", "DUPLICATE", "1249.00")
    ]
