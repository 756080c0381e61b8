"""Parquet, whatever types its columns were given."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import polars as pl

from chargebook.book import limits
from chargebook.book.errors import InputError, Problem
from chargebook.sources.confined import DamagedError, confined
from chargebook.sources.layout import Layout, RawTable, best_header, raw_table, recognised

T = TypeVar("T")
_FLOAT_DIGITS = 15


def read_parquet(path: Path, source: str, layouts: Sequence[Layout]) -> RawTable | None:
    titles = titles_of(path, source)
    header = recognised(best_header([titles], layouts), source, [path.stem])
    if header is None:
        return None
    (height,) = unpacked(_height, path, source)
    cells = height * len(titles)
    limits.require_within(source, "the table", cells, limits.MOST_PARQUET_CELLS, "cells")
    body = pl.DataFrame(unpacked(_texts, path, source))
    # A text that many cells share is in memory once, until the cells are trimmed.
    length = sum(each.str.len_bytes().cast(pl.UInt64).sum() for each in body)
    most = limits.most_unpacking_bytes(path.stat().st_size)
    limits.require_within(source, "the text of its cells", int(length), most, "bytes")
    return raw_table(header, body, source, first_row=1, leans_to_point=True)


def titles_of(path: Path, source: str) -> list[str]:
    return unpacked(_titles, path, source)


def unpacked(read: Callable[[Path], list[T]], path: Path, source: str) -> list[T]:
    try:
        return confined(read, path, source)
    except DamagedError as error:
        message = f"this Parquet file is damaged: {error}"
        raise InputError([Problem(source, None, message)]) from error


def _titles(path: Path) -> list[str]:
    return list(pl.scan_parquet(path, glob=False).collect_schema())


def _height(path: Path) -> list[int]:
    return [pl.scan_parquet(path, glob=False).select(pl.len()).collect().item()]


def _texts(path: Path) -> list[pl.Series]:
    columns = pl.read_parquet(path, glob=False).get_columns()
    return [_as_text(each).alias(str(index)) for index, each in enumerate(columns)]


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Duration, pl.Binary):
        return column.is_null().replace_strict({True: None, False: f"<{column.dtype}>"})
    if column.dtype == pl.Float64:
        # As a spreadsheet does, drop the binary noise that makes 0.1 + 0.2 end in a 4.
        column = column.round_sig_figs(_FLOAT_DIGITS)
    if column.dtype.is_float():
        column = column.fill_nan(None)
    text = column.cast(pl.String)
    if column.dtype.is_float() or column.dtype.is_decimal():
        return text.str.replace(r"\.0+$|(\.[0-9]*[1-9])0+$", "${1}")
    return text
