"""Fees and deadlines that depend on the day, the merchant and the case's flow."""

from collections.abc import Sequence

import polars as pl

from chargebook.book.money import to_minor
from chargebook.rulebook.by_case import of_case
from chargebook.rulebook.model import Dated, Fee, Rulebook

REASON_CODE = pl.col("reason_code").str.extract(r"^\W*(\w+(?:[.,][0-9]+)?)").str.replace(",", ".")
"""`13.1` for `13.1 Not received`, for `13.1.2` and for a spreadsheet's `13,1`."""


def flow(rulebook: Rulebook) -> pl.Expr:
    found = (
        pl.when(REASON_CODE.str.starts_with(start)).then(pl.lit(flow))
        for flow, starts in rulebook.flows.items()
        for start in starts
    )
    return pl.coalesce(*found, pl.lit(rulebook.default_flow, pl.String))


def in_force(
    rows: pl.DataFrame, cases: pl.DataFrame, entries: Sequence[Dated], values: pl.DataFrame
) -> pl.DataFrame:
    """Each row's `place` beside the `values` of every entry in force on its date, the best first:
    its merchant's own before the general one, then the latest, then the last listed."""
    table = values.with_columns(
        since=pl.Series([each.since for each in entries], dtype=pl.Date),
        only=pl.Series([each.merchant for each in entries], dtype=pl.String).str.to_uppercase(),
    )
    keys = rows.select(
        "case_no",
        "date",
        place=pl.int_range(pl.len()),
        only=of_case(cases, rows, "merchant").str.to_uppercase(),
    )
    general = table.filter(pl.col("only").is_null()).drop("only")
    found = [
        keys.join(table, on="only").with_columns(is_own=True),
        keys.join(general, how="cross").with_columns(is_own=False),
    ]
    return (
        pl.concat(found)
        .filter(pl.col("since") <= pl.col("date"))
        .sort("is_own", "since", "entry", descending=True)
    )


def prices(rows: pl.DataFrame, cases: pl.DataFrame, fees: Sequence[Fee]) -> pl.DataFrame:
    """For each row, `price`, `price_currency`, `price_on_win` and `is_assumed`, or nulls."""
    values = pl.DataFrame(
        [(to_minor(e.amount, e.currency), e.currency, e.on_win, e.assumed) for e in fees],
        {
            "price": pl.Int64,
            "price_currency": pl.String,
            "price_on_win": pl.String,
            "is_assumed": pl.Boolean,
        },
        orient="row",
    )
    found = in_force(rows, cases, fees, values.with_row_index("entry"))
    billed_in, home = (pl.lit(of_case(cases, found, each)) for each in ("fee_currency", "currency"))
    currency = pl.col("price_currency")
    best = (
        found.with_columns(is_billed=currency == billed_in, is_foreign=currency != home)
        .filter(pl.col("is_billed").fill_null(True))
        .sort(~pl.col("is_own"), "is_foreign", maintain_order=True)
        .unique("place", keep="first")
    )
    places = rows.select(place=pl.int_range(pl.len()))
    return places.join(best, on="place", how="left", maintain_order="left").select(values.columns)
