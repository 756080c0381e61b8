"""JSON as processors send it and people save it: an object, a list, pages, or one to a line."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import polars as pl

from chargebook.book import limits
from chargebook.book.errors import InputError, Problem
from chargebook.book.money import currency_digits
from chargebook.sources.layout import Layout, RawTable, WrongReportError
from chargebook.sources.text import legible

Json = dict[str, Any]
Record = tuple[Layout, dict[str, str | None]]
Claim = Callable[[Json], list[Record] | None]
"""An object's records, or None where the object is not this processor's."""

_BETWEEN = re.compile(r"[\s,\x1a]*")


def is_json(text: str) -> bool:
    return bool(re.match(r'\s*(?:\{\s*["}]|\[\s*[\[{\]])', text))


def read_documents(text: str, source: str, claims: Sequence[Claim]) -> list[RawTable]:
    """A row's number is the place of its object in the file: in JSON Lines, usually its line."""
    rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
    layouts: dict[str, Layout] = {}
    try:
        found = (records for value in _values(text, source) for records in _claimed(value, claims))
        number = 0
        for records in found:
            number += not _is_envelope(records)
            for layout, cells in records:
                layouts[layout.title] = layout
                rows[layout.title].append(cells | {"row": number})
    except json.JSONDecodeError as error:
        message = f"this JSON is damaged or cut short: {error.msg}"
        raise InputError([Problem(source, error.lineno, message)]) from error
    right = [each for each in layouts.values() if not each.is_wrong]
    wrong = [each for each in layouts.values() if each.is_wrong]
    if wrong and not any(each.required for each in right):
        raise WrongReportError(wrong[0], source)
    return [_table(layout, rows[layout.title], source) for layout in right]


def _values(text: str, source: str) -> Iterator[Any]:
    # Numbers stay as they were written: a float would not be exact.
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    end = 0
    while (between := _BETWEEN.match(text, end)) and between.end() < len(text):
        try:
            value, end = decoder.raw_decode(text, between.end())
            limits.shallow(value, source)
        except (RecursionError, InputError) as error:
            raise limits.too_deep(source, text.count("\n", 0, between.end()) + 1) from error
        yield value


def _claimed(value: Any, claims: Sequence[Claim]) -> Iterator[list[Record]]:
    """Looks inside any envelope until a processor knows the object."""
    if isinstance(value, dict):
        for claim in claims:
            if (records := claim(value)) is not None:
                yield records
                if not _is_envelope(records):
                    return
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from _claimed(each, claims)


def _is_envelope(records: list[Record]) -> bool:
    """A page or a period has facts of its own, and its contents are read as well."""
    return not any(layout.required or layout.is_wrong for layout, _ in records)


def _table(layout: Layout, rows: list[dict[str, Any]], source: str) -> RawTable:
    names = dict.fromkeys([*layout.columns, "fault", *(name for row in rows for name in row)])
    cells = pl.DataFrame(rows, dict.fromkeys(names, pl.String()) | {"row": pl.UInt32()})
    return RawTable(layout, cells.with_columns(source=pl.lit(source)), True, source, is_json=True)


def member(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def cell(value: Any, *path: str) -> str | None:
    found = member(value, *path)
    if isinstance(found, bool):
        return str(found).lower()
    return legible(found).strip() or None if isinstance(found, str) else None


def objects(value: Any, *path: str) -> list[Json]:
    found = member(value, *path)
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def in_major_units(minor: str | None, currency: str | None, own: dict[str, int]) -> str | None:
    """`own` holds the currencies whose decimals differ at this processor from ISO 4217."""
    if minor is None or not re.fullmatch(r"-?[0-9]{1,20}(?:\.0)?", minor):
        return minor and f"{minor} minor units"
    code = (currency or "").upper()
    digits = own.get(code, currency_digits().get(code, 2))
    return f"{Decimal(minor.removesuffix('.0')).scaleb(-digits):f}"


def from_unix(seconds: str | None) -> str | None:
    if seconds and re.fullmatch(r"[0-9]{1,10}(?:\.0)?", seconds):
        return f"{datetime.fromtimestamp(int(seconds.removesuffix('.0')), UTC):%Y-%m-%d %H:%M:%S}"
    return seconds
