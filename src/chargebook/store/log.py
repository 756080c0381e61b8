"""Events, each chained by hash to the one before."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from chargebook.book.errors import StoreError
from chargebook.store import schema

BEFORE_ALL = "0" * 64


class Kind(StrEnum):
    CREATED = "created"
    IMPORTED = "imported"
    UNDONE = "undone"
    ASSIGNED = "assigned"
    COMMENTED = "commented"
    SAMPLED = "sampled"
    REVIEWED = "reviewed"
    PROPOSED = "proposed"
    APPROVED = "approved"
    REJECTED = "rejected"
    PERIOD_CLOSED = "period_closed"
    PERIOD_REOPENED = "period_reopened"
    EXPORTED = "exported"
    ACCOUNT_SET = "account_set"
    TOKEN_ISSUED = "token_issued"
    TOKENS_REVOKED = "tokens_revoked"
    LIMIT_SET = "limit_set"
    ERASED = "erased"
    REBUILT = "rebuilt"
    VIEW_SET = "view_set"
    ENFORCEMENT_SET = "enforcement_set"
    RULES_CHANGED = "rules_changed"
    ANSWERED = "answered"
    EVIDENCE_ATTACHED = "evidence_attached"


class Row(NamedTuple):
    """An event as it is stored and hashed."""

    seq: int
    at: str
    kind: str
    actor: str | None
    body: str
    previous: str
    hash: str = ""

    def digest(self) -> str:
        written = json.dumps(self[:-1], separators=(",", ":"), default=repr)
        return hashlib.sha256(written.encode()).hexdigest()

    def event(self) -> "Event":
        """Raises `StoreError` for a row that has been altered."""
        with suppress(ValueError, TypeError):
            if self.hash == self.digest() and isinstance(body := json.loads(self.body), dict):
                return Event(self.seq, self.at, self.kind, self.actor, body, self.hash)
        raise StoreError(f"Row {self.seq} of the log is damaged; run `chargebook log verify`.")


@dataclass(frozen=True, slots=True)
class Event:
    seq: int
    at: str
    kind: str
    actor: str | None
    body: dict[str, Any]
    hash: str

    @property
    def contents(self) -> dict[str, str]:
        """The hashes of what it binds, by name."""
        return dict(self.body.get("contents", {}))


class BrokenError(Exception):
    def __init__(self, row: int | None, reason: str) -> None:
        super().__init__(reason)
        self.row = row


def now() -> datetime:
    return datetime.now(UTC)


def head(connection: Connection) -> Row | None:
    last = connection.execute(select(schema.log).order_by(schema.log.c.seq.desc()).limit(1)).first()
    return Row(*last) if last else None


def size(connection: Connection) -> int:
    return connection.scalar(select(func.max(schema.log.c.seq))) or 0


def append(connection: Connection, kind: Kind, actor: str | None, body: dict[str, Any]) -> Event:
    """The caller holds the write lock. Times never go back, whichever machine's clock is used."""
    last = head(connection) or Row(0, "", "", None, "", "", BEFORE_ALL)
    at = max(now().isoformat(timespec="seconds"), last.at)
    written = json.dumps(body, separators=(",", ":"), sort_keys=True, default=str)
    row = Row(last.seq + 1, at, kind.value, actor, written, last.hash)
    row = row._replace(hash=row.digest())
    connection.execute(schema.log.insert().values(row._asdict()))
    return row.event()


def rows(connection: Connection, *where: ColumnElement[bool]) -> list[Row]:
    query = select(schema.log).where(*where).order_by(schema.log.c.seq)
    return [Row(*each) for each in connection.execute(query)]


def chained(found: Iterable[Row]) -> Iterator[Event]:
    """Raises `BrokenError` at the first row that was edited, removed or moved."""
    previous, expected = BEFORE_ALL, 0
    for expected, row in enumerate(found, start=1):
        if row.seq != expected:
            raise BrokenError(expected, f"Row {expected} is missing or out of its place.")
        if row.hash != row.digest():
            raise BrokenError(expected, f"Row {expected} does not match its hash.")
        if row.previous != previous:
            raise BrokenError(expected, f"Row {expected} does not follow from the row before.")
        previous = row.hash
        try:
            event = row.event()
        except StoreError as error:
            raise BrokenError(expected, f"Row {expected} holds no event.") from error
        yield event
    if not expected:
        raise BrokenError(1, "The log is empty.")
