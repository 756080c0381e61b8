"""Evidence of an agent's purchase, attached to a case. It changes neither verdict nor gap."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select

from chargebook.book.errors import ChargebookError, NotFoundError
from chargebook.desk import access, charges, typed
from chargebook.desk.access import Desk, Permission
from chargebook.evidence.describing import caution
from chargebook.evidence.verdict import Caution, Verdict
from chargebook.evidence.verifying import Verifier
from chargebook.store import schema
from chargebook.store.log import Event, Kind
from chargebook.store.work import Work

_MOST_NAMED, _TWICE = 5, "offered-for-another-charge"
_ROWS = schema.evidence.c


@dataclass(frozen=True, slots=True)
class Checked:
    case: str
    bundle: bytes
    found: Verdict
    origins: Mapping[str, str]


def check(
    desk: Desk, case: str, bundle: bytes, verifier: Verifier, stated: Mapping[str, str | None]
) -> Checked:
    """Apart from `attach`, so that no writer waits on the network."""
    with desk.reading(Permission.WORK) as work:
        charge, origins = charges.of_a_case(work, typed.case(work, case), stated)
    found = verifier.verify(bundle, charge)
    if found.failed_check == "M0.bundle":
        raise ChargebookError(f"That is not an evidence bundle: {found.checks[0].detail}.")
    found.warnings += charges.doubts(found, origins)
    return Checked(case, bundle, found, origins)


def attach(desk: Desk, checked: Checked) -> dict[str, Any]:
    """A bundle that fails is kept too."""
    found = checked.found
    with desk.writing(Permission.WORK) as work:
        row = typed.case(work, checked.case)
        body: dict[str, Any] = {
            "key": row["key"],
            "case": row["name"],
            "bundle": work.vault.seal(checked.bundle, "bundle"),
            "code": found.verdict,
            # A bundle is unsigned and can be repacked, so it is known by the record that it cites.
            "entry": found.entry_hash or found.bundle_sha256,
            "charge": work.vault.seal(found.charge.id.upper() if found.charge else ""),
            "charge_from": checked.origins,
        }
        found = found.model_copy(update={"warnings": [*found.warnings, *_rivals(work, body)]})
        body["verdict"] = work.vault.seal(found.model_dump_json(), "verdict")
        return _described(work, work.append(Kind.EVIDENCE_ATTACHED, body))


def among(work: Work, events: list[Event]) -> list[dict[str, Any]]:
    """Newest first."""
    return [_described(work, e) for e in reversed(events) if e.kind == Kind.EVIDENCE_ATTACHED]


def shown(desk: Desk, number: int) -> dict[str, Any]:
    with desk.reading() as work:
        return _described(work, _event(work, number))


def verdict(desk: Desk, number: int) -> Verdict:
    """As it was given, so that its digest stays that of any exhibit made from it."""
    with desk.reading() as work:
        return Verdict.model_validate_json(work.vault.data(_event(work, number).body["verdict"]))


def bundle_of(desk: Desk, number: int) -> bytes:
    with desk.reading() as work:
        if not (data := work.vault.data(_event(work, number).body["bundle"])):
            raise NotFoundError("That bundle had a name that was erased, and is no longer kept.")
        return data


def _event(work: Work, number: int) -> Event:
    if not (event := work.event(number)) or event.kind != Kind.EVIDENCE_ATTACHED:
        raise NotFoundError(f"There is no evidence {number}.")
    return event


def _rivals(work: Work, body: dict[str, Any]) -> list[Caution]:
    cases = schema.cases.c
    rivals = select(cases.name).where(
        _ROWS.entry == body["entry"],
        _ROWS.charge != body["charge"],
        _ROWS.key != body["key"],
        _ROWS.key == cases.key,
    )
    names = sorted(set(work.connection.scalars(rivals)))
    listed = ", ".join(names[:_MOST_NAMED]) + " and more" * (len(names) > _MOST_NAMED)
    return [caution(_TWICE, cases=listed)] * bool(names)


def _described(work: Work, event: Event) -> dict[str, Any]:
    """The verdict as it was given, with a warning if its record is on another charge by now."""
    body = event.body
    found = Verdict.model_validate_json(work.vault.data(body["verdict"]))
    found.warnings = [*(e for e in found.warnings if e.code != _TWICE), *_rivals(work, body)]
    return (
        {"evidence": event.seq, "case": body["case"], "attached_at": event.at}
        | {"attached_by": access.names(work).get(event.actor), "charge_from": body["charge_from"]}
        | found.model_dump(mode="json")
    )
