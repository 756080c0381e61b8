"""What if a note were absent, or read another way? Each trial reruns its case on the engine."""

import polars as pl

from chargebook.book.claims import Effect, Suspicion
from chargebook.book.results import RECONCILED
from chargebook.rulebook.by_case import copy_for
from chargebook.rulebook.model import Rulebook
from chargebook.rulebook.outcome import READINGS, Outcome, decide
from chargebook.rulebook.readings import SUBJECT, Rows, direction
from chargebook.rulebook.weighing import CLAIM, in_force

_NEGLIGIBLE = 0.002
_TOSS_UP = 0.5


def without_each_note(
    rows: Rows, weighed: pl.DataFrame, outcome: Outcome, rulebook: Rulebook
) -> pl.DataFrame:
    """Each claim that changed a reading, with the outcome of its case without its note.

    Other notes that say the same are taken out too, or two notes would hide each other.
    """
    claims = in_force(weighed).with_columns(direction=direction(pl.col("effect")))
    trials = claims.select("case_no", "note_no").unique().sort("note_no").with_row_index("trial_no")
    said = trials.join(claims, on=["case_no", "note_no"])
    statement = ["kind", "row_no", "direction"]
    kept = copy_for(trials, claims).join(
        said.select(*statement, case_no="trial_no"),
        on=["case_no", *statement],
        how="anti",
        nulls_equal=True,
    )
    tried = _compare(trials, rows, kept, outcome, rulebook)
    subject = pl.col("subject")
    changed = pl.any_horizontal(
        (pl.col("kind") == kind)
        & (pl.col(name).list.contains(subject) != pl.col(f"{name}_tried").list.contains(subject))
        for kind, name in zip(("event", "decision", "posting"), READINGS, strict=True)
    )
    return said.join(tried, on="trial_no").filter(changed).sort("reading_no")


def doubts(rows: Rows, weighed: pl.DataFrame, outcome: Outcome, rulebook: Rulebook) -> pl.DataFrame:
    """Each claim whose other readings would change the result, and the `risk` that one is right."""
    claims = in_force(weighed)
    trials = _other_readings(weighed, claims).with_row_index("trial_no")
    kept = copy_for(trials, claims).join(
        trials.select("note_no", "claim_no", case_no="trial_no"), on=CLAIM, how="anti"
    )
    # A suspicion stands in for all that the reader made of its note.
    suspected = trials.drop_nulls("suspicion").select("note_no", case_no="trial_no")
    kept = kept.join(suspected, on=["case_no", "note_no"], how="anti")
    added = trials.filter("is_added").with_columns(case_no="trial_no").select(kept.columns)
    tried = trials.join(
        _compare(trials, rows, pl.concat([kept, added]), outcome, rulebook), on="trial_no"
    )
    differs = pl.any_horizontal(pl.col(name) != pl.col(f"{name}_tried") for name in READINGS)
    hides_credit = (pl.col("candidate") == RECONCILED) & (pl.col("credit_owed_minor_tried") > 0)
    is_date_check = pl.col("cause") == Suspicion.DATE_CHECK.value
    most_risk = pl.when(pl.col("suspicion").is_null()).then(1.0).otherwise(_TOSS_UP)
    return (
        tried.filter(differs, hides_credit | ~is_date_check)
        .sort("chance", "trial_no", descending=[True, False])
        .with_columns(
            risk=pl.col("chance").sum().over(CLAIM).clip(upper_bound=most_risk),
            risk_to_credit=(pl.col("chance") * hides_credit).sum().over(CLAIM),
        )
        .unique(CLAIM, keep="first")
        .sort(CLAIM)
    )


def _other_readings(weighed: pl.DataFrame, claims: pl.DataFrame) -> pl.DataFrame:
    """Each takes one claim out of force and, where `is_added`, puts itself in."""

    def dropped(found: pl.DataFrame, cause: str, chance: pl.Expr | float) -> pl.DataFrame:
        return found.with_columns(cause=pl.lit(cause), chance=chance, is_added=False)

    chosen = weighed.filter("chosen").select(*CLAIM, chosen_row="row_no")
    rivals = weighed.filter(~pl.col("chosen")).join(
        chosen.with_columns(is_made=True), on=CLAIM, how="left"
    )
    cause = (
        pl.when(pl.col("is_made").is_null())
        .then(pl.lit("unlikely"))
        .when(pl.col("row_no").ne_missing(pl.col("chosen_row")))
        .then(pl.lit("subject"))
        .otherwise(pl.lit("day"))
    )
    suspicion = pl.col("suspicion")
    is_unread = suspicion.is_in([Suspicion.LANGUAGE.value, Suspicion.NO_ANSWER.value])
    rivals = rivals.with_columns(
        cause=pl.coalesce(suspicion, cause),
        chance=pl.when(is_unread).then(_TOSS_UP).otherwise("confidence"),
        is_added=pl.col("obstacle").is_null(),
    ).drop("is_made", "chosen_row")
    # One note may record a change and its undoing on one day. Two notes on one day have no order.
    is_undoing = pl.col("effect") == Effect.RESTORED.value
    that_day = [*SUBJECT, "day"]
    conflicts = claims.filter(
        (direction(pl.col("effect")).drop_nulls().n_unique().over(that_day) > 1)
        | (
            (is_undoing.n_unique().over(that_day) > 1)
            & (pl.col("note_no").n_unique().over(that_day) > 1)
        )
    )
    return (
        pl.concat(
            [
                rivals,
                dropped(claims, "unsure", 1 - pl.col("belief")),
                dropped(claims.filter("is_undated"), "undated", _TOSS_UP),
                dropped(conflicts, "conflict", _TOSS_UP),
            ]
        )
        .filter((pl.col("chance") >= _NEGLIGIBLE) | suspicion.is_not_null())
        .sort("reading_no", "cause")
    )


def _compare(
    trials: pl.DataFrame, rows: Rows, claims: pl.DataFrame, outcome: Outcome, rulebook: Rulebook
) -> pl.DataFrame:
    """For each trial, its case's outcome and beside it, as `…_tried`, its own."""
    tried = decide(rows.copied(trials), claims, rulebook).cases if trials.height else outcome.cases
    return (
        trials.select("trial_no", "case_no")
        .join(outcome.cases, on="case_no")
        .join(tried.rename({"case_no": "trial_no"}), on="trial_no", suffix="_tried")
        .drop("case_no")
    )
