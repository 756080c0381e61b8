"""Graded cases as counts, intervals and tests. What was not measured is None, never zero."""

from typing import Any

import polars as pl
from scipy.stats import binomtest

from chargebook.evaluation.graders import SIX_FIELDS

Figures = dict[str, Any]

COUNTS = {
    "all_six": pl.col("all_six"),
    "held": pl.col("held"),
    "released": ~pl.col("held"),
    "wrong_released": ~pl.col("held") & ~pl.col("all_six"),
    "credits_owed": pl.col("is_owed"),
    "missed_credits": pl.col("is_owed") & pl.col("released_reconciled"),
}
SHARES = {
    "all_six": "cases",
    "held": "cases",
    "wrong_released": "released",
    "missed_credits": "credits_owed",
}
"""Each count that is given as a share, and what of."""
GROUPS = ("family", "decoy", "note_decided")


def summary(graded: pl.DataFrame) -> Figures:
    counts = graded.select(**COUNTS).sum().row(0, named=True) | {"cases": graded.height}
    return counts | {
        "intervals": {name: interval(counts[name], counts[of]) for name, of in SHARES.items()},
        "fields": graded.select(SIX_FIELDS).sum().row(0, named=True),
        **{f"by_{name}": _grouped(graded, name) for name in GROUPS},
        "failures": [
            {"case": row["case"], "family": row["family"], "held": row["held"]}
            | {"fields": [name for name in SIX_FIELDS if not row[name]]}
            for row in graded.filter(~pl.col("all_six")).iter_rows(named=True)
        ],
    }


def date_check(graded: pl.DataFrame) -> Figures:
    """Of the cases that it alone held, those that did owe a credit."""
    held = graded.filter("held_by_date_check")
    return {"held": held.height, "credits_caught": held.filter("is_owed").height}


def interval(count: int, total: int) -> list[float] | None:
    """Wilson's, at 95%."""
    if not total:
        return None
    return [round(float(end), 5) for end in binomtest(count, total).proportion_ci(method="wilson")]


def mcnemar(one: pl.Series, other: pl.Series) -> Figures:
    """The exact test on the cases that only one of two readers gets right."""
    wins, losses = int((one & ~other).sum()), int((other & ~one).sum())
    p = float(binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0
    return {"only_this": wins, "only_other": losses, "p": p}


def _grouped(graded: pl.DataFrame, name: str) -> Figures | None:
    groups = (
        graded.drop_nulls(name)
        .group_by(pl.col(name).cast(pl.String))
        .agg(cases=pl.len(), all_six=pl.col("all_six").sum())
        .sort(name)
    )
    return groups.rows_by_key(name, named=True, unique=True) or None
