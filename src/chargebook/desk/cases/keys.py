"""Sets of cases' keys, or of other texts, as Polars takes them."""

from collections.abc import Iterable

import polars as pl


def keys_of(texts: Iterable[str] = ()) -> pl.Series:
    return texts if isinstance(texts, pl.Series) else pl.Series(list(texts), dtype=pl.String)


def among(column: str, texts: Iterable[str]) -> pl.Expr:
    return pl.col(column).is_in(keys_of(texts).implode())
