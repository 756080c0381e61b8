"""A person confirms or corrects what a note was read to say. Their reading wins from then on."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import polars as pl
from sqlalchemy import select

from chargebook.book.claims import EFFECTS_ON, Effect, Kind
from chargebook.book.errors import ChargebookError, StaleError
from chargebook.desk import typed
from chargebook.desk.access import Desk, Permission
from chargebook.desk.cases import dossiers as stored
from chargebook.desk.cases import judging
from chargebook.desk.cases.dossiers import (
    CLAIM,
    CONFIRMED,
    CORRECTED,
    REVIEWED,
    UNSECONDED,
    Dossiers,
)
from chargebook.desk.cases.revising import revise
from chargebook.desk.cases.terms import Shelf
from chargebook.desk.notes import believed
from chargebook.rulebook.engine import Judgement
from chargebook.store import log, schema
from chargebook.store.work import Work

_Claim = dict[str, Any]
_SIX_FIELDS = ("events", "decisions", "reversed", "gap_minor", "exceptions", "candidate")


@dataclass(frozen=True, slots=True)
class Said:
    """What a person says that a note claims."""

    effect: str
    subject: str
    day: date | None


def review(
    desk: Desk,
    case: str,
    notes: Sequence[int] = (),
    said: Sequence[Said] | None = None,
    *,
    version: int | None = None,
    saves: bool = True,
) -> dict[str, Any]:
    """Confirms the notes, or all of them. With `said`, corrects one note to just those claims.

    `version` is the one that the person saw. Returns the result before and after.
    """
    with (desk.writing if saves else desk.reading)(Permission.WORK) as work:
        row, shelf = typed.case(work, case), Shelf(work)
        _require_version(work, row["key"], version)
        dossier = stored.read(work, [row])
        terms = shelf[dossier["cases"]["terms"][0]]
        judged, before = judging.judge(dossier, terms, work.vault)
        numbers, read = _numbers(dossier, notes, is_correction=said is not None), believed(judged)
        rows, is_misread = dossier["notes"].to_dicts(), False
        is_second = _is_second_person(work, row["key"])
        for number in numbers:
            note, was = rows[number], read.get(number, [])
            now = was if said is None else [_claim(each, number, judged) for each in said]
            is_misread = _meaning(now) != _meaning(was) and note["read_by"] is not None
            note |= _reviewed(note, was, now, has_accounts=bool(work.actor), is_second=is_second)
        dossier = dossier.but(notes=pl.DataFrame(rows, stored.SCHEMAS["notes"]))
        after = judging.judge(dossier, terms, work.vault)[1]
        is_wrong = not before.select(_SIX_FIELDS).equals(after.select(_SIX_FIELDS))
        if saves:
            revision = revise(work, shelf, dossier, changed=[row["key"]] * is_wrong)
            body = {"key": row["key"], "notes": [each + 1 for each in numbers]}
            body |= {"action": CONFIRMED if said is None else CORRECTED}
            body |= {"is_done": all(each["read_by"] in REVIEWED for each in rows)}
            work.append(
                log.Kind.REVIEWED,
                body | {"is_misread": is_misread, "is_wrong": is_wrong},
                revision.contents,
            )
    shown = ("verdict", "gap_amount", "currency", "review")
    return {"case": row["name"], "saved": saves} | {
        name: each.select(shown).row(0, named=True)
        for name, each in (("before", before), ("after", after))
    }


def _reviewed(
    note: dict[str, Any],
    was: list[_Claim],
    now: list[_Claim],
    *,
    has_accounts: bool,
    is_second: bool,
) -> dict[str, Any]:
    """A reading is confirmed once two agree on it: the reader and a person, or two people."""

    def certain(claims: list[_Claim]) -> list[_Claim]:
        return [e | {"claim_no": n, "confidence": 1.0} for n, e in enumerate(claims)]

    is_corrected = note["read_by"] in (CORRECTED, UNSECONDED)
    if _meaning(now) == _meaning(was) and (is_second or not is_corrected):
        return {"claims": certain(was), "read_by": CONFIRMED}
    if not has_accounts:
        return {"claims": certain(now), "read_by": CORRECTED}
    displaced = [each | {"claim_no": None} for each in certain(was)]
    if note["read_by"] == UNSECONDED:
        displaced = [each for each in note["claims"] if each["claim_no"] is None]
    return {"claims": certain(now) + displaced, "read_by": UNSECONDED}


def _is_second_person(work: Work, key: str) -> bool:
    """A correction from before there were accounts could be anybody's."""
    acts = select(schema.acts.c.seq).where(schema.acts.c.key == key)
    events = map(log.Row.event, log.rows(work.connection, schema.log.c.seq.in_(acts)))
    correctors = {each.actor for each in events if each.body.get("action") == CORRECTED}
    return not correctors & {work.actor, None}


def _require_version(work: Work, key: str, version: int | None) -> None:
    table = schema.versions
    latest = max(work.connection.scalars(select(table.c.seq).where(table.c.key == key)))
    if version not in (None, latest):
        raise StaleError(f"The case has changed since version {version}; look at it again.")


def _numbers(dossier: Dossiers, notes: Sequence[int], *, is_correction: bool) -> list[int]:
    count = dossier["notes"].height
    if not count:
        raise ChargebookError(
            "The case has no notes. Supply what it lacks, or propose an override."
        )
    numbers = sorted(set(notes)) or list(range(1, count + 1))
    if not all(1 <= each <= count for each in numbers) or (is_correction and len(numbers) > 1):
        raise ChargebookError(f"Give one note's number, from 1 to {count}.")
    if not is_correction and any(dossier["notes"]["read_by"][e - 1] is None for e in numbers):
        raise ChargebookError(
            "A note has not been read, so there is no claim to confirm; correct it."
        )
    return [each - 1 for each in numbers]


def _meaning(claims: Sequence[_Claim]) -> set[tuple[object, ...]]:
    return {(each["effect"], each["subject"], each["day"]) for each in claims}


def _claim(said: Said, number: int, judged: Judgement) -> _Claim:
    effect, book = Effect(typed.one_of(said.effect, list(Effect))), judged.book
    tables = {Kind.EVENT: book.events, Kind.DECISION: book.decisions, Kind.POSTING: book.postings}
    rows = [
        (kind, id_)
        for kind, each in tables.items()
        if effect in EFFECTS_ON[kind]
        for id_ in each["id"]
    ]
    found = [each for each in rows if each[1].upper() == said.subject.strip().upper()]
    if len(found) != 1:
        fit = ", ".join(id_ for _, id_ in rows) or "none"
        raise ChargebookError(
            f"{said.subject!r} is not one row that can be {effect}. The case has: {fit}."
        )
    note = book.notes.row(number, named=True)
    if not (day := said.day or note["date"]):
        raise ChargebookError(
            "The note has no date of its own, so give the day that it took effect."
        )
    return dict.fromkeys(CLAIM.to_schema()) | {
        "kind": found[0][0].value,
        "subject": found[0][1],
        "effect": effect.value,
        "day": day,
        "quote_start": 0,
        "quote_end": len(note["text"]),
    }
