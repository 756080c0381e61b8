"""Climbs the three tiers, and stops at the first conclusion that the guard passes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from chargebook.book.refusals import Check, Decision
from chargebook.diagnosis import conclusion, graph, statistics
from chargebook.diagnosis.cohort import Cohort, Rate
from chargebook.diagnosis.conclusion import WIDEN, one_row, sentence
from chargebook.diagnosis.known import DataGap, known_causes
from chargebook.diagnosis.suspects import Suspect
from chargebook.guard.checks import Declared, Guard, Label
from chargebook.guard.limits import GuardSettings

_REAL_RISE = 0.05
_WORTH_A_LOOK = 0.2

Hypothesis = tuple[str, str]
"""A statement, and the test that would falsify it."""


@dataclass(slots=True)
class Diagnosis:
    cohort: Cohort
    tier: int = 1
    cause: Suspect | None = None
    failed: pl.DataFrame = field(default_factory=pl.DataFrame)
    """The refusals that decided it."""
    edges: list[Suspect] = field(default_factory=list)
    hypotheses: list[Hypothesis] = field(default_factory=list)
    gaps: list[DataGap] = field(default_factory=list)
    refusals: list[pl.DataFrame] = field(default_factory=list)

    def passes(self, refusals: pl.DataFrame) -> bool:
        self.refusals.append(refusals)
        self.failed = refusals
        return refusals.is_empty()


def diagnose(cohort: Cohort, declared: Sequence[Declared], settings: GuardSettings) -> Diagnosis:
    found = Diagnosis(cohort)
    guards = {tier: Guard.of(Decision.ROOT_CAUSE, settings, tier) for tier in (1, 2, 3)}
    suspects: list[Suspect] = []
    if found.passes(_thin(cohort, guards[1])):
        suspects = _known(found, guards[1])
        found.edges = list(graph.edges(cohort))
        if found.passes(_no_rise(cohort, [*suspects, *found.edges], guards[1])):
            for suspect in (*suspects, *found.edges[:1]):
                found.tier = suspect.tier
                if found.passes(
                    conclusion.refusals(suspect, cohort, declared, guards[suspect.tier])
                ):
                    found.cause = suspect
                    return found
                if suspect.tier == 2 and suspects and not suspect.is_significant:
                    found.failed = found.refusals[-2]
            if not (suspects or found.edges):
                found.passes(_unexplained(cohort, declared, guards[2]))
            found.tier = 3
    overlapping = [e for e in declared if conclusion.confounded(cohort, [e], guards[3]).height]
    if found.tier == 3 or overlapping:
        found.tier = 3
        _hypothesise(found, overlapping, suspects, guards[3])
    return found


def _thin(cohort: Cohort, guard: Guard) -> pl.DataFrame:
    counts = {"in the window": cohort.now.cases, "before the window": cohort.before.cases}
    rows = pl.concat(one_row(subject=f"cases charged back {k}", count=n) for k, n in counts.items())
    limits = guard.limits.model_copy(update={"min_sample": max(guard.limits.min_sample, 1)})
    return replace(guard, limits=limits).sample_floor(rows, WIDEN)


def _known(found: Diagnosis, guard: Guard) -> list[Suspect]:
    suspects = []
    for each in known_causes(found.cohort):
        if isinstance(each, Suspect):
            suspects.append(each)
            continue
        found.gaps.append(each)
        reason = f"A data gap: the rule {each.rule} lacks {each.metric}."
        test = "Supply a fuller ledger, or the fees' prices."
        rows = one_row(subject=each.metric)
        found.refusals.append(
            guard.refuse(Check.SAMPLE_FLOOR, rows, reason, test, str(each.count), str(each.needed))
        )
    # Each rule could have fired on any day of the window.
    days = (found.cohort.window[1] - found.cohort.window[0]).days + 1
    suspects = [replace(each, tried=3 * days) for each in suspects]
    return sorted((e for e in suspects if e.is_significant), key=lambda each: -each.excess)


def _no_rise(cohort: Cohort, suspects: Sequence[Suspect], guard: Guard) -> pl.DataFrame:
    """A rise is real if the whole book shows it, or if it is up and one part clearly is."""
    is_clear = statistics.chance_of_rise(cohort.now, cohort.before) < _REAL_RISE
    is_real = round(cohort.rise) > 0 and (is_clear or any(each.is_significant for each in suspects))
    now, before = (f"{each.share:.1%}" for each in (cohort.now, cohort.before))
    reason = f"The break rate is {now} in the window and {before} before it, which is no real rise."
    rows = one_row(subject="the break rate").head(int(not is_real))
    flat = guard.refuse(Check.MAGNITUDE, rows, reason, WIDEN, now, f"clearly above {before}")
    # A few cases that all broke are too few to move the book's rate, and that is the finding.
    return pl.concat([*(conclusion.thin(each, guard) for each in suspects if not is_real), flat])


def _unexplained(cohort: Cohort, declared: Sequence[Declared], guard: Guard) -> pl.DataFrame:
    rows = one_row(subject="any segment", effect=cohort.rise, explained=0, residual="all the rise")
    test = "Supply the cases' merchants, issuers and categories."
    unexplained = guard.magnitude(rows, "No segment explains any of the rise.", test)
    return pl.concat([conclusion.confounded(cohort, declared, guard), unexplained])


def _hypothesise(
    found: Diagnosis, declared: Sequence[Declared], known: Sequence[Suspect], guard: Guard
) -> None:
    for statement, test in _ranked(found, declared, known):
        sourced = " ".join(f"{each.words} {each.test}" for each in (*known, *found.edges))
        refusals = pl.concat(
            [
                conclusion.worded(statement, Label.POSSIBLE, sourced.replace('"', " "), guard),
                guard.hard_gate(one_row(subject="The test", sentence=test)),
            ]
        )
        found.refusals.append(refusals)
        if refusals.is_empty():
            found.hypotheses.append((statement, test))


def _ranked(
    found: Diagnosis, declared: Sequence[Declared], known: Sequence[Suspect]
) -> Iterator[Hypothesis]:
    """What the user declared, what the data points to by its size, and then what is left."""
    cohort = found.cohort
    for change in declared:
        name = change.description.replace('"', "'")
        yield (
            f'The declared change "{name}" coincides with the window.',
            "Cases that it did not touch show the same rise.",
        )
    edges = [each for each in found.edges if each.chance < _WORTH_A_LOOK and each.stands_out]
    left = cohort.inside
    for suspect in sorted((*known, *edges), key=lambda each: -each.excess):
        if 2 * left.join(suspect.cases, on="case_no", how="semi").height > suspect.now.cases:
            yield sentence(f"{suspect.words} may be behind some of the rise."), suspect.test
            left = left.join(suspect.cases, on="case_no", how="anti")
    if grown := graph.grown(cohort):
        yield (
            f"A larger share of {grown}, which always broke more often, may be behind the rise.",
            "With each segment at its earlier share, the book shows the same rise.",
        )
    elif statistics.chance_of_rise(Rate.of(left), cohort.before) < _REAL_RISE / 5:
        yield (
            "Something that the whole book shares, such as a rule or a system, may have changed.",
            "The same cases, under the earlier rulebook and exports, show the same rise.",
        )
    elif left.height == cohort.now.cases or not any(e.now.cases >= 20 for e in (*known, *edges)):
        yield "The difference may be chance.", "A later window of the same length shows it again."
