import json
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest

from benchmarks import planted
from benchmarks.diagnosis import outcome
from benchmarks.planted import CAUSES, WINDOW, Plant
from chargebook.book.refusals import Decision
from chargebook.diagnosis.conclusion import worded
from chargebook.guard.checks import Guard, Label
from chargebook.guard.limits import GuardSettings
from tests.records import table

DAYS = f"{WINDOW[0]}..{WINDOW[1]}"
GUARD = Guard.of(Decision.ROOT_CAUSE, GuardSettings(), 2)


@pytest.fixture
def diagnose(cli):
    def run(plant, *words, cases=5000, window=DAYS):
        run.value = planted.write(Path("book"), cases, 1, plant)
        result = cli("diagnose", "book", "--window", window, "--format", "json", *words)
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    return run


def checks(found):
    return [each["check"] for each in found["refusals"]]


def declared(start=WINDOW[0] - timedelta(9), end=""):
    return table("declared.csv", "From,To,Description", f"{start},{end},New fees from Mr Okonde")


@pytest.mark.parametrize("cause", CAUSES)
def test_a_planted_cause_is_named(cause):
    assert outcome(Plant(cause), 5000, 1) == "named"


def test_a_verified_segment_has_its_interval_and_residual(diagnose):
    found = diagnose(Plant("merchant"), "--declared", declared("2026-01-05", "2026-02-01"))
    assert (found["status"], found["tier"], found["failed_check"]) == ("VERIFIED", 2, None)
    assert found["cause"] == {"dimension": "merchant", "value": diagnose.value}
    own = found["attribution"]
    assert 0 < own["interval"][0] < own["explained"] < own["interval"][1]
    assert own["explained"] + own["residual"] == own["rise"]
    assert sum(e["cases"] for e in found["weeks"] if e["in_window"]) == found["window"]["cases"]


def test_no_rise_is_refused_on_magnitude(diagnose):
    found = diagnose(Plant())
    assert (found["status"], found["cause"], checks(found)) == ("REFUSED", None, ["magnitude"])


def test_a_rise_that_no_segment_owns_gets_hypotheses(diagnose):
    found = diagnose(Plant("everywhere", 0.15))
    assert (found["status"], found["tier"], found["attribution"]) == ("REFUSED", 3, None)
    assert "whole book" in found["hypotheses"][0]["statement"]


def test_a_thin_segment_alone_refuses_and_is_named(diagnose):
    Path("guard.toml").write_text("[root_cause]\nmin_explained = 0.1")
    found = diagnose(Plant("merchant", 1, most=9), "--guard", "guard.toml", cases=1500)
    assert (found["failed_check"], checks(found)) == ("sample_floor", ["sample_floor"])
    assert diagnose.value in found["refusals"][0]["values"]["subject"]
    assert found["refusals"][0]["values"]["found"] == "9"


@pytest.mark.parametrize(
    ("window", "metric"),
    [("2027-01-01..2027-02-01", "in the window"), ("2025-01-01..2026-12-01", "before")],
)
def test_a_thin_window_is_refused_with_its_metric(diagnose, window, metric):
    found = diagnose(Plant(), cases=200, window=window)
    assert (found["failed_check"], metric in found["statement"]) == ("sample_floor", True)


def test_a_segment_that_moved_after_the_rise_began(diagnose):
    Path("guard.toml").write_text("[root_cause]\nmin_explained = 0.1")
    assert checks(
        diagnose(Plant("merchant", 1, late=True), "--guard", "guard.toml", cases=8000)
    ) == ["temporal_ordering"]


def test_a_segment_too_small_for_the_rise(diagnose):
    Path("guard.toml").write_text("[root_cause]\nmin_explained = 1")
    found = diagnose(Plant("merchant", 1, late=True), "--guard", "guard.toml")
    assert found["failed_check"] == "magnitude"
    assert "a residual of" in found["refusals"][0]["values"]["found"]


@pytest.mark.parametrize("cause", ["merchant", "fee_schedule"])
def test_a_declared_change_alone_withholds_a_cause(diagnose, cause):
    found = diagnose(Plant(cause), "--declared", declared())
    assert (found["cause"], found["failed_check"]) == (None, "confounder_overlap")
    assert found["refusals"][0]["check"] == "confounder_overlap"
    assert cause != "merchant" or checks(found) == ["confounder_overlap"]
    assert "coincides" in found["hypotheses"][0]["statement"]


