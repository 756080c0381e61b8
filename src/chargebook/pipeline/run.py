"""Works through a book in batches of whole cases."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path

import polars as pl

from chargebook.book.errors import ChargebookError
from chargebook.book.tables import Book
from chargebook.guard.cases import reconciled
from chargebook.notes import date_check, unmasking
from chargebook.notes.privacy import with_quotes
from chargebook.notes.reader import Progress, Reader, no_progress
from chargebook.pipeline import cluster, readers
from chargebook.pipeline.settings import Settings
from chargebook.reports.report import Report
from chargebook.reports.terminal import IN_FULL
from chargebook.rulebook.model import Rulebook, load_rulebook
from chargebook.sources.assemble import Loaded
from chargebook.sources.cells import Spelling
from chargebook.sources.load import Given, load
from chargebook.sources.mapping.model import Mapping, load_mapping

_log = logging.getLogger(__name__)


def start(paths: Sequence[Path], settings: Settings, progress: Progress = no_progress) -> Report:
    """Loads the book now. Its cases are reconciled as the report's results are read."""
    settings = replace(settings, reader=readers.checked(settings.reader))
    return report_on(open_book(paths, settings, progress), settings, progress)


def report_on(loaded: Loaded, settings: Settings, progress: Progress = no_progress) -> Report:
    book = loaded.book
    # A few cases are shown in full, whatever the format.
    settings = replace(settings, timeline=settings.timeline or book.cases.height <= IN_FULL)
    if settings.cluster:
        work = partial(_of_batch, rulebooks=loaded.rulebooks, settings=settings)
        batches = _counted(cluster.spread(work, book, settings), book, progress)
    else:
        reader = readers.for_book(book, settings, progress)
        batches = results(book, loaded.rulebooks, reader, settings, progress)
    return Report(
        rulebook=", ".join(book.cases["rulebook"].unique(maintain_order=True)),
        reader=settings.reader,
        case_count=book.cases.height,
        ignored_notes=book.notes.height if settings.reader in readers.COLUMNS_ONLY else 0,
        problems=loaded.problems,
        orphans=loaded.orphans,
        row_counts=loaded.row_counts,
        inputs=loaded.inputs,
        remarks=loaded.remarks,
        general_ledger=loaded.general_ledger,
        batches=batches,
    )


def open_book(
    paths: Sequence[Path],
    settings: Settings,
    progress: Progress = no_progress,
    mapping: Mapping | None = None,
) -> Loaded:
    """`mapping` stands in for the settings' file."""
    mapping, rulebook, spelling = how_to_read(settings, mapping)
    given = Given(
        settings.as_at, mapping, settings.general_ledger, settings.accounts, settings.not_input
    )
    loaded = load(paths, rulebook, spelling, progress, given)
    book = _dated(_chosen(loaded.book, settings.cases), settings.as_at)
    differences = loaded.general_ledger
    if differences is not None and settings.cases:
        differences = differences.join(book.cases, on="case", how="semi", maintain_order="left")
    return replace(loaded, book=book, general_ledger=differences)


def how_to_read(
    settings: Settings, mapping: Mapping | None = None
) -> tuple[Mapping | None, Rulebook | None, Spelling]:
    """A mapping fills in what the settings leave unsaid."""
    mapping = mapping or (load_mapping(settings.mapping) if settings.mapping else None)
    name, spelling = settings.rulebook, Spelling(settings.date_order, settings.decimal_mark)
    if mapping:
        name = name or mapping.rulebook
        spelling = Spelling(
            spelling.date_order or mapping.date_order, spelling.decimal_mark or mapping.decimal_mark
        )
    return mapping, load_rulebook(name) if name else None, spelling


def results(
    book: Book,
    rulebooks: dict[str, Rulebook],
    reader: Reader,
    settings: Settings,
    progress: Progress,
) -> Iterator[pl.DataFrame]:
    return _counted(
        (
            _of_batch(each, rulebooks, settings, reader)
            for each in book.batches(settings.batch_cases)
        ),
        book,
        progress,
    )


def _counted(
    batches: Iterator[pl.DataFrame], book: Book, progress: Progress
) -> Iterator[pl.DataFrame]:
    done = 0
    progress("Reconciling cases", done, book.cases.height)
    for batch in batches:
        done += batch.height
        yield batch
        progress("Reconciling cases", done, book.cases.height)


def _of_batch(
    batch: Book, rulebooks: dict[str, Rulebook], settings: Settings, reader: Reader | None = None
) -> pl.DataFrame:
    rulebook = rulebooks[batch.cases["rulebook"][0]]
    reader = reader or readers.for_book(batch, settings, no_progress)
    claims = with_quotes(claims_of(batch, rulebook, reader, settings), batch.notes)
    return reconciled(
        rulebook, batch, claims, settings.as_at, timeline=settings.timeline, settings=settings.guard
    )


def claims_of(book: Book, rulebook: Rulebook, reader: Reader, settings: Settings) -> pl.DataFrame:
    if not (rulebook.review.date_check and readers.is_model(settings.reader)):
        return reader.read(book)
    pending, order = rulebook.decisions.pending, settings.date_order
    with unmasking.masking_once():
        return pl.concat([reader.read(book), date_check.suspicions(book, pending, order)])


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
