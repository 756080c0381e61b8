"""One case, as at any day and as it was known on any day, with its history. No model is used."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

import polars as pl
from sqlalchemy import select

from chargebook.book.errors import NotFoundError
from chargebook.book.money import to_decimal
from chargebook.book.results import RESULTS
from chargebook.book.tables import Book
from chargebook.desk import access, breaks, evidence, notes, proposals, typed
from chargebook.desk.access import Desk
from chargebook.desk.cases import dossiers as stored
from chargebook.desk.cases import judging
from chargebook.desk.cases.dossiers import ROWS, Dossiers
from chargebook.desk.cases.terms import Shelf
from chargebook.desk.intake.rows import named
from chargebook.store import log, schema, standing
from chargebook.store.log import Event, Kind
from chargebook.store.vault import MARK
from chargebook.store.work import Work

_NOT_SHOWN = {"key", "name", "source", "row", "claims", "read_by", "text", "desk", "author"}


def show(
    desk: Desk, case: str, as_at: date | None = None, known_on: date | None = None
) -> dict[str, Any]:
    with desk.reading() as work:
        key = typed.key_of(case)
        events, versions = _events(work, key, known_on)
        if not (versions and versions[max(versions)]["page"]):
            when = f" on {known_on}" if known_on else ""
            raise NotFoundError(f"The store {'had' if known_on else 'has'} no case {case!r}{when}.")
        dossiers = {seq: stored.read(work, [each]) for seq, each in versions.items()}
        dossier = dossiers[max(dossiers)]
        own_day = dossier["cases"]["as_at"][0]
        if as_at:
            dossier = dossier.but(cases=dossier["cases"].with_columns(as_at=as_at))
        terms = Shelf(work)[dossier["cases"]["terms"][0]]
        judged, results = judging.judge(dossier, terms, work.vault, timeline=True)
        result = results.select(*RESULTS, "timeline").row(0, named=True)
        began = min((each["date"] for each in result["timeline"]), default=date.min)
        if as_at and as_at < min(began, own_day):
            raise NotFoundError(f"{result['case']} had not begun by {as_at}; it starts on {began}.")
        now = standing.cases_of(work.connection, [key])[key]
        is_current = (
            as_at in (None, own_day) and str(known_on or date.max) >= log.now().isoformat()[:10]
        )
        ruling = now["ruling"] if is_current else None
        return result | {
            "verdict": ruling or result["verdict"],
            "overridden_from": ruling and result["verdict"],
            "why": f"Overridden from {result['verdict']}. " * bool(ruling) + result["why"],
            "is_current": is_current,
            "version": max(versions),
            "seen": max(each.seq for each in events),
            "rulebook_version": dossier["cases"]["terms"][0][:12],
            "break": breaks.described(work, [now])[0] if is_current and now["status"] else None,
            "notes": notes.described(dossier, judged),
            "sources": list(_sources(judged.book)),
            "evidence": evidence.among(work, events),
            "history": list(_history(work, events, versions, dossiers)),
        }


def _sources(book: Book) -> Iterator[dict[str, Any]]:
    for name in ("cases", *ROWS[:-1]):
        for number, row in enumerate(getattr(book, name).to_dicts(), start=1):
            record = row.get("id") or row.get("case") or f"note {number}"
            yield {"record": record, "source": row["source"], "row": row["row"]}


def _events(
    work: Work, key: str, known_on: date | None
) -> tuple[list[Event], dict[int, dict[str, Any]]]:
    rows = work.connection.execute(select(schema.versions).where(schema.versions.c.key == key))
    versions = {row["seq"]: dict(row) for row in rows.mappings()}
    acts = work.connection.scalars(select(schema.acts.c.seq).where(schema.acts.c.key == key))
    end = str(known_on + timedelta(1)) if known_on and known_on < date.max else "never"
    found = (work.event(seq) for seq in sorted({*versions, *acts}))
    events = [each for each in found if each and each.at < end]
    return events, {each.seq: versions[each.seq] for each in events if each.seq in versions}


def _history(
    work: Work,
    events: list[Event],
    versions: dict[int, dict[str, Any]],
    dossiers: dict[int, Dossiers],
) -> Iterator[dict[str, Any]]:
    names, before = access.names(work), Dossiers({})
    for event in events:
        details = list(_acts(work, event, names))
        if version := versions.get(event.seq):
            after, gap = dossiers[event.seq], version["gap_minor"]
            if before.keys.len() and after.keys.len():
                details += _changes(before, after)
            figure = (
                "unknown"
                if gap is None
                else f"{to_decimal(gap, version['currency'])} {version['currency']}"
            )
            details.append(
                f"{version['verdict']}, gap {figure}" if version["page"] else "left the book"
            )
            before = after
        yield {"event": event.seq, "at": event.at, "by": names.get(event.actor)} | {
            "kind": event.kind,
            "details": details,
        }


def _acts(work: Work, event: Event, names: dict[str | None, str | None]) -> Iterator[str]:
    body = event.body
    if event.kind == Kind.ASSIGNED:
        yield f"to {names[body['owner']] or 'nobody'}"
    elif event.kind == Kind.REVIEWED:
        yield f"{body['action']} note {', '.join(map(str, body['notes']))}"
    elif event.kind == Kind.EVIDENCE_ATTACHED:
        yield f"evidence {event.seq}: {body['code']}"
    elif event.kind == Kind.UNDONE:
        yield f"import {body['import']}"
    elif event.kind == Kind.PROPOSED:
        yield proposals.summary(body)
    elif "proposal" in body:
        yield f"{body['kind']} {body['proposal']}"
    if body.get("text"):
        yield f"“{work.vault.text(body['text'])}”"


def _changes(before: Dossiers, after: Dossiers) -> Iterator[str]:
    for name in ROWS[:-1]:
        was, now = (
            {e["name"]: e for e in named(name, each[name]).to_dicts()} for each in (before, after)
        )
        for id_, row in (was | now).items():
            label = f"{name[:-1]} {row.get('id', '')}".strip()
            if id_ not in was or id_ not in now:
                yield f"{label} {'added' if id_ in now else 'removed'}"
            elif changed := _differences(was[id_], row):
                yield f"{label}: {changed}"
    columns = pl.col("^.*_minor$", "currency")
    if changed := _differences(
        *(e["cases"].select(columns).row(0, named=True) for e in (before, after))
    ):
        yield f"register: {changed}"


def _differences(was: dict[str, Any], now: dict[str, Any]) -> str:
    def shown(row: dict[str, Any], name: str) -> object:
        if name.endswith("_minor") and row[name] is not None:
            return to_decimal(
                row[name], row["original_currency" if "original" in name else "currency"]
            )
        return "other text" if str(row[name]).startswith(MARK) else row[name]

    return ", ".join(
        f"{name.removesuffix('_minor')} {shown(was, name)} to {shown(now, name)}"
        for name in now
        if name not in _NOT_SHOWN and was[name] != now[name]
    )
