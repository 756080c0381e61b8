"""The checks on what notes are taken to say."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from chargebook.book.claims import Effect, Kind, Suspicion
from chargebook.book.money import currency_digits, digits_of
from chargebook.book.refusals import Check
from chargebook.guard.checks import Guard, Label
from chargebook.rulebook import sentences
from chargebook.rulebook.engine import Judgement

_ASK_THE_DESK = "Confirm with the note's desk what it meant, and on which day."
_STATED = r"\b[0-9]{1,3}(?:[,.]?[0-9]{3})*[.,][0-9]{2}\b(?:[./-][0-9])?"
_CAUSES = {
    Check.TEMPORAL_ORDERING: ("undated", "conflict"),
    Check.PROVENANCE: (Suspicion.LANGUAGE.value, Suspicion.NO_ANSWER.value),
}


class Vouched(NamedTuple):
    """The notes that a person has read, by their numbers."""

    reviewed: Sequence[int] = ()
    confirmed: Sequence[int] = ()
    """Those on which the person and the reader agree. Only both can clear a large gap."""


def _is_in(notes: Sequence[int]) -> pl.Expr:
    return pl.col("note_no").is_in(pl.Series(notes, dtype=pl.UInt32).implode())


def refusals(judged: Judgement, guard: Guard, vouched: Vouched) -> Iterator[pl.DataFrame]:
    if judged.claims.is_empty():
        return
    yield from _doubts(judged, guard)
    yield _large_gaps(judged.deciding.filter(~_is_in(vouched.confirmed)), judged, guard)
    read = judged.outcome.read
    tables = {Kind.EVENT: read.events, Kind.DECISION: read.decisions, Kind.POSTING: read.postings}
    subjects = pl.concat(
        table.select(
            "row_no", "amount_minor", kind=pl.lit(kind.value), cause_on="date", own="currency"
        )
        for kind, table in tables.items()
    )
    deciding = judged.deciding.join(subjects, on=["kind", "row_no"], maintain_order="left")
    dated = deciding.filter(~pl.col("is_undated")).with_columns(
        cause="subject", effect_on="day", subject=pl.format("A note's change to {}", "subject")
    )
    yield guard.temporal_ordering(dated, _ASK_THE_DESK)
    yield _journals(deciding, guard)
    yield _invented_ids(judged.claims.filter(~_is_in(vouched.reviewed)), judged, guard)
    notes = deciding.group_by("case_no", "subject", maintain_order=True).agg(count=pl.len())
    yield guard.sample_floor(
        notes.with_columns(subject=pl.format("notes on {}", "subject")), "Find a second note."
    )


def _doubts(judged: Judgement, guard: Guard) -> Iterator[pl.DataFrame]:
    """A result states its claims flatly: too strongly, where another reading would change it."""
    review, cause = judged.rulebook.review, pl.col("cause")
    is_unsure = (
        (pl.col("risk") >= review.doubt)
        | (pl.col("risk_to_credit") >= review.doubt_of_credit)
        | (cause == Suspicion.DATE_CHECK.value)
    )
    doubts, reason = judged.doubts, sentences.doubt(judged.rulebook)
    for check, causes in _CAUSES.items():
        failed = doubts.filter(is_unsure, cause.is_in(causes))
        yield guard.refuse(check, failed, reason, _ASK_THE_DESK, cause)
        doubts = doubts.filter(~cause.is_in(causes))
    label = (
        pl.when(~is_unsure)
        .then(Label.CERTAIN.value)
        .when(pl.col("belief") >= 0.5)
        .then(Label.LIKELY.value)
        .otherwise(Label.POSSIBLE.value)
    )
    stated = doubts.with_columns(label=label, sentence=sentences.statement(quoting=True))
    yield guard.label_binding(stated, reason, _ASK_THE_DESK)


def _large_gaps(deciding: pl.DataFrame, judged: Judgement, guard: Guard) -> pl.DataFrame:
    limits = {
        code: whole * 10 ** currency_digits()[code]
        for code, whole in judged.rulebook.review.large_gap.items()
    }
    limit = pl.col("currency").replace_strict(limits, default=None, return_dtype=pl.Int64)
    cleared = pl.col("gap_minor_tried").abs() - pl.col("gap_minor").abs()
    return guard.refuse(
        Check.MAGNITUDE,
        deciding.filter(cleared > limit),
        sentences.large_gap(),
        "Find the journal or the notice that the note speaks of.",
        sentences.amount(cleared),
        sentences.amount(limit),
    )


def _journals(deciding: pl.DataFrame, guard: Guard) -> pl.DataFrame:
    """A sentence may state several amounts, and the nearest is taken for the journal's."""
    figure = pl.col("stated")
    stated = (
        deciding.filter(digits_of(pl.col("own")) == 2, effect=Effect.REVERSED.value)
        .with_columns(stated=pl.col("quote").str.extract_all(_STATED), currency="own")
        .explode("stated")
        # The rest of a date such as 22.05.2026 shows that it is no amount.
        .filter(
            figure.str.contains(r"[.,][0-9]{2}$")
            & ~figure.str.contains(r"^[0-3]?[0-9]\.(?:0[1-9]|1[0-2])$")
        )
        .with_columns(
            explained=figure.str.replace_all("[.,]", "").cast(pl.Int64, strict=False),
            effect="amount_minor",
        )
    )
    short = pl.col("effect") - pl.col("explained")
    nearest = stated.sort(short.abs(), maintain_order=True).unique(
        ["note_no", "row_no"], keep="first", maintain_order=True
    )
    reason = pl.format(
        "A note states a journal of {}, and {} is for {}.",
        "stated",
        "subject",
        sentences.amount("effect"),
    )
    rows = nearest.with_columns(residual=sentences.amount(short))
    return guard.magnitude(rows, reason, "Compare the journal with the posting.")


def _invented_ids(claims: pl.DataFrame, judged: Judgement, guard: Guard) -> pl.DataFrame:
    """A note may give an id without its letters, so its last digits are what must be there."""
    notes = judged.book.notes.select("text", note_no="row_no")
    named = claims.drop_nulls("subject").join(notes, on="note_no", maintain_order="left")
    digits = pl.col("subject").str.extract(r"([0-9]+)[^0-9]*$")
    written = pl.col("text").str.replace_all(r"[\W_]", "")
    named = named.filter(~pl.col("text").str.contains(pl.col("subject"), literal=True))
    invented = named.filter(~written.str.contains(digits, literal=True))
    reason = pl.format("The reader cites {}, which its note does not have.", "subject")
    return guard.refuse(Check.PROVENANCE, invented, reason, _ASK_THE_DESK, pl.col("subject"))
