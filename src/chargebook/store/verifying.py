"""Checks a store, in this order, and stops at the first fault.

1. Each row of the log has its place and its hash, and follows from the one before.
2. Every content that a row binds is there, unaltered.
3. The log extends the checkpoint, whose signature holds.
4. Every text that a row binds is in the vault, as it was or as an erasure left it.
5. Replaying the log gives the projections.
"""

import hashlib
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import polars as pl
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from sqlalchemy import Connection, Table, inspect, select

from chargebook.book.errors import StoreError
from chargebook.store import log, projections, schema, signing, vault
from chargebook.store.database import Database, Store, url_of
from chargebook.store.log import BrokenError, Event, Kind
from chargebook.store.work import Work

_REBUILD = "Run `chargebook log rebuild`."
Fetch = Callable[[Iterable[str]], Iterable[tuple[str, bytes]]]
"""Gives each content by its hash, and raises `StoreError` for one that is missing or altered."""


@dataclass(frozen=True, slots=True)
class Verdict:
    status: Literal["anchored", "unanchored", "broken"]
    size: int
    first_broken_row: int | None = None
    reason: str | None = None
    anchored_size: int | None = None


class UnsoundError(StoreError):
    """The store is not what its log says."""

    def __init__(self, reason: str, advice: str) -> None:
        super().__init__(f"{reason} {advice}")
        self.reason = reason


def verify(
    store: Store, checkpoint: signing.Signed | None = None, pinned: Ed25519PublicKey | None = None
) -> Verdict:
    """A fault also stops all writes, unless it could be the checkpoint's."""
    try:
        with store.reading() as work:
            rows = log.rows(work.connection)
            events = sound_events(rows, work.contents.get_all)
            try:
                if checkpoint is not None:
                    require_extends(events, checkpoint, pinned)
            except BrokenError as error:
                return Verdict("broken", len(rows), error.row, str(error))
            _require_texts(work, events)
            mismatch = _mismatch(work, events)
    except BrokenError as error:
        _halt(store, f"The log is broken. {error}")
        return Verdict("broken", len(rows), error.row, str(error))
    if mismatch:
        _halt(store, mismatch)
        return Verdict("broken", len(rows), None, f"{mismatch} {_REBUILD}")
    if checkpoint is None:
        return Verdict("unanchored", len(rows))
    return Verdict("anchored", len(rows), anchored_size=checkpoint["size"])


def _halt(store: Store, reason: str) -> None:
    # An auditor may have no right to write.
    with suppress(StoreError), store.locked() as work:
        work.connection.execute(schema.applied.update().values(halted=reason))


@contextmanager
def halting(store: Store) -> Iterator[None]:
    """Goes around a transaction. If that finds the store unsound, all writes stop."""
    try:
        yield
    except UnsoundError as error:
        _halt(store, error.reason)
        raise


def sound_record(work: Work) -> list[Event]:
    """The whole log. Raises `UnsoundError` unless it and all that it binds are sound."""
    try:
        events = sound_events(log.rows(work.connection), work.contents.get_all)
        _require_texts(work, events)
    except BrokenError as error:
        raise UnsoundError(f"The log is broken. {error}", "Restore a backup.") from error
    return events


def sound_store(work: Work) -> list[Event]:
    """As `sound_record`, for whoever signs a figure: the projections must be the log's too."""
    events = sound_record(work)
    if mismatch := _mismatch(work, events):
        raise UnsoundError(mismatch, _REBUILD)
    return events


def rebuild(store: Store, identify: Callable[[Work], None] | None = None) -> int:
    """It records what was wrong. `identify` sets the actor, once the tokens can be trusted."""
    with halting(store), store.locked() as work:
        events = sound_record(work)
        mismatch = _mismatch(work, events)
        schema.PROJECTIONS.create_all(work.connection)
        projections.rebuild(work.connection, events, work.contents)
        if identify:
            identify(work)
        work.append(Kind.REBUILT, {"found": mismatch})
    return len(events)


def bound_hashes(events: Iterable[Event], fetch: Fetch) -> set[str]:
    """Of every content that the events bind, with the pages that their outcomes name."""
    found: set[str] = set()
    for event in events:
        found.update(event.contents.values())
        if outcomes := event.contents.get("outcomes"):
            pages = pl.read_parquet(dict(fetch([outcomes]))[outcomes], columns=["page"])["page"]
            found.update(pages.drop_nulls().unique())
    return found


def sound_events(rows: Iterable[log.Row], fetch: Fetch) -> list[Event]:
    events = []
    for event in log.chained(rows):
        try:
            for _ in fetch(bound_hashes([event], fetch)):
                pass
        except StoreError as error:
            raise BrokenError(event.seq, f"Row {event.seq} binds what is lost. {error}") from error
        events.append(event)
    return events


def require_extends(
    events: Sequence[Event], checkpoint: signing.Signed, pinned: Ed25519PublicKey | None
) -> None:
    signing.require_signed(signing.CHECKPOINT, checkpoint, pinned)
    size = checkpoint.get("size")
    if checkpoint.get("log_id") != events[0].body.get("id") or not isinstance(size, int):
        raise BrokenError(1, "The checkpoint is of another log, or this one was made afresh.")
    # A chain with its tail cut off still links up, so length comes first.
    if len(events) < size:
        reason = f"The log has {len(events)} rows, and had {size} at the checkpoint."
        raise BrokenError(len(events) + 1, reason)
    if events[max(size, 1) - 1].hash != checkpoint.get("head"):
        raise BrokenError(None, f"The log was rewritten at or before row {size}.")


def _require_texts(work: Work, events: Sequence[Event]) -> None:
    expected: dict[str, tuple[int, str, int | None]] = {}
    for event in events:
        if "sealed" in event.contents:
            refs = work.contents.frame(event, "sealed")["ref"]
            expected |= {ref: (event.seq, ref, None) for ref in refs}
        if event.kind == Kind.ERASED:
            left = work.contents.frame(event, "erased").iter_rows()
            expected |= {ref: (event.seq, digest, event.seq) for ref, digest in left}
    for each in work.connection.execute(select(schema.vault)):
        if each.ref not in expected:
            raise BrokenError(None, "The vault holds a text that no row binds.")
        data = each.data if isinstance(each.data, bytes) else b""
        found = vault.reference(str(each.salt), data), each.erased_by
        if found == expected[each.ref][1:] and each.lookup == vault.lookup(str(each.kind), data):
            del expected[each.ref]
    if expected:
        row = min(seq for seq, _, _ in expected.values())
        raise BrokenError(row, f"A text that row {row} binds is missing or altered.")


def _mismatch(work: Work, events: Sequence[Event]) -> str | None:
    present = inspect(work.connection).get_table_names()
    if schema.applied.name in present and (
        halted := work.connection.scalar(select(schema.applied.c.halted))
    ):
        return str(halted)
    with (
        tempfile.TemporaryDirectory() as folder,
        Database(url_of(Path(folder, "replay"))) as scratch,
        scratch.reading() as replay,
    ):
        schema.PROJECTIONS.create_all(replay.connection)
        projections.rebuild(replay.connection, events, work.contents)
        for name, table in schema.PROJECTIONS.tables.items():
            if name not in present or _sum(work.connection, table) != _sum(
                replay.connection, table
            ):
                return f"The projection {name} differs from what the log gives."
    return None


def _sum(connection: Connection, table: Table) -> int:
    """The same for the same rows in any order."""
    rows = connection.execute(select(table))
    return sum(int.from_bytes(hashlib.sha256(repr(tuple(e)).encode()).digest()) for e in rows)
