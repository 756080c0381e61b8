"""The day that a note's date means, given its case: `7 Apr`, `03/04/26`, `yesterday`."""

from datetime import date, timedelta
from functools import lru_cache

import polars as pl

from chargebook.book.calendar import WEEKDAY_NAMES, DateOrder, readings

_OFFSETS = {"today": 0, "this": 0, "yesterday": -1, "tomorrow": 1}
_LOOKS_BACK = timedelta(60)
_STAYS_OPEN = timedelta(120)
_NEAREST_WEIGHT = 1.2
_SPELLINGS = pl.Schema({"text": pl.String(), **dict.fromkeys(("year", "month", "day"), pl.Int32())})


def days(situations: pl.DataFrame, order: DateOrder | None) -> pl.DataFrame:
    """Each situation once for every `day` that it can mean, with that day's `share`.

    A situation has the `text` of a date, the `earliest` day of the row that it is about, the
    case's `latest` day and the day that the note was `written_on`.
    """
    asked = situations.select("text", "earliest", "latest", "written_on").with_row_index("number")
    found = _absolute(asked, order)
    has_rivals = found["number"].is_duplicated()
    others = asked.filter(~asked["number"].is_in(found["number"].implode()))
    meanings = pl.concat(
        [
            found.filter(~has_rivals).select("number", "day", share=1.0),
            _shared(found.filter(has_rivals)).select("number", "day", "share"),
            _relative(others).select("number", "day", share=1.0),
        ]
    )
    return situations[meanings["number"]].hstack(meanings.drop("number"))


def _absolute(asked: pl.DataFrame, order: DateOrder | None) -> pl.DataFrame:
    texts = asked["text"].drop_nulls().unique().to_list()
    rows = [each for text in texts for each in _spellings(text, order)]
    spelled = asked.join(pl.DataFrame(rows, _SPELLINGS, orient="row"), on="text")
    month, day = pl.col("month"), pl.col("day")
    began = pl.col("earliest") - _LOOKS_BACK
    spelled = spelled.with_columns(written=pl.date("year", month, day))
    # A year before the case began is a slip, or no year at all: "7 Apr 25 cases".
    yearless = spelled.filter(pl.col("written").is_null() | (pl.col("written") < began))
    # Without a year, the first such day in the life of the case, or in the year up to the note.
    yearless = yearless.with_columns(
        start=pl.max_horizontal(began, pl.col("written_on") - timedelta(300))
    )
    start = pl.col("start")

    def upcoming(years_on: int) -> pl.Expr:
        option = pl.date(start.dt.year() + years_on, month, 1) + pl.duration(days=day - 1)
        # 29 February can run over into March.
        return pl.when(option.dt.month() == month, option >= start).then(option)

    return pl.concat(
        [
            spelled.select(*asked.columns, day="written"),
            yearless.select(*asked.columns, day=pl.coalesce(upcoming(0), upcoming(1))),
        ]
    ).drop_nulls("day")


@lru_cache(maxsize=1 << 14)
def _spellings(text: str, order: DateOrder | None) -> tuple[tuple[str, int | None, int, int], ...]:
    spellings = readings(text.split("T")[0] if text[:4].isdigit() else text)
    preferred = [each for each in spellings if each.order == order]
    return tuple(
        (text, each.year, each.month, each.day)
        for each in preferred or [each for each in spellings if each.order != "ymd"]
    )


def _shared(rivals: pl.DataFrame) -> pl.DataFrame:
    """03/04 is March or April. Only a day on which nothing could have happened is ruled out."""
    day = pl.col("day")
    is_possible = day.is_between("earliest", pl.col("latest") + _STAYS_OPEN)
    distance = (day - pl.coalesce("written_on", "latest")).abs()
    weight = pl.when(pl.col("number").is_first_distinct()).then(_NEAREST_WEIGHT).otherwise(1.0)
    return (
        rivals.unique(["number", "day"])
        .filter(is_possible | ~is_possible.any().over("number"))
        .sort("number", distance, day)
        .with_columns(share=weight / (_NEAREST_WEIGHT + (pl.len().over("number") - 1)))
    )


def _relative(asked: pl.DataFrame) -> pl.DataFrame:
    distinct = asked.select("text", "written_on").drop_nulls().unique()
    found = [_counted_from(day, text.lower().split()) for text, day in distinct.iter_rows()]
    distinct = distinct.with_columns(day=pl.Series(found, dtype=pl.Date))
    return asked.join(distinct, on=["text", "written_on"], how="left")


def _counted_from(written_on: date, words: list[str]) -> date | None:
    if words[0] in _OFFSETS:
        return written_on + timedelta(_OFFSETS[words[0]])
    step = 1 if words[0] == "next" else -1
    nearby = (written_on + timedelta(step * n) for n in range(words[0] in ("last", "next"), 62))
    if words[-1] in WEEKDAY_NAMES:
        return next(day for day in nearby if WEEKDAY_NAMES[day.weekday()] == words[-1])
    if words[0] == "on" and len(words) == 3 and words[-1][:-2].isdigit():
        return next((day for day in nearby if day.day == int(words[-1][:-2])), None)
    return None
