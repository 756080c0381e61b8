"""The day that a note's date means, given its case: `7 Apr`, `03/04/26`, `yesterday`."""

from collections.abc import Iterator
from datetime import date, timedelta

import polars as pl

from chargebook.book.calendar import WEEKDAY_NAMES, DateOrder, readings

SITUATION = ["text", "earliest", "latest", "written_on"]
"""The date as written, the day of the row that it is about, the case's last day, the note's day."""

_OFFSETS = {"today": 0, "this": 0, "yesterday": -1, "tomorrow": 1}
_LOOKS_BACK = timedelta(60)
_STAYS_OPEN = timedelta(120)


def days(situations: pl.DataFrame, order: DateOrder | None) -> pl.DataFrame:
    """Each distinct situation with every `day` that it can mean, and that day's `share`."""
    distinct = situations.select(SITUATION).unique()
    rows = [
        (*situation, day, share)
        for situation in distinct.iter_rows()
        for day, share in _meanings(*situation, order=order)
    ]
    return pl.DataFrame(
        rows, {**distinct.schema, "day": pl.Date, "share": pl.Float64}, orient="row"
    )


def _meanings(
    text: str, earliest: date, latest: date, written_on: date | None, *, order: DateOrder | None
) -> list[tuple[date | None, float]]:
    found = set(_absolute(text, earliest, written_on, order))
    if not found:
        return [(_relative(text.lower(), written_on) if written_on else None, 1.0)]
    # 03/04 is March or April. Only a day on which nothing could have happened is ruled out.
    found = {day for day in found if earliest <= day <= latest + _STAYS_OPEN} or found
    ranked = sorted(found, key=lambda day: (abs(day - (written_on or latest)), day))
    weights = [1.2, *[1.0] * (len(ranked) - 1)]
    return [(day, weight / sum(weights)) for day, weight in zip(ranked, weights, strict=True)]


def _absolute(
    text: str, earliest: date, written_on: date | None, order: DateOrder | None
) -> Iterator[date]:
    spellings = readings(text.split("T")[0] if text[:4].isdigit() else text)
    preferred = [each for each in spellings if each.order == order]
    # Without a year, the first such day in the life of the case, or in the year up to the note.
    start = earliest - _LOOKS_BACK
    if written_on:
        start = max(start, written_on - timedelta(300))
    for each in preferred or [each for each in spellings if each.order != "ymd"]:
        options = [each.in_year(year) for year in (start.year, start.year + 1)]
        upcoming = [day for day in options if day and day >= start]
        written = each.in_year(each.year) if each.year else None
        if written:
            yield written
        # A year before the case began is a slip, or no year at all: "7 Apr 25 cases".
        if not written or written < earliest - _LOOKS_BACK:
            yield from upcoming[:1]


def _relative(text: str, written_on: date) -> date | None:
    words = text.split()
    if words[0] in _OFFSETS:
        return written_on + timedelta(_OFFSETS[words[0]])
    step = 1 if words[0] == "next" else -1
    nearby = [written_on + timedelta(step * n) for n in range(words[0] in ("last", "next"), 62)]
    if words[-1] in WEEKDAY_NAMES:
        return next(day for day in nearby if WEEKDAY_NAMES[day.weekday()] == words[-1])
    if words[0] == "on":
        return next((day for day in nearby if day.day == int(words[-1][:-2])), None)
    return None
