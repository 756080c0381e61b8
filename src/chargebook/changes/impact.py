"""Which verdicts a change flips, and how much money moves between them."""

from typing import Any

import polars as pl

from chargebook.book.money import to_decimal
from chargebook.book.results import RECONCILED, RESULTS

ABSENT = "ABSENT"
"""The verdict of a case that one side does not read at all."""
QUIET = [RECONCILED, ABSENT]
"""The verdicts that put nothing in the queue."""
KEPT = ("case", "verdict", "currency", "gap_minor", "credit_owed_minor", "why")
SCHEMA = {name: RESULTS[name] for name in KEPT}
FLIPS = pl.col("verdict") != pl.col("verdict_after")
_MOST_NAMED = 10


def side_by_side(before: pl.DataFrame, after: pl.DataFrame) -> pl.DataFrame:
    """Each case's result and, as `…_after`, its result under the change."""
    left, right = (
        each.select(*KEPT, turn=pl.int_range(pl.len()).over("case")) for each in (before, after)
    )
    both = left.join(
        right,
        on=["case", "turn"],
        how="full",
        coalesce=True,
        suffix="_after",
        maintain_order="left_right",
    )
    return both.with_columns(
        pl.col("verdict", "verdict_after").fill_null(ABSENT),
        currency=pl.coalesce("currency", "currency_after"),
    )


def summary(both: pl.DataFrame) -> dict[str, Any]:
    """Gaps are added up without their signs. A case whose gap alone changes is listed too."""
    moves = FLIPS | pl.col("gap_minor").ne_missing(pl.col("gap_minor_after"))
    amounts = {
        "gap_before": "gap_minor",
        "gap_after": "gap_minor_after",
        "credit_owed_before": "credit_owed_minor",
        "credit_owed_after": "credit_owed_minor_after",
    }
    groups = (
        both.filter(moves)
        .sort(pl.col("gap_minor").abs(), descending=True, nulls_last=True, maintain_order=True)
        .group_by("currency", before="verdict", after="verdict_after")
        .agg(
            cases=pl.len(),
            largest=pl.col("case").head(_MOST_NAMED),
            **{k: pl.col(v).abs().cast(pl.Int128).sum() for k, v in amounts.items()},
        )
        .sort("currency", "before", "after")
    )
    return {
        "cases": both.height,
        "flipped": both.filter(FLIPS).height,
        "queue_before": both.filter(~pl.col("verdict").is_in(QUIET)).height,
        "queue_after": both.filter(~pl.col("verdict_after").is_in(QUIET)).height,
        "moves": [
            row | {name: str(to_decimal(row[name], row["currency"])) for name in amounts}
            for row in groups.to_dicts()
        ],
    }
