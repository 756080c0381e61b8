"""Measures a zipped workbook before it is opened, since a small one can stand for a vast grid."""

import re
import zipfile
from pathlib import Path
from typing import IO

from chargebook.book import limits

_ALWAYS_UNPACKED_BYTES = 64 * limits.MB
# A cell that closes at once has only a format, and takes no room.
_FILLED_CELL = re.compile(rb"""c (?:[^<>]{0,200} )??r=["']([A-Za-z]{1,7})([0-9]{1,10})[^<>/]*+>""")


def require_bounded(path: Path, source: str) -> None:
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return
    swollen = max(_ALWAYS_UNPACKED_BYTES, limits.MOST_SWELLING * path.stat().st_size)
    most = min(swollen, limits.MOST_UNPACKED_BYTES)
    with zipfile.ZipFile(path) as workbook:
        size = sum(each.file_size for each in workbook.infolist())
        limits.require_within(source, "the workbook's unpacked size", size, most, "bytes")
        cells = 0
        # Each part is read to its end, which fails if it is larger than it says.
        for each in workbook.infolist():
            with workbook.open(each) as part:
                column, row = _last_cell(part)
            cells += row * _number(column)
            what = f"the range of cells out to {column.decode()}{row}"
            limits.require_within(source, what, cells, limits.MOST_GRID_CELLS, "cells")


def _last_cell(part: IO[bytes]) -> tuple[bytes, int]:
    """From the cells themselves: the range that a sheet declares is often wrong."""
    columns, row, tail = {b""}, 0, b""
    while block := part.read(limits.MB):
        if found := _FILLED_CELL.findall(tail + block):
            columns |= {letters for letters, _ in found}
            row = max(row, *map(int, {digits for _, digits in found}))
        tail = block[-1000:]
    return max(columns, key=_number), row


def _number(column: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(column.upper()[::-1]))
