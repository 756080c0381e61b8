"""Projects each case's result and its break, and the movements that a period is closed on."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from typing import Any

import polars as pl
from sqlalchemy import Connection, select

from chargebook.book.results import RECONCILED
from chargebook.store import bulk, schema

OPEN, CLEARED, WRITTEN_OFF, OVERRIDDEN = "open", "cleared", "written_off", "overridden"
PENDING, APPROVED, REJECTED, LAPSED, EXPORTED, REVERSED = (
    *("pending", "approved", "rejected", "lapsed", "exported", "reversed"),
)
OVERRIDE, WRITE_OFF, REVERSAL, JOURNAL = "override", "write-off", "reversal", "journal"
CHANGE = "change"
CREDITS, DEBITS, BREAKS = MEASURES = ("credits", "debits", "breaks")

Case = dict[str, Any]
_COLUMNS = [each.name for each in schema.cases.columns]
_LAST = str(date.max)
_NEW: Case = dict.fromkeys(_COLUMNS) | {"reopened": 0}


def cases_of(connection: Connection, keys: Iterable[str]) -> dict[str, Case]:
    query = select(schema.cases).where(bulk.one_of(connection, schema.cases.c.key, keys))
    return {row.key: dict(zip(_COLUMNS, row, strict=True)) for row in connection.execute(query)}


def at_stake(case: Case, status: str | None) -> Counter[tuple[str, str]]:
    """For each currency and measure; nothing unless its break has this status."""
    if case["status"] != status:
        return Counter()
    found = Counter({(case["currency"], BREAKS): 1})
    for gaps in json.loads(case["exposure"] or "[]"):
        found.update({(gaps["currency"], each): gaps[each] for each in (CREDITS, DEBITS)})
    return found


def revise(connection: Connection, seq: int, outcomes: pl.DataFrame) -> None:
    """Takes in new versions of cases. One with no `page` has left the book."""
    known = cases_of(connection, outcomes["key"])
    changes, changed, restated = [], [], []
    for outcome in outcomes.iter_rows(named=True):
        before = known.get(outcome["key"], _NEW)
        after = before | outcome
        is_restated = any(before[e] != after[e] for e in ("verdict", "exposure", "merchant"))
        if is_restated or outcome["is_changed"]:
            after["ruling"] = None
            changed += [after["key"]] * (before is not _NEW)
        if is_restated:
            restated += [after["key"]] * (before is not _NEW)
        if not after["ruling"] and (is_restated or before["status"] != WRITTEN_OFF):
            is_break = after["verdict"] not in (RECONCILED, None)
            after["status"] = OPEN if is_break else before["status"] and CLEARED
        changes.append((before, after, after["as_at"]))
    _restate(connection, seq, changes)
    versions = outcomes.with_columns(seq=seq).select(each.name for each in schema.versions.columns)
    bulk.insert(connection, schema.versions, versions.iter_rows())
    table = schema.proposals
    is_write_off = (table.c.status == APPROVED) & (table.c.kind == WRITE_OFF)
    # A write-off is of an amount, and outlives a change that leaves the amount as it was.
    for keys, which in ((changed, ~is_write_off), (restated, is_write_off)):
        connection.execute(
            table.update()
            .where(bulk.one_of(connection, table.c.key, keys), which)
            .where(table.c.status.in_((PENDING, APPROVED)))
            .where((table.c.kind != REVERSAL) | (table.c.status == PENDING))
            .values(status=LAPSED)
        )


def decide(connection: Connection, seq: int, approved: dict[str, Any]) -> None:
    """Carries out an override, a write-off or its reversal. A rival proposal no longer fits."""
    key, table = approved["key"], schema.proposals
    before = cases_of(connection, [key])[key]
    if approved["kind"] == WRITE_OFF:
        after = before | {"status": WRITTEN_OFF}
    elif approved["kind"] == REVERSAL:
        after = before | {"status": OPEN}
        stands = (table.c.key == key) & (table.c.kind == WRITE_OFF) & (table.c.status == APPROVED)
        connection.execute(table.update().where(stands).values(status=REVERSED))
    else:
        status = OVERRIDDEN if approved["verdict"] == RECONCILED else OPEN
        after = before | {"status": status, "ruling": approved["verdict"]}
    _restate(connection, seq, [(before, after, approved["day"])])
    rivals = (table.c.key == key) & (table.c.kind != JOURNAL) & (table.c.status == PENDING)
    connection.execute(table.update().where(rivals).values(status=LAPSED))


def first_open_day(connection: Connection) -> str:
    """Empty, and so before every day, where no period is closed."""
    closed = connection.scalar(select(schema.applied.c.closed_until))
    return str(date.fromisoformat(closed) + timedelta(1)) if closed else ""


def _restate(connection: Connection, seq: int, changes: list[tuple[Case, Case, str]]) -> None:
    """Nothing moves in a closed period, or before the last movement of its own break."""
    first_open = first_open_day(connection)
    movements: list[tuple[object, ...]] = []
    for before, after, wanted in changes:
        if after["status"] and (moved := list(_moved(before, after))):
            after["moved_on"] = day = max(wanted, first_open, before["moved_on"] or "")
            after["opened_on"] = before["opened_on"] or wanted
            after["reopened"] += after["status"] == OPEN and before["status"] not in (OPEN, None)
            movements += [(after["key"], day, *what, seq, *amounts) for what, amounts in moved]
        after |= _ranks(after)
    table = schema.cases
    known = (before["key"] for before, _, _ in changes if before is not _NEW)
    connection.execute(table.delete().where(bulk.one_of(connection, table.c.key, known)))
    bulk.insert(connection, table, ([after[e] for e in _COLUMNS] for _, after, _ in changes))
    bulk.insert(connection, schema.movements, movements)


def _ranks(case: Case) -> Case:
    return {
        "shown": case["ruling"] or case["verdict"],
        "owed_rank": -(case["owed_minor"] or 0),
        "gap_rank": -abs(case["gap_minor"] or 0),
        "age_rank": case["opened_on"] or _LAST,
        "due_rank": case["respond_by"] or _LAST,
    }


def _moved(before: Case, after: Case) -> Iterator[tuple[tuple[str, str], tuple[int, int, int]]]:
    """What is new, cleared and written off. A write-off that lapses is written back."""
    was, now, was_off, now_off = (
        at_stake(case, status) for status in (OPEN, WRITTEN_OFF) for case in (before, after)
    )
    for each in sorted({*was, *now, *was_off, *now_off}):
        written_off = now_off[each] - was_off[each]
        if (change := now[each] - was[each] + written_off) or written_off:
            yield each, (max(change, 0), max(-change, 0), written_off)
