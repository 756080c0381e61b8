import json
from collections import Counter
from datetime import date, timedelta
from pathlib import Path
from random import Random

import pytest

from chargebook.book.calendar import readings
from chargebook.evaluation import books, invented
from chargebook.notes import wordings
from tests.helpers import by_case, by_columns

TRAINING = Path(__file__).parents[2] / "training/wordings"


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


def test_a_book_has_the_published_mix(made):
    by_note = [each for each in made if each["family"] in invented.DESKS]
    late = [each for each in made if each["family"].startswith("late_")]
    assert (len(made), len(by_note), len(late)) == (64, 23, 4)
    assert sum(each["decoy"] for each in made) == 28
    columns = by_case(by_columns("made"))
    changed = [
        each
        for each in made
        if any(
            each[name] != columns[each["case"]][name]
            for name in ("events", "decisions", "reversed")
        )
    ]
    assert changed == by_note


def test_each_family_has_the_verdicts_that_the_rulebook_gives_it(cli):
    cli("generate", "big", "--cases", "640")
    key = list(map(json.loads, Path("big.key.jsonl").read_text().splitlines()))
    verdicts = Counter((each["family"], each["verdict"]) for each in key)
    expected = {
        **dict.fromkeys(("clean", "reversal", "reversed"), "RECONCILED"),
        **dict.fromkeys(("duplicate", "late_reversed"), "DUPLICATE"),
        **dict.fromkeys(("in_error", "withdrawn"), "UNSUPPORTED"),
        "missing": "MISSING-CREDIT",
        "amount": "WRONG-AMOUNT",
    }
    assert {pair for pair in verdicts if pair[0] in expected} == set(expected.items())
    assert {verdict for family, verdict in verdicts if family == "final"} == {
        "RECONCILED",
        "MISSING-CREDIT",
    }


def test_a_seed_gives_one_book(cli, made):
    cli("generate", "same")
    cli("generate", "other", "--seed", "1")
    assert contents("same") == contents("made") != contents("other")


def test_a_book_written_in_parts_is_whole(cli, monkeypatch):
    monkeypatch.setattr(books, "_PART_CASES", 1)
    cli("generate", "parts", "--cases", "5", "--key", "parts/key.jsonl")
    result = cli("evaluate", "parts", "--key", "parts/key.jsonl", "--check-key")
    assert (result.exit_code, result.stdout) == (
        0,
        "The key agrees with the rulebook on 5 of 5 cases.\n",
    )


def test_nothing_is_overwritten(cli, made):
    before = contents("made")
    Path("made.key.jsonl").unlink()
    result = cli("generate", "made", "--seed", "1")
    assert (result.exit_code, contents("made")) == (2, before)
    assert "exists already" in result.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            "final\tplain\t{ND} is final as of {DATE}.",
            "needs wordings with these labels too: in_error",
        ),
        ("final\tplain\t{ND.__class__}", "row 1: the text has a brace"),
        ("final\tplain", "row 1: a line is LABEL"),
        (
            "final\tplain\t{EV} is final\tfinal EV -",
            "row 1: 'EV' is not something that can be final",
        ),
        ("won\tplain\tWe won.", "row 1: 'won' is not one of"),
    ],
)
def test_bad_wordings_are_named_and_nothing_is_written(cli, line, message):
    Path("own.tsv").write_text(line)
    result = cli("generate", "made", "--wordings", "own.tsv")
    assert result.exit_code == 2
    assert message in result.stderr
    assert [each.name for each in Path().iterdir()] == ["own.tsv"]


def test_every_spelling_of_a_day_can_mean_that_day():
    random = Random(0)
    for day in (date(2026, 1, 1) + timedelta(number) for number in range(365)):
        meanings = {(each.month, each.day) for each in readings(invented.spelled(day, random))}
        assert (day.month, day.day) in meanings


def test_no_left_out_wording_was_trained_or_calibrated_on():
    def texts(files):
        return {each.text.lower() for each in wordings.load(*files)}

    assert len(texts(books.LEFT_OUT)) > 2000
    assert not texts(books.LEFT_OUT) & texts(TRAINING.glob("*/*.tsv"))
