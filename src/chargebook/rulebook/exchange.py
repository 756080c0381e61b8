"""Postings that were settled in another currency than their case's."""

from dataclasses import replace

import polars as pl

from chargebook.rulebook.by_case import of_case
from chargebook.rulebook.model import Rulebook
from chargebook.rulebook.readings import Rows


def in_original_currency(rows: Rows, rulebook: Rulebook) -> Rows:
    """Swaps the two amounts of a posting whose original is in its case's currency."""
    if rulebook.matching.other_currency != "original":
        return rows
    swapped = is_converted(rows)
    pairs = {"amount_minor": "original_amount_minor", "currency": "original_currency"}
    pairs |= {new: old for old, new in pairs.items()}
    postings = rows.postings.with_columns(pl.col("original_amount_minor").abs()).with_columns(
        pl.when(swapped).then(other).otherwise(own).alias(own) for own, other in pairs.items()
    )
    return replace(rows, postings=postings)


def is_converted(rows: Rows) -> pl.Expr:
    home = of_case(rows.cases, rows.postings, "currency")
    return (
        (pl.col("currency") != home)
        & pl.col("original_currency").eq_missing(home)
        & pl.col("original_amount_minor").is_not_null()
    )
