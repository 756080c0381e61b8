"""The model's answers as claims about placeholders: the form that is cached, and holds no words."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import NamedTuple

import numpy as np
import polars as pl

from chargebook.book.claims import DESCRIPTION, Effect
from chargebook.notes.encoding import Window, sentences
from chargebook.notes.masking import HOLE
from chargebook.notes.network import Answer

FAINTEST = 0.004
"""Readings less likely than this are not reported."""


class Finding(NamedTuple):
    claim_no: int
    kind: str
    subject_place: int | None
    stage: str | None
    form: str | None
    order: str | None
    effect: str
    day_place: int | None
    confidence: float
    # The quote's ends in the skeleton, and how many figures come before each.
    start: int
    figures_before_start: int
    end: int
    figures_before_end: int


FINDINGS = pl.Schema(
    {
        name: {int: pl.UInt32(), int | None: pl.UInt32(), float: pl.Float64()}.get(
            kind, pl.String()
        )
        for name, kind in Finding.__annotations__.items()
    }
)


def findings(skeleton: str, answers: Sequence[tuple[Window, Answer]]) -> list[Finding]:
    # Overlapping windows answer the same questions; the strongest answer to each is kept.
    best: dict[tuple[str, str | None, Effect], tuple[float, Window, Answer, int]] = {}
    for window, answer in answers:
        for row, column in np.argwhere(answer.effects >= FAINTEST):
            kind, mentions = window.subjects[row]
            key = (kind, mentions[0].placeholder if mentions else None, list(Effect)[column])
            chance = float(answer.effects[row, column])
            if key not in best or chance > best[key][0]:
                best[key] = (chance, window, answer, row)
    return [
        finding
        for claim_no, ((_, _, effect), (_, window, answer, row)) in enumerate(best.items())
        for finding in _rival_readings(claim_no, skeleton, window, answer, row, effect)
    ]


def _rival_readings(
    claim_no: int, skeleton: str, window: Window, answer: Answer, row: int, effect: Effect
) -> Iterator[Finding]:
    kind, mentions = window.subjects[row]
    column = list(Effect).index(effect)
    subject_place = mentions[0].place if mentions else None
    descriptions = [((None, None, None), 1.0)] if mentions else _descriptions(answer, row)
    day_places = [None, *(each.place for each in window.dates)]
    options = [
        (float(day_chance) * chance, words, day_place)
        for day_place, day_chance in zip(day_places, answer.days[row, column], strict=True)
        for words, chance in descriptions
    ]
    belief, likeliest = float(answer.effects[row, column]), max(each[0] for each in options)
    options = [each for each in options if each[0] == likeliest or each[0] * belief >= FAINTEST]
    for chance, words, day_place in options:
        confidence = round(belief * chance / sum(each[0] for each in options), 4)
        start, end = _sentence(skeleton, subject_place if day_place is None else day_place)
        yield Finding(
            *(claim_no, kind.value, subject_place, *words, effect.value, day_place, confidence),
            *(start, skeleton.count(HOLE, 0, start), end, skeleton.count(HOLE, 0, end)),
        )


def _descriptions(
    answer: Answer, row: int
) -> list[tuple[tuple[str | None, str | None, str | None], float]]:
    stages, forms, orders = (
        [(word, float(p)) for word, p in zip((None, *words), facet[row], strict=True) if p >= 0.01]
        for words, facet in zip(DESCRIPTION.values(), answer.description, strict=True)
    )
    return [
        ((stage[0], form[0], order[0]), prod((stage[1], form[1], order[1])))
        for stage in stages
        for form in forms
        for order in orders
    ]


def _sentence(skeleton: str, place: int | None) -> tuple[int, int]:
    """The sentence that holds a figure; with none to go by, the whole note."""
    if place is None:
        return 0, len(skeleton)
    return next(span for span in sentences(skeleton) if skeleton.count(HOLE, 0, span[1]) > place)
