"""Wordings as the model's inputs and targets, through the product's own masking and encoding."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from random import Random
from typing import Any

import polars as pl

from chargebook.book.claims import DESCRIPTION, EFFECTS_ON, Effect, Kind
from chargebook.book.tables import Book
from chargebook.notes.encoding import Encoder, Window
from chargebook.notes.masking import fill, mask
from chargebook.notes.wordings import SLOT, Wording

Example = dict[str, Any]

_SAID_ON = re.compile(r"(?i)today|yesterday|this (?:morning|afternoon)")


def examples(wordings: Sequence[Wording], encoder: Encoder, random: Random) -> list[Example]:
    values = [_slot_values(each, random) for each in wordings]
    texts = [each.text.format_map(slots) for each, slots in zip(wordings, values, strict=True)]
    masked = mask(_book(texts))
    figures = dict(masked.figures.group_by("note_no").agg("text").iter_rows())
    pairs = masked.notes.select("skeleton", "placeholders").iter_rows()
    windows = encoder.windows([fill(*pair) for pair in pairs])
    whole = pl.Series([each.note for each in windows]).is_unique()
    return [
        _example(each, wordings[each.note], values[each.note], figures.get(each.note, []))
        | {"window": each}
        for each, is_whole in zip(windows, whole, strict=True)
        if is_whole
    ]


def _slot_values(wording: Wording, random: Random) -> dict[str, str]:
    values = {}
    for number, slot in enumerate(dict.fromkeys(SLOT.findall(wording.text)), start=1):
        match slot.rstrip("_"):
            case "CASE":
                values[slot] = "CB-1000"
            case "CASE2":
                # Another case's id does not always look like this one's.
                values[slot] = f"{'CB' if random.random() < 0.9 else 'XY'}-{2000 + number}"
            case "AMOUNT":
                values[slot] = "1,249.00"
            case "DATE" | "DATE2" | "EARLIER" | "LATER" | "STAMP":
                values[slot] = str(date(2026, 1, 1) + timedelta(number))
            case name:
                values[slot] = f"{name.rstrip('2')}-{3000 + number}"
    return values


def _book(texts: list[str]) -> Book:
    cases = pl.DataFrame({"text": texts}).with_row_index("case_no").with_columns(row_no="case_no")
    return Book.of(
        cases=cases.with_columns(case=pl.lit("CB-1000")),
        events=cases.with_columns(id=pl.lit("EV-1")),
        decisions=cases.with_columns(id=pl.lit("ND-1")),
        postings=cases.with_columns(id=pl.lit("PST-1")),
        notes=cases,
    )


def _example(
    window: Window, wording: Wording, values: dict[str, str], figures: list[str]
) -> Example:
    days = [figures[each.place] for each in window.dates]
    subjects = []
    for kind, mentions in window.subjects:
        effects: dict[int, list[int]] = {}
        described = []
        for label in wording.labels:
            words = label.subject.split("/")
            if mentions and values.get(label.subject) != figures[mentions[0].place]:
                continue
            if not mentions and words[0] != kind:
                continue
            wanted = re.compile(f".*{values[label.day]}") if label.day else _SAID_ON
            # Choice 0 is "states no day".
            choices = [n for n, day in enumerate(days, start=1) if wanted.fullmatch(day)] or [0]
            effects.setdefault(list(Effect).index(Effect(label.effect)), []).extend(choices)
            if not mentions:
                described.append(set(words))
        subjects.append(
            {
                "kind": list(Kind).index(kind) + (0 if mentions else len(Kind)),
                "positions": [each.position for each in mentions],
                "nearness": window.nearness(mentions),
                "possible": [effect in EFFECTS_ON[kind] for effect in Effect],
                "effects": effects,
                "description": _description(described),
            }
        )
    dates = [each.position for each in window.dates]
    return {"tokens": window.tokens, "dates": dates, "subjects": subjects}


def _description(described: list[set[str]]) -> list[int] | None:
    """Two rows described in one note keep what they have in common, which sends it to review."""
    if not described:
        return None
    words = set.intersection(*described)
    return [
        next((n for n, word in enumerate(options, start=1) if word in words), 0)
        for options in DESCRIPTION.values()
    ]
