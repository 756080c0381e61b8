"""The queue of breaks: filters, owners and comments."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import polars as pl
from sqlalchemy import ColumnElement, func, or_, select, union

from chargebook.book.errors import ChargebookError
from chargebook.book.money import MOST_DIGITS, currency_digits, to_decimal
from chargebook.book.results import HELD, RANKED, RECONCILED
from chargebook.desk import access, typed
from chargebook.desk.access import Desk, Permission
from chargebook.store import bulk, schema, standing
from chargebook.store.log import Kind
from chargebook.store.work import Work

STATUSES = (standing.OPEN, standing.CLEARED, standing.WRITTEN_OFF, standing.OVERRIDDEN)
MEMBERS = (
    *("case", "verdict", "gap_amount", "currency", "credit_owed", "merchant", "status", "owner"),
    *("opened_on", "age_days", "reopened", "overridden_from", "why", "respond_by", "days_left"),
)
_CASES = schema.cases.c
_FEW = 5000


@dataclass(frozen=True, slots=True)
class Filter:
    cases: Sequence[str] = ()
    status: str = standing.OPEN
    """A break's, or `all` for every break, or `any` for every case."""
    verdicts: Sequence[str] = ()
    owner: str | None = None
    """An account's name, `me` or `nobody`."""
    merchant: str | None = None
    currency: str | None = None
    min_age: int | None = None
    min_amount: str | None = None
    max_amount: str | None = None
    search: str | None = None
    """A case or a payment. If none has just that id, part of one or of a merchant's name."""


def chosen(work: Work, wanted: Filter) -> list[standing.Case]:
    """In each currency, the largest credit owed comes first, and then the largest gap."""
    query = select(schema.cases).where(*conditions(work, wanted))
    rows = [dict(each) for each in work.connection.execute(query).mappings()]
    return sorted(
        rows,
        key=lambda e: (e["currency"], -(e["owed_minor"] or 0), -abs(e["gap_minor"] or 0), e["key"]),
    )


def conditions(work: Work, wanted: Filter) -> list[ColumnElement[bool]]:
    return [or_(*statuses(wanted)), *narrowing(work, wanted)]


def statuses(wanted: Filter) -> list[ColumnElement[bool]]:
    """A case that fits meets just one of these."""
    status = typed.one_of(wanted.status, (*STATUSES, "all", "any"))
    if status == "any":
        return [_CASES.page.is_not(None)]
    return [_CASES.status == each for each in (STATUSES if status == "all" else [status])]


def narrowing(work: Work, wanted: Filter) -> Iterator[ColumnElement[bool]]:
    """All but the status."""
    if wanted.cases:
        yield _among(work, _CASES.key, [typed.case(work, each)["key"] for each in wanted.cases])
    if wanted.search is not None:
        yield _searched(work, wanted.search)
    if wanted.verdicts:
        verdicts = [typed.one_of(each, (*RANKED, HELD, RECONCILED)) for each in wanted.verdicts]
        yield _CASES.shown.in_(verdicts)
    if wanted.owner is not None:
        yield _CASES.owner == _owner(work, wanted.owner)
    if wanted.merchant is not None:
        yield _among(work, _CASES.merchant, merchants_called(work, wanted.merchant))
    if wanted.currency is not None:
        yield _CASES.currency == typed.currency(wanted.currency)
    if wanted.min_age is not None:
        yield _CASES.age_rank <= str(date.today() - timedelta(wanted.min_age))
    for text, is_least in ((wanted.min_amount, True), (wanted.max_amount, False)):
        if text is not None:
            yield or_(*(_bound(text, digits, is_least) for digits in range(MOST_DIGITS + 1)))
            yield _CASES.gap_minor.is_not(None)


def _bound(text: str, digits: int, is_least: bool) -> ColumnElement[bool]:
    codes = [code for code, each in currency_digits().items() if each == digits]
    minor, rank = typed.figure(text).scaleb(digits), _CASES.gap_rank
    within = rank <= -minor.__ceil__() if is_least else rank >= -minor.__floor__()
    return within & _CASES.currency.in_(codes)


def _among(work: Work, column: ColumnElement[str], texts: list[str]) -> ColumnElement[bool]:
    """With one value, an index can also give the order."""
    return column == texts[0] if len(texts) == 1 else bulk.one_of(work.connection, column, texts)


