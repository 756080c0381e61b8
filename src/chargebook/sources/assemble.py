"""Raw tables become a book. Every row is used, listed as an orphan or rejected with a cause."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import polars as pl

from chargebook.book import volumes
from chargebook.book.errors import Problem
from chargebook.book.tables import CASELESS, ORPHANS, PROBLEMS, ROW_COUNTS, Book, conform
from chargebook.book.volumes import Volumes
from chargebook.notes.privacy import mask_cards
from chargebook.notes.reader import Progress, no_progress
from chargebook.rulebook.model import Rulebook
from chargebook.sources import filing
from chargebook.sources.cells import Spelling, shown
from chargebook.sources.layout import REQUIRED, RawTable
from chargebook.sources.linking import SHARED_PAYMENT, Clues, Numbering, by_payment
from chargebook.sources.pieces import File, reported, without_totals
from chargebook.sources.spool import Spool

REPEATED = "was already given in"
STRANDED = "this case has no events while other rows have no case; check its id"


@dataclass(frozen=True)
class Loaded:
    volumes: Volumes
    problems: pl.DataFrame
    """Those of the book's cases, and those that belong to no case."""
    orphans: pl.DataFrame
    row_counts: pl.DataFrame
    rulebooks: dict[str, Rulebook]
    """By the name that the book's cases give."""
    inputs: frozenset[Path] = frozenset()
    remarks: tuple[str, ...] = ()
    """What was read and belongs to no case."""
    caseless: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=CASELESS))
    general_ledger: pl.DataFrame | None = None
    """Its differences from the postings, if one was supplied."""
    known_by_payment: tuple[str, ...] = ()
    """The cases that have a posting which names only their payment."""

    @cached_property
    def book(self) -> Book:
        """All of it, in memory."""
        return self.volumes.whole()

    def holding(self, book: Book) -> Self:
        return replace(self, volumes=Volumes.of(book))

    @classmethod
    def concat(cls, parts: Sequence[Self], problems: Sequence[Problem], inputs: set[Path]) -> Self:
        found = pl.concat([problem_frame(problems), *(part.problems for part in parts)])
        counts = pl.concat(part.row_counts for part in parts)
        return cls(
            Volumes.concat([part.volumes for part in parts]),
            found.drop("case_no"),
            pl.concat(part.orphans for part in parts),
            counts.group_by("table", maintain_order=True).sum(),
            {name: each for part in parts for name, each in part.rulebooks.items()},
            frozenset(inputs),
            tuple(remark for part in parts for remark in part.remarks),
            pl.concat(part.caseless for part in parts),
            known_by_payment=tuple(case for part in parts for case in part.known_by_payment),
        )


def problem_frame(problems: Sequence[Problem]) -> pl.DataFrame:
    return conform(
        pl.DataFrame([asdict(each) for each in problems], infer_schema_length=None), PROBLEMS
    )


def as_problems(orphans: pl.DataFrame) -> pl.DataFrame:
    about = pl.concat_str(
        "id", "type", "side", "amount", "currency", separator=" ", ignore_nulls=True
    )
    message = pl.format(
        "orphan {} {}: its case is not in the book", pl.col("table").str.strip_suffix("s"), about
    )
    return orphans.select(
        "source", "row", "case", severity=pl.lit("warning"), message=message.str.replace(" :", ":")
    )


def assemble(
    tables: Sequence[RawTable],
    rulebook: Rulebook,
    spelling: Spelling,
    typed: Mapping[str, pl.DataFrame] | None = None,
    *,
    spool: Spool | None = None,
    progress: Progress = no_progress,
) -> Loaded:
    """Rows join their case by a `link` column where the source gives one, and else by its id.

    `typed` are tables that are ready, as a processor's are, with their `problems`. Its `citable`
    has the `id` and `case_no` of events and decisions that are no part of this book.
    """
    assembly = _Assembly(rulebook, spelling, dict(typed or {}), spool or Spool())
    for done, name in enumerate(REQUIRED):
        progress("Checking tables", done, len(REQUIRED))
        assembly.add(name, [each for each in tables if each.name == name])
    progress("Checking tables", len(REQUIRED), len(REQUIRED))
    # Cases that came ready with no events are those of a store, which has their events.
    if not typed or "events" in typed:
        assembly.report_stranded_cases()
    return assembly.finish()


