"""Spreadsheets: each sheet may be one of the tables."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import fastexcel
import polars as pl

from chargebook.book.errors import InputError, Problem
from chargebook.book.results import REPORT_SHEETS
from chargebook.sources.layout import (
    HEADER_WITHIN_ROWS,
    Layout,
    RawTable,
    best_header,
    raw_table,
    recognised,
)
from chargebook.sources.unpacking import require_bounded

# The zip module raises the last three for a part that is encrypted, cut short or misplaced.
_DAMAGE = (
    fastexcel.FastExcelError,
    zipfile.BadZipFile,
    zlib.error,
    RuntimeError,
    EOFError,
    ValueError,
)


def grids_of(path: Path, file: str) -> dict[str, pl.DataFrame]:
    try:
        require_bounded(path, file)
        workbook = fastexcel.read_excel(path.read_bytes())
        return {
            sheet: workbook.load_sheet(
                sheet, header_row=None, skip_rows=0, dtypes="string"
            ).to_polars()
            for sheet in workbook.sheet_names
        }
    except _DAMAGE as error:
        message = "this workbook is damaged or protected by a password; save it again as XLSX"
        raise InputError([Problem(file, None, message)]) from error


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
