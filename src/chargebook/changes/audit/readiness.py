"""Readiness out of 10. Code computes it from the findings; no model is asked for it."""

from collections import Counter
from collections.abc import Sequence

from chargebook.changes.audit.findings import Finding, Kind

_COSTS: dict[str, int] = {
    Kind.CONTRADICTION: 3,
    Kind.UNDEFINED_NUMBER: 2,
    Kind.UNFALSIFIABLE: 2,
    Kind.SELF_REPORTED_CONTROL: 2,
    Kind.MISSING_FACT: 1,
    Kind.OMISSION: 1,
    "further_parts": 1,
    "no_stated_test": 1,
}


def readiness(findings: Sequence[Finding], parts: int, *, has_test: bool) -> tuple[int, str]:
    """The score, and its formula with the request's counts."""
    counts = Counter[str](each.kind for each in findings)
    counts.update(further_parts=parts - 1, no_stated_test=int(not has_test))
    score = max(0, 10 - sum(cost * counts[name] for name, cost in _COSTS.items()))
    named = " - ".join(f"{cost}*{name}" for name, cost in _COSTS.items())
    counted = " - ".join(f"{cost}*{counts[name]}" for name, cost in _COSTS.items())
    return score, f"max(0, 10 - {named}) = max(0, 10 - {counted}) = {score}"
