"""Money is an integer of minor units beside an ISO 4217 code."""

from decimal import Decimal
from functools import cache

import polars as pl

NO_CURRENCY = "XXX"
MOST_DIGITS = 4

_DIGITS = range(MOST_DIGITS + 1)
_UNITS = pl.Series(
    [Decimal(1).scaleb(-each) for each in _DIGITS], dtype=pl.Decimal(38, MOST_DIGITS)
)
_CUTS = pl.Series([-5, -3, -2, -1, 99])
"""For each number of digits, the `head` to keep of a text like `1249.5000`."""

# Withdrawn from ISO 4217 lately enough to appear in open disputes.
_WITHDRAWN = ("ANG", "BGN", "CUC", "HRK", "SLL", "ZWL")


@cache
def currency_digits() -> dict[str, int]:
    """The number of decimals of each currency."""
    from iso4217 import Currency

    current = {each.code: each.exponent for each in Currency if each.exponent is not None}
    return dict.fromkeys(_WITHDRAWN, 2) | current


def digits_of(currency: pl.Expr) -> pl.Expr:
    return currency.replace_strict(currency_digits(), default=2, return_dtype=pl.Int8)


def digits_in(currencies: pl.Series) -> pl.Series:
    """As `digits_of`, and quicker on many rows."""
    if len(currencies) and currencies.eq_missing(currencies[0]).all():
        digits = currency_digits().get(currencies[0], 2)
        return pl.Series([digits], dtype=pl.Int8).new_from_index(0, len(currencies))
    return pl.select(digits_of(pl.lit(currencies))).to_series()


def unit_of(digits: pl.Series) -> pl.Series:
    return pl.Series([10**each for each in _DIGITS]).gather(digits)


def amount_text(minor: pl.Expr, digits: pl.Expr) -> pl.Expr:
    """`-124900` with two digits as `-1249.00`."""
    unit = pl.lit(_UNITS).gather(digits)
    return (minor.cast(_UNITS.dtype) * unit).cast(pl.String).str.head(pl.lit(_CUTS).gather(digits))


def amount_texts(amounts: pl.DataFrame, currencies: pl.Series) -> list[pl.Series]:
    """Each column as text.

    Most figures are nought, or the same as in the column before. So `texts` starts with a nought
    for each number of digits and gains only the other figures, and `places` point into it.
    """
    digits, columns = digits_in(currencies), []
    noughts = [str(Decimal(0).scaleb(-each)) for each in _DIGITS]
    texts, places = pl.Series(noughts), digits.cast(pl.UInt32)
    before = pl.zeros(amounts.height, pl.Int64, eager=True)
    for minor in amounts.iter_columns():
        is_nought = minor.eq_missing(0)
        is_new = ~is_nought & minor.ne_missing(before)
        new = pl.DataFrame({"minor": minor, "digits": digits}).filter(is_new)
        places = (is_new.cum_sum() + (len(texts) - 1)).zip_with(is_new, places)
        places = digits.cast(pl.UInt32).zip_with(is_nought, places)
        written = new.select(amount_text(pl.col("minor"), pl.col("digits"))).to_series()
        texts, before = pl.concat([texts, written], rechunk=True), minor
        columns.append(texts.gather(places).alias(minor.name))
    return columns


def to_minor(amount: Decimal, currency: str) -> int | None:
    """None where the amount has more decimals than its currency."""
    minor = amount.scaleb(currency_digits().get(currency, 2))
    return int(minor) if minor == minor.to_integral_value() else None


def to_decimal(minor: int, currency: str) -> Decimal:
    return Decimal(f"{minor}E-{currency_digits().get(currency, 2)}")
