"""Works through a book in batches of whole cases."""

import logging
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path

import polars as pl

from chargebook.book.errors import ChargebookError
from chargebook.book.tables import Book
from chargebook.book.threads import in_order
from chargebook.book.volumes import Volumes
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
    book = loaded.volumes
    # A few cases are shown in full, whatever the format.
    settings = replace(settings, timeline=settings.timeline or book.case_count <= IN_FULL)
    if settings.cluster:
        work = partial(_of_batch, rulebooks=loaded.rulebooks, settings=settings)
        batches = _counted(cluster.spread(work, book, settings), book.case_count, progress)
    else:
        reader = readers.for_notes(book.note_count, settings, progress)
        batches = results(book, loaded.rulebooks, reader, settings, progress)
    return Report(
        rulebook=", ".join(book.rulebooks),
        reader=settings.reader,
        case_count=book.case_count,
        ignored_notes=book.note_count if settings.reader in readers.COLUMNS_ONLY else 0,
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
    if settings.cases:
        book, differences = _chosen(loaded.volumes, settings.cases), loaded.general_ledger
        if differences is not None:
            differences = differences.join(book.cases, on="case", how="semi", maintain_order="left")
        loaded = replace(loaded.holding(book), general_ledger=differences)
    return replace(loaded, volumes=_dated(loaded.volumes, settings.as_at))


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
    volumes: Volumes,
    rulebooks: dict[str, Rulebook],
    reader: Reader,
    settings: Settings,
    progress: Progress,
) -> Iterator[pl.DataFrame]:
    """Notes are read on this thread, where they can be interrupted, and judged on others."""
    read = (_read(e, rulebooks, reader, settings) for e in volumes.batches(settings.batch_cases))
    return _counted(in_order(operator.call, read), volumes.case_count, progress)


def _counted(
    batches: Iterator[pl.DataFrame], total: int, progress: Progress
) -> Iterator[pl.DataFrame]:
    done = 0
    progress("Reconciling cases", done, total)
    for batch in batches:
        done += batch.height
        yield batch
        progress("Reconciling cases", done, total)


def _of_batch(batch: Book, rulebooks: dict[str, Rulebook], settings: Settings) -> pl.DataFrame:
    reader = readers.for_notes(batch.notes.height, settings, no_progress)
    return _read(batch, rulebooks, reader, settings)()


def _read(
    batch: Book, rulebooks: dict[str, Rulebook], reader: Reader, settings: Settings
) -> Callable[[], pl.DataFrame]:
    """Reads the notes, and returns the rest of the batch's work."""
    rulebook = rulebooks[batch.cases["rulebook"][0]]
    claims = claims_of(batch, rulebook, reader, settings)
    return lambda: reconciled(
        rulebook,
        batch,
        with_quotes(claims, batch.notes),
        settings.as_at,
        timeline=settings.timeline,
        settings=settings.guard,
    )


def claims_of(book: Book, rulebook: Rulebook, reader: Reader, settings: Settings) -> pl.DataFrame:
    if not (rulebook.review.date_check and readers.is_model(settings.reader)):
        return reader.read(book)
    pending, order = rulebook.decisions.pending, settings.date_order
    with unmasking.masking_once():
        return pl.concat([reader.read(book), date_check.suspicions(book, pending, order)])


def _chosen(volumes: Volumes, names: Sequence[str]) -> Book:
    parts, unseen = [], {name.strip().upper(): name for name in names}
    wanted, ids = list(unseen), pl.col("case", "file").str.to_uppercase()
    for book in volumes:
        found = book.cases.select("case_no", ids).filter(
            pl.any_horizontal(pl.col("case", "file").is_in(wanted))
        )
        unseen = {k: v for k, v in unseen.items() if k not in (*found["case"], *found["file"])}
        parts += [book.only(found["case_no"].to_list())] if found.height else []
    if unseen:
        raise ChargebookError(f"The book has no case {next(iter(unseen.values()))!r}.")
    return Book.concat(parts)


def _dated(volumes: Volumes, as_at: date | None) -> Volumes:
    if as_at or not volumes.undated_count:
        return volumes
    today = date.today()
    _log.warning(
        "%d of the cases have no as-at date and are taken as at today, %s; see --as-at.",
        volumes.undated_count,
        today,
    )
    filled = pl.col("as_at").fill_null(today)
    return volumes.changed(lambda book: replace(book, cases=book.cases.with_columns(filled)))
