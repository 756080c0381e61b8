"""Six graders in code, one for each field of a result. No model judges a model."""

import polars as pl

from chargebook.book import results as words

LISTS = ("events", "decisions", "reversed", "exceptions")
SIX_FIELDS = ("events", "decisions", "reversed", "gap_amount", "exceptions", "verdict")
VERSION = 1
"""Raised when the same results and key would be graded differently."""


def agreement(results: pl.DataFrame, expected: pl.DataFrame) -> pl.DataFrame:
    """Row by row, whether each field is right. A held result is graded on its candidate."""

    def comparable(frame: pl.DataFrame) -> pl.DataFrame:
        return frame.select(
            pl.col(LISTS).list.eval(pl.element().str.to_uppercase()).list.unique().list.sort(),
            gap_amount="gap_minor",
            verdict="candidate",
        )

    given, wanted = comparable(results), comparable(expected)
    return pl.DataFrame([given[name].eq_missing(wanted[name]) for name in SIX_FIELDS])


def grade(results: pl.DataFrame, key: pl.DataFrame) -> pl.DataFrame:
    """One row for each case of a key that is in the results' order."""
    reasons = pl.col("review").list
    graded = agreement(results, key).with_columns(all_six=pl.all_horizontal(SIX_FIELDS))
    return graded.hstack(
        [
            *key.select("case", "family", "decoy", "note_decided", "is_owed"),
            *results.select(
                "confidence",
                held=pl.col("verdict") == words.HELD,
                released_reconciled=pl.col("verdict") == words.RECONCILED,
                held_by_date_check=(reasons.len() > 0)
                & reasons.eval(pl.element().str.starts_with(words.DATE_CHECK)).list.all(),
            ),
        ]
    )


def as_the_matcher_has_it(by_columns: pl.DataFrame) -> pl.DataFrame | None:
    """The matcher gives only a status, so the readings and the gap are the columns' own."""
    if by_columns["matcher_status"].has_nulls():
        return None
    status = pl.col("matcher_status").str.to_uppercase().str.replace_all("[ _]", "-")
    verdict = (
        pl.when(status.str.contains("AMOUNT"))
        .then(pl.lit(words.WRONG_AMOUNT))
        .otherwise(status.replace("MATCHED", words.RECONCILED))
    )
    return by_columns.with_columns(
        verdict=verdict,
        candidate=verdict,
        exceptions=pl.concat_list(verdict).list.filter(pl.element() != words.RECONCILED),
    )
