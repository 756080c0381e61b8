"""From a book's notes to masked texts, and from their findings back to claims."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace

import polars as pl

from chargebook.book.calendar import DateOrder
from chargebook.book.claims import CLAIMS
from chargebook.book.tables import Book, conform
from chargebook.notes.days import days
from chargebook.notes.masking import Masked, mask

Find = Callable[[pl.DataFrame], pl.DataFrame]
"""Given distinct masked texts, their `key` and `findings`."""

_maskings: ContextVar[list[tuple[Book, Masked]]] = ContextVar("maskings")


@contextmanager
def masking_once() -> Iterator[None]:
    """Within it, this thread masks a book only once, however many times it reads the notes."""
    token = _maskings.set([])
    try:
        yield
    finally:
        _maskings.reset(token)


def _masked(book: Book) -> Masked:
    made = _maskings.get([])
    for each, masked in made:
        if each is book:
            return masked
    made.append((book, masked := mask(book)))
    return masked


def claims(
    book: Book, find: Find, order: DateOrder | None, only: pl.Series | None = None
) -> pl.DataFrame:
    """`only` is true for each of the book's notes that is to be read."""
    notes = book.notes if only is None else book.notes.filter(only)
    if notes.is_empty():
        return pl.DataFrame(schema=CLAIMS)
    masked = _masked(book)
    if only is not None:
        masked = replace(masked, notes=masked.notes.filter(only))
    texts = masked.texts()
    entries = find(texts.drop("notes")).select("key", "findings")
    found = (
        entries.explode("findings")
        .join(texts.select("key", note="notes"), on="key")
        .drop("key")
        .unnest("findings")
        .explode("note")
    )
    situations = _with_life(_unmasked(found, masked, notes), book)
    meanings = days(situations, order).with_columns(pl.col("confidence") * pl.col("share"))
    return conform(meanings, CLAIMS).sort(pl.all())


def _unmasked(found: pl.DataFrame, masked: Masked, notes: pl.DataFrame) -> pl.DataFrame:
    """Puts each note's own ids, dates and offsets into the findings of its masked text."""
    notes = notes.select("case_no", note_no="row_no", written_on="date")
    notes = notes.hstack(masked.notes.select("first_figure", "figure_count"))
    found = found.hstack(notes[found["note"]])
    first = pl.col("first_figure")

    def figure(place: str) -> pl.DataFrame:
        own = pl.when(pl.col(place) < pl.col("figure_count")).then(first + pl.col(place))
        return masked.figures.select(pl.all().gather(found.select(own).to_series()))

    # How much longer than their holes the figures before each one are.
    growth = (masked.figures["text"].str.len_chars().cast(pl.Int64) - 1).cum_sum()
    growth = pl.concat([pl.Series([0]), growth])

    def offset(end: str) -> pl.Expr:
        before = first + pl.col(f"figures_before_{end}")
        return pl.col(end) + pl.lit(growth).gather(before) - pl.lit(growth).gather(first)

    subject = figure("subject_place")
    return found.with_columns(
        subject=subject["id"].fill_null(subject["text"]),
        subject_date=subject["date"],
        text=figure("day_place")["text"],
        quote_start=offset("start"),
        quote_end=offset("end"),
    )


def _with_life(claims: pl.DataFrame, book: Book) -> pl.DataFrame:
    """Adds the `earliest` and `latest` days that each claim's case had seen."""
    dated = [
        table.select("case_no", "date") for table in (book.events, book.decisions, book.postings)
    ]
    life = (
        pl.concat([*dated, book.cases.select("case_no", date="as_at")])
        .filter(pl.col("case_no").is_in(claims["case_no"].implode()))
        .group_by("case_no")
        .agg(opened=pl.col("date").min(), last=pl.col("date").max())
    )
    return claims.join(life, on="case_no").with_columns(
        earliest=pl.coalesce("subject_date", "opened"),
        latest=pl.max_horizontal("last", "written_on"),
    )
