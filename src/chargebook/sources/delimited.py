"""CSV, with any of the usual separators."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

import polars as pl

from chargebook.book import limits
from chargebook.book.threads import in_order
from chargebook.sources.layout import (
    BLANKS,
    HEADER_WITHIN_ROWS,
    Header,
    Layout,
    RawTable,
    best_header,
    cells_of,
    recognised,
)

SEPARATORS = ",;\t|"
_TOP_CHARACTERS = 65_536
_LONG = 262_144
"""More characters than a cell may have."""
_SPARE_COLUMNS, _MANY_COLUMNS = 2, 100

Record = tuple[list[str], str | None]
"""A row's cells, and its fault."""
_Stretch = tuple[str, bool]
"""Whole records, and whether their quotation marks are all in order."""


def read_delimited(
    top: str,
    texts: Callable[[], Iterable[str]],
    source: str,
    names: Sequence[str],
    layouts: Sequence[Layout],
) -> RawTable | None:
    """Reads only the header, from the `top`. `texts` gives the file in stretches of whole lines."""
    found: dict[str, Header] = {}
    for each in SEPARATORS:
        if candidate := best_header(top_rows(top, each), layouts):
            found[each] = candidate
    separator = max(found, key=lambda each: found[each].fit, default=",")
    header = recognised(found.get(separator), source, names)
    if header is None:
        return None
    _require_filled(top, header, source)
    pieces = partial(_pieces, texts, separator, header, source)
    return RawTable(header.layout, pieces, separator == ",", source, header.above)


def _pieces(
    texts: Callable[[], Iterable[str]], separator: str, header: Header, source: str
) -> Iterator[pl.DataFrame]:
    rows_before = 0
    work = partial(_piece, separator=separator, header=header, source=source)
    for cells, rows in in_order(work, enumerate(_whole_records(texts(), separator, header))):
        yield cells.with_columns(pl.col("row") + rows_before)
        rows_before += rows


def _whole_records(texts: Iterable[str], separator: str, header: Header) -> Iterator[_Stretch]:
    """Cuts the stretches again, so that none ends inside a quoted cell.

    One whose quotation marks are in order ends where a record does. Any other takes the rest of
    its last record from the next.
    """
    left, is_quoted_well = "", True
    for text in texts:
        if left and is_quoted_well:
            yield left, True
        elif left:
            text = left + text
            end = _end_of_records(text, len(left), separator, header)
            yield text[:end], _is_well_quoted(text[:end], separator)
            text = text[end:]
        left, is_quoted_well = text, _is_well_quoted(text, separator)
    yield left, is_quoted_well


def _end_of_records(text: str, least: int, separator: str, header: Header) -> int:
    """Where the record ends that is under way at `least`: at the first line's end with no
    quotation mark left open or, if the marks are out of order, where the parser ends it."""
    end, is_open = least, text.count('"', 0, least) % 2 == 1
    while is_open and end < min(len(text), least + _LONG):
        start, end = end, text.find("\n", end) + 1 or len(text)
        is_open ^= text.count('"', start, end) % 2 == 1
    if _is_well_quoted(text[:end], separator):
        return end
    lines = io.StringIO(text)
    return next(lines.tell() for _ in _records(lines, separator, header) if lines.tell() >= least)


def _piece(
    numbered: tuple[int, _Stretch], separator: str, header: Header, source: str
) -> tuple[pl.DataFrame, int]:
    """Its cells, and how many rows it takes in a spreadsheet."""
    number, (text, is_quoted_well) = numbered
    _require_filled(text, header, source)
    # Polars passes over empty lines at the start.
    length, text = len(text), text.lstrip("\n")
    empty = length - len(text)
    above = 0 if number else header.row - empty
    body = _quickly(text, separator, header, above) if is_quoted_well and text else None
    is_bare = body is not None and not any(
        e in text for e in BLANKS + '"' if e not in separator + "\n"
    )
    if body is None:
        body = _carefully(text, separator, header, above)
    spare = [each for each in body.columns[header.width : -1] if body[each].count()]
    if spare:
        overflows = pl.any_horizontal(pl.col(spare).str.strip_chars() != "")
        too_long = pl.when(overflows).then(pl.lit(_too_long(separator)))
        body = body.with_columns(pl.col("fault").fill_null(too_long))
    cells = cells_of(header, body, source, empty + above + 1, is_bare=is_bare)
    return cells, empty + above + body.height


