"""Rewrites a mapped file as our own tables, still as text, so that one path checks them all."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Literal

import polars as pl

from chargebook.book.money import amount_text, digits_of
from chargebook.rulebook.model import Rulebook
from chargebook.sources.dates import parse_dates
from chargebook.sources.layout import REQUIRED, TABLES, TOTAL, RawTable, digests, squeezed
from chargebook.sources.mapping.lifecycle import from_disputes
from chargebook.sources.mapping.model import FIELDS, IGNORE, UNKNOWN, Table, Word
from chargebook.sources.mapping.postings import postings
from chargebook.sources.signs import sided

STEP = "step"
"""How the lasting name of a row of `disputes` starts."""
_AMOUNTS = ("amount", "fee", "debit", "credit")


def translated(
    raws: Sequence[RawTable], table: Table, *, lasting: bool = False
) -> Iterator[pl.DataFrame]:
    """Each file's rows under our names and in our words, less those that the mapping ignores.

    `place` names a row that has no id of its own.
    """
    taken: Counter[str] = Counter()
    for number, raw in enumerate(raws, start=1):
        prefix = "row" if len(raws) == 1 else f"file{number}-row"
        cells = _with_every_field(raw, table).filter(~_is_total(table))
        cells = cells.with_columns(
            place=pl.format("{}-{}", pl.lit(prefix), "row"), turn=pl.int_range(pl.len())
        )
        if table.holds == "postings":
            cells = _with_sides(cells, table)
        meanings = {name: each for name, each in table.values.items() if name != "side"}
        cells = cells.with_columns(_translated(cells, *each) for each in meanings.items())
        is_ignored = pl.any_horizontal(False, *(pl.col(e).eq_missing(IGNORE) for e in table.values))
        cells = cells.filter(~is_ignored | pl.col("fault").is_not_null())
        yield cells.with_columns(place=_lasting_places(cells, table, taken)) if lasting else cells


def _lasting_places(cells: pl.DataFrame, table: Table, taken: Counter[str]) -> pl.Series:
    """A posting is known by all its cells. A step keeps its name as its outcome changes.

    Rows that are alike are numbered, and `taken` counts those of all the files so far.
    """
    telling = [e for e in ("case", "stage", "date") if e in cells and table.holds != "postings"]
    if "date" in telling:
        days = parse_dates(cells["date"])["value"].cast(pl.String)
        cells = cells.with_columns(date=pl.coalesce(days, "date"))
    whole = pl.concat_str(telling or ["digest"], separator="\0", ignore_nulls=True)
    names = []
    for name in cells.select(whole.str.to_uppercase()).to_series():
        names.append(f"{name} {taken[name]}")
        taken[name] += 1
    prefix = STEP if table.holds == "disputes" else "row"
    return f"{prefix}-" + digests(pl.Series(names, dtype=pl.String)).str.head(8)


def as_our_tables(raw: RawTable, table: Table, rulebook: Rulebook) -> list[RawTable]:
    """`raw` has been translated."""
    cells, found = raw.cells, {str(table.holds): raw.cells}
    if table.holds == "disputes":
        found = from_disputes(cells, rulebook)
    elif table.holds == "events" and "outcome" in table.columns:
        blank = {e: pl.lit(None, pl.String) for e in FIELDS["disputes"] if e not in cells}
        found = from_disputes(
            cells.with_columns(**blank).with_columns(disputed_amount="amount"), rulebook
        )
        del found["cases"]
        table = table.model_copy(update={"columns": {}})
    elif table.holds == "postings":
        found = {"postings": postings(cells, table, rulebook)}
    return [
        replace(raw, layout=TABLES[name], cells=_with_defaults(name, each, table, rulebook))
        for name, each in found.items()
    ]


def _is_total(table: Table) -> pl.Expr:
    """A line of totals has no date, and either says so or has nothing but amounts."""
    if "date" not in table.columns:
        return pl.col("case").str.contains(TOTAL).fill_null(False)
    texts = pl.col(each for each in table.columns if not each.endswith((*_AMOUNTS, "currency")))
    says_so = pl.any_horizontal(texts.str.contains(r"(?i)\b(?:tota(?:le?s?|ux)|summe)\b"))
    is_dated = pl.col("date").str.contains("[0-9].*[0-9]{2}").fill_null(False)
    is_total = says_so.fill_null(False) | pl.all_horizontal(texts.is_null())
    return is_total & ~is_dated & pl.col("fault").is_null()


def _with_every_field(raw: RawTable, table: Table) -> pl.DataFrame:
    """A fixed value stands in for a column that the file lacks, or for a blank cell."""
    cells = raw.cells.with_columns(
        pl.coalesce(*[name] * (name in raw.cells), pl.lit(table.fixed.get(name), pl.String)).alias(
            name
        )
        for name in FIELDS[table.holds]
    )
    if [*table.columns.values()].count(table.columns.get("currency", "")) > 1:
        # One column has both, as in `94.34 EUR`.
        cells = cells.with_columns(pl.col("currency").str.extract("([A-Za-z]{3})"))
    if not table.minor_units:
        return cells
    digits = digits_of(pl.col("currency").str.to_uppercase())
    amounts = (e for e in table.columns if e.endswith(_AMOUNTS) and e != "original_amount")
    return cells.with_columns(
        pl.coalesce(
            amount_text(pl.col(name).cast(pl.Int64, strict=False), digits),
            pl.format("{} minor units", name),
        ).alias(name)
        for name in amounts
    )


def meaning_of(text: str | None, meanings: dict[str, Word]) -> Word | None:
    """A value in any case or spacing; failing that, the longest pattern with a `*` that fits."""
    written = (text or "").strip()
    plain = [key for key in meanings if "*" not in key]
    fits = [
        *(key for key in plain if key.strip().lower() == written.lower()),
        *(key for key in plain if squeezed(key) and squeezed(key) == squeezed(written)),
        *(
            key
            for key in sorted(meanings, key=len, reverse=True)
            if "*" in key and fnmatchcase(written.lower(), re.sub(r"([\[?])", r"[\1]", key.lower()))
        ),
    ]
    return meanings[fits[0]] if fits else None


def _translated(cells: pl.DataFrame, name: str, meanings: dict[str, Word]) -> pl.Expr:
    """A value with no meaning stays as it is, and is then reported with its row."""
    texts = pl.col(name).fill_null("")
    found = {text: meaning_of(text, meanings) for text in cells.select(texts.unique()).to_series()}

    def on(side: Literal["DR", "CR"]) -> pl.Expr:
        words = {k: v.get(side) if isinstance(v, dict) else v for k, v in found.items()}
        known = {text: word for text, word in words.items() if word not in (None, UNKNOWN)}
        return texts.replace_strict(known, default=pl.col(name), return_dtype=pl.String)

    if name != "type":
        return on("DR").alias(name)
    is_credit = pl.col("side").str.to_uppercase().str.starts_with("C")
    return pl.when(is_credit).then(on("CR")).otherwise(on("DR")).alias(name)


def _with_sides(cells: pl.DataFrame, table: Table) -> pl.DataFrame:
    if "side" in (*table.columns, *table.fixed):
        return cells.with_columns(_translated(cells, "side", table.values.get("side", {})))
    return sided(
        cells,
        has_columns="amount" not in table.columns,
        is_debit_negative=table.debits == "negative",
    )


def _with_defaults(
    name: str, cells: pl.DataFrame, table: Table, rulebook: Rulebook
) -> pl.DataFrame:
    given = (*table.columns, *table.fixed)
    defaults = {
        "events": {"event": pl.col("place"), "status": pl.lit(rulebook.events.stand[0])},
        "decisions": {
            "decision": pl.col("place"),
            "notice": pl.lit(rulebook.decisions.count[0]),
        },
    }.get(name, {})
    cells = cells.with_columns(
        **{
            field: value if field not in cells else pl.col(field).fill_null(value)
            for field, value in defaults.items()
            if field not in given
        }
    )
    return cells.with_columns(
        **{field: pl.lit(None, pl.String) for field in REQUIRED[name] if field not in cells}
    )
