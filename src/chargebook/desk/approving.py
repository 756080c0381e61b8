"""The second pair of eyes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import select

from chargebook.book.errors import ChargebookError, NotAllowedError, NotFoundError, StaleError
from chargebook.book.results import RECONCILED
from chargebook.desk import limits, proposals, statements, typed
from chargebook.desk.access import Desk, Permission
from chargebook.desk.cases.terms import Shelf
from chargebook.pipeline.settings import Settings
from chargebook.store import schema, signing, standing, verifying
from chargebook.store.log import Event, Kind
from chargebook.store.work import Work

STATEMENT = "chargebook period statement 1"


def approve(desk: Desk, numbers: Sequence[int], key: Path | None, settings: Settings) -> list[str]:
    """All of them, or none. `key` signs a period's statement, and `settings` run a new reader."""
    with desk.writing(Permission.APPROVE) as work:
        return [
            _approve(work, _pending(work, each), key, settings) for each in dict.fromkeys(numbers)
        ]


def _approve(work: Work, proposal: Event, key: Path | None, settings: Settings) -> str:
    if proposal.actor == work.actor:
        raise NotAllowedError(f"Proposal {proposal.seq} is your own, and needs a second person.")
    asked = proposal.body
    if proposals.is_outdated(work, asked):
        raise StaleError(
            f"Proposal {proposal.seq} has lapsed: what it rests on has changed. Propose it again."
        )
    body: dict[str, Any] = {"proposal": proposal.seq, "kind": asked["kind"]}
    if asked["kind"] == proposals.CLOSE:
        verifying.sound_store(work)
        people = {"log_id": work.log_id(), "proposed_by": proposal.actor, "approved_by": work.actor}
        signed = signing.sign(STATEMENT, asked["statement"] | people, signing.private_key(key))
        work.append(
            Kind.PERIOD_CLOSED, body | {"statement": signed, "closed_until": signed["until"]}
        )
    elif asked["kind"] == standing.CHANGE:
        from chargebook.desk.rules.changing import take_effect

        take_effect(work, Shelf(work), asked | body, settings)
    elif asked["kind"] == proposals.REOPEN:
        earlier = [each.body["closed_until"] for each in statements.closed(work)[:-1]]
        work.append(Kind.PERIOD_REOPENED, body | {"closed_until": max(earlier, default=None)})
    else:
        # Releasing a gap by an override is a write-off by another name.
        if asked["kind"] == standing.WRITE_OFF or asked.get("verdict") == RECONCILED:
            limits.require_within(work, typed.case(work, asked["key"]))
        work.append(
            Kind.APPROVED, body | {name: asked.get(name) for name in ("key", "day", "verdict")}
        )
    return f"{asked.get('case', 'The books')}: {proposals.summary(asked)}"


def reject(desk: Desk, numbers: Sequence[int], reason: str) -> None:
    """Whoever proposed something may also take it back.

    That goes for an approved journal too, which changes no money until it is exported.
    """
    with desk.writing(None) as work:
        for number in dict.fromkeys(numbers):
            proposal, status = _proposal(work, number)
            is_own = proposal.actor == work.actor
            desk.require(work, Permission.PROPOSE if is_own else Permission.APPROVE)
            if (proposal.body["kind"], status) != (standing.JOURNAL, standing.APPROVED):
                _pending(work, number)
            body = {"proposal": number} | {
                name: proposal.body.get(name) for name in ("kind", "key")
            }
            text = work.vault.seal(typed.words(reason, "A reason"), "note")
            work.append(Kind.REJECTED, body | {"text": text})


def _proposal(work: Work, number: int) -> tuple[Event, str]:
    """With its status."""
    event, table = work.event(number), schema.proposals.c
    if not event or event.kind != Kind.PROPOSED:
        raise NotFoundError(f"There is no proposal {number}; see `chargebook proposals`.")
    return event, str(work.connection.scalar(select(table.status).where(table.seq == number)))


def _pending(work: Work, number: int) -> Event:
    event, status = _proposal(work, number)
    if status == standing.LAPSED:
        raise StaleError(f"Proposal {number} has lapsed: its case has changed. Propose it again.")
    if status != standing.PENDING:
        raise ChargebookError(f"Proposal {number} is {status} already.")
    return event
