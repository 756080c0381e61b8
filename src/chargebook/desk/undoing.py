"""Undoes an import by a later event. Its evidence stays in the log."""

from typing import Any

import polars as pl
from sqlalchemy import select

from chargebook.book.errors import ChargebookError
from chargebook.desk import typed
from chargebook.desk.access import Desk, Permission
from chargebook.desk.cases import dossiers as stored
from chargebook.desk.cases.dossiers import Dossiers
from chargebook.desk.cases.revising import revise
from chargebook.desk.cases.terms import Shelf
from chargebook.desk.intake.merging import differing
from chargebook.desk.intake.past import ORPHANS, Past, standing_imports
from chargebook.desk.intake.rows import named
from chargebook.desk.rules import live as live_rules
from chargebook.sources.load import OWN
from chargebook.store import bulk, schema, standing
from chargebook.store.log import Event, Kind
from chargebook.store.work import Work


def undo(desk: Desk, number: int, reason: str) -> int:
    """Each case goes back to its version before the import, and keeps its reviews."""
    with desk.writing(Permission.ADMIN) as work:
        live = standing_imports(work)
        if not (event := next((each for each in live if each.seq == number), None)):
            raise ChargebookError(f"No import {number} stands; see `chargebook imports`.")
        if later := [
            str(e.seq) for e in reversed(live) if e.seq > number and _rests_on(work, e, event)
        ]:
            raise ChargebookError(
                f"Later imports have the same cases. Undo {', '.join(later)} first, "
                "and then import their files again."
            )
        is_enforced, rules = bool(live_rules.enforcement(work)), _rules(work)
        keys = (
            work.contents.frame(event, "outcomes")["key"].to_list()
            if "outcomes" in event.contents
            else []
        )
        now = stored.read(work, standing.cases_of(work.connection, keys).values())
        keeps_rules = is_enforced or (live_rules.last_change(work) or 0) > number
        before = stored.read(work, _versions_before(work, keys, number))
        before = _with_readings(before, now, of_any_reader=keeps_rules)
        if keeps_rules:
            terms = now["cases"].select("key", "terms")
            before = before.but(
                cases=before["cases"].update(terms, on="key", maintain_order="left")
            )
        changed, removed = differing(before, now).to_list(), set(keys) - set(before.keys)
        revision = revise(work, Shelf(work), before, changed=changed, removed=removed)
        text = work.vault.seal(typed.words(reason, "A reason"), "note")
        work.append(Kind.UNDONE, {"import": number, "text": text}, revision.contents)
        if is_enforced and any(rules[name] != each for name, each in _rules(work).items()):
            raise ChargebookError(
                "Undoing it would bring back an earlier rulebook or reader, which this store "
                "allows only by a judgment."
            )
    return len(keys)


def _rules(work: Work) -> dict[str, object]:
    """What the next import would go by."""
    shelf, reader = Shelf(work), live_rules.reader(work)
    terms = {name: shelf[each["terms"]] for name, each in Past(work).sources.items()}
    found = {k: (live_rules.nameless(v.rulebook), v.guard) for k, v in terms.items()}
    return {**found, **({"reader": reader} if reader else {})}


def _rests_on(work: Work, later: Event, earlier: Event) -> bool:
    processors = (later.body["sources"].keys() & earlier.body["sources"].keys()) - {OWN}
    if processors or (ORPHANS in later.contents and ORPHANS in earlier.contents):
        return True
    ours, theirs = (work.contents.frame(each, "delivered") for each in (earlier, later))
    return bool(ours.join(theirs, on="key", how="semi").height)


def _versions_before(work: Work, keys: list[str], seq: int) -> list[dict[str, Any]]:
    table = schema.versions
    query = select(table).where(bulk.one_of(work.connection, table.c.key, keys), table.c.seq < seq)
    rows = work.connection.execute(query.order_by(table.c.seq)).mappings()
    return list({each["key"]: dict(each) for each in rows}.values())


def _with_readings(before: Dossiers, now: Dossiers, *, of_any_reader: bool) -> Dossiers:
    kept = named("notes", now["notes"]).filter(
        of_any_reader | pl.col("read_by").is_in(stored.REVIEWED)
    )
    later = kept.select("key", "name", "read_by", "claims", is_kept=True)
    notes = named("notes", before["notes"]).join(
        later, on=["key", "name"], how="left", maintain_order="left"
    )
    return before.but(
        notes=notes.with_columns(
            pl.when("is_kept").then(f"{each}_right").otherwise(each).alias(each)
            for each in ("read_by", "claims")
        )
    )
