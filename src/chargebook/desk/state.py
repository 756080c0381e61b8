"""Where the log, the periods and the journals' exports stand."""

from typing import Any

from sqlalchemy import func, select

from chargebook.desk import access, statements
from chargebook.desk.access import Desk
from chargebook.store import log, schema, standing
from chargebook.store.log import Kind


def of_the_log(desk: Desk, before: int | None = None, limit: int = 50) -> dict[str, Any]:
    """Its events come newest first, and `next` is the `before` of the older ones."""
    with desk.reading() as work:
        head, names = log.head(work.connection), access.names(work)
        size = head.seq if head else 0
        last = min(before - 1, size) if before else size
        rows = log.rows(work.connection, schema.log.c.seq.between(last - limit + 1, last))
        return {
            "size": size,
            "head": head and head.hash,
            "writes_stopped": work.connection.scalar(select(schema.applied.c.halted)),
            "events": [_described(each, names) for each in reversed(rows)],
            "next": last - limit + 1 if last > limit else None,
        }


def whole_log(desk: Desk) -> list[dict[str, Any]]:
    """Newest first, each with its body."""
    with desk.reading() as work:
        names, rows = access.names(work), log.rows(work.connection)
        return [_described(e, names) | {"body": e.event().body} for e in reversed(rows)]


def _described(row: log.Row, names: dict[str | None, str | None]) -> dict[str, Any]:
    by = names.get(row.actor)
    return {"event": row.seq, "at": row.at, "kind": row.kind, "by": by, "hash": row.hash}


def closed_periods(desk: Desk) -> list[dict[str, Any]]:
    """Newest first."""
    with desk.reading() as work:
        names = access.names(work)
        return [
            {"from": (signed := each.body["statement"])["from"], "until": signed["until"]}
            | {name: names.get(signed[name]) for name in ("proposed_by", "approved_by")}
            | {"at": each.at}
            for each in reversed(statements.closed(work))
        ]


def journal_exports(desk: Desk) -> list[dict[str, Any]]:
    """Newest first, without their repeats."""
    with desk.reading() as work:
        names = access.names(work)
        return [
            {"export": each.seq, "at": each.at, "by": names.get(each.actor)}
            | {"journals": len(each.body["journals"]), "format": each.body["format"]}
            for each in reversed(work.events(Kind.EXPORTED))
            if each.body["journals"]
        ]


def journals_waiting(desk: Desk) -> int:
    table = schema.proposals.c
    query = select(func.count()).where(
        table.status == standing.APPROVED, table.kind == standing.JOURNAL
    )
    with desk.reading() as work:
        return work.connection.scalar(query) or 0
