"""Finds the row that a figure names: `EV-40321`, `ev40321` and `40321` are one event."""

from string import ascii_uppercase, digits

import polars as pl

from chargebook.book.claims import Kind
from chargebook.book.tables import Book

CASE = "case"
_KINDS = pl.Enum([*map(str, Kind), CASE])

_GAP = "\0"
_DROPPED = bytes(set(range(256)) - set(f"{ascii_uppercase}{digits}{_GAP}".encode()))


def keys(texts: pl.Series) -> pl.Series:
    """Letters and digits alone, in capitals."""
    # One long text is cleaned far sooner than many short ones, if it splits back into as many.
    joined = texts.str.join(_GAP).str.to_uppercase().cast(pl.Binary).item()
    found = pl.Series([joined.translate(None, _DROPPED).decode()]).str.split(_GAP).explode()
    if found.len() == texts.len() and not texts.has_nulls():
        return found
    return texts.str.to_uppercase().str.replace_all(r"[^A-Z0-9]", "")


def rows_of(book: Book, case_numbers: pl.Series) -> pl.DataFrame:
    """Whatever has an id on these cases, with its `key`: a `prefix` of letters, and the `rest`."""
    tables = {
        Kind.EVENT.value: book.events,
        Kind.DECISION.value: book.decisions,
        Kind.POSTING.value: book.postings,
        CASE: book.cases.select("case_no", id="case", date=pl.lit(None, pl.Date)),
    }
    rows = pl.concat(
        table.select("case_no", "id", "date", kind=pl.lit(kind, _KINDS))
        for kind, table in tables.items()
    )
    rows = rows.filter(rows["case_no"].is_in(case_numbers.implode())).rechunk()
    return _split(rows.with_columns(key=keys(rows["id"])))


def named(figures: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """The figures whose `key` fits just one row of their case, with its `id`, `date` and `kind`."""
    rows = _likely(rows, _split(figures), "rest")
    numbers = rows.filter(pl.col("prefix") != "", pl.col("rest").str.contains(r"^[0-9]{4,}$"))
    names = pl.concat([rows, numbers.with_columns(key="rest")]).drop("prefix", "rest")
    names = _likely(names, figures, "key").unique(["case_no", "key"], keep="none")
    return _likely(figures, names, "key").join(names, on=["case_no", "key"])


def alike(figures: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """The figures whose `key` starts as the ids of just one `kind` on their case do."""
    has_prefix = (pl.col("prefix") != "") & (pl.col("rest") != "")
    figures = _split(figures).filter(has_prefix)
    families = (
        _likely(rows, figures, "prefix")
        .filter(has_prefix)
        .select("case_no", "prefix", "kind")
        .unique()
        .unique(["case_no", "prefix"], keep="none")
    )
    return figures.join(families, on=["case_no", "prefix"])


def _split(frame: pl.DataFrame) -> pl.DataFrame:
    key = frame["key"]
    rest = key.str.strip_chars_start(ascii_uppercase)
    return frame.with_columns(prefix=key.str.strip_suffix(rest), rest=rest)


def _likely(frame: pl.DataFrame, other: pl.DataFrame, name: str) -> pl.DataFrame:
    """A quick semi-join on the case and one column. It can keep too much, and never too little."""
    own, others = (each[name].hash() ^ each["case_no"].cast(pl.UInt64) for each in (frame, other))
    return frame.filter(own.is_in(others.implode()))
