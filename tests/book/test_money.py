from decimal import Decimal

import polars as pl
from hypothesis import example, given
from hypothesis import strategies as st

from chargebook.book.money import amount_text, digits_of, to_decimal

DIGITS = {"USD": 2, "JPY": 0, "KWD": 3, "HUF": 2, "CLF": 4}


@given(st.integers(-(10**17), 10**17), st.sampled_from(list(DIGITS)))
@example(-5, "USD")
@example(0, "KWD")
def test_an_amount_is_written_exactly_with_its_currencys_decimals(minor, currency):
    text = pl.select(amount_text(pl.lit(minor, pl.Int64), digits_of(pl.lit(currency)))).item()
    assert text == f"{Decimal(minor) / 10 ** DIGITS[currency]:.{DIGITS[currency]}f}"
    assert str(to_decimal(minor, currency)) == text
