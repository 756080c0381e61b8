"""The columns of the five tables and of other reports, and how a file is recognised by them."""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice
from typing import Self

import polars as pl

from chargebook.book import limits
from chargebook.book.errors import InputError, Problem
from chargebook.book.tables import ATTRIBUTE

HEADER_WITHIN_ROWS = 50
TOTAL = r"(?i)^(?:grand |sub-?)?(?:totals?|sum)(?: [a-z]{3})?:?$"

REQUIRED = {
    "cases": (
        "case",
        "merchant",
        "currency",
        "disputed_amount",
        "chargeback_fee",
        "arbitration_fee",
    ),
    "events": ("case", "event", "date", "stage", "status"),
    "decisions": ("case", "decision", "date", "stage", "event", "for", "notice"),
    "postings": ("case", "posting", "date", "type", "side", "amount"),
    "notes": ("case", "desk", "text"),
}
OPTIONAL = {
    "cases": (
        "as_at",
        "exported_on",
        "file",
        "matcher_status",
        "payment",
        "reason_code",
        "respond_by",
    ),
    "events": ("action", "amount", "currency"),
    "decisions": ("amount", "currency"),
    "postings": ("ref", "currency", "rate", "original_amount", "original_currency"),
    "notes": ("date", "author"),
}
_NEVER_DECIDING = ("payment", "reason_code", "respond_by")
BLANKS = " \t\r\n\0\x1a\u00a0\u2007\u2009\u200b\u202f\u3000\ufeff"
_ALSO_CALLED = {
    **{name: (f"{name}id",) for name in ("case", "merchant", "event", "decision", "posting")},
    "side": ("drcr", "debitcredit"),
    "ref": ("reference",),
    "text": ("note", "notetext"),
    "reason_code": ("reason",),
    "payment": ("paymentid", "paymentreference"),
    "as_at": ("asof", "asatdate", "asofdate"),
    "date": ("eventdate", "decisiondate", "postingdate", "notedate"),
}

Grid = Sequence[Sequence[str | None]]


@dataclass(frozen=True, slots=True)
class Layout:
    """A kind of table. Only the columns named here are read, so no other can reach a result.

    Titles are compared without case, spaces or punctuation. `|` parts a title's alternatives.
    """

    name: str
    title: str
    columns: Mapping[str, str] = field(default_factory=dict)
    required: tuple[str, ...] = ()
    marks: tuple[str, ...] = ()
    """Titles that together show a file to be of this kind, whatever else it lacks."""
    rank: float = 0.99
    """Its claim on a file with its marks, against the share of one of the five tables' columns."""
    advice: str = ""
    """How to get the file with all its columns or, where `is_wrong`, what to get instead."""
    is_wrong: bool = False
    leading: tuple[str, ...] = ()
    """Names for the first cells of each row, whatever is above them."""
    has_digest: bool = False
    """Each row gets a hash of all its cells, read or not, to tell it from a row like it."""
    dates: tuple[str, ...] = ()
    amounts: Mapping[str, str] = field(default_factory=dict)
    """Each column of amounts, and that of its currency."""
    references: tuple[str, ...] = ()


TABLES = {
    table: Layout(
        table,
        f"the {table} table",
        {
            name: "|".join((name, *_ALSO_CALLED.get(name, ())))
            for name in required + OPTIONAL[table]
        },
        required,
    )
    for table, required in REQUIRED.items()
}


class WrongReportError(InputError):
    """A processor's report, but not one that disputes can be reconciled from."""

    def __init__(self, layout: Layout, source: str) -> None:
        super().__init__([Problem(source, None, f"this is {layout.title}; {layout.advice}")])
        self.stands_for = layout.name


Pieces = Callable[[], Iterator[pl.DataFrame]]
"""Reads a file from its start, and gives its cells a stretch of rows at a time."""


class _Cells:
    """A field that may be given as `Pieces`. They are read whole only if the field is."""

    def __set__(self, table: "RawTable", cells: pl.DataFrame | Pieces) -> None:
        vars(table)["given"] = cells

    def __get__(self, table: "RawTable | None", _: type) -> pl.DataFrame:
        if table is None:
            raise AttributeError("cells has no default")
        if table.is_unread:
            self.__set__(table, pl.concat(table.pieces()))
        cells: pl.DataFrame = vars(table)["given"]
        return cells


@dataclass(frozen=True)
class RawTable:
    """Text cells under our column names, with `source`, `row` and any `fault` of the whole row."""

    layout: Layout
    cells: _Cells = _Cells()
    leans_to_point: bool = True
    """The format suggests a decimal point where no amount shows which mark is used."""
    source: str = ""
    above: Grid = ()
    """The rows above the header."""
    is_json: bool = False

    @property
    def name(self) -> str:
        return self.layout.name

    @property
    def is_unread(self) -> bool:
        return callable(vars(self)["given"])

    def read(self) -> Self:
        """With all its cells in memory."""
        return replace(self, cells=pl.concat(self.pieces()))

    def pieces(self) -> Iterator[pl.DataFrame]:
        """At least one."""
        yield from vars(self)["given"]() if self.is_unread else [self.cells]


