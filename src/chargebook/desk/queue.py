"""The queue, a page at a time. A page costs the same however far into it, and however large."""

import base64
import json
from collections.abc import Sequence
from typing import Any, BinaryIO

import polars as pl
from sqlalchemy import ColumnElement, Select, func, literal, select, tuple_, union_all

from chargebook.book.errors import ChargebookError
from chargebook.desk import breaks, typed
from chargebook.desk.access import Desk
from chargebook.desk.breaks import Filter
from chargebook.reports.data import csv_bytes
from chargebook.sources.text import legible
from chargebook.store import log, schema, standing
from chargebook.store.work import Work

MOST_COUNTED = 2000
_AT_ONCE = 10_000
_CASES = schema.cases.c


class _Listing:
    """`sort` is one of the orders, reversed if it starts with a minus."""

    def __init__(self, work: Work, wanted: Filter, sort: str) -> None:
        self._work, self._is_reversed = work, sort.startswith("-")
        self.order = schema.ORDERS[typed.one_of(sort.removeprefix("-"), list(schema.ORDERS))]
        narrowing = list(breaks.narrowing(work, wanted))
        self._parts = [[each, *narrowing] for each in breaks.statuses(wanted)]

    def rows(self, most: int, beyond: Sequence[Any] = (), *, back: bool = False) -> list[Any]:
        """Each status is a range of the index, so they are read apart and then merged."""
        descends = back != self._is_reversed

        def first(query: Select[Any]) -> Select[Any]:
            columns = [query.selected_columns[each] for each in self.order]
            return query.order_by(*(e.desc() if descends else e for e in columns)).limit(most)

        bounds: list[ColumnElement[bool]] = []
        if beyond:
            own = tuple_(*(_CASES[each] for each in self.order))
            given = tuple_(*map(literal, beyond, (_CASES[each].type for each in self.order)))
            bounds.append(own < given if descends else own > given)
        parts = [first(select(schema.cases).where(*each, *bounds)) for each in self._parts]
        if len(parts) > 1:
            parts = [first(select(union_all(*(select(e.subquery()) for e in parts)).subquery()))]
        return [dict(each) for each in self._work.connection.execute(parts[0]).mappings()]

    def count(self, most: int | None = None) -> int:
        fits = (select(literal(1)).where(*each).limit(most).subquery() for each in self._parts)
        return sum(
            self._work.connection.scalar(select(func.count()).select_from(e)) or 0 for e in fits
        )

    def place(self, case: standing.Case) -> list[Any]:
        return [case[each] for each in self.order]


def page(
    desk: Desk, wanted: Filter, sort: str = "urgency", cursor: str | None = None, size: int = 50
) -> dict[str, Any]:
    """`count` is null past `MOST_COUNTED`. `seen` is for an action on what was listed."""
    with desk.reading() as work:
        listing = _Listing(work, wanted, sort)
        is_back, beyond = _read(cursor, listing.order) if cursor else (False, [])
        rows = listing.rows(size + 1, beyond, back=is_back)
        has_more, rows = len(rows) > size, rows[:size]
        if not rows and cursor:
            # What lay beyond the cursor has been dealt with since, so this is the page at that end.
            is_back, cursor = not is_back, None
            rows = listing.rows(size + 1, back=is_back)
            has_more, rows = len(rows) > size, rows[:size]
        has_earlier, has_later = (has_more, cursor) if is_back else (cursor, has_more)
        rows, found = rows[:: -1 if is_back else 1], listing.count(MOST_COUNTED + 1)
        return {
            "items": breaks.described(work, rows),
            "previous": _cursor(True, listing.place(rows[0])) if has_earlier else None,
            "next": _cursor(False, listing.place(rows[-1])) if has_later else None,
            "count": found if found <= MOST_COUNTED else None,
            "seen": log.size(work.connection),
        }


def count(desk: Desk, wanted: Filter) -> int:
    with desk.reading() as work:
        return _Listing(work, wanted, "case").count()


def export(desk: Desk, wanted: Filter, sort: str, file: BinaryIO) -> None:
    """As CSV."""
    with desk.reading() as work:
        listing, beyond = _Listing(work, wanted, sort), list[Any]()
        while True:
            rows = listing.rows(_AT_ONCE, beyond)
            table = pl.DataFrame(
                breaks.described(work, rows), breaks.MEMBERS, infer_schema_length=None
            )
            file.write(csv_bytes(table, ("gap_amount", "credit_owed"), header=not beyond))
            if len(rows) < _AT_ONCE:
                return
            beyond = listing.place(rows[-1])


def _cursor(is_back: bool, place: list[Any]) -> str:
    written = json.dumps([is_back, *place], separators=(",", ":"), ensure_ascii=False)
    return base64.urlsafe_b64encode(written.encode()).decode().rstrip("=")


def _read(cursor: str, order: Sequence[str]) -> tuple[bool, list[Any]]:
    try:
        is_back, *place = json.loads(base64.urlsafe_b64decode(cursor + "=="))
        if all(_fits(*each) for each in zip(place, order, strict=True)):
            return bool(is_back), place
    except (ValueError, TypeError, RecursionError):
        pass
    raise ChargebookError("That cursor is not of this list. Start again from its first page.")


def _fits(value: object, column: str) -> bool:
    if _CASES[column].type.python_type is int:
        return type(value) is int and abs(value) < 2**63
    return isinstance(value, str) and "\0" not in value and legible(value) == value
