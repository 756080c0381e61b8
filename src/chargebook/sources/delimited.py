"""CSV, with any of the usual separators."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

import polars as pl

from chargebook.sources.layout import (
    HEADER_WITHIN_ROWS,
    Header,
    RawTable,
    best_header,
    raw_table,
    recognised,
)

_SEPARATORS = ",;\t|"
_TOP_CHARACTERS = 65_536
_SPARE_COLUMNS = 2


def read_delimited(text: str, source: str, name: str) -> RawTable | None:
    found: dict[str, Header] = {}
    for each in _SEPARATORS:
        top = islice(_records(text[:_TOP_CHARACTERS], each), HEADER_WITHIN_ROWS)
        if candidate := best_header([cells for cells, _ in top]):
            found[each] = candidate
    separator = max(found, key=lambda each: found[each].fit, default=",")
    header = recognised(found.get(separator), source, name)
    if header is None:
        return None
    width = max(index for index, title in enumerate(header.titles, start=1) if title)
    grid = _grid(
        text,
        separator,
        max(width + _SPARE_COLUMNS, text[:_TOP_CHARACTERS].partition("\n")[0].count(separator) + 1),
    )
    overflows = pl.any_horizontal(pl.nth(range(width, grid.width - 1)).str.strip_chars() != "")
    too_long = (
        f"the row has more cells than the header; put quotes around any that holds {separator!r}"
    )
    body = grid.slice(header.row).with_columns(
        pl.col("fault").fill_null(pl.when(overflows).then(pl.lit(too_long)))
    )
    return raw_table(
        header, body, source, first_row=header.row + 1, leans_to_point=separator == ","
    )


def _grid(text: str, separator: str, width: int) -> pl.DataFrame:
    """Every record, blank ones too, so that positions are the rows that a spreadsheet shows."""
    schema = {str(index): pl.String for index in range(width)}
    if _is_well_quoted(text, separator) and not text.startswith("\n"):
        return pl.read_csv(
            text.encode(),
            has_header=False,
            separator=separator,
            schema=schema,
            missing_columns="insert",
            truncate_ragged_lines=True,
        ).with_columns(fault=pl.lit(None, pl.String))
    # Polars cannot say which row has a stray quote, and may run rows together because of one.
    rows = [[*(cells + [""] * width)[:width], fault] for cells, fault in _records(text, separator)]
    return pl.DataFrame(rows, schema | {"fault": pl.String}, orient="row")


def _is_well_quoted(text: str, separator: str) -> bool:
    if '"' not in text:
        return True
    end = re.escape(separator).replace("\\\t", "\t") + r"\n"
    cell = rf'(?:"(?:[^"]|"")*"|[^"{end}]*)'
    return bool(pl.Series([text]).str.contains(rf"\A(?:{cell}[{end}])*{cell}\z").item())


def _records(text: str, separator: str) -> Iterator[tuple[list[str], str | None]]:
    """Each record with its fault. A broken quote spoils one line, not all that follow it."""
    lines = io.StringIO(text)
    records = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    while (start := lines.tell()) < len(text):
        try:
            yield next(records), None
        except csv.Error:
            lines.seek(start)
            cells = lines.readline().replace('"', "").split(separator)
            yield cells, "a quotation mark opens a cell and does not close it at the cell's end"
