"""Tries a change on a store's cases, adopts one that is approved, and rolls it back."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from chargebook.book.errors import ChargebookError, StaleError
from chargebook.changes import duel, impact, rounds, subjects
from chargebook.changes.folder import JUDGMENT, Folder
from chargebook.changes.subjects import READER, RULEBOOK, ReaderChoice, Sides
from chargebook.desk import access, typed
from chargebook.desk.access import Desk, Permission
from chargebook.desk.cases import dossiers as stored
from chargebook.desk.cases import judging
from chargebook.desk.cases.dossiers import Dossiers
from chargebook.desk.cases.revising import revise
from chargebook.desk.cases.terms import Shelf
from chargebook.desk.intake.reading import Reading
from chargebook.desk.rules import live
from chargebook.notes.reader import no_progress
from chargebook.pipeline.settings import Settings
from chargebook.rulebook.model import load_rulebook
from chargebook.sources.load import OWN
from chargebook.store.log import Event, Kind
from chargebook.store.standing import CHANGE
from chargebook.store.work import Work

Plan = dict[str, Any]
"""`terms` has the new hash for each old one. `readers` has the reader before and after."""


def _plan(work: Work, shelf: Shelf, sides: Sides) -> Plan:
    if sides.kind == READER:
        choices = [{"reader": e.reader, "llm": e.llm} for e in (sides.before, sides.after)]
        own, was = live.reader(work), Reading(sides.before, work.vault, no_progress).identity
        if own not in (None, was):
            raise ChargebookError(f"The change is from the reader {was}, and the store's is {own}.")
        after = Reading(sides.after, work.vault, no_progress).identity
        return {"subject": READER, "terms": {}, "readers": choices, "identities": [was, after]}
    if sides.kind != RULEBOOK:
        raise ChargebookError("A store keeps no mapping. Give the new one to `chargebook import`.")
    before, new = (load_rulebook(each.rulebook or "") for each in (sides.before, sides.after))
    used, source = live.in_use(work), before.source or OWN
    old = sorted({e for _, e in used if live.is_same(shelf[e].rulebook, before)})
    if source not in dict(used) and live.is_same((first := live.built_in(source)).rulebook, before):
        old.append(shelf.add(first))
    if not old:
        raise ChargebookError("The change's rulebook.toml is not one that this store works by.")
    return {
        "subject": RULEBOOK,
        "terms": {e: shelf.add(replace(shelf[e], rulebook=new)) for e in old},
    }


def _changed(
    work: Work, shelf: Shelf, plan: Plan, settings: Settings
) -> Iterator[tuple[Dossiers, Dossiers]]:
    """The cases that it touches, before and after."""
    reading = None
    if plan["subject"] == READER:
        reading = Reading(
            ReaderChoice(**plan["readers"][1]).applied(settings), work.vault, no_progress
        )
        if reading.identity != plan["identities"][1]:
            raise StaleError(f"The reader {plan['identities'][1]} has changed since it was judged.")
    for cases in stored.every(work):
        if reading:
            before = cases.only(cases["notes"]["key"])
            yield before, reading.read(reading.cleared(before), shelf)
        else:
            before = cases.only(
                cases["cases"].filter(pl.col("terms").is_in(list(plan["terms"])))["key"]
            )
            yield (
                before,
                before.but(
                    cases=before["cases"].with_columns(pl.col("terms").replace(plan["terms"]))
                ),
            )


def _impact(work: Work, shelf: Shelf, plan: Plan, settings: Settings) -> dict[str, Any]:
    none = pl.DataFrame(schema=impact.SCHEMA)
    sides: tuple[list[pl.DataFrame], ...] = [none], [none]
    for pair in _changed(work, shelf, plan, settings):
        for found, cases in zip(sides, pair, strict=True):
            results = (
                judging.judge(*each, work.vault)[1] for each in judging.batches(cases, shelf)
            )
            found += (each.select(impact.KEPT) for each in results)
    return impact.summary(impact.side_by_side(*map(pl.concat, sides)))


def tried(desk: Desk, folder: Folder, settings: Settings) -> dict[str, Any]:
    with subjects.sides(folder, settings) as sides, desk.reading() as work:
        return _impact(work, shelf := Shelf(work), _plan(work, shelf, sides), settings)


def adopt(desk: Desk, folder: Folder, settings: Settings) -> dict[str, Any]:
    """It is judged afresh, since a file can say anything. With accounts, this is a proposal."""
    with desk.reading(Permission.WORK), subjects.sides(folder, settings):
        pass
    judged = rounds.judge(folder, settings)
    if judged["verdict"] != rounds.APPROVE:
        raise ChargebookError(f"Its verdict is {judged['verdict']}. {judged['reason']}")
    with subjects.sides(folder, settings) as sides, desk.writing(Permission.WORK) as work:
        plan = _plan(work, shelf := Shelf(work), sides)
        moved = _impact(work, shelf, plan, settings)
        flips = {(e["before"], e["after"]) for e in moved["moves"] if e["before"] != e["after"]}
        if undeclared := sorted(flips - duel.declared(folder)):
            listed_ = ", ".join(f"{before} -> {after}" for before, after in undeclared)
            raise ChargebookError(f"On this store it flips {listed_}, which is not declared.")
        body = plan | {
            "judgment_sha256": judged["judgment_sha256"],
            "judgment": work.vault.seal(folder.text(JUDGMENT)),
            "impact": moved | {"moves": [each | {"largest": []} for each in moved["moves"]]},
            "follows": live.last_change(work),
        }
        if not work.actor:
            return {"change": take_effect(work, shelf, body, settings).seq, "impact": moved}
        desk.require(work, Permission.PROPOSE)
        met = "; ".join(each["threshold"] for each in judged["thresholds"])
        text = work.vault.seal(f"It met {met}, on {judged['replayed']}.")
        event = work.append(Kind.PROPOSED, body | {"kind": CHANGE, "text": text}, shelf.new)
        return {"proposal": event.seq, "impact": moved}


def take_effect(work: Work, shelf: Shelf, body: Mapping[str, Any], settings: Settings) -> Event:
    """Every case that it touches is reconciled again. Approvals lapse where a result moves."""
    used = sorted({each for _, each in live.in_use(work)} if body["terms"] else ())
    # The same rules may have come in since under another name.
    alike = {
        each: shelf.add(replace(shelf[each], rulebook=shelf[new].rulebook))
        for each in used
        for old, new in body["terms"].items()
        if each not in body.get("kept", ())
        and live.is_same(shelf[each].rulebook, shelf[old].rulebook)
    }
    body = {**body, "terms": alike | body["terms"], "kept": [e for e in used if e not in alike]}
    cases = sum((after for _, after in _changed(work, shelf, dict(body), settings)), Dossiers({}))
    contents = revise(work, shelf, cases, changed=()).contents
    own = {"reader_is": body["identities"][1]} if body["subject"] == READER else {}
    return work.append(Kind.RULES_CHANGED, {**body, **own}, {**shelf.new, **contents})


def roll_back(desk: Desk, number: int, reason: str, settings: Settings) -> int:
    with desk.writing(None) as work:
        desk.require(work, Permission.APPROVE if work.actor else None)
        standing = live.standing_changes(work)
        if number not in [each.seq for each in standing]:
            raise ChargebookError(f"No change {number} stands; see `chargebook change list`.")
        if (event := standing[-1]).seq != number:
            raise ChargebookError(f"Roll back the later change {event.seq} first.")
        body = {name: event.body[name] for name in ("subject", "judgment_sha256", "kept")}
        body |= {
            name: event.body[name][::-1] for name in ("readers", "identities") if name in event.body
        }
        body |= {"terms": {new: old for old, new in event.body["terms"].items()}}
        body |= {
            "rolls_back": number,
            "text": work.vault.seal(typed.words(reason, "A reason"), "note"),
        }
        return take_effect(work, Shelf(work), body, settings).seq


def listed(desk: Desk) -> list[dict[str, Any]]:
    with desk.reading() as work:
        names, standing = access.names(work), {each.seq for each in live.standing_changes(work)}
        return [
            {
                "change": each.seq,
                "at": each.at,
                "by": names.get(each.actor),
                "subject": each.body["subject"],
            }
            | {"flipped": each.body["impact"]["flipped"], "rolled_back": each.seq not in standing}
            | {
                "judgment_sha256": each.body["judgment_sha256"],
                "judgment": work.vault.text(each.body["judgment"]),
            }
            for each in work.events(Kind.RULES_CHANGED)
            if not each.body.get("rolls_back")
        ]