def _searched(work: Work, words: str) -> ColumnElement[bool]:
    id_ = typed.key_of(words)
    exact = (select(_CASES.key).where(each == id_) for each in (_CASES.key, _CASES.payment))
    if keys := list(work.connection.scalars(union(*exact))):
        return _among(work, _CASES.key, keys)
    merchants, name = _merchants(work), words.strip().casefold()
    if refs := [ref for ref, each in merchants.items() if each == name]:
        return _among(work, _CASES.merchant, refs)
    ids = [e.is_not(None) & e.contains(id_, autoescape=True) for e in (_CASES.key, _CASES.payment)]
    # The ids' own indexes are far quicker to read through than the cases.
    keys = [
        e for one in ids for e in work.connection.scalars(select(_CASES.key).where(one).limit(_FEW))
    ]
    parts = ids if len(keys) >= _FEW else [_among(work, _CASES.key, keys)]
    refs = [ref for ref, each in merchants.items() if name in each]
    return or_(*parts, *[_among(work, _CASES.merchant, refs)] * bool(refs))


def _merchants(work: Work) -> dict[str, str]:
    """Each one's name in small letters. It steps along the index from one to the next."""
    first = select(func.min(_CASES.merchant).label("ref")).where(_CASES.merchant.is_not(None))
    found = first.cte(recursive=True)
    following = first.where(_CASES.merchant > found.c.ref).scalar_subquery()
    found = found.union_all(select(following).select_from(found).where(found.c.ref.is_not(None)))
    entries = work.vault.entries(work.connection.scalars(select(found.c.ref)))
    return {ref: each.data.decode().casefold() for ref, each in entries.items()}


def merchants_called(work: Work, name: str) -> list[str]:
    wanted = name.strip().casefold()
    if not (found := [ref for ref, each in _merchants(work).items() if each == wanted]):
        raise ChargebookError(f"The store has no merchant {name!r}.")
    return found


def _owner(work: Work, name: str) -> str | None:
    if name.lower() == "nobody":
        return None
    if name.lower() == "me" and work.actor:
        return work.actor
    if not access.accounts(work):
        raise ChargebookError("An owner is an account, and the store has none; see `user add`.")
    return access.require_called(work, name).id


def described(work: Work, cases: Sequence[standing.Case]) -> list[dict[str, Any]]:
    names, today = access.names(work), date.today()
    work.vault.entries(each["merchant"] for each in cases)

    def amount(case: standing.Case, name: str) -> str | None:
        return None if case[name] is None else str(to_decimal(case[name], case["currency"]))

    return [
        {
            "case": each["name"],
            "verdict": each["shown"],
            "gap_amount": amount(each, "gap_minor"),
            "currency": each["currency"],
            "credit_owed": amount(each, "owed_minor"),
            "merchant": work.vault.text(each["merchant"]),
            "status": each["status"],
            "owner": names[each["owner"]],
            "opened_on": each["opened_on"],
            "age_days": each["opened_on"]
            and max((today - date.fromisoformat(each["opened_on"])).days, 0),
            "reopened": each["reopened"],
            "overridden_from": each["ruling"] and each["verdict"],
            "why": _held_on(each) if each["shown"] == HELD else each["why"],
            "respond_by": each["respond_by"],
            "days_left": each["respond_by"]
            and (date.fromisoformat(each["respond_by"]) - today).days,
        }
        for each in cases
    ]


def _held_on(case: standing.Case) -> str:
    """A refusal's own words may quote a name, so the projections keep only its check."""
    checks = dict.fromkeys(each.partition(":")[2] for each in (case["refused"] or "").split())
    return f"Held on {' and '.join(checks).replace('_', ' ')}. The case says what would settle it."


def listed(desk: Desk, wanted: Filter) -> list[dict[str, Any]]:
    with desk.reading() as work:
        return described(work, chosen(work, wanted))


def targets(work: Work, wanted: Filter) -> list[standing.Case]:
    """Cases that are named are taken whatever their state, unless a filter narrows them."""
    if wanted.cases and wanted == Filter(wanted.cases):
        return list({(e := typed.case(work, name))["key"]: e for name in wanted.cases}.values())
    if not (found := chosen(work, wanted)):
        raise ChargebookError("No break fits that filter.")
    return found


def assign(desk: Desk, wanted: Filter, owner: str) -> int:
    with desk.writing(Permission.WORK) as work:
        id_ = _owner(work, owner)
        account = access.accounts(work).get(id_ or "")
        if account and (account.is_disabled or Permission.WORK not in access.ROLES[account.role]):
            raise ChargebookError(f"{owner} cannot work on breaks.")
        return _act(work, Kind.ASSIGNED, wanted, {"owner": id_})


def comment(desk: Desk, wanted: Filter, text: str) -> int:
    with desk.writing(Permission.WORK) as work:
        sealed = work.vault.seal(typed.words(text, "A comment"), "note")
        return _act(work, Kind.COMMENTED, wanted, {"text": sealed})


def _act(work: Work, kind: Kind, wanted: Filter, body: dict[str, Any]) -> int:
    keys = [each["key"] for each in targets(work, wanted)]
    work.append(kind, body, {"cases": pl.DataFrame({"key": keys})})
    return len(keys)
