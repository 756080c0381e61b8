"""Which claims are believed, and which of those the rulebook lets change a reading."""

import polars as pl

from chargebook.book.claims import Effect
from chargebook.rulebook import subjects
from chargebook.rulebook.by_case import of_case
from chargebook.rulebook.model import Rulebook
from chargebook.rulebook.readings import Rows

CLAIM = ["case_no", "note_no", "claim_no"]


def weigh(
    claims: pl.DataFrame, notes: pl.DataFrame, rows: Rows, rulebook: Rulebook
) -> pl.DataFrame:
    """A row for each rival reading of each claim.

    `chosen` marks the likeliest reading of a claim that is more likely made than not.
    `obstacle` says why a reading can change nothing, and is null where it can.
    """
    # A note that is only suspected may be about any day before it was written.
    own_day = pl.when(pl.col("suspicion").is_null()).then("written_on")
    claims = claims.join(
        notes.select("desk", note_no="row_no", written_on="date"), on="note_no"
    ).with_columns(day=pl.coalesce("day", own_day))
    readings = (
        subjects.resolve(claims, rows, rulebook)
        .group_by(*CLAIM, "kind", "effect", "subject", "row_no", "day", "desk", "suspicion")
        .agg(pl.col("confidence").sum(), pl.col("quote").min())
        # The tie-breaks make the choice repeatable: the later row, then the earlier day.
        .sort(*CLAIM, "confidence", "row_no", "day", descending=[False] * 3 + [True, True, False])
    )
    as_at = pl.lit(of_case(rows.cases, readings, "as_at"))
    effect, may = pl.col("effect"), pl.col("may")
    has_authority = may.list.contains(effect) | (
        (effect == Effect.RESTORED.value) & (may.list.len() > 0)
    )
    return (
        readings.with_columns(
            may=_authority(readings["desk"], rulebook),
            belief=pl.col("confidence").sum().over(CLAIM),
            is_undated=pl.col("day").is_null(),
            day=pl.col("day").fill_null(as_at),
        )
        .with_columns(
            chosen=(pl.col("belief") >= 0.5) & pl.struct(CLAIM).is_first_distinct(),
            obstacle=pl.when(~has_authority)
            .then(pl.lit("desk"))
            .when(pl.col("day") > as_at)
            .then(pl.lit("late"))
            .when(pl.col("row_no").is_null())
            .then(pl.lit("subject")),
        )
        .with_row_index("reading_no")
    )


def in_force(weighed: pl.DataFrame) -> pl.DataFrame:
    return weighed.filter("chosen", pl.col("obstacle").is_null())


def _authority(desks: pl.Series, rulebook: Rulebook) -> pl.Series:
    """The effects that each note's desk may record."""
    names = desks.drop_nulls().unique()
    known = map(rulebook.desk_called, names)
    may = [[effect.value for effect in desk.may] if desk else [] for desk in known]
    table = pl.DataFrame({"desk": names, "may": pl.Series(may, dtype=pl.List(pl.String))})
    found = desks.to_frame().join(table, on="desk", how="left", maintain_order="left")
    return found.select(pl.col("may").fill_null([])).to_series()
