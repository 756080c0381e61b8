"""What each of a case's notes was read to say, what else it might say, and what rests on it."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import polars as pl

from chargebook.book.claims import DESCRIPTION
from chargebook.desk.cases.dossiers import CLAIM, REVIEWED, Dossiers
from chargebook.rulebook import sentences
from chargebook.rulebook.engine import Judgement
from chargebook.rulebook.weighing import weigh

Claim = dict[str, Any]
_SAID = ("effect", "subject", "day")
_MOST_OTHER_READINGS = 3


def _weighed(judged: Judgement) -> pl.DataFrame:
    found = weigh(judged.claims, judged.book.notes, judged.written, judged.rulebook)
    return found.with_columns(day=pl.when(~pl.col("is_undated")).then("day"))


def believed(judged: Judgement, weighed: pl.DataFrame | None = None) -> dict[int, list[Claim]]:
    """For each note's number, the likeliest reading of each of its claims, with its row's id."""
    keys = ["note_no", "claim_no", "kind", "effect"]
    own = judged.claims.sort("confidence").unique(keys, keep="last")
    own = own.select(*keys, *DESCRIPTION, "quote_start", "quote_end")
    chosen = (_weighed(judged) if weighed is None else weighed).filter("chosen").join(own, on=keys)
    found: dict[int, list[Claim]] = {}
    for row in chosen.sort("claim_no").iter_rows(named=True):
        found.setdefault(row["note_no"], []).append({name: row[name] for name in CLAIM.to_schema()})
    return found


def described(dossier: Dossiers, judged: Judgement) -> list[dict[str, Any]]:
    if judged.book.notes.is_empty():
        return []
    weighed = _weighed(judged)
    claims, doubted = believed(judged, weighed), set(judged.doubts["note_no"])
    readings = weighed.with_columns(
        because=pl.format(
            "{}, since {}", sentences.statement(), sentences.obstacle(judged.rulebook)
        )
    ).to_dicts()
    tried = judged.deciding.select(
        "note_no", verdict="candidate_tried", gap_amount=sentences.amount("gap_minor_tried")
    )
    without = {each.pop("note_no"): each for each in tried.to_dicts()}
    found = []
    for note, read_by in zip(
        judged.book.notes.to_dicts(), dossier["notes"]["read_by"], strict=True
    ):
        number = note["row_no"]
        made, own = claims.get(number, []), [e for e in readings if e["note_no"] == number]
        found.append(
            {"note": number + 1, **{name: note[name] for name in ("desk", "date", "text")}}
            | {"read_by": read_by, "is_reviewed": read_by in REVIEWED}
            | {
                "claims": [
                    _said(e) | {"confidence": round(min(e["confidence"], 1), 3)} for e in made
                ]
            }
            | {"parts": list(_parts(note["text"], made)), "without": without.get(number)}
            | {"disregarded": [e["because"] for e in own if e["chosen"] and e["obstacle"]]}
            | {"has_other_reading": number in doubted, "other_readings": _others(own, made)}
        )
    return found


def _said(claim: Claim) -> Claim:
    return {name: claim[name] for name in _SAID}


def _parts(text: str, claims: list[Claim]) -> Iterator[tuple[str, bool]]:
    """The text in pieces, each with whether a claim quotes it."""
    marked = {n for e in claims for n in range(e["quote_start"] or 0, e["quote_end"] or 0)}
    for is_marked, letters in groupby(enumerate(text), lambda each: each[0] in marked):
        yield "".join(letter for _, letter in letters), is_marked


def _others(readings: list[Claim], made: list[Claim]) -> list[list[Claim]]:
    """All the note's claims, as they would be with a rival in place of one. The likeliest first."""
    rivals = (each for each in readings if not each["chosen"] and each["row_no"] is not None)
    found = [list(map(_said, made))]
    for rival in sorted(rivals, key=lambda each: -each["confidence"]):
        kept = [_said(e) for e in made if e["claim_no"] != rival["claim_no"] and e["subject"]]
        if _said(rival) not in kept and (whole := [*kept, _said(rival)]) not in found:
            found.append(whole)
    return found[1 : _MOST_OTHER_READINGS + 1]
