"""Knows a file that has come before, and a series of numbered or dated files that skips one."""

import hashlib
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
from sqlalchemy import select

from chargebook.book.errors import InputError, unreadable
from chargebook.sources.text import legible
from chargebook.store import bulk, schema
from chargebook.store.work import Work

_DAY = re.compile(r"(?<![0-9])(20[0-9]{2})[-_.]?([01][0-9])[-_.]?([0-3][0-9])(?![0-9])")
_MONTH = re.compile(r"(?<![0-9])(20[0-9]{2})[-_.]?(0[1-9]|1[0-2])(?![0-9])")
_NUMBER = re.compile(r"(?<![0-9a-z])[0-9]{1,9}(?![0-9a-z])|(?<=[a-z]{4})[0-9]{1,9}$")
_FILES = pl.Schema(
    dict.fromkeys(("hash", "reading", "series", "day", "name"), pl.String())
    | {"number": pl.Int64()}
)


@dataclass(frozen=True, slots=True)
class File:
    source: str
    hash: str
    series: str | None = None
    """Its name, less its day or number."""
    day: date | None = None
    number: int | None = None

    @classmethod
    def at(cls, path: Path, *, in_series: bool) -> "File":
        try:
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            problem = unreadable(legible(path), error)
            raise InputError([problem]) from error
        return cls(legible(path), digest, *_place(legible(path.stem).lower()) if in_series else ())


def _place(name: str) -> tuple[str | None, date | None, int | None]:
    if found := list(_DAY.finditer(name)):
        with suppress(ValueError):
            return _DAY.sub("DAY", name), date(*map(int, found[-1].groups())), None
    if found := list(_MONTH.finditer(name)):
        return _MONTH.sub("MONTH", name), None, int(found[-1][1]) * 12 + int(found[-1][2]) - 1
    if found := list(_NUMBER.finditer(name)):
        return f"{name[: found[-1].start()]}N{name[found[-1].end() :]}", None, int(found[-1][0])
    return None, None, None


def seen(work: Work, files: Sequence[File], reading: str | None) -> dict[str, int]:
    """The import that each source's bytes came in, if any did and read them in the same way."""
    table = schema.files
    query = select(table).where(bulk.one_of(work.connection, table.c.hash, (e.hash for e in files)))
    rows = work.connection.execute(query.order_by(table.c.seq.desc()))
    known = {row.hash: row.seq for row in rows if reading in (None, row.reading)}
    return {each.source: known[each.hash] for each in files if each.hash in known}


def recorded(work: Work, files: Sequence[File], reading: str) -> pl.DataFrame:
    texts = sorted({text for each in files for text in (each.source, each.series) if text})
    refs = dict(zip(texts, work.vault.offer([e.encode() for e in texts], "text"), strict=True))
    work.vault.keep(refs.values())
    rows = [
        (e.hash, reading, refs.get(e.series or ""), e.day and str(e.day), refs[e.source], e.number)
        for e in files
    ]
    return pl.DataFrame(rows, _FILES, orient="row")


def repeated(repeats: dict[str, int]) -> Iterator[str]:
    """These are said and not stored, since a name in them may have been erased."""
    for seq in sorted(set(repeats.values())):
        names = [source for source, each in repeats.items() if each == seq]
        more = f" and {len(names) - 3:,} more" * (len(names) > 3)
        yield f"Repeated: {', '.join(names[:3])}{more} came in import {seq} already."


def flags(work: Work, new: pl.DataFrame) -> Iterator[str]:
    """For the files as they are recorded."""
    table = schema.files
    for (series,), own in new.drop_nulls("series").group_by("series", maintain_order=True):
        earlier = work.connection.execute(select(table).where(table.c.series == series)).all()
        name, is_dated = str(work.vault.text(str(series))), own["day"][0] is not None
        places = [_ordinal(*each) for each in own.select("day", "number").iter_rows()]
        before = {_ordinal(each.day, each.number) for each in earlier}
        for place in sorted(before.intersection(places)):
            which = _written(place, name, is_dated)
            yield f"Repeated: {name} for {which} has come before, with other content."
        if late := [
            each for each in places if each < max(before, default=0) and each not in before
        ]:
            ends = " came after ".join(
                _written(e, name, is_dated) for e in (min(late), max(before))
            )
            yield f"Late: in the series {name}, {ends}. Its rows may be out of date."
        for start, end in _gaps(sorted({*before, *places}), places, is_dated):
            ends = " and ".join(_written(each, name, is_dated) for each in (start, end))
            yield f"Missing: the series {name} has no file between {ends}."


def _ordinal(day: str | None, number: int | None) -> int:
    return date.fromisoformat(day).toordinal() if day else number or 0


def _written(place: int, series: str, is_dated: bool) -> str:
    if is_dated:
        return str(date.fromordinal(place))
    return f"{place // 12}-{place % 12 + 1:02}" if "MONTH" in series else str(place)


def _gaps(places: list[int], new: Collection[int], is_dated: bool) -> Iterator[tuple[int, int]]:
    """Dated files keep their own pace, and may rest at weekends if they always have."""
    steps = [end - start for start, end in pairwise(places)]
    if is_dated and all(date.fromordinal(each).weekday() < 5 for each in places):
        days = list(map(date.fromordinal, places))
        steps = [int(np.busday_count(start, end)) for start, end in pairwise(days)]
    usual = min(steps, default=1) if is_dated else 1
    for (start, end), step in zip(pairwise(places), steps, strict=True):
        if (start in new or end in new) and step > 1.5 * usual:
            yield start, end
