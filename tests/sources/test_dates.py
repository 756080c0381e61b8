from datetime import date

import polars as pl
import pytest

from chargebook.sources.dates import parse_dates


def parsed(*texts, order=None):
    return [fault or value for value, fault in parse_dates(pl.Series(texts), order).iter_rows()]


@pytest.mark.parametrize(
    "text",
    [
        *("2026-05-30", "2026/5/30", "20260530", "30/05/2026", "5/30/26", "30.5.26", "46172"),
        *("30 May 2026", "May 30, 2026", "30-MAY-26", "30May2026", "Saturday, 30th of May 2026"),
        *("2026-05-30T23:59:00Z", "2026-05-30 00:00:00", "5/30/2026 1:05 PM"),
    ],
)
def test_spellings_of_one_day(text):
    assert parsed(text) == [date(2026, 5, 30)]


@pytest.mark.parametrize("text", ["2026-02-30", "30 May", "soon", "13/13/2026", "0000-00-00", "7"])
def test_what_is_no_day_is_a_fault(text):
    assert "not a date" in parsed(text)[0]


def test_the_order_is_decided_by_the_column():
    assert parsed("03/04/2026", "25/04/2026")[0] == date(2026, 4, 3)
    assert parsed("03/04/2026", "04/25/2026")[0] == date(2026, 3, 4)
    assert parsed("26-05-30", "26-05-04", "26-04-11")[1] == date(2026, 5, 4)
    assert parsed("30-05-26", "04-05-26")[1] == date(2026, 5, 4)


@pytest.mark.parametrize(
    "texts", [["03/04/2026"], ["03/04/2026", "25/04/2026", "04/25/2026"], ["26-05-30"]]
)
def test_a_column_that_does_not_decide_is_never_guessed(texts):
    assert "--date-order" in parsed(*texts)[0]


def test_the_user_can_give_the_order():
    assert parsed("03/04/2026", order="mdy") == [date(2026, 3, 4)]


def test_the_users_order_never_splits_a_column_that_shows_another():
    assert parsed("05/12/2026", "05/13/2026", order="dmy") == [date(2026, 5, 12), date(2026, 5, 13)]
