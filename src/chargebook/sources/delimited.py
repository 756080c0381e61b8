"""CSV, with any of the usual separators."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice

import polars as pl

from chargebook.book import limits
from chargebook.sources.layout import (
    HEADER_WITHIN_ROWS,
    Header,
    Layout,
    RawTable,
    best_header,
    raw_table,
    recognised,
)

SEPARATORS = ",;\t|"
_TOP_CHARACTERS = 65_536
_SPARE_COLUMNS, _MANY_COLUMNS = 2, 100

_Record = tuple[list[str], str | None]
"""A row's cells, and its fault."""


def read_delimited(
    text: str, source: str, names: Sequence[str], layouts: Sequence[Layout]
) -> RawTable | None:
    found: dict[str, Header] = {}
    for each in SEPARATORS:
        if candidate := best_header(top_rows(text, each), layouts):
            found[each] = candidate
    separator = max(found, key=lambda each: found[each].fit, default=",")
    header = recognised(found.get(separator), source, names)
    if header is None:
        return None
    if header.width > _MANY_COLUMNS:
        # Short rows are filled out in memory. Any cell that is written takes a character at least.
        filled = header.width * text.count("\n") - len(text)
        what = "what its short rows leave out"
        limits.require_within(source, what, filled, limits.MOST_GRID_CELLS, "cells")
    body = _quickly(text, separator, header)
    if body is None:
        body = _carefully(text, separator, header)
    overflows = pl.any_horizontal(
        pl.nth(range(header.width, body.width - 1)).str.strip_chars() != ""
    )
    body = body.with_columns(
        pl.col("fault").fill_null(pl.when(overflows).then(pl.lit(_too_long(separator))))
    )
    return raw_table(
        header, body, source, first_row=header.row + 1, leans_to_point=separator == ","
    )


def top_rows(text: str, separator: str) -> list[list[str]]:
    top = islice(records_of(text[:_TOP_CHARACTERS], separator), HEADER_WITHIN_ROWS)
    return [cells for cells, _ in top]


def _quickly(text: str, separator: str, header: Header) -> pl.DataFrame | None:
    """Polars reads a tidy file. It cannot say which row has a stray quote or an empty cell too
    many, so a file with any sign of those is left to `_carefully`."""
    width = max(header.width + _SPARE_COLUMNS, text[: text.find("\n")].count(separator) + 1)
    is_top_heavy = width > header.width + _MANY_COLUMNS
    if text.startswith("\n") or is_top_heavy or not _is_well_quoted(text, separator):
        return None
    body = pl.read_csv(
        text.encode(),
        has_header=False,
        separator=separator,
        schema={str(index): pl.String for index in range(width)},
        missing_columns="insert",
        truncate_ragged_lines=True,
    ).slice(header.row)
    signs = [pl.nth(index).str.contains("\n", literal=True) for index in _one_line(header)] * (
        '"' in text
    )
    signs += [_is_split_amount(index) for index in _amounts(header)] * (separator == ",")
    if signs and body.select(pl.any_horizontal(signs).any()).item():
        return None
    return body.with_columns(fault=pl.lit(None, pl.String))


def _carefully(text: str, separator: str, header: Header) -> pl.DataFrame:
    """Every record, blank ones too, so that positions are the rows that a spreadsheet shows."""
    width = header.width + _SPARE_COLUMNS
    records = list(records_of(text, separator, _one_line(header)))[header.row :]
    body = pl.DataFrame(
        [[*(cells + [""] * width)[:width], fault] for cells, fault in records],
        dict.fromkeys([*map(str, range(width)), "fault"], pl.String),
        orient="row",
    )
    is_long = pl.Series([len(cells) > len(header.titles) for cells, _ in records], dtype=pl.Boolean)
    is_split = pl.any_horizontal(False, *map(_is_split_amount, _amounts(header))) & is_long
    return body.with_columns(
        pl.col("fault").fill_null(pl.when(is_split).then(pl.lit(_too_long(separator))))
    )


def _too_long(separator: str) -> str:
    return f"the row has more cells than the header; put quotes around any that holds {separator!r}"


def _one_line(header: Header) -> list[int]:
    prose = ("text", "merchant", "description", "cites", "reason_code", "payment", "respond_by")
    return [index for name, index in header.columns.items() if not name.startswith(prose)]


def _amounts(header: Header) -> list[int]:
    money = ("amount", "fee", "debit", "credit")
    return [index for name, index in header.columns.items() if name.endswith(money)]


def _is_split_amount(index: int) -> pl.Expr:
    """`2,340.50` without quotes is the cells `2` and `340.50`."""
    start, rest = pl.nth(index), pl.nth(index + 1)
    return start.str.contains(r"^\W*[0-9]+$") & rest.str.contains(r"^[0-9]{1,3}(?:\.[0-9]+)?$")


def _is_well_quoted(text: str, separator: str) -> bool:
    if '"' not in text:
        return True
    end = re.escape(separator).replace("\\\t", "\t") + r"\n"
    # A quote that opens a line break is a ditto mark, more likely than the start of a cell.
    cell = rf'(?:""|"(?:[^"\n]|"")(?:[^"]|"")*"|[^"{end}]*)'
    return bool(pl.Series([text]).str.contains(rf"\A(?:{cell}[{end}])*{cell}\z").item())


def records_of(text: str, separator: str, one_line: Sequence[int] = ()) -> Iterator[_Record]:
    """A broken quote spoils one line, not all that follow it."""
    lines = io.StringIO(text)
    records = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)

    def swallowed_rows(index: int, cell: str) -> bool:
        is_ditto = cell.startswith("\n") and cell.endswith(separator)
        return is_ditto or (index in one_line and "\n" in cell and separator in cell)

    while (start := lines.tell()) < len(text):
        try:
            cells = next(records)
        except csv.Error:
            cells = None
        if cells is None or any(map(swallowed_rows, range(len(cells)), cells)):
            lines.seek(start)
            line = lines.readline()
            fault = "a quotation mark opens a cell and does not close it at the cell's end"
            if len(line) > csv.field_size_limit():
                fault = f"a cell is past the limit of {csv.field_size_limit():,} characters"
            yield line.replace('"', "").split(separator), fault
        else:
            yield cells, None
