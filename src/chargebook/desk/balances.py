"""Each merchant's held and spendable position, as the sum of its events."""

from collections import Counter
from datetime import date
from typing import Any

from sqlalchemy import ColumnElement, func, select

from chargebook.book.money import to_decimal
from chargebook.desk.access import Desk
from chargebook.desk.breaks import merchants_called
from chargebook.store import bulk, schema, standing
from chargebook.store.work import Work

_EVENTS = schema.positions.c


def _wanted(work: Work, merchant: str | None, as_at: date | None) -> list[ColumnElement[bool]]:
    found = [_EVENTS.day <= str(as_at)] if as_at else []
    if merchant is not None:
        found.append(
            bulk.one_of(work.connection, _EVENTS.account, merchants_called(work, merchant))
        )
    return found


def balances(
    desk: Desk, merchant: str | None = None, as_at: date | None = None
) -> list[dict[str, Any]]:
    """Write-offs stand beside a position, since they move nothing at the source."""
    by = _EVENTS.account, _EVENTS.currency
    query = select(*by, func.sum(_EVENTS.held_minor), func.sum(_EVENTS.spendable_minor))
    with desk.reading() as work:
        rows = work.connection.execute(
            query.where(*_wanted(work, merchant, as_at)).group_by(*by)
        ).all()
        off = _written_off(work, as_at)
        work.vault.entries(each.account for each in rows)
        found = [
            {"merchant": work.vault.text(account or None), "currency": code}
            | {
                name: str(to_decimal(int(minor), code))
                for name, minor in {"held": held, "spendable": spendable}.items()
            }
            | {
                f"{each}_written_off": str(to_decimal(off[account, code, each], code))
                for each in (standing.CREDITS, standing.DEBITS)
            }
            for account, code, held, spendable in rows
        ]
    return sorted(found, key=lambda each: (each["merchant"] or "", each["currency"]))


def _written_off(work: Work, as_at: date | None) -> Counter[tuple[str, str, str]]:
    moved, cases = schema.movements.c, schema.cases.c
    query = select(cases.merchant, moved.currency, moved.measure, moved.written_off).where(
        moved.key == cases.key, moved.written_off != 0, moved.day <= str(as_at or date.max)
    )
    found: Counter[tuple[str, str, str]] = Counter()
    for merchant, code, measure, minor in work.connection.execute(query):
        found[merchant or "", code, measure] += minor
    return found


def events(
    desk: Desk, merchant: str | None = None, as_at: date | None = None
) -> list[dict[str, Any]]:
    with desk.reading() as work:
        query = select(schema.positions).where(*_wanted(work, merchant, as_at))
        rows = work.connection.execute(query).all()
        work.vault.entries(each.account for each in rows)
        return [
            {
                "day": e.day,
                "kind": e.kind,
                "merchant": work.vault.text(e.account or None),
                "case": e.key,
            }
            | {"cause": e.cause, "currency": e.currency, "event": e.seq}
            | {"held": str(to_decimal(e.held_minor, e.currency))}
            | {"spendable": str(to_decimal(e.spendable_minor, e.currency))}
            for e in sorted(rows, key=lambda e: (e.day, e.seq, e.key, e.cause, e.kind))
        ]
