"""The book's figures, summed in the database from the projections."""

from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

from sqlalchemy import Column, case, func, select

from chargebook.book.money import to_decimal
from chargebook.book.results import HELD
from chargebook.desk import breaks
from chargebook.desk.access import Desk
from chargebook.store import schema, standing
from chargebook.store.log import Kind
from chargebook.store.work import Work

_CASES = schema.cases.c
_IS_THERE, _IS_OPEN = _CASES.page.is_not(None), _CASES.status == standing.OPEN
_WEEKS, _MOST_LISTED = 26, 8
_AGES = ((0, 7), (8, 30), (31, 60), (61, 90), (91, None))
_CHANGES = (
    *(Kind.CREATED, Kind.IMPORTED, Kind.UNDONE, Kind.REVIEWED, Kind.APPROVED, Kind.ERASED),
    *(Kind.RULES_CHANGED, Kind.REBUILT),
)
_last: dict[tuple[str, date], dict[str, Any]] = {}
"""The figures after the last event that could change them, since they take a pass over the book."""


def figures(desk: Desk, today: date) -> dict[str, Any]:
    """The currency with most cases comes first."""
    table = schema.log.c
    is_change = table.kind.in_([each.value for each in _CHANGES])
    last = select(table.hash).where(
        table.seq == select(func.max(table.seq)).where(is_change).scalar_subquery()
    )
    with desk.reading() as work:
        key = str(work.connection.scalar(last)), today
        if not (found := _last.get(key)):
            found = _figures(work, today)
            _last.clear()
            _last[key] = found
        return found | _deadlines(work, today)


def _figures(work: Work, today: date) -> dict[str, Any]:
    query = select(_CASES.currency, func.count()).where(_IS_THERE).group_by(_CASES.currency)
    counts = Counter({row[0]: row[1] for row in work.connection.execute(query)})
    moved, opened = _moved(work), _opened(work)
    by = {each.name: _outcomes(work, each) for each in (_CASES.merchant, _CASES.reason)}
    currencies = []
    for code in sorted({*counts, *moved}, key=lambda each: (-counts[each], each)):
        own, days = opened.get(code, []), moved.get(code, Counter())
        gaps = {
            name: sum(each for (measure, _), each in days.items() if measure == name)
            for name in (standing.CREDITS, standing.DEBITS)
        }
        amounts = gaps | {"at_stake": sum(gaps.values())}
        amounts["credits_owed"] = sum(int(each.owed or 0) for each in own if not each.is_held)
        currencies.append(
            {"currency": code, "cases": counts[code]}
            | {"breaks": sum(each.cases for each in own if not each.is_held)}
            | {"held": sum(each.cases for each in own if each.is_held)}
            | {name: str(to_decimal(minor, code)) for name, minor in amounts.items()}
            | {"trend": _trend(days, today), "ageing": _ageing(own, today)}
            | {f"by_{name}": each.get(code, []) for name, each in by.items()}
        )
    total = counts.total()
    return {"cases": total, "currencies": currencies, "refusals": list(_refusals(work, total))}


def _moved(work: Work) -> dict[str, Counter[tuple[str, str]]]:
    """For each currency, the net movement of each measure on each day."""
    table, found = schema.movements.c, dict[str, Counter[tuple[str, str]]]()
    by = table.currency, table.measure, table.day
    query = select(*by, func.sum(table.new - table.cleared - table.written_off)).group_by(*by)
    for code, measure, day, net in work.connection.execute(query):
        found.setdefault(code, Counter())[measure, day] = int(net)
    return found


def _opened(work: Work) -> dict[str, list[Any]]:
    by, found = (_CASES.currency, _CASES.opened_on, _CASES.shown), dict[str, list[Any]]()
    sums = func.count().label("cases"), func.sum(_CASES.owed_minor).label("owed")
    query = select(*by, (_CASES.shown == HELD).label("is_held"), *sums).where(_IS_OPEN)
    for row in work.connection.execute(query.group_by(*by)):
        found.setdefault(row.currency, []).append(row)
    return found


def _trend(moved: Counter[tuple[str, str]], today: date) -> list[dict[str, Any]]:
    own = [(day, net) for (measure, day), net in moved.items() if measure == standing.BREAKS]
    ends = (str(today - timedelta(weeks=n)) for n in reversed(range(_WEEKS)))
    return [{"day": end, "open": sum(net for day, net in own if day <= end)} for end in ends]


def _ageing(opened: list[Any], today: date) -> list[dict[str, Any]]:
    ages = [(max((today - date.fromisoformat(e.opened_on)).days, 0), e.cases) for e in opened]
    return [
        {"from_days": least, "to_days": most}
        | {"breaks": sum(count for age, count in ages if least <= age <= (most or age))}
        for least, most in _AGES
        if ages
    ]


def _outcomes(work: Work, column: Column[str]) -> dict[str, list[dict[str, Any]]]:
    """For each currency, those with the largest losses. A held case is neither won nor lost."""
    is_won = case((_CASES.verdict != HELD, _CASES.is_won))
    sums = func.count(), func.count(is_won), func.sum(is_won), func.sum(_CASES.net_minor)
    query = (
        select(_CASES.currency, column, *sums).where(_IS_THERE).group_by(_CASES.currency, column)
    )
    found: dict[str, list[dict[str, Any]]] = {}
    rows = sorted(work.connection.execute(query), key=lambda e: (e[-1] or 0, e[1] or ""))
    for code, name, cases, decided, won, net in rows:
        if len(listed := found.setdefault(code, [])) < _MOST_LISTED:
            listed.append(
                {"name": work.vault.shown(name), "cases": cases, "decided": decided}
                | {"won": int(won or 0), "net_loss": str(to_decimal(-int(net or 0), code))}
            )
    return found


def _refusals(work: Work, total: int) -> Iterator[dict[str, Any]]:
    query = select(_CASES.refused, func.count()).where(_IS_OPEN, _CASES.shown == HELD)
    counts: Counter[str] = Counter()
    for refused, count in work.connection.execute(query.group_by(_CASES.refused)):
        counts.update(dict.fromkeys((refused or "").split(), count))
    for name, count in sorted(counts.items(), key=lambda each: (-each[1], each[0])):
        decision, _, check = name.partition(":")
        yield {"decision_type": decision, "check": check, "cases": count, "rate": count / total}


def _deadlines(work: Work, today: date) -> dict[str, Any]:
    due = select(schema.cases).where(_CASES.respond_by >= str(today))
    rows = work.connection.execute(due.order_by(_CASES.respond_by, _CASES.key).limit(_MOST_LISTED))
    past = select(func.count()).where(_CASES.respond_by < str(today))
    return {
        "deadlines": breaks.described(work, list(map(dict, rows.mappings()))),
        "past_deadline": work.connection.scalar(past),
    }
