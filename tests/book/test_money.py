from decimal import Decimal

import polars as pl
from hypothesis import example, given
from hypothesis import strategies as st

from chargebook.book.money import amount_text, amount_texts, digits_of, to_decimal

DIGITS = {"USD": 2, "JPY": 0, "KWD": 3, "HUF": 2, "CLF": 4}


@given(st.integers(-(10**17), 10**17), st.sampled_from(list(DIGITS)))
@example(-5, "USD")
@example(0, "KWD")
def test_an_amount_is_written_exactly_with_its_currencys_decimals(minor, currency):
    text = pl.select(amount_text(pl.lit(minor, pl.Int64), digits_of(pl.lit(currency)))).item()
    assert text == f"{Decimal(minor) / 10 ** DIGITS[currency]:.{DIGITS[currency]}f}"
    assert str(to_decimal(minor, currency)) == text


SOME = st.sampled_from([None, 0, 5, -5, 124900, -(10**17)])


@given(st.lists(st.tuples(SOME, SOME, SOME, st.sampled_from(list(DIGITS))), max_size=8))
def test_columns_that_share_their_figures_are_each_written_as_if_alone(rows):
    frame = pl.DataFrame(rows, dict.fromkeys("abc", pl.Int64) | {"in": pl.String}, orient="row")
    written = pl.DataFrame(amount_texts(frame.drop("in"), frame["in"]))
    assert written.rows() == [
        tuple(None if each is None else str(to_decimal(each, currency)) for each in amounts)
        for *amounts, currency in rows
    ]
