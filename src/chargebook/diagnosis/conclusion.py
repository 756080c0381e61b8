"""Puts a suspect, or a hypothesis, to the guard."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from chargebook.diagnosis.cohort import Cohort
from chargebook.diagnosis.suspects import Suspect
from chargebook.guard.checks import Declared, Guard, Label

WIDEN = "Run it again on a longer window, or on a book with more history."
_UNSURE = "Try the hypotheses' tests, or supply more cases."


@dataclass(frozen=True, slots=True)
class Figures:
    """A suspect's share of the rise, in whole breaks."""

    rise: int
    explained: int
    low: int
    high: int

    @classmethod
    def of(cls, suspect: Suspect, cohort: Cohort) -> "Figures":
        low, high = suspect.interval()
        return cls(round(cohort.rise), round(suspect.excess), round(low), round(high))

    @property
    def residual(self) -> int:
        return self.rise - self.explained


def one_row(**values: object) -> pl.DataFrame:
    return pl.DataFrame([values]).with_columns(case_no=pl.lit(None, pl.UInt32))


def sentence(words: str) -> str:
    return words[0].upper() + words[1:]


def statement(suspect: Suspect, figures: Figures) -> str:
    return sentence(
        f"{suspect.words} likely accounts for {figures.explained} extra breaks, "
        f"in a rise of {figures.rise}."
    )


def confounded(cohort: Cohort, declared: Sequence[Declared], guard: Guard) -> pl.DataFrame:
    rows = one_row(subject="the window", start=cohort.window[0], end=cohort.window[1])
    test = "Compare cases that the declared change touched with those that it did not."
    return guard.confounder_overlap(rows, declared, test)


def thin(suspect: Suspect, guard: Guard) -> pl.DataFrame:
    """A segment that could be luck is refused for that, however few its cases."""
    counted = one_row(subject=f"cases behind {suspect.words}", count=suspect.now.cases)
    return guard.sample_floor(counted.head(int(suspect.is_significant)), WIDEN)


def refusals(
    suspect: Suspect, cohort: Cohort, declared: Sequence[Declared], guard: Guard
) -> pl.DataFrame:
    """All seven checks, the most telling first."""
    figures = Figures.of(suspect, cohort)
    moved, began = suspect.onsets(cohort)
    label = Label.LIKELY if suspect.is_significant and suspect.stands_out else Label.POSSIBLE
    rows = one_row(
        subject=suspect.words,
        effect=cohort.rise,
        explained=min(suspect.excess, cohort.rise),
        residual=f"{figures.residual} breaks",
    )
    small = sentence(
        f"{suspect.words} explains {figures.explained} of {figures.rise} extra breaks."
    )
    order = one_row(subject="The rise", effect_on=began, cause=suspect.words, cause_on=moved)
    lack = "rose no more than the rest did" if suspect.is_significant else "could be luck"
    doubt = f"No cause is likely. The best candidate, {suspect.words}, {lack}."
    payload = f"{suspect.words} {suspect.test} {figures}".replace('"', " ")
    return pl.concat(
        [
            confounded(cohort, declared, guard),
            thin(suspect, guard),
            guard.magnitude(rows, small, "Look for what the other breaks have in common."),
            guard.temporal_ordering(order, "Look for what changed first; this may be its effect."),
            worded(statement(suspect, figures), label, payload, guard, doubt),
        ]
    )


def worded(text: str, label: Label, payload: str, guard: Guard, doubt: str = "") -> pl.DataFrame:
    """The three checks on a sentence."""
    rows = one_row(subject="The statement", sentence=text, label=label.value, payload=payload)
    reason = doubt or f"The wording is stronger than its label, {label.name.lower()}, allows."
    return pl.concat(
        [guard.label_binding(rows, reason, _UNSURE), guard.hard_gate(rows), guard.provenance(rows)]
    )
