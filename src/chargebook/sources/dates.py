"""A column of dates. Whether the day or the month comes first is decided for each column."""

import re
from collections.abc import Iterable
from datetime import date, timedelta
from functools import lru_cache, partial

import polars as pl

from chargebook.book.calendar import DateOrder, readings
from chargebook.book.lookup import distinct
from chargebook.sources.habits import Habits

_TIME = r"(?:T|,?\s+(?:at )?)[0-9]{1,2}:[0-9]{2}.*$"
_SERIAL = re.compile(r"([34][0-9]{4})(?:[.,][0-9]+)?")
_SERIAL_ZERO = date(1899, 12, 30)

_Meanings = dict[DateOrder | None, date]


def parse_dates(
    texts: pl.Series, order: DateOrder | None = None, habits: Habits | None = None
) -> pl.DataFrame:
    """`value` and `fault`. A time of day is dropped: the day is the one written."""
    (written,), places = distinct(texts)
    days = written.str.replace(_TIME, "")
    meanings = {text: _meanings(text) for text in days.drop_nulls().unique()}
    wanted: set[DateOrder] = set()
    if figures := [text for text, options in meanings.items() if options and None not in options]:
        habits = habits or Habits()
        habits.see(texts.name, figures)
        wanted = habits.settle(partial(_orders, given=order), texts.name)
    values, faults = {}, {}
    for text, options in meanings.items():
        possible = {day for key, day in options.items() if key in wanted} or set(options.values())
        if len(possible) == 1:
            values[text] = possible.pop()
        elif possible:
            either = " or ".join(f"{day.day} {day:%B %Y}" for day in sorted(possible))
            faults[text] = f"could be {either}; pass --date-order dmy, mdy or ymd"
        else:
            faults[text] = "is not a date with a day, a month and a year"
    return pl.DataFrame(
        {
            "value": days.replace_strict(values, default=None, return_dtype=pl.Date),
            "fault": days.replace_strict(faults, default=None, return_dtype=pl.String),
        }
    )[places]


@lru_cache(maxsize=16_384)
def _meanings(text: str) -> _Meanings:
    if serial := _SERIAL.fullmatch(text):
        return {None: _SERIAL_ZERO + timedelta(int(serial[1]))}
    return {
        each.order: date(each.year, each.month, each.day) for each in readings(text) if each.year
    }


def _orders(texts: Iterable[str], given: DateOrder | None) -> set[DateOrder]:
    """The orders under which every date in figures is a real day. The user's settles the rest."""
    figures = {text: _meanings(text) for text in texts}
    orders: set[DateOrder] = {"dmy", "mdy", "ymd"}
    orders.intersection_update(*figures.values())
    if given and (given in orders or not orders):
        return {given}

    def years(order: DateOrder) -> int:
        found = [options[order].year for options in figures.values()]
        return max(found, default=0) - min(found, default=0)

    # 26-05-30 starts with its year if that figure stays put while the last one runs through days.
    if "ymd" in orders and (others := orders - {"ymd"}):
        other = years(min(others))
        if other > years("ymd") + 5:
            return {"ymd"}
        if other < years("ymd") or not all("-" in text for text in figures):
            orders = others
    # Nobody writes the month first with dots.
    if "dmy" in orders and all("." in text for text in figures):
        return {"dmy"}
    return orders
