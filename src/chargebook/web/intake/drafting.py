"""What each uploaded file is, and a mapping for the rest that a person can correct."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from chargebook.book.errors import ChargebookError, InputError, Problem
from chargebook.pipeline import mapping as proposing
from chargebook.pipeline.run import how_to_read
from chargebook.pipeline.settings import Settings
from chargebook.rulebook.library import STANDARD
from chargebook.rulebook.model import Rulebook, load_rulebook
from chargebook.sources import files, register
from chargebook.sources.general_ledger.lines import UNASKED
from chargebook.sources.layout import Layout, RawTable, WrongReportError
from chargebook.sources.mapping import meanings
from chargebook.sources.mapping.apply import meaning_of
from chargebook.sources.mapping.model import FIELDS, IGNORE, OPEN, SAME, UNKNOWN, Mapping, Table
from chargebook.sources.mapping.samples import Sample, samples
from chargebook.sources.pack import Pack
from chargebook.sources.sorting import KNOWN
from chargebook.sources.text import JSON

_CASES_TRIED, _PROBLEMS_TRIED = 6, 8


@dataclass(frozen=True, slots=True)
class Recognised:
    name: str
    what: str
    rows: int | None = None
    is_mapped: bool = False
    is_usable: bool = True


class Draft:
    def __init__(self, paths: Sequence[Path], settings: Settings) -> None:
        self._paths = list(paths)
        given = how_to_read(settings)[0]
        layouts = (*(given.layouts if given else ()), *(e for e in KNOWN if e is not UNASKED))
        self.files = [_recognised(path, layouts, is_mappable=not given) for path in paths]
        self.mapping: Mapping | None = None
        self._samples: list[Sample] = []
        if any(e.is_mapped for e in self.files) and all(e.is_usable for e in self.files):
            proposed = proposing.proposed(paths, settings, None)
            self.mapping = proposed.mapping
            self._samples = [
                next(e.sample for e in proposed.proposals if e.table.columns == table.columns)
                for table in self.mapping.tables
            ]

    def keep_choices_of(self, earlier: "Draft") -> None:
        """For each file that is still here with the same columns."""

        def identity(sample: Sample) -> tuple[str, ...]:
            return sample.source, *(each.title for each in sample.columns)

        chosen = dict(zip(map(identity, earlier._samples), earlier.tables, strict=True))
        for number, sample in enumerate(self._samples):
            if table := chosen.get(identity(sample)):
                proposed = self.tables[number]
                for field, values in table.values.items():
                    if proposed.columns.get(field) == table.columns[field]:
                        table.values[field] = proposed.values.get(field, {}) | values
                self.tables[number] = table

    @property
    def tables(self) -> list[Table]:
        return self.mapping.tables if self.mapping else []

    @property
    def is_whole(self) -> bool:
        is_mapped = all(each.columns and not list(each.lacking()) for each in self.tables)
        return bool(self.files) and is_mapped and all(each.is_usable for each in self.files)

    def as_toml(self, settings: Settings) -> str:
        if not self.mapping:
            raise ChargebookError("These files need no mapping.")
        given = {"date_order": settings.date_order, "decimal_mark": settings.decimal_mark}
        return proposing.as_toml(self.mapping.model_copy(update=given))

    def _rulebook(self, settings: Settings) -> Rulebook:
        return load_rulebook(
            settings.rulebook or (self.mapping and self.mapping.rulebook) or STANDARD
        )

    def shown(self, settings: Settings) -> Iterator[dict[str, Any]]:
        words = _words(self._rulebook(settings))
        for table, sample in zip(self.tables, self._samples, strict=True):
            columns = {each.title: each for each in sample.columns}
            lacking = {name for each in table.lacking() for name in each.split(" or ")}
            fields = [
                {"name": name, "column": (title := table.columns.get(name))}
                | {"fixed": table.fixed.get(name), "is_lacking": name in lacking}
                | {"examples": columns[title].distinct()[:3] if title else []}
                | {"meanings": table.values.get(name, {}), "words": words.get(name, ())}
                for name in FIELDS[table.holds]
            ]
            yield {"source": sample.source, "table": table, "titles": [*columns], "fields": fields}

    def choose(self, number: int, part: str, field: str, value: str, settings: Settings) -> None:
        """`part` is a member of a mapping's table, or the place of one of a field's values."""
        if number >= len(self.tables):
            raise ChargebookError("There is no such table.")
        table = self.tables[number]
        if part in ("holds", "debits", "minor_units"):
            self.tables[number] = _changed(table, part, value)
        elif field not in FIELDS[table.holds]:
            raise ChargebookError(f"{field!r} is not a field of {table.holds}.")
        elif part == "fixed":
            table.fixed = {k: v for k, v in (table.fixed | {field: value.strip()}).items() if v}
        elif part == "column":
            self._read_from(number, field, value, self._rulebook(settings))
        elif part in (places := [str(n) for n in range(len(table.values.get(field, ())))]):
            table.values[field][list(table.values[field])[places.index(part)]] = value

    def _read_from(self, number: int, field: str, title: str, rulebook: Rulebook) -> None:
        table, earlier = self.tables[number], self.tables[number].values.pop(field, {})
        table.columns.pop(field, None)
        for column in (each for each in self._samples[number].columns if each.title == title):
            table.columns[field] = title
            if field in _words(rulebook):
                texts = dict.fromkeys(map(meanings.pattern_of, column.distinct()))
                table.values[field] = {
                    text: meaning_of(text, earlier) or _guess(field, text, rulebook)
                    for text in list(texts)[: meanings.MOST_VALUES]
                }

    def trial(self, settings: Settings) -> dict[str, Any] | None:
        """The files alone under the mapping, without their notes."""
        if not (self.mapping and self.is_whole):
            return None
        try:
            report = proposing.tried(self._paths, self.mapping, settings)
        except InputError as error:
            return {"count": 0, "cases": [], "problems": error.problems[:_PROBLEMS_TRIED]}
        results = pl.concat(report.results()).head(_CASES_TRIED)
        problems = (
            report.problems.unique(maintain_order=True)
            .sort("severity", maintain_order=True)
            .head(_PROBLEMS_TRIED)
        )
        return {
            "count": report.case_count,
            "cases": results.select("case", "verdict", "gap_amount", "currency", "why").to_dicts(),
            "problems": [Problem(**each) for each in problems.to_dicts()],
        }


def _recognised(path: Path, layouts: Sequence[Layout], *, is_mappable: bool) -> Recognised:
    found = list(files.read(path, layouts))
    if any(isinstance(each, Pack) for each in found):
        return Recognised(path.name, "a case pack")
    if tables := [each for each in found if isinstance(each, RawTable)]:
        # JSON also gives tables of what it says about itself, such as a list's having more pages.
        tables = [each for each in tables if not each.is_json or each.layout.required] or tables
        titles = dict.fromkeys(e.name.capitalize() if e.is_json else e.layout.title for e in tables)
        return Recognised(path.name, ", ".join(titles), sum(each.cells.height for each in tables))
    if path.name.lower() == register.NAME:
        return Recognised(path.name, "the packs' register")
    faults = [e.problems[0] if isinstance(e, InputError) else e for e in found]
    reason = next((e.message for e in faults if isinstance(e, Problem)), "no known records")
    is_wrong_report = any(isinstance(each, WrongReportError) for each in found)
    if is_mappable and not is_wrong_report and path.suffix.lower() in files.READ - JSON:
        try:
            if rows := sum(each.columns[0].cells.len() for each in samples(path)):
                return Recognised(path.name, "your own export", rows, is_mapped=True)
        except InputError as error:
            reason = error.problems[0].message
    return Recognised(path.name, reason, is_usable=False)


def _changed(table: Table, part: str, value: str) -> Table:
    choices = {"holds": FIELDS, "debits": ("negative", "positive", "by_type")}
    if part == "minor_units":
        return table.model_copy(update={part: value == "yes"})
    if value not in choices[part]:
        raise ChargebookError(f"{value!r} is not one of {', '.join(choices[part])}.")
    table = table.model_copy(update={part: value})
    for members in (table.columns, table.fixed, table.values):
        for name in members.keys() - FIELDS[table.holds]:
            del members[name]
    return table


def _words(rulebook: Rulebook) -> dict[str, list[str]]:
    """What each field's values can mean."""
    events, decisions = rulebook.events, rulebook.decisions
    own = {
        "stage": (*rulebook.stages, SAME),
        "outcome": (*decisions.parties, OPEN),
        "for": decisions.parties,
        "status": (*events.stand, *events.out),
        "notice": (*decisions.count, *decisions.pending),
        "side": ("DR", "CR"),
        "type": rulebook.posting_types,
    }
    return {field: [*words, IGNORE, UNKNOWN] for field, words in own.items()}


def _guess(field: str, text: str, rulebook: Rulebook) -> str:
    if field == "type":
        return meanings.type_of(text, meanings.side_of(text), rulebook)
    return meanings.meaning(field, rulebook)(text)
