import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chargebook.sources.amounts import parse_amounts


def parsed(*texts, currency="USD", **options):
    found = parse_amounts(pl.Series(texts), pl.Series([currency] * len(texts)), **options)
    return [fault or value for fault, value in found.iter_rows()]


@pytest.mark.parametrize(
    ("text", "minor"),
    [
        *[(each, 124_950) for each in ("1249.5", "1,249.50", "1.249,5", "1249,50", "1249.5000")],
        *[(each, 124_950) for each in ("1 249,50", "1\u202f249,50", "1'249.50", "+1249.50")],
        *[(each, 124_950) for each in ("$1,249.50", "US$ 1249.50", "usd 1249.5", "1.249,50 USD")],
        *[(each, -1_500) for each in ("-15", "(15.00)", "15.00-", "−15,00", "-$15", "$(15.00)")],
        (".11", 11),
        ("64.90000000000001", 6_490),
        ("1249,4999999999998", 124_950),
        ("12,34,567.00", 123_456_700),
        ("1.234.567", 123_456_700),
    ],
)
def test_an_amount_that_shows_its_own_marks(text, minor):
    assert parsed(text) == [minor]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        *[(each, "not an amount") for each in ("abc", "15 00", "1.2.3", "12,34.5", "NaN")],
        *[(each, "more decimals") for each in ("1249.505", "0.001", "1249.500001")],
        ("1.25E+03", "scientific"),
        ("€15.00", "is not in USD"),
        ("CA$15.00", "is not in USD"),
        ("15.00 EUR", "is not in USD"),
        ("1" * 13, "limit"),
        ("9" * 40, "limit"),
        ("1.250", "--decimal-mark"),
        ("1,250", "--decimal-mark"),
    ],
)
def test_what_cannot_be_trusted_is_a_fault(text, fault):
    assert fault in parsed(text)[0]


def test_a_mark_before_three_digits_is_decided_by_its_column():
    assert parsed("1.250", "15,5") == [125_000, 1_550]
    assert parsed("1.250", "15.5") == [125, 1_550]
    assert parsed("1,250", neighbours=[pl.Series(["15.5"])]) == [125_000]
    assert parsed("1.250", mark="comma") == [125_000]
    assert "--decimal-mark" in parsed("1.250", "15,5", "15.5")[0]


def test_currencies_have_their_own_decimals():
    assert parsed("48.000", "1500", currency="JPY") == [48_000, 1_500]
    assert parsed("1500.00", "0.5", currency="JPY") == [
        1_500,
        "has more decimals than its currency",
    ]
    assert parsed("1.250", currency="KWD", leans_to_point=True) == [1_250]


@given(
    st.lists(st.integers(0, 10**13), max_size=20),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.booleans(),
)
def test_any_locale_gives_the_same_amounts(amounts, marks, is_trimmed):
    amounts = [*amounts, 1_550]
    texts = [f"{each // 100:,}.{each % 100:02}" for each in amounts]
    texts = [each.rstrip("0").rstrip(".") if is_trimmed else each for each in texts]
    assert parsed(*(each.translate(str.maketrans(",.", marks)) for each in texts)) == amounts
