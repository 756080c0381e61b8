"""Claims about placeholders: what a reader makes of masked text. A finding holds no words."""

from itertools import chain
from typing import NamedTuple

import polars as pl

from chargebook.book.claims import EFFECTS_ON, Effect, Kind, Suspicion
from chargebook.notes.masking import HOLE
from chargebook.notes.sentences import sentences
from chargebook.rulebook.by_case import gather

_FIRST_SUSPICION = 1_000_000
"""Suspicions are numbered apart from a reader's own claims on the same note."""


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
    suspicion: str | None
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
ENTRIES = pl.Schema({"key": pl.Binary(), "findings": pl.List(pl.Struct(FINDINGS))})
"""The findings of each distinct masked text."""


def entries(keys: pl.Series, found: list[list[Finding]]) -> pl.DataFrame:
    # Polars builds a flat table far sooner than lists of structs.
    flat = pl.DataFrame(list(map(tuple, chain.from_iterable(found))), FINDINGS, orient="row")
    owners = [number for number, each in enumerate(found) for _ in each]
    rows = flat.select(case_no=pl.Series(owners, dtype=pl.UInt32), findings=pl.struct(*FINDINGS))
    texts = pl.DataFrame({"key": keys}).with_row_index("case_no")
    return gather(texts, findings=rows).drop("case_no").cast(ENTRIES)


def finding(
    skeleton: str,
    claim_no: int,
    kind: Kind,
    effect: Effect,
    confidence: float,
    subject_place: int | None = None,
    day_place: int | None = None,
    description: tuple[str | None, str | None, str | None] = (None, None, None),
) -> Finding:
    start, end = _sentence(skeleton, subject_place if day_place is None else day_place)
    return Finding(
        *(claim_no, kind.value, subject_place, *description, effect.value, day_place, confidence),
        *(None, start, skeleton.count(HOLE, 0, start), end, skeleton.count(HOLE, 0, end)),
    )


def suspected(found: Finding, suspicion: Suspicion) -> Finding:
    number = _FIRST_SUSPICION * (1 + list(Suspicion).index(suspicion)) + found.claim_no
    return found._replace(claim_no=number, confidence=0.0, suspicion=suspicion.value)


def unread(skeleton: str, suspicion: Suspicion) -> list[Finding]:
    """A note that could not be read may say anything of any row."""
    return [
        suspected(finding(skeleton, 0, kind, effect, 0.0), suspicion)
        for kind, effects in EFFECTS_ON.items()
        for effect in effects
    ]


def _sentence(skeleton: str, place: int | None) -> tuple[int, int]:
    """The sentence that holds a figure; with none to go by, the whole note."""
    if place is None:
        return 0, len(skeleton)
    return next(span for span in sentences(skeleton) if skeleton.count(HOLE, 0, span[1]) > place)
