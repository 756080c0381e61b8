"""The five tables' columns, and how a file is recognised by them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import polars as pl

from chargebook.book.errors import InputError, Problem
from chargebook.book.tables import ATTRIBUTE

HEADER_WITHIN_ROWS = 50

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
    "cases": ("as_at", "exported_on", "file", "matcher_status"),
    "events": ("action", "amount", "currency"),
    "decisions": ("amount", "currency"),
    "postings": ("ref", "currency", "rate", "original_amount", "original_currency"),
    "notes": ("date", "author"),
}
_BLANKS = " \t\r\n\0\x1a\u00a0\u2007\u2009\u200b\u202f\u3000\ufeff"
_ALSO_CALLED = {
    **{name: (f"{name}id",) for name in ("case", "merchant", "event", "decision", "posting")},
    "side": ("drcr", "debitcredit"),
    "ref": ("reference",),
    "text": ("note", "notetext"),
    "as_at": ("asof", "asatdate", "asofdate"),
    "date": ("eventdate", "decisiondate", "postingdate", "notedate"),
}
_KNOWN = {name.replace("_", "") for names in REQUIRED.values() for name in names}.union(
    *_ALSO_CALLED.values()
)


@dataclass(frozen=True, slots=True)
class RawTable:
    """Text cells under our column names, with `source`, `row` and any `fault` of the whole row."""

    name: str
    cells: pl.DataFrame
    leans_to_point: bool
    """The format suggests a decimal point where no amount shows which mark is used."""


@dataclass(frozen=True, slots=True)
class Header:
    table: str
    row: int
    titles: Sequence[str | None]
    columns: dict[str, int]

    @property
    def missing(self) -> list[str]:
        return [name for name in REQUIRED[self.table] if name not in self.columns]

    @property
    def width(self) -> int:
        return max(index for index, title in enumerate(self.titles, start=1) if title)

    @property
    def fit(self) -> tuple[float, int]:
        required = len(REQUIRED[self.table])
        return 1 - len(self.missing) / required, required


def squeezed(text: str | None) -> str:
    return re.sub(r"[\W_]", "", text or "").lower()


def best_header(rows: Sequence[Sequence[str | None]]) -> Header | None:
    """The first of the top rows that is most like one of the tables' headers."""
    headers = []
    for row, titles in enumerate(islice(rows, HEADER_WITHIN_ROWS), start=1):
        keys = [squeezed(title) for title in titles]
        if _KNOWN.isdisjoint(keys):
            continue
        for table, required in REQUIRED.items():
            columns = {}
            for name in required + OPTIONAL[table]:
                spellings = (name.replace("_", ""), *_ALSO_CALLED.get(name, ()))
                if found := [keys.index(each) for each in spellings if each in keys]:
                    columns[name] = found[0]
            headers.append(Header(table, row, titles, columns))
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
        raise InputError([Problem(source, None, f"no header row has the columns {wanted}")])
    keys = [squeezed(title) for title in header.titles]
    faults = [f"the {header.table} table lacks the column {name!r}" for name in header.missing]
    faults += [
        f"two columns are headed {header.titles[index]!r}"
        for index in header.columns.values()
        if keys.count(keys[index]) > 1
    ]
    if faults:
        raise InputError([Problem(source, header.row, fault) for fault in faults])
    return header


def raw_table(
    header: Header, body: pl.DataFrame, source: str, *, first_row: int, leans_to_point: bool
) -> RawTable:
    """`body` holds the rows under the header by position, and may have a `fault` column."""
    columns = dict(header.columns)
    if header.table == "cases":
        for index, title in enumerate(header.titles):
            if title and index not in header.columns.values():
                columns.setdefault(ATTRIBUTE + title.strip().lower(), index)
    cells = body.select(
        **{
            name: pl.nth(index).str.strip_chars(_BLANKS).replace("", None)
            for name, index in columns.items()
        },
        fault=pl.col("fault") if "fault" in body.columns else pl.lit(None, pl.String),
        source=pl.lit(source),
        row=pl.int_range(first_row, pl.len() + first_row, dtype=pl.UInt32),
    )
    is_blank = pl.all_horizontal(pl.col(name).is_null() for name in (*header.columns, "fault"))
    repeats_header = pl.all_horizontal(
        pl.col(name).eq_missing((header.titles[header.columns[name]] or "").strip())
        for name in REQUIRED[header.table][:2]
    )
    return RawTable(header.table, cells.filter(~is_blank, ~repeats_header), leans_to_point)
