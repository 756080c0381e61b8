"""Types one file a piece at a time, so that a long one is never held as text."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import polars as pl

from chargebook.book.tables import ORPHANS, PROBLEMS, conform
from chargebook.book.threads import in_order
from chargebook.rulebook.model import Rulebook
from chargebook.sources import filing
from chargebook.sources.cells import Cells, Spelling
from chargebook.sources.columns import TYPE_COLUMNS
from chargebook.sources.habits import Habits
from chargebook.sources.layout import REQUIRED, TOTAL, RawTable
from chargebook.sources.linking import Clues, Numbering
from chargebook.sources.spool import Spool


@dataclass(slots=True)
class Piece:
    """What became of some rows."""

    read: int = 0
    used: int = 0
    shares: list[filing.Share] = field(default_factory=list)
    problems: list[pl.DataFrame] = field(default_factory=list)
    reviews: list[pl.DataFrame] = field(default_factory=list)
    orphans: list[pl.DataFrame] = field(default_factory=list)
    lost: pl.DataFrame | None = None
    """The rows whose case is unknown, each with the case before it as its `neighbour`."""
    ends: tuple[int, ...] = ()
    """The first and the last case that is known."""


@dataclass(slots=True)
class File:
    raw: RawTable
    first_row_no: int
    numbering: Numbering
    rulebook: Rulebook
    spelling: Spelling
    spool: Spool
    pieces: list[Piece] = field(default_factory=list)
    _habits: Habits = field(default_factory=Habits)

    def type_rows(self) -> None:
        """All but the lost ones, which wait for the whole table."""
        self.pieces = list(in_order(self._piece, self._numbered()))

    def lost(self) -> pl.DataFrame | None:
        found = []
        before = next((each.ends[0] for each in self.pieces if each.ends), None)
        for each in self.pieces:
            if each.lost is not None:
                neighbour = pl.col("neighbour").fill_null(pl.lit(before, pl.UInt32))
                found.append(each.lost.with_columns(neighbour))
            before = each.ends[-1] if each.ends else before
        return pl.concat(found) if found else None

    def finish(self, clues: Clues | None) -> None:
        self._type_lost(clues)
        # Evidence only grows, so this ends.
        while self._habits.were_overturned():
            self.type_rows()
            self._type_lost(clues)

    def _numbered(self) -> Iterator[pl.DataFrame]:
        row_no = self.first_row_no
        for cells in self.raw.pieces():
            yield cells.with_row_index("row_no", row_no)
            row_no += cells.height

    def _piece(self, cells: pl.DataFrame) -> Piece:
        piece = Piece(read=cells.height)
        rows = self.numbering.linked(without_totals(self.raw.name, cells, piece.problems))
        known = rows["case_no"].drop_nulls()
        piece.ends = (known[0], known[-1]) if len(known) else ()
        if self.raw.name != "cases" and len(known) < rows.height:
            rows, is_lost = rows.rechunk(), pl.col("case_no").is_null()
            piece.lost = rows.with_columns(neighbour=pl.col("case_no").forward_fill()).filter(
                is_lost
            )
            rows = rows.filter(~is_lost)
        self._type(rows, piece)
        return piece

    def _type_lost(self, clues: Clues | None) -> None:
        if clues and (lost := self.lost()) is not None:
            name, rows = self.raw.name, clues.placed(lost)
            orphans = rows.filter("is_orphan").with_columns(table=pl.lit(name))
            orphans = conform(orphans.rename({name[:-1]: "id"}, strict=False), ORPHANS)
            self.pieces.append(Piece(orphans=[orphans.select(*ORPHANS)]))
            self._type(rows.filter(~pl.col("is_orphan")), self.pieces[-1])

    def _type(self, rows: pl.DataFrame, piece: Piece) -> None:
        name = self.raw.name
        cells = Cells(self.raw, rows, self.spelling, self._habits)
        TYPE_COLUMNS[name](cells, self.rulebook)
        rows = cells.frame
        piece.used = rows.height - int(rows["is_bad"].sum())
        piece.problems += [conform(each, PROBLEMS) for each in cells.problems]
        if "review" in rows.columns:
            held = rows.drop_nulls(["review", "case_no"]).rename({"review": "message"})
            piece.reviews.append(reported(held, "review", pl.col("message")))
        if name not in ("cases", "notes"):
            rows = rows.rename({name[:-1]: "id"})
        source = self.raw.source if self.raw.is_unread else ""
        piece.shares = filing.shares(name, rows, self.spool, source)


def without_totals(name: str, cells: pl.DataFrame, problems: list[pl.DataFrame]) -> pl.DataFrame:
    """A line of totals has that word or nothing for its ids, and lacks what rows need."""
    needed = {"cases": "currency", "postings": "type"}.get(name)
    if not (needed and cells[needed].has_nulls()):
        return cells
    suspects = cells.filter(pl.col(needed).is_null())
    ids = pl.col(REQUIRED[name][:2]).str.contains(TOTAL).fill_null(True)
    says_so = pl.col(REQUIRED[name]).str.contains(TOTAL)
    totals = suspects.filter(pl.all_horizontal(ids), pl.any_horizontal(says_so))
    problems.append(reported(totals.drop("case"), "warning", pl.lit("skipped a line of totals")))
    return cells.filter(~pl.col("row").is_in(totals["row"].implode()).fill_null(False))


def reported(rows: pl.DataFrame, severity: str, message: pl.Expr) -> pl.DataFrame:
    found = rows.with_columns(severity=pl.lit(severity), message=message)
    return conform(found, PROBLEMS).select(*PROBLEMS)
