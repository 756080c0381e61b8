"""What each kind of event does to the projections, as it is written or as it is replayed."""

from collections.abc import Iterable

import polars as pl
from sqlalchemy import Connection, Table, Update

from chargebook.store import bulk, schema, standing
from chargebook.store.contents import Contents
from chargebook.store.log import Event, Kind

_DECISIONS = (Kind.APPROVED, Kind.REJECTED, Kind.PERIOD_CLOSED, Kind.PERIOD_REOPENED)


def rebuild(connection: Connection, events: Iterable[Event], contents: Contents) -> None:
    for table in schema.PROJECTIONS.sorted_tables:
        connection.execute(table.delete())
    for event in events:
        apply(connection, event, contents)


def apply(connection: Connection, event: Event, contents: Contents) -> None:
    seq, body = event.seq, event.body

    def add(table: Table, rows: pl.DataFrame) -> None:
        rows = rows.with_columns(seq=seq).select(each.name for each in table.columns)
        bulk.insert(connection, table, rows.iter_rows())

    if "outcomes" in event.contents:
        standing.revise(connection, seq, contents.frame(event, "outcomes"))
    for table in (schema.positions, schema.files):
        if table.name in event.contents:
            add(table, contents.frame(event, table.name))
    keys = [body["key"]] if body.get("key") else []
    if "cases" in event.contents:
        keys = contents.frame(event, "cases")["key"].to_list()
    bulk.insert(connection, schema.acts, ((each, seq) for each in keys))
    if event.kind in _DECISIONS or (event.kind == Kind.RULES_CHANGED and "proposal" in body):
        status = standing.REJECTED if event.kind == Kind.REJECTED else standing.APPROVED
        decided = _proposals(body["proposal"]).values(status=status, checker=event.actor)
        connection.execute(decided.values(decided_by=seq))
    _apply_its_own(connection, event, keys)
    connection.execute(schema.applied.update().values(seq=seq, hash=event.hash))


def _apply_its_own(connection: Connection, event: Event, keys: list[str]) -> None:
    seq, body, run = event.seq, event.body, connection.execute
    cases, samples, tokens = schema.cases, schema.samples, schema.tokens
    match event.kind:
        case Kind.CREATED:
            run(schema.applied.insert().values(seq=seq))
        case Kind.UNDONE:
            run(schema.files.delete().where(schema.files.c.seq == body["import"]))
        case Kind.ASSIGNED:
            chosen = bulk.one_of(connection, cases.c.key, keys)
            run(cases.update().where(chosen).values(owner=body["owner"]))
        case Kind.SAMPLED:
            bulk.insert(connection, samples, ((each, seq, 0, 0, 0) for each in keys))
        case Kind.REVIEWED:
            marks = {name: 1 for name in ("is_done", "is_misread", "is_wrong") if body[name]}
            if marks:
                run(samples.update().where(samples.c.key == body["key"]).values(marks))
        case Kind.PROPOSED:
            row = seq, body["kind"], body.get("key"), standing.PENDING, event.actor
            bulk.insert(connection, schema.proposals, [(*row, None, None, None)])
        case Kind.APPROVED if body["kind"] != standing.JOURNAL:
            standing.decide(connection, seq, body)
        case Kind.PERIOD_CLOSED | Kind.PERIOD_REOPENED:
            run(schema.applied.update().values(closed_until=body["closed_until"]))
        case Kind.EXPORTED:
            for each in body["journals"]:
                run(_proposals(each).values(status=standing.EXPORTED, exported_by=seq))
        case Kind.TOKEN_ISSUED:
            run(tokens.insert().values(digest=body["digest"], account=event.actor, seq=seq))
        case Kind.EVIDENCE_ATTACHED:
            own = {name: body[name] for name in ("key", "entry", "charge")}
            run(schema.evidence.insert().values(seq=seq, **own))
        case Kind.ANSWERED:
            run(schema.answers.insert().values(digest=body["digest"], seq=seq))
        case Kind.TOKENS_REVOKED:
            run(tokens.delete().where(tokens.c.seq.in_(body["tokens"])))
        case Kind.ACCOUNT_SET if "password" in body or body.get("is_disabled"):
            run(tokens.delete().where(tokens.c.account == body["account"]))


def _proposals(seq: int) -> Update:
    return schema.proposals.update().where(schema.proposals.c.seq == seq)
