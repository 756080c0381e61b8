"""From a book's notes to masked texts, and from their findings back to claims."""

from collections.abc import Callable

import polars as pl

from chargebook.book.calendar import DateOrder
from chargebook.book.claims import CLAIMS
from chargebook.book.tables import Book, conform
from chargebook.notes.days import SITUATION, days
from chargebook.notes.masking import mask

Find = Callable[[pl.DataFrame], pl.DataFrame]
"""Given distinct masked texts, their `key` and `findings`."""


def claims(book: Book, find: Find, order: DateOrder | None) -> pl.DataFrame:
    if book.notes.is_empty():
        return pl.DataFrame(schema=CLAIMS)
    masked = mask(book)
    texts = masked.texts()
    entries = find(texts).select("key", "findings")
    found = (
        masked.notes.join(texts, on=["skeleton", "placeholders"])
        .select("note_no", "key")
        .join(entries.explode("findings").unnest("findings"), on="key")
    )
    return conform(_unmask(found, masked.figures, book, order), CLAIMS).sort(pl.all())


def _unmask(
    found: pl.DataFrame, figures: pl.DataFrame, book: Book, order: DateOrder | None
) -> pl.DataFrame:
    """Puts each note's own ids, days and offsets into the findings of its masked text."""

    def figure(claims: pl.DataFrame, place: str, **wanted: str) -> pl.DataFrame:
        chosen = figures.select("note_no", pl.col("place").alias(place), **wanted)
        return claims.join(chosen, on=["note_no", place], how="left")

    figures = figures.join(found, on="note_no", how="semi", maintain_order="left").with_columns(
        name=pl.coalesce("id", "text"),
        count=pl.col("place") + 1,
        growth=(pl.col("text").str.len_chars() - 1).cum_sum().over("note_no"),
    )
    claims = found.join(
        book.notes.select("case_no", note_no="row_no", written_on="date"), on="note_no"
    )
    claims = figure(claims, "subject_place", subject="name", subject_date="date")
    claims = figure(claims, "day_place", text="text")
    for end in ("start", "end"):
        growth = figures.select("note_no", "growth", pl.col("count").alias(f"figures_before_{end}"))
        claims = (
            claims.join(growth, on=["note_no", f"figures_before_{end}"], how="left")
            .with_columns((pl.col(end) + pl.col("growth").fill_null(0)).alias(f"quote_{end}"))
            .drop("growth")
        )
    dated = [
        table.select("case_no", "date") for table in (book.events, book.decisions, book.postings)
    ]
    life = (
        pl.concat([*dated, book.cases.select("case_no", date="as_at")])
        .group_by("case_no")
        .agg(opened=pl.col("date").min(), last=pl.col("date").max())
    )
    claims = claims.join(life, on="case_no").with_columns(
        earliest=pl.coalesce("subject_date", "opened"),
        latest=pl.max_horizontal("last", "written_on"),
    )
    meanings = days(claims.drop_nulls("text"), order)
    return claims.join(meanings, on=SITUATION, how="left", nulls_equal=True).with_columns(
        confidence=pl.col("confidence") * pl.col("share").fill_null(1)
    )
