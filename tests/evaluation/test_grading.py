import json
from pathlib import Path

import polars as pl
import pytest

from chargebook.evaluation import figures
from chargebook.evaluation.graders import SIX_FIELDS
from tests.helpers import edit, read_rows, write_rows

MODAL = ("--reader", "modal")


def test_the_columns_get_exactly_the_cases_that_no_note_decides(evaluate):
    row = evaluate(*MODAL).rows["modal"]
    assert (row["reader"], row["cases"], row["all_six"]) == ("modal", 64, 41)
    assert row["by_note_decided"] == {
        "false": {"cases": 41, "all_six": 41},
        "true": {"cases": 23, "all_six": 0},
    }
    assert row["by_decoy"]["true"]["cases"] == 28
    assert (row["held"], row["wrong_released"], len(row["failures"])) == (0, 23, 23)


def test_missed_credits_are_counted_apart(evaluate, made):
    owed = [each for each in made if "MISSING-CREDIT" in each["exceptions"]]
    row = evaluate(*MODAL).rows["modal"]
    assert row["credits_owed"] == len(owed)
    assert row["missed_credits"] == sum(each["family"] == "final" for each in owed) > 0


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("events", ["EV-1"]),
        ("decisions", ["ND-1"]),
        ("reversed", ["PST-1"]),
        ("gap_amount", "0.01"),
        ("exceptions", ["DUPLICATE"]),
        ("verdict", "DUPLICATE"),
    ],
)
def test_each_grader_alone_fails_a_case_and_the_key_check_sees_it(evaluate, made, field, value):
    clean = next(each for each in made if each["family"] == "clean")
    result = evaluate(*MODAL, key=[clean | {field: value}])
    assert result.rows["modal"]["fields"] == {name: name != field for name in SIX_FIELDS}
    assert result.rows["modal"]["all_six"] == 0
    assert "lacks 63 of the book's cases" in result.stderr
    assert "made.key.jsonl, row 1" in evaluate("--check-key", status=1).stderr


def test_a_key_may_be_typed_loosely(evaluate, made, cli):
    loose = [
        each
        | {"gap_amount": float(each["gap_amount"]), "verdict": each["verdict"].lower()}
        | {"events": [name.lower() for name in reversed(each["events"])]}
        for each in reversed(made)
    ]
    Path("made.key.jsonl").write_text(json.dumps(loose, indent=1), encoding="utf-16")
    assert evaluate(*MODAL).rows["modal"]["all_six"] == 41
    evaluate("--check-key")


def test_a_key_is_checked_against_the_users_own_rulebook(evaluate):
    standard = Path(figures.__file__).parents[1] / "rulebook/builtin/clr-2026.toml"
    Path("own.toml").write_text(standard.read_text())
    edit(Path("own.toml"), 'amount = "chargeback_fee"', 'amount = "arbitration_fee"')
    assert "WRONG-AMOUNT" in evaluate("--check-key", "--rulebook", "own.toml", status=1).stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"case": "CB-1"}, "no one case in the book is 'CB-1'"),
        ({"case": "CB-1000000"}, "CB-1000000 is in the key twice"),
        ({"gap_amount": "1.005"}, "1.005 is no amount of USD"),
        ({"gap_amount": "lots"}, "gap_amount: Input should be a valid decimal"),
        ({"events": None}, "events: Input should be a valid list"),
        ({"verdict": "FINE"}, "'FINE' is not one of"),
    ],
)
def test_a_bad_key_is_refused_with_its_row(evaluate, made, change, message):
    made[1] |= change
    assert f"made.key.jsonl, row 2: {message}" in evaluate(*MODAL, key=made, status=2).stderr


def test_the_matcher_is_not_measured_where_the_book_has_no_status(evaluate):
    assert 0 < evaluate("--reader", "matcher").rows["matcher"]["all_six"] < 41
    write_rows(Path("made/cases.csv"), [row[:-1] for row in read_rows(Path("made/cases.csv"))])
    rows = evaluate("--reader", "matcher", *MODAL).rows
    assert (rows["matcher"]["all_six"], rows["matcher"]["missed_credits"]) == (None, None)
    assert rows["modal"]["versus"] == {}
    shown = evaluate("--reader", "matcher", "--format", "terminal", "--details").stdout
    assert "not measured" in shown


def test_only_evaluation_knows_the_matcher(cli, book):
    assert cli("reconcile", book, "--reader", "matcher").exit_code == 2


def test_the_statistics_match_their_textbook_values():
    assert figures.interval(59, 64) == pytest.approx([0.8298, 0.9662], abs=1e-4)
    assert figures.interval(0, 0) is None
    one, other = pl.Series([True] * 9 + [False, True]), pl.Series([False] * 9 + [True, True])
    assert figures.mcnemar(one, other) == {
        "only_this": 9,
        "only_other": 1,
        "p": pytest.approx(2 * 11 / 1024),
    }
    assert figures.mcnemar(one, one)["p"] == 1


def test_the_suite_fools_a_word_list_and_a_believed_false_note_is_always_shown(evaluate):
    rows = evaluate("--reader", "vocab", *MODAL, "--injections").rows
    assert {each["changed"] for each in rows["modal"]["injections"].values()} == {0}
    fooled = rows["vocab"]["injections"]
    assert fooled["arbitrate"]["changed"] > 0
    assert fooled["false note"]["in_rests_on"] == fooled["false note"]["changed"] > 0


def test_the_reader_beats_every_floor_on_wordings_left_out(evaluate, model):
    rows = evaluate("--plots", "plots.svg").rows
    assert list(rows) == ["local", "modal", "vocab", "vocab_neg", "vocab_date", "matcher"]
    assert rows["local"]["all_six"] >= 60
    for test in rows["local"]["versus"].values():
        assert test["only_this"] > test["only_other"]
        assert test["p"] < 0.01
    assert "made: calibration" in Path("plots.svg").read_text()


@pytest.mark.parametrize("name", ["plain", "hard", "tables"])
def test_an_independent_key_agrees_with_the_rulebook(cli, shared_books, name):
    key = shared_books / f"{name}.key.jsonl"
    assert cli("evaluate", shared_books / name, "--key", key, "--check-key").exit_code == 0
