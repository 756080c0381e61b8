"""Finds the cases that an import touches, and reconciles those alone."""

from dataclasses import replace
from datetime import date

import polars as pl
from sqlalchemy import select

from chargebook.desk.cases.dossiers import Dossiers
from chargebook.desk.cases.keys import among
from chargebook.desk.cases.revising import Revision, revise
from chargebook.desk.cases.terms import Shelf
from chargebook.desk.intake.merging import differing
from chargebook.desk.intake.reading import Reading
from chargebook.desk.intake.receiving import Received
from chargebook.desk.rules import live
from chargebook.guard.limits import GuardSettings
from chargebook.notes.reader import Progress
from chargebook.pipeline.settings import Settings
from chargebook.sources.load import OWN
from chargebook.store import schema
from chargebook.store.work import Work


def revised(
    work: Work, shelf: Shelf, received: Received, settings: Settings, progress: Progress
) -> tuple[Revision, dict[str, str | None]]:
    gathering = received.gathering
    after = _on_todays_terms(shelf, received, settings, _wake(work, received, settings.as_at))
    before = gathering.before
    reading = Reading(settings, work.vault, progress, has_notes=bool(after["notes"].height))
    changed = differing(after, before)
    was = before["cases"].select("key", "terms")
    identity = reading.identity if after["notes"].height else None
    moved = after["cases"].join(was, on="key", how="left").select("origin", "terms_right", "terms")
    named = [(name, None, each["terms"]) for name, each in received.sources.items()]
    live.require_live(work, shelf, [*named, *moved.unique().rows()], identity)
    rejudged = after["cases"].join(was, on=["key", "terms"], how="anti")["key"]
    touched = {*changed, *rejudged, *reading.unread(after.only(gathering.delivered))}
    woken = {
        key
        for key, as_at in after["cases"].select("key", pl.col("as_at").cast(pl.String)).iter_rows()
        if key not in touched and (gathering.known[key]["wakes_on"] or "never") <= as_at
    }
    after = reading.read(after.only(touched | woken), shelf)
    progress("Reconciling cases", 0, after.keys.len())
    removed = _no_longer_made(work, received)
    revision = revise(work, shelf, after, changed=changed.to_list(), woken=woken, removed=removed)
    progress("Reconciling cases", after.keys.len(), after.keys.len())
    return revision, {"reader": reading.label, "reader_is": identity}


def _wake(work: Work, received: Received, as_at: date | None) -> Dossiers:
    """Moves on the cases for which something has fallen due, though no row of theirs has come."""
    gathering, table, day = received.gathering, schema.cases, as_at or date.today()
    due = select(table.c.key).where(table.c.wakes_on <= str(day), table.c.origin == OWN)
    keys = set(work.connection.scalars(due if as_at else due.where(table.c.is_pinned == 0)))
    keys = set() if received.sources.keys() - {OWN} else keys - gathering.delivered
    gathering.fetch(keys)
    is_due = among("key", keys)
    moved = pl.max_horizontal("as_at", pl.when(is_due).then(day))
    return gathering.after.but(cases=gathering.after["cases"].with_columns(as_at=moved))


def _on_todays_terms(
    shelf: Shelf, received: Received, settings: Settings, after: Dossiers
) -> Dossiers:
    """A stored case keeps its rulebook and its guard, unless the import names others."""
    is_delivered = among("key", received.gathering.delivered)
    terms = pl.col("terms")
    for origin, old in (
        after["cases"].filter(is_delivered).select("origin", "terms").unique().rows()
    ):
        new = shelf[old]
        if origin != OWN and origin in received.sources:
            new = shelf[received.sources[origin]["terms"]]
        elif origin == OWN and received.chosen:
            new = replace(new, rulebook=received.chosen)
        if settings.guard != GuardSettings():
            new = replace(new, guard=settings.guard)
        if new != shelf[old]:
            is_it = is_delivered & (pl.col("origin") == origin) & (pl.col("terms") == old)
            terms = pl.when(is_it).then(pl.lit(shelf.add(new))).otherwise(terms)
    return after.but(cases=after["cases"].with_columns(terms=terms))


def _no_longer_made(work: Work, received: Received) -> set[str]:
    """A processor's later files can show that two of its cases are one."""
    table, processors = schema.cases, received.sources.keys() - {OWN}
    query = select(table.c.key).where(table.c.origin.in_(processors), table.c.page.is_not(None))
    return set(work.connection.scalars(query) if processors else ()) - received.gathering.delivered
