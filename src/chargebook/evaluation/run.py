"""Runs each reader on each keyed book, through the same pipeline as `reconcile`."""

import hashlib
import logging
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import polars as pl

import chargebook
from chargebook.book.errors import InputError, Problem
from chargebook.book.tables import Book
from chargebook.evaluation import books, costs, figures, graders, injections, keys
from chargebook.evaluation.figures import Figures
from chargebook.notes.llm.rates import RateCard, Tokens, cost_text
from chargebook.notes.reader import Progress, Reader
from chargebook.notes.wordings import TIERS
from chargebook.pipeline import readers
from chargebook.pipeline.run import open_book, results
from chargebook.pipeline.settings import Settings
from chargebook.rulebook.model import Rulebook

MATCHER = "matcher"
FLOORS = ("modal", *readers.WORD_LISTS, MATCHER)
LEFT_OUT_CASES = 1280
_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Subject:
    """A keyed book, ready to be read."""

    name: str
    rulebook: Rulebook
    keyed: keys.Keyed


@dataclass(frozen=True, slots=True)
class Plan:
    readers: Sequence[str]
    volume: int
    cards: Sequence[RateCard]
    injections: bool


@dataclass(frozen=True, slots=True)
class Score:
    row: Figures
    graded: pl.DataFrame | None
    """None where the reader could not be measured on this book."""


def own_book(
    name: str, paths: Sequence[Path], key: Path, settings: Settings, progress: Progress
) -> Subject:
    rulebook, loaded = open_book(paths, settings, progress)
    errors = loaded.problems.filter(severity="error")
    if errors.height:
        # A bad row holds its case whatever the reader, and would pass for the reader's doubt.
        raise InputError([Problem(**row) for row in errors.iter_rows(named=True)])
    book = loaded.book
    if settings.as_at:
        book = replace(book, cases=book.cases.with_columns(as_at=settings.as_at))
    keyed = keys.keyed(book, key, rulebook)
    if lacking := book.cases.height - keyed.key.height:
        _log.warning("The key lacks %d of the book's cases, which are not graded.", lacking)
    return Subject(name, rulebook, keyed)


def left_out_books(
    files: Sequence[Path], settings: Settings, progress: Progress
) -> Iterator[Subject]:
    for tier in TIERS:
        with tempfile.TemporaryDirectory() as scratch:
            folder, key = Path(scratch, "book"), Path(scratch, "key.jsonl")
            books.write(folder, key, LEFT_OUT_CASES, books.chosen_wordings(files, tier))
            yield own_book(tier, [folder], key, replace(settings, as_at=None), progress)


def scores(
    subjects: Sequence[Subject], plan: Plan, settings: Settings, progress: Progress
) -> list[Score]:
    """By book, and then by reader."""
    by_book: list[list[Score]] = [[] for _ in subjects]
    for name in plan.readers:
        own = replace(settings, as_at=None, reader="modal" if name == MATCHER else name)
        reader = readers.build(own, progress, timed=True)
        for found, subject in zip(by_book, subjects, strict=True):
            found.append(_score(name, reader, subject, plan, own, progress))
    for found in by_book:
        for score in found:
            score.row["versus"] = {
                other.row["reader"]: figures.mcnemar(
                    score.graded["all_six"], other.graded["all_six"]
                )
                for other in found
                if other is not score and other.graded is not None and score.graded is not None
            }
    return [score for found in by_book for score in found]


def _score(
    name: str, reader: Reader, subject: Subject, plan: Plan, settings: Settings, progress: Progress
) -> Score:
    book, cases = subject.keyed.book, subject.keyed.key.height
    run = partial(_results, subject.rulebook, reader, settings, progress)
    usage = getattr(reader, "usage", None)
    if usage:
        usage.reset()
    started = time.perf_counter()
    found: pl.DataFrame | None = run(book)
    seconds = time.perf_counter() - started
    if name == MATCHER and found is not None:
        found = graders.as_the_matcher_has_it(found)
    graded = None if found is None else graders.grade(found, subject.keyed.key)
    is_replay = bool(usage and usage.reused)
    is_checked = graded is not None and readers.is_model(settings.reader)

    row: Figures = {"reader": name, "cases": cases, **dict.fromkeys(figures.COUNTS)}
    row |= {"book": subject.name} | ({} if graded is None else figures.summary(graded))
    row["date_check"] = None
    if graded is not None and is_checked and subject.rulebook.review.date_check:
        row["date_check"] = figures.date_check(graded)
    row |= costs.time_taken(None if is_replay or name == MATCHER else seconds, cases, plan.volume)
    row |= _cost(usage.tokens if usage else None, bool(usage), cases, plan, settings)
    row["injections"] = None
    if plan.injections and name != MATCHER:
        row["injections"] = injections.measure(book, subject.rulebook, run)
    row |= {
        "measured": _measured(subject),
        "setup": {
            "chargebook": chargebook.__version__,
            "reader_version": reader.version,
            "llm": settings.llm if usage else None,
            "date_order": settings.date_order,
            **subject.rulebook.review.model_dump(),
        },
        "replayed": is_replay,
    }
    return Score(row, graded)


def _results(
    rulebook: Rulebook, reader: Reader, settings: Settings, progress: Progress, book: Book
) -> pl.DataFrame:
    return pl.concat(results(book, rulebook, reader, settings, progress))


def _cost(
    tokens: Tokens | None, is_paid: bool, cases: int, plan: Plan, settings: Settings
) -> Figures:
    prices = costs.priced(tokens, cases, plan.volume, plan.cards) if tokens else []
    model = (settings.llm or "").partition(":")[2]
    own = next((each["cost_per_case"] for each in prices if each["model"] == model), None)
    return {
        "volume": plan.volume,
        "tokens": tokens and tokens._asdict(),
        "cost_per_case": own if is_paid else cost_text(0),
        "prices": prices,
    }


def _measured(subject: Subject) -> dict[str, str]:
    """What a run's figures are figures of. Where the files were kept is no part of it."""
    book = subject.keyed.book
    tables = (book.cases, book.events, book.decisions, book.postings, book.notes)

    def digest(*texts: str) -> str:
        return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:16]

    return {
        "data": digest(
            *(each.drop("source", "row", "row_no", strict=False).write_csv() for each in tables)
        ),
        "key": digest(subject.keyed.key.drop("row").write_ndjson()),
        "rulebook": digest(subject.rulebook.model_dump_json(exclude={"review", "title"})),
        "graders": str(graders.VERSION),
    }
