"""Refusal records, counted and listed."""

import polars as pl
from rich.console import Console

from chargebook.book.refusals import counted_by_check
from chargebook.reports.widgets import filled, table, text


def flat(records: pl.DataFrame) -> pl.DataFrame:
    return records.unnest("values")


def show_counts(records: pl.DataFrame, console: Console, cases: int | None = None) -> None:
    """`cases` is how many were decided, where that is known."""
    shown = table("Decision", "Check", ">Refusals", ">Cases", *[">Of all"] * bool(cases))
    for decision, check, refusals, held in counted_by_check(records).iter_rows():
        share = [f"{held / cases:.1%}"] if cases else []
        shown.add_row(
            text(decision), text(check), f"{refusals:,}", f"{held:,}" * bool(held), *share
        )
    console.print(text(f"Refusals ({records.height:,})", "bold"))
    if records.height:
        console.print(shown)


def show_records(records: pl.DataFrame, console: Console, limit: int) -> None:
    rows = records.head(limit or records.height).select("case", "check", "reason", "test").rows()
    shown = filled(("Case", "Check", "*Why", "*What would settle it"), rows)
    if records.height:
        console.print("", shown)
    if more := records.height - shown.row_count:
        console.print(text(f"…and {more:,} more. Pass --limit 0 for all.", "dim"))