def _require_filled(text: str, header: Header, source: str) -> None:
    """Short rows are filled out in memory. Any cell that is written takes a character at least."""
    if header.width * len(text) > limits.MOST_GRID_CELLS:
        filled = header.width * text.count("\n") - len(text)
        what = "what its short rows leave out"
        limits.require_within(source, what, filled, limits.MOST_GRID_CELLS, "cells")


def top_rows(text: str, separator: str) -> list[list[str]]:
    top = islice(records_of(text[:_TOP_CHARACTERS], separator), HEADER_WITHIN_ROWS)
    return [cells for cells, _ in top]


def _quickly(text: str, separator: str, header: Header, above: int) -> pl.DataFrame | None:
    """Polars reads a tidy file. It cannot say which row has a stray quote or an empty cell too
    many, so a file with any sign of those is left to `_carefully`."""
    width = max(header.width + _SPARE_COLUMNS, text[: text.find("\n")].count(separator) + 1)
    if width > header.width + _MANY_COLUMNS:
        return None
    body = pl.read_csv(
        # The mark keeps Polars from taking a row that starts with `x^` for compressed data.
        codecs.BOM_UTF8 + text.encode(),
        has_header=False,
        separator=separator,
        schema={str(index): pl.String for index in range(width)},
        missing_columns="insert",
        extra_columns="ignore",
        truncate_ragged_lines=True,
    )
    body = body.slice(above).rechunk()
    if '"' in text and any(
        body[:, e].str.contains("\n", literal=True).any() for e in _one_line(header)
    ):
        return None
    if _may_split_amounts(body, header) and _may_have_long_rows(text, separator, header):
        return None
    return body.with_columns(fault=pl.lit(None, pl.String))


def _may_split_amounts(body: pl.DataFrame, header: Header) -> bool:
    # These tests are far quicker than the patterns, and leave few rows for them.
    start_is_digit, rest_is_digit = (
        pl.nth(each).is_between(pl.lit("0"), pl.lit(":")) for each in (0, 1)
    )
    is_whole = ~start_is_digit | ~pl.nth(0).str.contains(".", literal=True)
    pairs = (body[:, at : at + 2].filter(rest_is_digit).filter(is_whole) for at in _amounts(header))
    return any(each.select(_is_split_amount(0).any()).item() for each in pairs)


def _may_have_long_rows(text: str, separator: str, header: Header) -> bool:
    mark = pl.escape_regex(separator)
    is_long = rf'"|(?m)^(?:[^{mark}\n]*{mark}){{{len(header.titles)}}}'
    return len(header.titles) > _MANY_COLUMNS or pl.Series([text]).str.contains(is_long).item()


def _carefully(text: str, separator: str, header: Header, above: int) -> pl.DataFrame:
    """Every record, blank ones too, so that positions are the rows that a spreadsheet shows."""
    width = header.width + _SPARE_COLUMNS
    records = list(_records(io.StringIO(text), separator, header))[above:]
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


def records_of(text: str, separator: str) -> Iterator[Record]:
    return _records(io.StringIO(text), separator, None)


def _records(lines: io.StringIO, separator: str, header: Header | None) -> Iterator[Record]:
    """A broken quote spoils one line, not all that follow it."""
    one_line, end = _one_line(header) if header else [], len(lines.getvalue())
    records = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)

    def swallowed_rows(index: int, cell: str) -> bool:
        is_ditto = cell.startswith("\n") and cell.endswith(separator)
        return is_ditto or (index in one_line and "\n" in cell and separator in cell)

    while (start := lines.tell()) < end:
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
