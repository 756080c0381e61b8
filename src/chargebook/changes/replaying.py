"""Reconciles a book under both sides of a change, and takes the metrics from its key."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from pathlib import Path

import polars as pl

from chargebook.book.errors import ChargebookError, InputError, Problem
from chargebook.book.results import RECONCILED
from chargebook.book.tables import Book
from chargebook.book.volumes import Volumes
from chargebook.changes import impact
from chargebook.changes.folder import Folder
from chargebook.changes.subjects import READER, Sides
from chargebook.evaluation import keys
from chargebook.notes.reader import no_progress
from chargebook.pipeline import readers, run
from chargebook.pipeline.settings import Settings

BOOK, KEY = "cases/book", "cases/key.jsonl"
_DAYS_BACK = (14, 7)


class Side:
    def __init__(self, paths: Sequence[Path], settings: Settings) -> None:
        self._settings = replace(settings, reader=readers.checked(settings.reader), as_at=None)
        self.loaded = run.open_book(paths, replace(self._settings, as_at=settings.as_at))
        book = self.loaded.book
        as_at = pl.lit(settings.as_at) if settings.as_at else pl.col("as_at")
        self.book = replace(book, cases=book.cases.with_columns(as_at=as_at))
        self._reader = readers.for_notes(book.notes.height, self._settings, no_progress)

    def results(self, book: Book) -> pl.DataFrame:
        """The book may be the other side's, whose rulebook has another name."""
        own = self.loaded.rulebooks
        if not set(book.cases["rulebook"]) <= own.keys():
            book = replace(book, cases=book.cases.with_columns(rulebook=pl.lit(next(iter(own)))))
        found = run.results(Volumes.of(book), own, self._reader, self._settings, no_progress)
        return pl.concat(each.select(impact.KEPT) for each in found)

    def earlier(self, days: int) -> pl.DataFrame:
        cases = self.book.cases.with_columns(pl.col("as_at") - pl.duration(days=days))
        return self.results(replace(self.book, cases=cases))


class Replay:
    def __init__(self, paths: Sequence[Path], sides: Sides) -> None:
        self.kind = sides.kind
        self.before, self.after = Side(paths, sides.before), Side(paths, sides.after)

    @cached_property
    def has_one_book(self) -> bool:
        """Not where a mapping makes other rows of the same files."""
        books, tables = (
            (self.before.book, self.after.book),
            ("events", "decisions", "postings", "notes"),
        )
        return books[0].cases.drop("rulebook").equals(books[1].cases.drop("rulebook")) and all(
            getattr(books[0], each).equals(getattr(books[1], each)) for each in tables
        )

    def currencies(self) -> list[str]:
        """Those that the book lacks, and in which either side has a tolerance or a fee."""
        own = [e for side in (self.before, self.after) for e in side.loaded.rulebooks.values()]
        named = {
            code for e in own for code in (*e.matching.tolerance, *(f.currency for f in e.fees))
        }
        return sorted(named.difference(self.before.book.cases["currency"]))

    @cached_property
    def both(self) -> pl.DataFrame:
        return impact.side_by_side(*(each.results(each.book) for each in (self.before, self.after)))

    def keyed(self, key: Path) -> pl.DataFrame:
        """With the `truth` of each case that the key has."""
        loaded = max(self.before, self.after, key=lambda each: each.book.cases.height)
        found = keys.keyed(loaded.book, key, next(iter(loaded.loaded.rulebooks.values()))).key
        if found["case"].is_duplicated().any():
            raise InputError([Problem(str(key), None, "two of its cases have one id")])
        return self.both.join(
            found.select("case", truth="candidate"), on="case", how="left", maintain_order="left"
        )

    def metrics(self, keyed: pl.DataFrame) -> dict[str, Decimal]:
        """Each counts what the change brings about. A rate that the key cannot give is missing."""
        was, now = (pl.col(each).is_in(impact.QUIET) for each in ("verdict", "verdict_after"))
        clean, real = (keyed.filter((pl.col("truth") == RECONCILED) == e) for e in (True, False))
        rates = {
            "false_escalation_rate": (clean.filter(was, ~now).height, clean.height),
            "silent_p0_ratio": (real.filter(~was, now).height, real.height),
            "silent_p0_ratio_in_all": (real.filter(now).height, real.height),
        }
        is_blind = self.kind == READER and self.before.book.notes.is_empty()
        if is_blind or keyed.filter(impact.FLIPS, pl.col("truth").is_null()).height:
            rates = {}
        found = {name: Decimal(part) / whole for name, (part, whole) in rates.items() if whole}
        counts = {k: v for k, v in impact.summary(self.both).items() if isinstance(v, int)}
        counts["rollback_flapping"] = self._flapping()
        return found | {name: Decimal(count) for name, count in counts.items()}

    def _flapping(self) -> int:
        """Cases whose verdict goes and comes back within two weeks, and did not before."""
        first, middle = (
            impact.side_by_side(self.before.earlier(days), self.after.earlier(days))
            for days in _DAYS_BACK
        )
        was, now = (
            (first[name] == self.both[name]) & (first[name] != middle[name])
            for name in ("verdict", "verdict_after")
        )
        return int((now & ~was).sum())


def of_the_keyed_book(folder: Folder, sides: Sides) -> tuple[Replay, pl.DataFrame]:
    if not ((folder.path / BOOK).is_dir() and folder.has(KEY)):
        raise ChargebookError(
            f"A change to a {sides.kind} is replayed on a keyed book. Put one in {BOOK} and {KEY}."
        )
    replay = Replay([folder.path / BOOK], sides)
    return replay, replay.keyed(folder.path / KEY)
