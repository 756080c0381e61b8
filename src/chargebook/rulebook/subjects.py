"""Ties each claim to a row of its case, whether the note gave its id or only described it."""

import polars as pl

from chargebook.book.claims import DESCRIPTION, Effect, Kind
from chargebook.rulebook.matching import of_type
from chargebook.rulebook.model import Rulebook
from chargebook.rulebook.readings import Rows, take


def resolve(claims: pl.DataFrame, rows: Rows, rulebook: Rulebook) -> pl.DataFrame:
    """Adds `row_no`, null where no row fits.

    A description that fits several rows becomes rival readings that share its confidence.
    """
    subjects = _subjects(take(rows.of(claims), None, rulebook), rulebook)
    is_named = pl.col("subject").is_not_null()
    named = claims.filter(is_named).join(
        subjects.select("case_no", "kind", "row_no", subject="id"),
        on=["case_no", "kind", "subject"],
        how="left",
    )
    described = claims.filter(~is_named).with_row_index("reading")
    found = (
        described.join(_fits(described, subjects), on="reading", how="left")
        .with_columns(subject="id", confidence=pl.col("confidence") / pl.len().over("reading"))
        .drop("reading", "id")
    )
    return pl.concat([named, found], how="diagonal").drop(*DESCRIPTION)


def _subjects(read: Rows, rulebook: Rulebook) -> pl.DataFrame:
    def called(stage: pl.Expr) -> pl.Expr:
        return stage.replace_strict(rulebook.stages, default=None, return_dtype=pl.String)

    def common(kind: Kind, stage: pl.Expr, sort: str) -> list[pl.Expr]:
        return [
            pl.col("case_no", "row_no", "id", "date"),
            pl.lit(kind.value).alias("kind"),
            called(stage).alias("row_stage"),
            pl.col(sort).alias("sort"),
        ]

    postings = read.postings.filter(pl.col("type") != rulebook.postings.reversal)
    return pl.concat(
        [
            read.events.select(*common(Kind.EVENT, pl.col("stage"), "stage"), is_on="stands"),
            read.decisions.select(*common(Kind.DECISION, pl.col("stage"), "stage"), is_on="counts"),
            postings.select(
                *common(Kind.POSTING, of_type(rulebook, "stage"), "type"),
                is_on="reversed",
                row_form=of_type(rulebook, "form"),
            ),
        ],
        how="diagonal",
    )


def _fits(described: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    def keep_if_any(frame: pl.DataFrame, wanted: pl.Expr) -> pl.DataFrame:
        frame = frame.with_columns(wanted=wanted)
        return frame.filter(pl.col("wanted") | ~pl.col("wanted").any().over("reading"))

    effect, order = pl.col("effect"), pl.col("order")
    fits = described.join(rows, on=["case_no", "kind"]).filter(
        pl.col("stage").is_null() | (pl.col("stage") == pl.col("row_stage")),
        pl.col("form").is_null()
        | (pl.col("kind") != Kind.POSTING.value)
        | (pl.col("form") == pl.col("row_form")),
    )
    # Nothing happens to a row before the row exists.
    fits = keep_if_any(fits, (pl.col("date") <= pl.col("day")).fill_null(True))
    # "The later of the two debits" means the debit that there are two of.
    fits = keep_if_any(fits, order.is_null() | (pl.len().over("reading", "sort") > 1))
    turn = pl.struct("date", "row_no").rank("ordinal").over("reading")
    fits = fits.filter(
        order.is_null()
        | (turn == pl.when(order == "first").then(1).otherwise(pl.len().over("reading")))
    )
    # Otherwise a note is about a row that it would change: "the chargeback" is not the voided one.
    turns_on = effect.is_in([Effect.FINAL.value, Effect.REVERSED.value])
    fits = keep_if_any(fits, (effect == Effect.RESTORED.value) | (pl.col("is_on") != turns_on))
    return fits.select("reading", "row_no", "id")
