"""Works through a book in batches of whole cases."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import polars as pl
from platformdirs import user_cache_path

from chargebook.book.calendar import DateOrder
from chargebook.book.errors import ChargebookError
from chargebook.book.tables import Book
from chargebook.notes.privacy import with_quotes
from chargebook.notes.reader import NoReader, Progress, Reader, no_progress
from chargebook.reports.report import Report
from chargebook.reports.terminal import IN_FULL
from chargebook.rulebook import engine
from chargebook.rulebook.model import load_rulebook
from chargebook.sources.amounts import DecimalMark
from chargebook.sources.cells import Spelling
from chargebook.sources.load import load

READERS = ("local", "none")
_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Settings:
    as_at: date | None = None
    rulebook: str | Path | None = None
    reader: str = "local"
    date_order: DateOrder | None = None
    decimal_mark: DecimalMark | None = None
    model_dir: Path | None = None
    cache_dir: Path | None = None
    cache: bool = True
    cases: Sequence[str] = ()
    """Only these ids or pack names, if any are given."""
    timeline: bool = False
    batch_cases: int = 100_000


def start(paths: Sequence[Path], settings: Settings, progress: Progress = no_progress) -> Report:
    """Loads the book now. Its cases are reconciled as the report's results are read."""
    if settings.reader not in READERS:
        raise ChargebookError(
            f"There is no reader {settings.reader!r}; choose {' or '.join(READERS)}."
        )
    rulebook = load_rulebook(settings.rulebook or "CLR-2026")
    loaded = load(paths, rulebook, Spelling(settings.date_order, settings.decimal_mark), progress)
    book = _dated(_chosen(loaded.book, settings.cases), settings.as_at)
    reader = _reader(settings, progress) if book.notes.height else NoReader()
    # A few cases are shown in full, whatever the format.
    timeline = settings.timeline or book.cases.height <= IN_FULL

    def batches() -> Iterator[pl.DataFrame]:
        done = 0
        for batch in book.batches(settings.batch_cases):
            claims = with_quotes(reader.read(batch), batch.notes)
            progress("Reconciling cases", done, book.cases.height)
            yield engine.apply(rulebook, batch, claims, settings.as_at, timeline=timeline)
            done += batch.cases.height
        progress("Reconciling cases", done, done)

    return Report(
        rulebook=rulebook.name,
        reader=settings.reader,
        case_count=book.cases.height,
        ignored_notes=book.notes.height if settings.reader == "none" else 0,
        problems=loaded.problems,
        orphans=loaded.orphans,
        row_counts=loaded.row_counts,
        inputs=loaded.inputs,
        batches=batches(),
    )


def _reader(settings: Settings, progress: Progress) -> Reader:
    if settings.reader == "none":
        return NoReader()
    from chargebook.notes.local import LocalReader

    return LocalReader(
        settings.cache_dir or user_cache_path("chargebook"),
        model_dir=settings.model_dir,
        cache=settings.cache,
        date_order=settings.date_order,
        progress=progress,
    )


def _chosen(book: Book, names: Sequence[str]) -> Book:
    if not names:
        return book
    numbers: list[int] = []
    for name in names:
        is_it = pl.any_horizontal(pl.col("case", "file").str.to_uppercase() == name.strip().upper())
        if (found := book.cases.filter(is_it)).is_empty():
            raise ChargebookError(f"The book has no case {name!r}.")
        numbers += found["case_no"].to_list()
    return book.only(numbers)


def _dated(book: Book, as_at: date | None) -> Book:
    undated = book.cases["as_at"].null_count()
    if as_at or not undated:
        return book
    today = date.today()
    _log.warning(
        "%d of the cases have no as-at date and are taken as at today, %s; see --as-at.",
        undated,
        today,
    )
    return replace(book, cases=book.cases.with_columns(pl.col("as_at").fill_null(today)))
