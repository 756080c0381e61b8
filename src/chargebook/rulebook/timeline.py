"""A case's history as one list of steps, each with what the rulebook made of it."""

import polars as pl

from chargebook.book.claims import Kind
from chargebook.book.results import OUT_OF_MATCH, STEP
from chargebook.book.tables import Book
from chargebook.rulebook import sentences
from chargebook.rulebook.model import Rulebook
from chargebook.rulebook.outcome import Outcome

_STATES = {
    Kind.EVENT: {True: "stands", False: "does not stand"},
    Kind.DECISION: {True: "counts", False: "does not count"},
    Kind.POSTING: {True: "in the match", False: "out of the match"},
}


def steps(book: Book, outcome: Outcome, claims: pl.DataFrame, rulebook: Rulebook) -> pl.DataFrame:
    """`case_no` and `step`, by date. `claims` are those that the results rest on."""
    read = outcome.read
    event = pl.format("{}, {}", "stage", pl.col("status").str.to_lowercase())
    decision = pl.format(
        "{} for {}, {}", "stage", *(pl.col(c).str.to_lowercase() for c in ("for", "notice"))
    )
    posting = pl.format("{} {} {} {}", "type", "side", sentences.amount("amount_minor"), "currency")
    flags = outcome.lines.select("case_no", "flag", id="posting").drop_nulls("id")
    postings = read.postings.join(flags, on=["case_no", "id"], maintain_order="left")
    in_match = ~pl.col("flag").is_in(OUT_OF_MATCH)
    notes = claims.select(
        "case_no",
        date="day",
        kind=pl.lit("note"),
        id="subject",
        what=sentences.statement(),
        state="desk",
        in_force=True,
    )
    stands, counts = pl.col("stands"), pl.col("counts")
    tables = [
        _rows(Kind.EVENT, book.events, read.events.with_columns(in_force=stands), event),
        _rows(
            Kind.DECISION, book.decisions, read.decisions.with_columns(in_force=counts), decision
        ),
        _rows(Kind.POSTING, book.postings, postings.with_columns(in_force=in_match), posting),
        notes,
    ]
    ordered = pl.concat(tables).sort("date", maintain_order=True)
    return ordered.select("case_no", step=pl.struct(field.name for field in STEP.fields))


def _rows(kind: Kind, rows: pl.DataFrame, read: pl.DataFrame, what: pl.Expr) -> pl.DataFrame:
    """`read` has those of the rows that had happened."""
    in_force = pl.col("in_force")
    rows = rows.join(read["row_no", "in_force"], on="row_no", how="left", maintain_order="left")
    return rows.select(
        "case_no",
        "date",
        kind=pl.lit(kind.value),
        id="id",
        what=what,
        state=in_force.replace_strict(_STATES[kind], default="after the as-at date"),
        in_force=in_force.fill_null(False),
    )
