"""Acts that come from afar: refused if they rest on a stale view, and done once if sent twice."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import select

from chargebook.book.errors import ChargebookError, StaleError
from chargebook.desk import breaks
from chargebook.desk.access import Desk, Permission
from chargebook.desk.breaks import Filter
from chargebook.store import log, schema
from chargebook.store.contents import digest
from chargebook.store.log import Kind
from chargebook.store.work import Work


class UnseenChangeError(StaleError):
    """A case has changed since the caller looked at it."""


@dataclass(frozen=True, slots=True)
class Seen:
    wanted: Filter
    event: int
    """The caller has seen these cases as they were after this event."""


@dataclass(frozen=True, slots=True)
class Once:
    key: str
    request: str
    """What tells a repeat from another request with the same key."""


def perform(
    desk: Desk,
    permission: Permission | None,
    act: Callable[[Desk], Any],
    seen: Seen | None = None,
    once: Once | None = None,
) -> tuple[Any, bool]:
    """The answer, and whether it is a repeat's. The act and its answer are committed together."""
    with desk.writing(permission) as work:
        key = once and digest(f"{work.actor}\n{once.key}".encode(errors="replace"))
        table = schema.answers.c
        query = select(table.seq).where(table.digest == key)
        if once and (earlier := work.event(work.connection.scalar(query) or 0)):
            if earlier.body["request"] != once.request:
                raise ChargebookError("That idempotency key was used for another request.")
            return json.loads(work.vault.data(earlier.body["answer"])), True
        if seen:
            _require_unchanged(work, seen)
        answer = act(replace(desk, joined=work))
        if once:
            sealed = work.vault.seal(json.dumps(answer, ensure_ascii=False, default=str))
            work.append(Kind.ANSWERED, {"digest": key, "request": once.request, "answer": sealed})
    return answer, False


def _require_unchanged(work: Work, seen: Seen) -> None:
    cases, wanted, size = schema.cases.c, seen.wanted, log.size(work.connection)
    if seen.event > size:
        raise UnseenChangeError("That is not a state that this store has had. Look again.")
    if wanted.cases and wanted == Filter(wanted.cases):
        wanted = replace(wanted, status="any")
    fits = select(cases.name).where(*breaks.conditions(work, wanted)).limit(1)
    events = schema.log.c
    changes = select(events.seq).where(events.seq > seen.event, events.kind != Kind.COMMENTED.value)
    for table in (schema.versions, schema.acts) if seen.event < size else ():
        own = select(table).where(table.c.key == cases.key, table.c.seq > seen.event)
        if name := work.connection.scalar(fits.where(own.where(table.c.seq.in_(changes)).exists())):
            raise UnseenChangeError(
                f"{name} has changed since you looked, so nothing was done. Look again."
            )
