"""The most that each role may write off, or release by an override, on one case."""

from collections import Counter
from typing import Any

from chargebook.book.errors import NotAllowedError
from chargebook.book.money import to_decimal
from chargebook.book.results import HELD
from chargebook.desk import access, typed
from chargebook.desk.access import Desk, Permission
from chargebook.desk.cases import dossiers as stored
from chargebook.desk.cases import judging, stakes
from chargebook.desk.cases.terms import Shelf
from chargebook.store import standing
from chargebook.store.log import Kind
from chargebook.store.work import Work

_DEFAULTS_MINOR = {"approver": 1_000_00, "admin": 10_000_00}


def _limits(work: Work) -> dict[tuple[str, str], int]:
    found = {(r, code): e for r, e in _DEFAULTS_MINOR.items() for code in ("EUR", "GBP", "USD")}
    for event in work.events(Kind.LIMIT_SET):
        found[event.body["role"], event.body["currency"]] = event.body["minor"]
    return found


def listed(desk: Desk) -> list[dict[str, Any]]:
    with desk.reading() as work:
        return [
            {"role": role, "currency": code, "limit": str(to_decimal(minor, code))}
            for (role, code), minor in sorted(_limits(work).items())
        ]


def set_limit(desk: Desk, role: str, amount: str, currency: str) -> None:
    code = typed.currency(currency)
    body = {"role": typed.one_of(role, list(_DEFAULTS_MINOR)), "currency": code}
    with desk.writing(Permission.ADMIN) as work:
        work.append(Kind.LIMIT_SET, body | {"minor": typed.minor(amount, code)})


def gross(case: standing.Case) -> dict[str, int]:
    """The gaps both ways, added up for each currency."""
    found: dict[str, int] = {}
    for (code, measure), minor in standing.at_stake(case, standing.OPEN).items():
        if measure != standing.BREAKS and minor:
            found[code] = found.get(code, 0) + minor
    return found


def at_stake(work: Work, case: standing.Case) -> dict[str, int]:
    """A held case's likeliest gap may be zero, so it counts at the largest that it could have."""
    if case["verdict"] != HELD:
        return gross(case)
    dossier = stored.read(work, [case])
    judged, result = judging.judge(dossier, Shelf(work)[dossier["cases"]["terms"][0]], work.vault)
    return dict(Counter(gross(case)) | stakes.of_a_held_case(judged, result))


def require_within(work: Work, case: standing.Case) -> None:
    role, limits = access.accounts(work)[str(work.actor)].role, _limits(work)
    for code, minor in at_stake(work, case).items():
        if minor > (limit := limits.get((role, code), 0)):
            raise NotAllowedError(
                f"{case['name']} has {to_decimal(minor, code)} {code} at stake, and the limit for "
                f"the role {role} is {to_decimal(limit, code)}; see `chargebook limits`."
            )
