"""Reads a table that nobody has described yet, and says what each column looks like."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from chargebook.book.errors import InputError, Problem
from chargebook.book.money import currency_digits
from chargebook.sources import files
from chargebook.sources.dates import parse_dates
from chargebook.sources.delimited import SEPARATORS, top_rows
from chargebook.sources.layout import HEADER_WITHIN_ROWS, TOTAL, Grid, Layout, RawTable, squeezed
from chargebook.sources.linking import TOKEN, tokens_in
from chargebook.sources.mapping.words import AN_ID, MONEY, plain, says
from chargebook.sources.parquet import titles_of
from chargebook.sources.text import legible, read_text

_ROWS_JUDGED = 2000
_MOSTLY = 0.7
_AMOUNT = (
    r"(?i)^[-+(\u2212\s]*(?:[a-z]{0,3}[$\u20ac\u00a3\u00a5\u20b9]|[a-z]{3}\s|r\s|kr\.?)?[-(\s]*"
    r"[0-9][0-9.,'\u2019\s]*(?:[a-z]{2,3}|[$\u20ac\u00a3\u00a5\u20b9])?[-)\s]*$|^-$"
)
_SIDES = ["dr", "cr", "d", "c", "db", "debit", "credit", "s", "h"]


@dataclass(frozen=True, eq=False, slots=True)
class Column:
    title: str
    words: str
    cells: pl.Series
    looks: frozenset[str]
    """Any of `date`, `amount`, `currency`, `side`, `id`, `prose` and `blank`."""

    @classmethod
    def of(cls, title: str, cells: pl.Series) -> Self:
        texts = cells.drop_nulls().head(_ROWS_JUDGED)
        faults = parse_dates(texts)["fault"].fill_null("")
        tests = {
            "date": ~faults.str.starts_with("is not"),
            "amount": texts.str.contains(_AMOUNT),
            "currency": texts.str.to_uppercase().is_in(list(currency_digits())),
            "side": texts.str.to_lowercase().is_in(_SIDES),
            "id": texts.str.contains(rf"^{TOKEN}$")
            & texts.str.contains("[0-9]")
            & (texts.str.len_chars() > 1),
            "prose": texts.str.count_matches(" ") >= 3,
        }
        looks = {name for name, fits in tests.items() if fits.sum() > _MOSTLY * texts.len()}
        # Whole numbers can be ids, dates or amounts, and only the title can say which.
        is_whole = texts.str.contains("^[0-9]+$").all()
        if is_whole and says(title, AN_ID):
            looks -= {"date", "amount"}
        elif is_whole and says(title, MONEY):
            looks -= {"date", "id"}
        elif looks & {"date", "amount"}:
            looks -= {"amount"} if "date" in looks else set()
            looks -= set() if is_whole and "date" not in looks else {"id"}
        return cls(title, plain(title), cells, frozenset(looks if texts.len() else {"blank"}))

    def tokens(self) -> set[str]:
        found = self.cells.to_frame("text").select(tokens_in(pl.col("text"))).to_series()
        return set(found.explode().drop_nulls())

    def distinct(self) -> list[str]:
        return self.cells.drop_nulls().unique(maintain_order=True).to_list()


@dataclass(frozen=True, eq=False, slots=True)
class Sample:
    source: str
    columns: list[Column]

    @property
    def titles(self) -> set[str]:
        return {each.words for each in self.columns}

    @property
    def name(self) -> str:
        return plain(re.split(r"[\\/]", self.source)[-1])


def samples(path: Path) -> Iterator[Sample]:
    source = legible(path)
    headers = [titles for grid in _grids(path, source) if len(titles := _titles(grid)) > 1]
    if not headers:
        raise InputError([Problem(source, None, "no row near the top looks like a header")])
    layouts = [
        Layout(source, source, named, tuple(named), tuple(named.values()), rank=len(named))
        for titles in headers
        if (named := {f"column {n}": title.replace("|", " ") for n, title in enumerate(titles)})
    ]
    for found in files.read(path, layouts):
        if isinstance(found, InputError):
            raise found
        if isinstance(found, RawTable):
            is_total = pl.any_horizontal(pl.col(list(found.layout.columns)).str.contains(TOTAL))
            cells = found.cells.filter(pl.col("fault").is_null(), ~is_total.fill_null(False))
            columns = found.layout.columns.items()
            yield Sample(found.source, [Column.of(title, cells[name]) for name, title in columns])


def _grids(path: Path, source: str) -> list[Grid]:
    try:
        with path.open("rb") as file:
            start = file.read(4)
        if start in files.WORKBOOK_STARTS:
            from chargebook.sources.workbook import grids_of

            return [e.head(HEADER_WITHIN_ROWS).rows() for e in grids_of(path, source).values()]
        if start == files.PARQUET_START:
            return [[titles_of(path, source)]]
        text = read_text(path)
    except OSError as error:
        raise InputError([Problem(source, None, f"cannot be read: {error}")]) from error
    return [max((top_rows(text, each) for each in SEPARATORS), key=lambda e: len(_titles(e)))]


def _titles(grid: Grid) -> list[str]:
    """The header is the first row with the most words and no figures. Twins are left out."""

    def titles(row: Grid | list[str | None]) -> list[str]:
        cells = [each.strip() for each in row if isinstance(each, str) and squeezed(each)]
        if any(re.fullmatch(r"[\W0-9]{3,}", each) for each in cells):
            return []
        keys = list(map(squeezed, cells))
        return [each for each in cells if keys.count(squeezed(each)) == 1]

    found = [titles(list(row)) for row in grid]
    most = max(map(len, found), default=0)
    return next((each for each in found if len(each) >= 0.8 * most), [])
