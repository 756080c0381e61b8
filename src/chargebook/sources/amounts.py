"""A column of amounts, however it was typed, as exact minor units."""

from collections.abc import Sequence
from typing import Literal

import polars as pl

from chargebook.book.lookup import distinct
from chargebook.book.money import MOST_DIGITS, digits_in, unit_of
from chargebook.sources.habits import Habits

DecimalMark = Literal["point", "comma"]

_PLAIN = r"^[0-9]{1,12}(?:\.[0-9]{1,2})?$"
_UNIT = r"[A-Za-z]{3}|[A-Z]{0,2}\$|[\u20ac\u00a3\u00a5\u20b9]|R|[Kk]r"
_MINUS = r"[-\u2212\u2013]"
_PARTS = (
    rf"^(?:\(|{_MINUS}|\+)?\s*(?<before>{_UNIT})?\s*(?:\(|{_MINUS})?\s*"
    rf"(?<number>[0-9.,'\u2019\s]*[0-9])\s*(?<after>{_UNIT})?\s*(?:\)|{_MINUS})?$"
)
_SIGNS = {
    "\u20ac": ["EUR"],
    "\u00a3": ["GBP", "EGP", "GIP", "FKP", "SHP", "LBP", "SYP", "SDG", "SSP"],
    "\u00a5": ["JPY", "CNY"],
    "\u20b9": ["INR"],
    "R": ["ZAR"],
    "KR": ["SEK", "NOK", "DKK", "ISK"],
}
_TOO_FINE = rf"\.[0-9]{{{MOST_DIGITS}}}0*[1-9]"
# A program that prints its floats in full writes 64.9 as 64.90000000000001.
_FLOAT_NOISE = rf"\.[0-9]{{{MOST_DIGITS}}}(?:0{{4,}}|9{{4,}})[0-9]{{1,3}}$"
_LIMIT = 10**12


def _shape(decimal: str, thousands: str) -> str:
    # Groups of two allow for lakhs and crores.
    marked = rf"(?:[{thousands}][0-9]{{2,3}})*[{thousands}][0-9]{{3}}"
    grouped = rf"[1-9][0-9]{{0,2}}(?:{marked}|(?:['\u2019\s][0-9]{{3}})+)"
    return rf"^(?:[0-9]*|{grouped})(?:[{decimal}][0-9]+)?$"