class _Assembly:
    def __init__(
        self, rulebook: Rulebook, spelling: Spelling, typed: dict[str, pl.DataFrame], spool: Spool
    ) -> None:
        self._rulebook, self._spelling, self._spool = rulebook, spelling, spool
        self._on_cases = [typed.pop("problems", pl.DataFrame(schema=PROBLEMS))]
        self._citable = [typed.pop("citable")] if "citable" in typed else []
        self._tables = {
            name: filing.Table(name, filing.shares(name, rows, spool))
            for name, rows in typed.items()
        }
        cases = typed.get("cases")
        self._numbering = Numbering.of([] if cases is None else [cases])
        self._undated = 0
        if cases is not None:
            self._take_cases()
        self._known_by_payment: tuple[str, ...] = ()
        self._problems = [pl.DataFrame(schema=PROBLEMS)]
        self._orphans = [pl.DataFrame(schema=ORPHANS)]
        self._counts: list[tuple[str, int, int, int, int]] = []

    def add(self, name: str, raws: list[RawTable]) -> None:
        if not raws:
            return
        skipped = 0
        if name == "cases":
            pieces = (without_totals(name, each, []) for raw in raws for each in raw.pieces())
            self._numbering = Numbering.of(pieces)
        elif name == "postings" and any(not e.is_unread and "payment" in e.cells for e in raws):
            raws, skipped = self._joined_by_payment(raws)
        files: list[File] = []
        for raw in raws:
            row_no = files[-1].first_row_no + sum(e.read for e in files[-1].pieces) if files else 0
            files.append(
                File(raw, row_no, self._numbering, self._rulebook, self._spelling, self._spool)
            )
            files[-1].type_rows()
        lost = [rows for each in files if (rows := each.lost()) is not None]
        clues = Clues(name, lost, self._tables["cases"], self._lifecycle()) if lost else None
        for each in files:
            each.finish(clues)
        self._take(name, files, skipped)

    def _take(self, name: str, files: Sequence[File], skipped: int) -> None:
        pieces = [piece for each in files for piece in each.pieces]
        for piece in pieces:
            self._problems += piece.problems
            self._on_cases += piece.reviews
            self._orphans += piece.orphans
        self._tables[name] = filing.Table(name, (e for piece in pieces for e in piece.shares))
        read = skipped + sum(piece.read for piece in pieces)
        used = sum(piece.used for piece in pieces) - self._report_repeats(name)
        orphaned = sum(each.height for piece in pieces for each in piece.orphans)
        self._counts.append((name, read, used, orphaned, read - used - orphaned))
        if name == "cases":
            self._take_cases()

    def _take_cases(self) -> None:
        currencies = []
        for cases in self._tables["cases"]:
            currencies.append(cases.sort("case_no")["currency"])
            self._undated += cases.height - (cases["as_at"].count() if "as_at" in cases else 0)
        self._numbering.currencies = pl.concat(currencies, rechunk=True)

    def _lifecycle(self) -> Iterator[pl.DataFrame]:
        for name in ("events", "decisions"):
            yield from self._tables.get(name, ())
        yield from self._citable

    def _joined_by_payment(self, raws: Sequence[RawTable]) -> tuple[list[RawTable], int]:
        """With the number of lines of totals, which name no payment."""
        frames = [without_totals(raw.name, raw.cells, self._problems) for raw in raws]
        frames, named = by_payment(frames, pl.concat(self._tables["cases"], how="diagonal"))
        self._known_by_payment = tuple(named["case"])
        self._on_cases.append(reported(named.filter("is_shared"), "review", pl.lit(SHARED_PAYMENT)))
        joined = [replace(raw, cells=each) for raw, each in zip(raws, frames, strict=True)]
        return joined, sum(raw.cells.height for raw in raws) - sum(each.height for each in frames)

    def _report_repeats(self, name: str) -> int:
        """Returns how many of them had no other fault."""
        label = shown("case" if name == "cases" else "id")
        message = pl.format(f"{{}} {REPEATED} {{}}, row {{}}", label, "first_source", "first_row")
        sound = 0
        for rows in self._tables[name].take_out_repeats():
            if name != "cases" and rows.height:
                cases = self._tables["cases"].volume(rows["case_no"][0] // volumes.CASES)
                rows = rows.join(cases["case_no", "case"], on="case_no", maintain_order="left")
            self._problems.append(reported(rows, "error", message))
            sound += rows.height - int(rows["is_bad"].sum())
        return sound

    def report_stranded_cases(self) -> None:
        """A mistyped id leaves a case with no rows, which would pass as RECONCILED."""
        if any(each.height for each in self._orphans) and "events" in self._tables:
            for number, cases in enumerate(self._tables["cases"]):
                stranded = cases.join(
                    self._tables["events"].volume(number), on="case_no", how="anti"
                )
                self._problems.append(reported(stranded, "error", pl.lit(STRANDED)))

    def finish(self) -> Loaded:
        problems = pl.concat(self._problems).sort("source", "row", maintain_order=True)
        # A note that has slipped out of its column can put a card number in any cell.
        problems = problems.with_columns(mask_cards(problems[each]) for each in ("message", "case"))
        orphans = pl.concat(self._orphans)
        return Loaded(
            self._volumes(pl.concat([problems.drop_nulls("case_no"), *self._on_cases])),
            problems,
            orphans.with_columns(mask_cards(orphans["case"])),
            pl.DataFrame(self._counts, ROW_COUNTS, orient="row"),
            {self._rulebook.name: self._rulebook},
            known_by_payment=self._known_by_payment,
        )

    def _volumes(self, problems: pl.DataFrame) -> Volumes:
        name, count = self._rulebook.name, self._numbering.count
        tables = self._tables | {
            "problems": filing.Table("problems", filing.shares("problems", problems, self._spool))
        }
        each = [partial(_opened, tables, name, n) for n in range(-(-count // volumes.CASES) or 1)]
        if len(each) == 1:
            return Volumes.of(each[0]())
        notes = sum(used for table, _, used, *_ in self._counts if table == "notes")
        return Volumes(each, count, notes, self._undated, (name,))


def _opened(tables: Mapping[str, filing.Table], rulebook: str, volume: int) -> Book:
    from_zero = pl.col("case_no") - volume * volumes.CASES
    rows = {name: table.volume(volume).with_columns(from_zero) for name, table in tables.items()}
    return Book.of(**rows | {"cases": rows["cases"].with_columns(rulebook=pl.lit(rulebook))})
