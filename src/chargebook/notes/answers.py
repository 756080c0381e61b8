"""The network's answers as findings."""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from chargebook.book.claims import DESCRIPTION, Effect
from chargebook.notes.encoding import Window
from chargebook.notes.findings import Finding, finding
from chargebook.notes.heads import Answer

FAINTEST = 0.004
"""Readings less likely than this are not reported."""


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
        reading
        for claim_no, ((_, _, effect), (_, window, answer, row)) in enumerate(best.items())
        for reading in _rival_readings(claim_no, skeleton, window, answer, row, effect)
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
        yield finding(skeleton, claim_no, kind, effect, confidence, subject_place, day_place, words)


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
