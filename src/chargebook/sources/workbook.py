"""Spreadsheets: each sheet may be one of the tables."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import fastexcel
import polars as pl

from chargebook.book import limits
from chargebook.book.errors import InputError, Problem
from chargebook.book.results import REPORT_SHEETS
from chargebook.sources.confined import DamagedError, confined
from chargebook.sources.layout import (
    HEADER_WITHIN_ROWS,
    Layout,
    RawTable,
    best_header,
    raw_table,
    recognised,
)

_ALWAYS_UNPACKED_BYTES = 64 * limits.MB
_ERROR_TYPE = re.compile(rb'(<(?:\w+:)?c\s[^<>]*?)\bt="e"')
_FAR_CELLS = "a stray cell far from the table can cause this, and CSV has no such limit"


def grids_of(path: Path, file: str) -> dict[str, pl.DataFrame]:
    swollen = max(_ALWAYS_UNPACKED_BYTES, limits.MOST_SWELLING * path.stat().st_size)
    most = min(swollen, limits.MOST_UNPACKED_BYTES)
    try:
        size = sum(confined(_declared_sizes, path, file))
        limits.require_within(file, "the workbook's unpacked size", size, most, "bytes")
        return dict(confined(_sheets, path, file, _FAR_CELLS))
    except DamagedError as error:
        # The library has this limit of its own, on an ODS sheet's repeated rows and columns.
        if "Cell limit exceeded" in str(error):
            most = limits.MOST_GRID_CELLS
            raise limits.past(file, "a sheet's range", most, "cells", advice=_FAR_CELLS) from error
        message = "this workbook is damaged or protected by a password; save it again as XLSX"
        raise InputError([Problem(file, None, message)]) from error


def _declared_sizes(path: Path) -> list[int]:
    """An archive that understates them is stopped by the caps on memory and time."""
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return []
        with zipfile.ZipFile(file) as archive:
            return [each.file_size for each in archive.infolist()]


def _sheets(path: Path) -> list[tuple[str, pl.DataFrame]]:
    # Given bytes, the library finds the format whatever the name says, but keeps back its reasons.
    workbook = fastexcel.read_excel(path if path.suffix == ".ods" else _with_errors_shown(path))
    return [
        (name, workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars())
        for name in workbook.sheet_names
    ]


def _with_errors_shown(path: Path) -> bytes:
    """The library reads `#REF!` as a blank, and so a fee that was lost as none. It reads text."""
    data = path.read_bytes()
    if not data.startswith(b"PK"):
        return data
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = archive.namelist()
        if not any(b't="e"' in archive.read(name) for name in names if name.endswith(".xml")):
            return data
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as shown:
            for name in names:
                shown.writestr(name, _ERROR_TYPE.sub(rb'\1t="str"', archive.read(name)))
    return copy.getvalue()


def read_workbook(
    path: Path, file: str, layouts: Sequence[Layout]
) -> Iterator[RawTable | Problem | InputError]:
    grids = grids_of(path, file)
    if tuple(grids)[: len(REPORT_SHEETS)] == REPORT_SHEETS:
        yield Problem(file, None, "skipped: this is a chargebook report", "warning")
        return
    for sheet, grid in grids.items():
        alone = len(grids) == 1
        source = file if alone else f"{file} [{sheet}]"
        top = grid.head(HEADER_WITHIN_ROWS).rows()
        try:
            header = recognised(best_header(top, layouts), source, [sheet, *[path.stem] * alone])
        except InputError as error:
            yield error
            continue
        if header:
            body = grid.slice(header.row)
            yield raw_table(header, body, source, first_row=header.row + 1, leans_to_point=True)
        elif grid.height:
            yield Problem(
                source,
                None,
                "skipped: this sheet is none of the five tables, and no known report",
                "warning",
            )
