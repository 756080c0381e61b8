"""Records that contradict each other. Each holds its case for review."""

import polars as pl

from chargebook.rulebook.matching import of_type
from chargebook.rulebook.model import Rulebook
from chargebook.rulebook.readings import Rows, cited, of_case


def faults(rows: Rows, rulebook: Rulebook) -> pl.DataFrame:
    """`case_no` and `reason`."""
    rule = rulebook.rules["match"]
    postings = rows.postings.with_columns(home=of_case(rows.cases, rows.postings, "currency"))
    wrong_side = postings.filter(pl.col("side") != of_type(rulebook, "side"))
    foreign = postings.filter(pl.col("currency") != pl.col("home"))
    eventless = rows.decisions.with_columns(cited("event")).join(
        rows.events.select("case_no", cited("id")),
        on=["case_no", "cited"],
        how="anti",
        maintain_order="left",
    )
    reasons = [
        (_reversals(postings, rulebook), pl.format("{} {} ({}).", "id", "fault", pl.lit(rule))),
        (
            wrong_side,
            pl.format("{} is a {} on the wrong side, {} ({}).", "id", "type", "side", pl.lit(rule)),
        ),
        (foreign, pl.format("{} is in {}, and its case is in {}.", "id", "currency", "home")),
        (
            eventless,
            pl.format("{} rules on {}, which is no event on the case by then.", "id", "event"),
        ),
    ]
    return pl.concat(found.select("case_no", reason=reason) for found, reason in reasons)


def _reversals(postings: pl.DataFrame, rulebook: Rulebook) -> pl.DataFrame:
    is_reversal = pl.col("type") == rulebook.postings.reversal
    targets = postings.filter(~is_reversal).select(
        "case_no", cited("id"), "side", "amount_minor", "currency", target="id"
    )

    def differs(column: str) -> pl.Expr:
        return pl.col(column) != pl.col(f"{column}_cited")

    fault = (
        pl.when(pl.col("target").is_null())
        .then(pl.lit("is a reversal that cites no posting on the case"))
        .when(~differs("side"))
        .then(pl.format("reverses {} but is on the same side", "target"))
        .when(differs("amount_minor") | differs("currency"))
        .then(pl.format("reverses {} but not for its amount", "target"))
        .when(~pl.struct("case_no", "cited").is_first_distinct())
        .then(pl.format("reverses {} a second time", "target"))
    )
    return (
        postings.filter(is_reversal)
        .with_columns(cited("ref"))
        .join(targets, on=["case_no", "cited"], how="left", suffix="_cited", maintain_order="left")
        .with_columns(fault=fault)
        .drop_nulls("fault")
    )
