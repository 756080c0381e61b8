"""Seeded books of invented cases, with a key derived from what their notes really say.

Per 64 cases, 23 are changed by a note, 4 have a note dated too late and 37 are decided by their
columns. 28 carry a decoy: a note from the right desk that sounds like a change and is none.
"""

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import TypeVar

import polars as pl

from chargebook.book.claims import CLAIMS
from chargebook.book.errors import ChargebookError, OutputError
from chargebook.book.tables import conform
from chargebook.evaluation.graders import SIX_FIELDS
from chargebook.evaluation.invented import DESKS, Case, Row
from chargebook.notes import wordings
from chargebook.notes.reader import Progress, no_progress
from chargebook.notes.wordings import KIND_OF, SUBJECT_OF, Wording
from chargebook.pipeline.run import open_book
from chargebook.pipeline.settings import Settings
from chargebook.reports.files import filling, replacing
from chargebook.rulebook import engine
from chargebook.sources.layout import REQUIRED

LEFT_OUT = sorted(Path(__file__).with_name("wordings").glob("*.tsv"))
"""Sets that played no part in training or tuning the reader."""

_Card = TypeVar("_Card")
_BLOCK, _CHANGED, _LATE, _DECOYS = 64, 23, 4, 28
_PART_CASES = 320 * _BLOCK
_COLUMN_FAMILIES = (
    *("clean", "clean", "duplicate", "reversal"),
    *("missing", "amount", "unsupported", "fee"),
)
# The descriptions that fit the row which each family's note is about.
_FITTING = {
    "in_error": {"EV", "event/chargeback"},
    "withdrawn": {"EV", "event/pre-arbitration"},
    "final": {"ND", "decision", "decision/representment"},
    "set_aside": {"ND", "decision", "decision/representment"},
    "reversed": {"PST", "posting/last", "posting/debit/last", "posting/chargeback/debit/last"},
}


@dataclass(frozen=True, slots=True)
class _Part:
    tables: dict[str, list[Row]] = field(default_factory=lambda: defaultdict(list))
    claims: list[Row] = field(default_factory=list)
    labels: list[Row] = field(default_factory=list)


def chosen_wordings(files: Sequence[Path], tier: str | None) -> list[Wording]:
    return [each for each in wordings.load(*files or LEFT_OUT) if tier in (None, each.tier)]


def write(
    folder: Path,
    key: Path,
    cases: int,
    notes: Sequence[Wording] | None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> None:
    """Five tables and their key, whole or not at all. Without `notes`, columns decide each case."""
    folder = folder.resolve()
    if key.suffix.lower() != ".jsonl" or key.resolve() == folder:
        raise OutputError(f"The key is a file whose name ends in .jsonl, not {key}.")
    if key.exists():
        raise OutputError(f"{key} exists already; choose another name.")
    with filling(folder), tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
        whole, piece, keys = (Path(scratch, name) for name in ("book", "piece", "key"))
        whole.mkdir()
        piece.mkdir()
        for number, part in enumerate(_parts(cases, notes, Random(seed))):
            progress("Generating cases", number * _PART_CASES, cases)
            for name, columns in REQUIRED.items():
                rows = part.tables[name]
                table = pl.DataFrame(rows) if rows else pl.DataFrame(schema=columns)
                table.write_csv(piece / f"{name}.csv")
                with (whole / f"{name}.csv").open("ab") as file:
                    table.write_csv(file, include_header=not number)
            with keys.open("ab") as file:
                _key(piece, part).write_ndjson(file)
        progress("Generating cases", cases, cases)
        for each in whole.iterdir():
            each.rename(folder / each.name)
        with keys.open("rb") as made, replacing(key) as file:
            shutil.copyfileobj(made, file)


def _key(folder: Path, part: _Part) -> pl.DataFrame:
    loaded = open_book([folder], Settings())
    (rulebook,) = loaded.rulebooks.values()
    claims = conform(pl.DataFrame(part.claims), CLAIMS).with_columns(quote=pl.lit(""))
    # The key says what is so, also where a run would hold the case for review.
    results = engine.judge(rulebook, loaded.book, claims).results.with_columns(verdict="candidate")
    return results.hstack(pl.DataFrame(part.labels)).select("case", "family", "decoy", *SIX_FIELDS)


def _parts(cases: int, notes: Sequence[Wording] | None, random: Random) -> Iterator[_Part]:
    decks = None if notes is None else _decks(notes, random)
    plans = _plans(random, with_notes=bool(decks))
    for first in range(0, cases, _PART_CASES):
        part = _Part()
        for number in range(first, min(cases, first + _PART_CASES)):
            label, has_decoy = next(plans)
            family = label.removeprefix("late_")
            case = Case(part.tables, number, family, random)
            part.labels.append({"family": label, "decoy": has_decoy})
            if not decks:
                continue
            if family in DESKS:
                place = {"case_no": number - first, "note_no": len(part.tables["notes"])}
                day = case.note(next(decks[family]), family, is_late=label != family)
                part.claims.append(
                    place
                    | {"claim_no": 0, "kind": KIND_OF[SUBJECT_OF[family]].value, "effect": family}
                    | {"subject": case.subjects[family], "day": day, "confidence": 1.0}
                )
            if has_decoy:
                # About another row, so that it cannot be read as undoing the deciding note.
                topics = [
                    topic
                    for topic, row in case.subjects.items()
                    if row != case.subjects.get(family)
                ]
                topic = random.choice(topics)
                case.note(next(decks[f"not_{topic}"]), topic)
            for _ in range(random.randint(1, 2)):
                case.note(next(decks["filler"]), None)
        yield part


def _plans(random: Random, *, with_notes: bool) -> Iterator[tuple[str, bool]]:
    """Each case's family, and whether it has a decoy."""
    by_note, by_columns = _dealt(list(DESKS), random), _dealt(_COLUMN_FAMILIES, random)
    while True:
        families = [
            "late_" * (number >= _CHANGED) + next(by_note)
            if with_notes and number < _CHANGED + _LATE
            else next(by_columns)
            for number in range(_BLOCK)
        ]
        random.shuffle(families)
        decoys = random.sample(range(_BLOCK), _DECOYS * with_notes)
        yield from ((family, number in decoys) for number, family in enumerate(families))


def _decks(notes: Sequence[Wording], random: Random) -> dict[str, Iterator[Wording]]:
    pools: dict[str, list[Wording]] = {
        name: [] for name in (*DESKS, *(f"not_{each}" for each in DESKS), "filler")
    }
    for each in notes:
        fitting = _FITTING.get(each.family, ())
        fits = (
            (label.effect, label.day) == (each.family, "DATE") and label.subject in fitting
            for label in each.labels
        )
        if each.family in pools and len(each.labels) < 2 and all(fits):
            pools[each.family].append(each)
    if lacking := [name for name, pool in pools.items() if not pool]:
        raise ChargebookError(f"A book needs wordings with these labels too: {', '.join(lacking)}.")
    return {name: _dealt(pool, random) for name, pool in pools.items()}


def _dealt(cards: Sequence[_Card], random: Random) -> Iterator[_Card]:
    """Every card is dealt before any is dealt again."""
    while True:
        yield from random.sample(cards, len(cards))
