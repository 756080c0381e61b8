"""Runs each reader on each keyed book, through the same pipeline as `reconcile`."""

import logging
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import polars as pl

import chargebook
from chargebook.book.errors import ChargebookError, InputError, Problem
from chargebook.book.tables import Book
from chargebook.book.volumes import Volumes
from chargebook.evaluation import books, costs, figures, graders, injections, keys
from chargebook.evaluation.figures import Figures
from chargebook.evaluation.measured import measured_by
from chargebook.notes.llm.rates import RateCard, Usage, cost_text
from chargebook.notes.reader import Progress, Reader
from chargebook.notes.wordings import TIERS
from chargebook.pipeline import readers
from chargebook.pipeline.run import open_book, results
from chargebook.pipeline.settings import Settings
from chargebook.rulebook.model import Rulebook

MATCHER = "matcher"
FLOORS = ("modal", *readers.WORD_LISTS, MATCHER)
LEFT_OUT_CASES = 1280
_MEASURES = (
    *(*figures.COUNTS, "date_check", "seconds_per_case", "seconds_at_volume"),
    *("tokens", "cost_per_case", "currency", "prices", "injections"),
)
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
    loaded = open_book(paths, settings, progress)
    rulebook, *others = loaded.rulebooks.values()
    if others:
        raise ChargebookError("These files are of several sources. Evaluate one at a time.")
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
    is_paid = set(plan.readers) & set(readers.LANGUAGE_MODELS)
    calls = readers.connect(settings) if is_paid else None
    scales = [costs.Scale.of(each.keyed.book, plan.volume) for each in subjects]
    for name in plan.readers:
        own = replace(settings, as_at=None, reader="modal" if name == MATCHER else name)
        reader = readers.build(own, progress, timed=True, calls=calls)
        for found, subject, scale in zip(by_book, subjects, scales, strict=True):
            found.append(_score(name, reader, subject, scale, plan, own, progress))
    for found, subject in zip(by_book, subjects, strict=True):
        measured = measured_by(subject.rulebook, subject.keyed)
        for score in found:
            score.row["measured"] = measured
            score.row["versus"] = {
                other.row["reader"]: figures.mcnemar(
                    score.graded["all_six"], other.graded["all_six"]
                )
                for other in found
                if other is not score and other.graded is not None and score.graded is not None
            }
    return [score for found in by_book for score in found]


def _score(
    name: str,
    reader: Reader,
    subject: Subject,
    scale: costs.Scale,
    plan: Plan,
    settings: Settings,
    progress: Progress,
) -> Score:
    book, timed = subject.keyed.book, costs.Timed(reader)
    run = partial(_results, subject.rulebook, timed, settings, progress)
    usage: Usage | None = getattr(reader, "usage", None)
    if usage:
        usage.reset()
    started = time.perf_counter()
    found = run(book)
    seconds = time.perf_counter() - started
    answers = graders.as_the_matcher_has_it(found) if name == MATCHER else found
    graded = None if answers is None else graders.grade(answers, subject.keyed.key)

    is_replay = bool(usage and usage.reused)
    row: Figures = {"reader": name, "book": subject.name, **asdict(scale)}
    row |= dict.fromkeys(_MEASURES) | {"replayed": is_replay}
    if graded is not None:
        row |= figures.summary(graded)
        if readers.is_model(settings.reader) and subject.rulebook.review.date_check:
            row["date_check"] = figures.date_check(graded)
    if name != MATCHER and not is_replay:
        row |= scale.time(seconds, timed.seconds)
    row["setup"] = {
        "chargebook": chargebook.__version__,
        "reader_version": reader.version,
        "date_order": settings.date_order,
        **subject.rulebook.review.model_dump(exclude={"odd_histories"}),
    }
    if usage:
        card, model = plan.cards[0], (settings.llm or "").partition(":")[2]
        rate = card.models.get(model)
        row["setup"] |= {"llm": settings.llm, "rate": rate and rate.model_dump(mode="json")}
        row["currency"] = card.currency
        if usage.tokens:
            row |= {
                "tokens": usage.tokens._asdict(),
                "prices": scale.prices(usage.tokens, plan.cards),
            }
            own = (each["cost_per_case"] for each in row["prices"] if each["model"] == model)
            row["cost_per_case"] = next(own) if rate else None
    else:
        row["cost_per_case"] = cost_text(0)
    if plan.injections and name != MATCHER:
        row["injections"] = injections.measure(book, subject.rulebook, run)
    return Score(row, graded)


def _results(
    rulebook: Rulebook, reader: Reader, settings: Settings, progress: Progress, book: Book
) -> pl.DataFrame:
    return pl.concat(
        results(Volumes.of(book), {rulebook.name: rulebook}, reader, settings, progress)
    )
