"""In each test one check refuses, and no other."""

import json
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest

import chargebook
from chargebook.guard.cases import reconciled, release
from chargebook.guard.limits import GuardSettings, Limits
from chargebook.rulebook import engine
from chargebook.rulebook.model import load_rulebook
from tests.helpers import append, by_case, by_columns, edit
from tests.records import SCENARIOS, rulebook
from tests.rulebook.cases import STANDARD, book_and_claims, charged, day, result, results, won


def refused(case):
    assert (case["verdict"] == "HELD") == bool(case["refusals"])
    assert case["review"] == [each["reason"] for each in case["refusals"]]
    assert all(each["test"] for each in case["refusals"])
    return [(each["decision_type"], each["check"]) for each in case["refusals"]]


def doubled():
    return charged().post("CB-DEBIT", "DR", on=5)


def with_text(case, text):
    book, claims = book_and_claims([case])
    book = replace(book, notes=book.notes.with_columns(text=pl.lit(text)))
    return reconciled(STANDARD, book, claims.with_columns(quote=pl.lit(text))).row(0, named=True)


def test_a_reversal_before_its_posting():
    case = result(doubled().post("REVERSAL", "CR", ref="P3", on=4))
    assert refused(case) == [("case_verdict", "temporal_ordering")]
    assert case["refusals"][0]["values"] == {
        "subject": "P4",
        "found": "-1 days",
        "limit": "0 to 730 days",
    }
    assert refused(result(doubled().post("REVERSAL", "CR", ref="P3", on=5))) == []


@pytest.mark.parametrize("event_on", [3, 25])
def test_a_decision_before_its_event(event_on):
    case = (
        charged()
        .event("REPRESENTMENT", on=event_on)
        .decision("REPRESENTMENT", "E2", "ISSUER", on=2)
    )
    assert refused(result(case)) == [("case_verdict", "temporal_ordering")]


def test_a_notes_change_before_its_row():
    assert refused(result(doubled().note("reversed", "P3", on=2))) == [
        ("note_claim", "temporal_ordering")
    ]


def test_lags_are_set_for_each_type_of_decision():
    case = doubled().note("reversed", "P3", on=15)
    short = Limits(max_lag_days=7)
    assert refused(result(case, settings=GuardSettings(case_verdict=short))) == []
    assert refused(result(case, settings=GuardSettings(note_claim=short))) == [
        ("note_claim", "temporal_ordering")
    ]


def test_lines_that_do_not_sum_to_the_gap():
    judged = engine.judge(STANDARD, *book_and_claims([doubled()]))
    wrong = replace(judged, results=judged.results.with_columns(pl.col("gap_minor") + 7))
    case = release(wrong, GuardSettings()).row(0, named=True)
    assert refused(case) == [("case_verdict", "magnitude")]
    assert case["refusals"][0]["values"]["found"] == "a residual of 0.07"


def test_control_totals_that_disagree(tmp_path):
    text = (Path(__file__).parents[1] / "sources/pack.txt").read_text()
    Path("pack.txt").write_text(text.replace("2,070.00", "2,071.00"))
    (case,) = by_case(by_columns("pack.txt")).values()
    assert set(refused(case)) == {("case_verdict", "magnitude")}


@pytest.mark.parametrize(
    ("text", "checks"),
    [
        ("P3 was reversed by a journal of 10.00.", [("note_claim", "magnitude")]),
        ("P3 was reversed by a journal of 100.00, less 15.00.", []),
        ("P3 was reversed on 11.05.2026.", []),
    ],
)
def test_a_journal_that_is_not_for_its_postings_amount(text, checks):
    assert refused(with_text(doubled().note("reversed", "P3"), text)) == checks


def test_a_rule_may_be_named_with_a_gated_word():
    own = load_rulebook(rulebook("CLR-2026", '[rules]\nDUPLICATE = "Fraudster rule 4"'))
    (case,) = results([doubled()], own)
    assert case["verdict"] == "DUPLICATE" and "Fraudster rule 4" in case["why"]