@dataclass(frozen=True, slots=True)
class Header:
    layout: Layout
    titles: Sequence[str | None]
    columns: dict[str, int]
    above: Grid

    @property
    def row(self) -> int:
        return len(self.above) + 1

    @property
    def missing(self) -> list[str]:
        return [name for name in self.layout.required if name not in self.columns]

    @property
    def width(self) -> int:
        return max(index for index, title in enumerate(self.titles, start=1) if title)

    @property
    def fit(self) -> tuple[float, int]:
        if self.layout.marks:
            return self.layout.rank, 0
        required = len(self.layout.required)
        return 1 - len(self.missing) / required, required


def squeezed(text: str | None) -> str:
    return re.sub(r"[\W_]", "", text or "").lower()


def digests(texts: pl.Series) -> pl.Series:
    """A store keeps these, and Polars' own hash may change with its version."""
    hashes = [hashlib.blake2s(each.encode(), digest_size=8).hexdigest() for each in texts]
    return pl.Series(hashes, dtype=pl.String)


@cache
def _spellings(titles: str) -> list[str]:
    return [squeezed(each) for each in titles.split("|") if each]


def best_header(rows: Grid, layouts: Sequence[Layout]) -> Header | None:
    """The first of the top rows that is most like a header. Earlier layouts win a tie."""
    headers = []
    wanted = {
        e for it in layouts for all_ in (*it.marks, *it.columns.values()) for e in _spellings(all_)
    }
    for row, titles in enumerate(islice(rows, HEADER_WITHIN_ROWS)):
        places = {squeezed(title): index for index, title in reversed(list(enumerate(titles)))}
        for layout in () if wanted.isdisjoint(places) else layouts:
            if any(places.keys().isdisjoint(_spellings(mark)) for mark in layout.marks):
                continue
            found = {
                name: [places[each] for each in _spellings(spellings) if each in places]
                for name, spellings in layout.columns.items()
            }
            columns = {name: indexes[0] for name, indexes in found.items() if indexes}
            if columns or layout.marks:
                headers.append(Header(layout, titles, columns, rows[:row]))
    return max(headers, key=lambda header: header.fit, default=None)


def recognised(header: Header | None, source: str, names: Sequence[str]) -> Header | None:
    """None for a file that is no table. One that nearly is, or is named as one, is an error."""
    if header and {"verdict", "gapamount"} <= set(map(squeezed, header.titles)):
        return None
    words = {re.sub(r"[^a-z]", "", name.lower()) for name in names}
    claimed = next((table for table in REQUIRED if table in words), None)
    if header is None or header.fit[0] < 0.6:
        if claimed is None:
            return None
        wanted = ", ".join(REQUIRED[claimed])
        message = f"no header row has the columns {wanted}; for other titles, see chargebook map"
        raise InputError([Problem(source, None, message)])
    layout = header.layout
    if layout.is_wrong:
        raise WrongReportError(layout, source)
    limits.require_within(
        source, "the header", header.width, limits.MOST_COLUMNS, "columns", header.row
    )
    keys = [squeezed(title) for title in header.titles]
    lacking = [repr(layout.columns[name].partition("|")[0]) for name in header.missing]
    faults = [f"{layout.title} lacks the column {each}" for each in lacking]
    if lacking and layout.advice:
        faults = [f"{layout.title} lacks {', '.join(lacking)}; {layout.advice}"]
    faults += [
        f"two columns are headed {header.titles[index]!r}"
        for name, index in header.columns.items()
        if keys.count(keys[index]) > 1 and name not in _NEVER_DECIDING
    ]
    if faults:
        raise InputError([Problem(source, header.row, fault) for fault in faults])
    return header


def raw_table(
    header: Header, body: pl.DataFrame, source: str, *, first_row: int, leans_to_point: bool
) -> RawTable:
    cells = cells_of(header, body, source, first_row)
    return RawTable(header.layout, cells, leans_to_point, source, header.above)


def cells_of(
    header: Header, body: pl.DataFrame, source: str, first_row: int, *, is_bare: bool = False
) -> pl.DataFrame:
    """`body` holds the rows under the header by position, and may have a `fault` column.

    It `is_bare` if no cell is an empty text or has blanks around it.
    """
    layout = header.layout
    known = header.columns | {name: index for index, name in enumerate(layout.leading)}
    columns = dict(known)
    if layout.name == "cases":
        for index, title in enumerate(header.titles):
            if title and index not in known.values():
                columns.setdefault(ATTRIBUTE + title.strip().lower(), index)
    cells = body.select(
        **{
            name: pl.nth(index) if is_bare else _trimmed(pl.nth(index))
            for name, index in columns.items()
        },
        fault=pl.col("fault") if "fault" in body.columns else pl.lit(None, pl.String),
        source=pl.lit(source),
        row=pl.int_range(first_row, pl.len() + first_row, dtype=pl.UInt32),
    )
    if layout.has_digest:
        texts = pl.nth(range(header.width)).str.strip_chars(BLANKS).fill_null("")
        whole = body.select(pl.concat_str(texts, separator="\0")).to_series()
        cells = cells.with_columns(digest=digests(whole))
    # A header that is repeated, or a blank row.
    is_noise = pl.all_horizontal(
        pl.col(name).eq_missing((header.titles[header.columns[name]] or "").strip())
        for name in layout.required[:2]
    )
    if all(cells[name].has_nulls() for name in known):
        is_noise |= pl.all_horizontal(pl.col(name).is_null() for name in (*known, "fault"))
    return cells.filter(~is_noise) if cells.select(is_noise.any()).item() else cells


def _trimmed(text: pl.Expr) -> pl.Expr:
    return text.str.strip_chars(BLANKS).replace("", None)