@pytest.mark.parametrize(
    ("statement", "check"),
    [
        ("The new feed caused the rise.", "label_binding"),
        ("The new feed may explain 62% of the rise.", "provenance"),
        ("The merchant may be cheating.", "hard_gate"),
    ],
)
def test_a_statement_is_checked_for_its_wording(statement, check):
    assert worded(statement, Label.POSSIBLE, "40%", GUARD)["check"].to_list() == [check]


def test_a_whole_refusal(diagnose, cli):
    Path("policy.toml").write_text('unsupervised = ["tag"]')
    words = "--declared", declared(), "--action", "tag", "--policy", "policy.toml"
    found = diagnose(Plant("merchant", has_fees=False), *words)
    assert [each["rule"] for each in found["data_gaps"]] == ["fee_schedule"]
    assert [(e["tier"], e["check"]) for e in found["refusals"]] == [
        (1, "sample_floor"),
        (2, "confounder_overlap"),
    ]
    assert (found["status"], found["tier"], found["failed_check"]) == (
        "REFUSED",
        3,
        "confounder_overlap",
    )
    change, segment = found["hypotheses"]
    assert "New fees" in change["statement"] and diagnose.value in segment["statement"]
    assert change["test"] and segment["test"]
    assert found["action"]["status"] == "HELD"
    Path("found.json").write_text(json.dumps(found))
    assert "confounder_overlap" in cli("refusals", "found.json", "--counts").stdout


@pytest.mark.parametrize(
    ("action", "status"), [("Tag", "AUTHORISED"), ("propose a journal", "HELD")]
)
def test_verified_is_not_authorised(diagnose, action, status):
    Path("policy.toml").write_text('unsupervised = ["tag"]')
    found = diagnose(Plant("issuer"), "--action", action, "--policy", "policy.toml")
    assert (found["status"], found["action"]["status"]) == ("VERIFIED", status)


def test_the_same_rows_given_twice_name_their_file(cli):
    planted.write(Path("book"), 3000, 1, Plant())
    postings = pl.read_csv("book/postings.csv", try_parse_dates=True)
    postings.filter(pl.col("date") == WINDOW[0] + timedelta(15)).write_csv(
        "book/postings-again.csv"
    )
    result = cli("diagnose", "book", "--window", DAYS, "--chart", "rate.svg")
    assert "VERIFIED" in result.stdout and "loaded twice" in result.stdout
    assert "\N{FULL BLOCK}" in result.stdout and "<svg" in Path("rate.svg").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--window", "May"), "is not a window"),
        (("--window", "2026-05-31..2026-05-01"), "before it starts"),
        (("--window", DAYS, "--declared", "none.csv"), "cannot be read"),
        (("--window", DAYS, "--declared", "declared.csv"), "row 2"),
    ],
)
def test_bad_usage_is_explained(cli, book, words, message):
    declared("soon")
    result = cli("diagnose", book, "--reader", "none", *words)
    assert (result.exit_code, message in result.stderr) == (2, True)


def rewritten(cli, table, change):
    planted.write(Path("book"), 5000, 1, Plant())
    change(pl.read_csv(f"book/{table}.csv", try_parse_dates=True)).write_csv(f"book/{table}.csv")
    return json.loads(cli("diagnose", "book", "--window", DAYS, "--format", "json").stdout)


def test_a_fee_that_became_a_share_of_the_amount_is_named(cli):
    is_new = (pl.col("type") == "CB-FEE") & (pl.col("date") >= WINDOW[0] + timedelta(15))
    price = pl.when(is_new).then(16 + pl.int_range(pl.len()) % 40).otherwise("amount")
    found = rewritten(cli, "postings", lambda rows: rows.with_columns(amount=price))
    assert found["cause"] == {"dimension": "fee", "value": "CB-FEE"}


def test_a_day_with_every_amount_wrong_is_not_blamed_on_its_fees(cli):
    day = WINDOW[0] + timedelta(16)
    amount = pl.col("amount") + (pl.col("date") == day)
    found = rewritten(cli, "postings", lambda rows: rows.with_columns(amount=amount))
    assert found["cause"] == {"dimension": "posting_day", "value": str(day)}


def test_credits_still_on_their_way_are_no_rise(cli):
    planted.write(Path("book"), 5000, 1, Plant())
    words = ("--window", DAYS, "--as-at", WINDOW[1], "--format", "json")
    found = json.loads(cli("diagnose", "book", *words).stdout)
    assert found["cause"] is None and found["not_yet_posted"] > 0