def test_a_forbidden_sentence_is_published_with_its_gate():
    own = load_rulebook(rulebook("CLR-2026", '[rules]\nDUPLICATE = "we will refund it"'))
    (case,) = results([doubled()], own)
    assert refused(case) == [("case_verdict", "hard_gate")]
    assert case["refusals"][0]["gate"] == "MONEY_DECIDED"
    assert "we will refund it" in case["why"]


def test_a_sources_own_words_trip_no_gate():
    case = doubled()
    case.postings[-1]["id"] = "we will refund Mr Okonde"
    assert refused(result(case)) == []
    quoting = 'P3 was reversed, "so" we will refund Priya Okonde; the case is closed.'
    unsure = with_text(doubled().note("reversed", "P3", confidence=0.8), quoting)
    assert refused(unsure) == [("note_claim", "label_binding")]


def test_too_few_records():
    settings = GuardSettings(case_verdict=Limits(min_sample=2))
    assert refused(result(charged(), settings=settings)) == [("case_verdict", "sample_floor")]
    assert refused(result(won(), settings=settings)) == []


def test_a_likely_claim_is_worded_again_as_likely():
    case = result(won("PROVISIONAL").note("final", "D1", confidence=0.7))
    assert refused(case) == [("note_claim", "label_binding")]
    assert case["refusals"][0]["values"] == {"subject": "D1", "found": "certain", "limit": "likely"}
    assert "a note that may say that D1 became final" in case["why"]


def test_an_id_that_the_reader_invented():
    case = with_text(doubled().note("reversed", "P3"), "The fee was reversed by journal.")
    assert refused(case) == [("note_claim", "provenance")]


@pytest.mark.parametrize("figure", ["250.00", "P99", str(day(17))])
def test_a_figure_that_nothing_computed(figure):
    judged = engine.judge(STANDARD, *book_and_claims([doubled()]))
    wrong = replace(judged, results=judged.results.with_columns(pl.col("why") + f" See {figure}."))
    case = release(wrong, GuardSettings()).row(0, named=True)
    assert refused(case) == [("case_verdict", "provenance")]
    assert case["refusals"][0]["values"]["found"] == figure


def test_settings_come_from_a_file(book):
    Path("guard.toml").write_text("[case_verdict]\nmax_lag_days = 1")
    assert by_columns(book, guard="guard.toml").refusals["check"].unique().to_list() == [
        "temporal_ordering"
    ]
    Path("guard.toml").write_text("[case_verdict]\nmax_lag = 1")
    with pytest.raises(chargebook.ChargebookError, match="max_lag"):
        by_columns(book, guard="guard.toml")


@pytest.fixture
def faulty(book):
    append(book / "postings.csv", "CB-1001,PST-9,2026-01-01,REVERSAL,CR,1.00,PST-4001")
    edit(book / "events.csv", "RECORDED", "RECORDED ")
    return book


@pytest.mark.parametrize("saved", [None, "r.jsonl", "r.json", "r.parquet"])
def test_refusals_are_counted_from_a_book_or_a_saved_report(faulty, saved, cli):
    expected = by_columns(faulty).refusals
    if saved:
        cli("reconcile", faulty, "--reader", "none", "-o", saved)
    found = json.loads(
        cli("refusals", saved or faulty, "--reader", "none", "--format", "json").stdout
    )
    assert found["refusals"] == expected.to_dicts()
    assert {"magnitude", "temporal_ordering"} <= {each["check"] for each in found["counts"]}
    assert sum(each["refusals"] for each in found["counts"]) == expected.height


def test_refusals_can_be_narrowed(faulty, cli):
    def listed(*words):
        return cli(
            "refusals", faulty, "--reader", "none", "--format", "jsonl", *words
        ).stdout.count("\n")

    assert listed("--check", "temporal_ordering", "--case", "cb-1001") == 1
    assert listed("--decision-type", "root_cause") == 0
    assert cli("refusals", faulty, "--reader", "none", "--check", "colour").exit_code == 2


def test_the_scenarios_trip_no_gate_and_cite_nothing_unsourced():
    refusals = by_columns(SCENARIOS, as_at="2026-03-20").refusals
    assert refusals.height
    assert refusals.filter(pl.col("reason").str.contains("The gate|which no source has")).is_empty()
