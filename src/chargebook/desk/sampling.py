"""What reviews teach: the reader's error rate on a random sample, and labels to train it on."""

from collections.abc import Iterator
from datetime import date
from random import SystemRandom
from typing import Any

import polars as pl
from sqlalchemy import select, union

from chargebook.book.claims import Effect
from chargebook.book.errors import ChargebookError, InputError
from chargebook.book.results import HELD
from chargebook.desk.access import Desk, Permission
from chargebook.desk.cases import dossiers as stored
from chargebook.desk.cases.dossiers import REVIEWED
from chargebook.notes.labelling import Labelled, as_wordings
from chargebook.store import schema, standing
from chargebook.store.log import Kind

_LABELS = ("text", "effect", "subject", "day", "case")


def draw(desk: Desk, size: int) -> list[str]:
    """From the released cases whose notes the reader alone has read."""
    cases = schema.cases.c
    with desk.writing(Permission.WORK) as work:
        query = select(cases.key).where(
            cases.notes > 0, cases.verdict != HELD, cases.page.is_not(None)
        )
        keys = list(
            work.connection.scalars(query.where(cases.key.not_in(select(schema.samples.c.key))))
        )
        SystemRandom().shuffle(keys)
        drawn: list[standing.Case] = []
        for start in range(0, len(keys), 4 * size):
            rows = standing.cases_of(work.connection, keys[start : start + 4 * size])
            notes = stored.read(work, rows.values())["notes"]
            unfit = set(notes.filter(pl.col("read_by").is_in(REVIEWED).fill_null(True))["key"])
            drawn += [rows[each] for each in keys[start : start + 4 * size] if each not in unfit]
            if len(drawn) >= size:
                break
        if not drawn:
            raise ChargebookError("No released case is left whose notes only the reader has read.")
        work.append(
            Kind.SAMPLED, {}, {"cases": pl.DataFrame({"key": [e["key"] for e in drawn[:size]]})}
        )
    return [each["name"] for each in drawn[:size]]


def queue(desk: Desk) -> list[dict[str, Any]]:
    """Held cases that have notes, and sampled ones that are not yet reviewed."""
    cases, samples = schema.cases.c, schema.samples.c
    is_sampled = cases.key.in_(select(samples.key).where(samples.is_done == 0))
    is_held = (cases.status == standing.OPEN) & (cases.shown == HELD) & (cases.notes > 0)
    query = select(cases.name, cases.verdict, cases.notes, is_sampled.label("is_sampled"))
    with desk.reading() as work:
        both = (query.where(each, cases.page.is_not(None)) for each in (is_sampled, is_held))
        rows = work.connection.execute(union(*both))
        return [
            {
                "case": name,
                "verdict": verdict,
                "notes": notes,
                "because": "sampled" if sampled else "held",
            }
            for name, verdict, notes, sampled in sorted(map(tuple, rows))
        ]


def error_rate(desk: Desk) -> dict[str, Any]:
    """A case counts once all its notes are reviewed. The intervals are Clopper and Pearson's."""
    from scipy import stats

    with desk.reading() as work:
        rows = work.connection.execute(select(schema.samples)).all()
    done = [each for each in rows if each.is_done]

    def rate(count: int) -> dict[str, Any]:
        if not done:
            return {"cases": 0, "rate": None, "interval": None}
        interval = stats.binomtest(count, len(done)).proportion_ci(0.95, "exact")
        return {
            "cases": count,
            "rate": round(count / len(done), 4),
            "interval": [round(float(e), 4) for e in interval],
        }

    return {"sampled": len(rows), "reviewed": len(done)} | {
        "misread": rate(sum(each.is_misread for each in done)),
        "wrong_result": rate(sum(each.is_wrong for each in done)),
    }


def labels(desk: Desk) -> tuple[pl.DataFrame, int]:
    """The reviewed notes as `chargebook train` takes them, and how many it could not take."""
    with desk.reading(Permission.EXPORT) as work:
        keys = {each.body["key"] for each in work.events(Kind.REVIEWED)}
        dossiers = stored.read(work, standing.cases_of(work.connection, keys).values())
        notes = dossiers["notes"].filter(pl.col("read_by").is_in(REVIEWED))
        notes = notes.join(dossiers["cases"].select("key", "case"), on="key").sort(
            "key", maintain_order=True
        )
        entries = work.vault.entries(notes["text"])
    found = [
        _fitting(entries[note["text"]].data.decode(), note)
        for note in notes.unique("text", keep="last", maintain_order=True).to_dicts()
        if not entries[note["text"]].erased_by
    ]
    rows = [(e.text, e.effect or "none", e.subject, e.day, e.case) for each in found for e in each]
    return pl.DataFrame(rows, dict.fromkeys(_LABELS, pl.String), orient="row"), found.count([])


def _fitting(text: str, note: dict[str, Any]) -> list[Labelled]:
    """A label may name only a row and a day that its note does."""
    if not (claims := [each for each in note["claims"] if each["claim_no"] is not None]):
        return [Labelled("", 0, text, None, "", "", note["case"])]
    fitting = [next(filter(_fits, _labels(text, each, note)), None) for each in claims]
    return [each for each in fitting if each] if all(fitting) else []


def _labels(text: str, claim: dict[str, Any], note: dict[str, Any]) -> Iterator[Labelled]:
    day: date | None = claim["day"]
    days = [str(day)] * bool(day) + ["-"] * (day in (None, note["date"]))
    described = "/".join(filter(None, (claim[each] for each in ("kind", "stage", "form", "order"))))
    for subject in filter(None, (claim["subject"], described)):
        for each in days:
            yield Labelled("", 0, text, Effect(claim["effect"]), subject, each, note["case"])


def _fits(label: Labelled) -> bool:
    try:
        return bool(as_wordings([label], None))
    except InputError:
        return False