def parse_amounts(
    texts: pl.Series,
    currencies: pl.Series,
    *,
    neighbours: Sequence[pl.Series] = (),
    leans_to_point: bool = False,
    mark: DecimalMark | None = None,
    habits: Habits | None = None,
) -> pl.DataFrame:
    """`value` in minor units, and `fault`. Most amounts show their own decimal mark. For `1,249`
    it is `mark`, or else the one that the column shows, or else its `neighbours`."""
    habits = habits or Habits()
    places = None
    if not texts.str.contains(_PLAIN).all():
        (texts, currencies), places = distinct(texts, currencies)
    frame = pl.DataFrame({"text": texts, "currency": currencies, "digits": digits_in(currencies)})
    if places is None:
        has_point = (e.str.contains(".", literal=True).any() for e in (texts.head(), texts))
        habits.see(texts.name, ["point"] * any(has_point))
        frame = frame.with_columns(plain="text", fault=pl.lit(None, pl.String))
    else:
        frame = frame.hstack(_split(texts))
        habits.see(texts.name, shown := _marks_shown(frame))
        for each in () if shown or mark else neighbours:
            habits.see(each.name, _marks_shown(_split(each.unique())))
        columns = (each.name for each in (texts, *neighbours))
        marks = {mark} if mark else habits.settle(_first_shown, *columns)
        frame = _as_plain(frame, marks, leans_to_point)
    scaled = (
        pl.col("plain").cast(pl.Decimal(18, MOST_DIGITS), strict=False).to_physical().cast(pl.Int64)
    )
    unit = pl.lit(unit_of(MOST_DIGITS - frame["digits"]))
    fault = pl.coalesce(
        "fault",
        pl.when(pl.col("text").is_null())
        .then(None)
        .when(pl.col("scaled").is_null() | (pl.col("scaled").abs() >= _LIMIT * 10**MOST_DIGITS))
        .then(pl.lit("is past the limit of twelve whole digits"))
        .when(pl.col("scaled") % unit != 0)
        .then(pl.lit("has more decimals than its currency")),
    )
    frame = frame.with_columns(scaled=scaled).with_columns(fault=fault)
    value = pl.when(pl.col("fault").is_null()).then(pl.col("scaled") // unit)
    return frame.select("fault", value=value)[slice(None) if places is None else places]


def _first_shown(*columns: set[DecimalMark]) -> set[DecimalMark]:
    return set(next(filter(None, columns), ()))


def _split(texts: pl.Series) -> pl.DataFrame:
    number = pl.col("number")
    return (
        texts.str.extract_groups(_PARTS)
        .struct.unnest()
        .select(
            "number",
            unit=pl.coalesce("before", "after").str.to_uppercase(),
            point=number.str.contains(_shape(".", ",")).fill_null(False),
            comma=number.str.contains(_shape(",", ".")).fill_null(False),
        )
    )


def _marks_shown(split: pl.DataFrame) -> set[DecimalMark]:
    shown: dict[DecimalMark, pl.Series] = {
        "point": split["point"] & ~split["comma"],
        "comma": split["comma"] & ~split["point"],
    }
    return {mark for mark, rows in shown.items() if rows.any()}


def _as_plain(frame: pl.DataFrame, marks: set[DecimalMark], leans_to_point: bool) -> pl.DataFrame:
    number, point, comma, unit = (pl.col(name) for name in ("number", "point", "comma", "unit"))
    has_comma, digits = number.str.contains(","), pl.col("digits")
    if marks:
        in_doubt = pl.lit(marks == {"point"} if len(marks) == 1 else None, pl.Boolean)
    else:
        in_doubt = (
            pl.when(digits == 0)
            .then(has_comma)
            .when(pl.lit(leans_to_point) & (has_comma != (digits >= 3)))
            .then(True)
        )
    is_point = pl.when(point & comma & number.str.contains("[.,]")).then(in_doubt).otherwise(point)
    unsigned = (
        pl.when("is_point")
        .then(number.str.replace_all(r"[^0-9.]", ""))
        .otherwise(number.str.replace_all(r"[^0-9,]", "").str.replace(",", "."))
    )
    sign = (
        pl.when(pl.col("text").str.contains(rf"\(|{_MINUS}"))
        .then(pl.lit("-0"))
        .otherwise(pl.lit("0"))
    )
    currency = pl.col("currency")
    unit_fits = (
        pl.when(unit.str.ends_with("$"))
        .then(
            currency.str.starts_with(unit.str.strip_suffix("$").replace({"R": "BR", "NT": "TW"}))
            & ~currency.is_in([code for codes in _SIGNS.values() for code in codes])
        )
        .otherwise(
            (unit == currency)
            | pl.any_horizontal(
                (unit == each) & currency.is_in(codes) for each, codes in _SIGNS.items()
            )
        )
    )
    fault = (
        pl.when(pl.col("text").is_null())
        .then(None)
        .when(pl.col("text").str.contains(r"[0-9][eE][+-]?[0-9]"))
        .then(pl.lit("is in scientific notation, which may have lost digits"))
        .when(~point & ~comma)
        .then(pl.lit("is not an amount"))
        .when(pl.col("is_point").is_null())
        .then(pl.lit("could be read with either decimal mark; pass --decimal-mark point or comma"))
        .when(~unit_fits)
        .then(pl.format("is not in {}", "currency"))
        .when(pl.col("plain").str.contains(_TOO_FINE) & ~pl.col("plain").str.contains(_FLOAT_NOISE))
        .then(pl.lit("has more decimals than its currency"))
    )
    return (
        frame.with_columns(is_point=is_point)
        .with_columns(plain=sign + unsigned)
        .with_columns(fault=fault)
    )
