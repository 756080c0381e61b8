"""Spreadsheets: each sheet may be one of the tables."""

from collections.abc import Iterator
from pathlib import Path

import fastexcel

from chargebook.book.errors import InputError, Problem
from chargebook.book.results import REPORT_SHEETS
from chargebook.sources.layout import (
    HEADER_WITHIN_ROWS,
    RawTable,
    best_header,
    raw_table,
    recognised,
)


def read_workbook(path: Path, file: str) -> Iterator[RawTable | Problem]:
    try:
        workbook = fastexcel.read_excel(path.read_bytes())
        grids = {
            sheet: workbook.load_sheet(
                sheet, header_row=None, skip_rows=0, dtypes="string"
            ).to_polars()
            for sheet in workbook.sheet_names
        }
    except fastexcel.FastExcelError as error:
        message = "this workbook is damaged or protected by a password; save it again as XLSX"
        raise InputError([Problem(file, None, message)]) from error
    if tuple(grids) == REPORT_SHEETS:
        yield Problem(file, None, "skipped: this is a chargebook report", "warning")
        return
    for sheet, grid in grids.items():
        alone = len(grids) == 1
        source = file if alone else f"{file} [{sheet}]"
        top = grid.head(HEADER_WITHIN_ROWS).rows()
        try:
            header = recognised(best_header(top), source, [sheet, *[path.stem] * alone])
        except InputError as error:
            yield from error.problems
            continue
        if header:
            body = grid.slice(header.row)
            yield raw_table(header, body, source, first_row=header.row + 1, leans_to_point=True)
        elif grid.height:
            yield Problem(source, None, "skipped: this sheet is none of the five tables", "warning")
