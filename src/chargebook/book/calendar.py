"""Days as people spell them. Tables and notes share these spellings."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Literal

from chargebook.book.errors import ChargebookError

DateOrder = Literal["dmy", "mdy", "ymd"]

MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t(?:ember)?)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
WEEKDAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tues?|wed|thu(?:rs?)?|fri|sat|sun)"
WEEKDAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_UNITS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")
_ORDINALS = (
    *(*_UNITS, "tenth", "eleventh", "twelfth", "thirteenth", "fourteenth", "fifteenth"),
    *("sixteenth", "seventeenth", "eighteenth", "nineteenth", "twentieth"),
    *(*(rf"twenty\W{{0,2}}{unit}" for unit in _UNITS), "thirtieth", r"thirty\W{0,2}first"),
)
ORDINAL = f"(?:{'|'.join(_ORDINALS)})"

_MONTHS = [name[:3] for name in MONTH_NAMES]
_FILLER = re.compile(rf"\b(?:{WEEKDAY}|on|the|of)\b|(?<=\d)(?:st|nd|rd|th)(?![a-z])")
_PARTS = re.compile(r"[0-9]+|[^\W\d]+")


@dataclass(frozen=True, slots=True)
class Spelled:
    """One way to read a spelling. `order` is None where the spelling allows no other."""

    year: int | None
    month: int
    day: int
    order: DateOrder | None = None

    def in_year(self, year: int) -> date | None:
        try:
            return date(year, self.month, self.day)
        except ValueError:
            return None


def readings(text: str) -> list[Spelled]:
    """Every real day that the text can mean: two for `03/04/2026`, none for `31 April`."""
    parts = _PARTS.findall(_FILLER.sub(" ", re.sub(ORDINAL, _in_digits, text.lower())))
    leap_year = 2000
    return [
        each
        for each in _candidates(parts)
        if 1900 < (each.year or leap_year) < 2200 and each.in_year(each.year or leap_year)
    ]


def _in_digits(word: re.Match[str]) -> str:
    return next(str(day) for day, each in enumerate(_ORDINALS, 1) if re.fullmatch(each, word[0]))


def _candidates(parts: list[str]) -> list[Spelled]:
    numbers = [part for part in parts if part.isascii() and part.isdigit() and len(part) <= 8]
    words = [part for part in parts if part not in numbers]
    if len(words) == 1 and re.fullmatch(MONTH, words[0]):
        return _with_month_name(_MONTHS.index(words[0][:3]) + 1, numbers)
    if words:
        return []
    match numbers:
        case [compact] if len(compact) == 8:
            return [Spelled(int(compact[:4]), int(compact[4:6]), int(compact[6:]))]
        case [year, month, day] if len(year) == 4:
            return [Spelled(int(year), int(month), int(day))]
        case [first, second, year] if len(year) in (2, 4):
            year_first = [Spelled(_year(first), int(second), int(year), "ymd")]
            return _either_way(_year(year), first, second) + year_first * (len(first + year) == 4)
        case [first, second]:
            return _either_way(None, first, second)
    return []


def _with_month_name(month: int, numbers: list[str]) -> list[Spelled]:
    match numbers:
        case [day]:
            return [Spelled(None, month, int(day))]
        case [year, day] if len(year) == 4:
            return [Spelled(int(year), month, int(day))]
        case [day, year] if len(year) in (2, 4):
            return [Spelled(_year(year), month, int(day))]
    return []


def _either_way(year: int | None, first: str, second: str) -> list[Spelled]:
    return [
        Spelled(year, int(second), int(first), "dmy"),
        Spelled(year, int(first), int(second), "mdy"),
    ]


def _year(digits: str) -> int:
    return int(digits) + (2000 if len(digits) <= 2 else 0)


def one_day(text: str, order: DateOrder | None = None) -> date:
    """A date that a user gave, which must have one meaning."""
    options = [each for each in readings(text) if each.year]
    options = [each for each in options if each.order == order] or options
    days = {date(each.year, each.month, each.day) for each in options if each.year}
    if len(days) != 1:
        fault = "could be more than one day" if days else "is not a date"
        raise ChargebookError(f"{text!r} {fault}; write it like 2026-05-30.")
    return days.pop()
