"""Parquet, whatever types its columns were given."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from chargebook.book import limits
from chargebook.book.errors import InputError, Problem
from chargebook.sources.layout import Layout, RawTable, best_header, raw_table, recognised

_FLOAT_DIGITS = 15
DAMAGE = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


def read_parquet(path: Path, source: str, layouts: Sequence[Layout]) -> RawTable | None:
    try:
        scan = pl.scan_parquet(path, glob=False)
        titles = list(scan.collect_schema())
        header = recognised(best_header([titles], layouts), source, [path.stem])
        if header is None:
            return None
        cells = scan.select(pl.len()).collect().item() * len(titles)
        limits.require_within(source, "the table", cells, limits.MOST_PARQUET_CELLS, "cells")
        columns = pl.read_parquet(path, glob=False).get_columns()
        body = pl.DataFrame({str(index): _as_text(each) for index, each in enumerate(columns)})
    except DAMAGE as error:
        raise InputError(
            [Problem(source, None, f"this Parquet file is damaged: {error}")]
        ) from error
    return raw_table(header, body, source, first_row=1, leans_to_point=True)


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
