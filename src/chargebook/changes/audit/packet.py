"""The work packet: readings of a request, checked against its text and put in order."""

from collections.abc import Sequence
from dataclasses import dataclass

from chargebook.changes.audit import gaps, skeletons
from chargebook.changes.audit.findings import Finding, Kind, Reading, overlap
from chargebook.changes.audit.readiness import readiness
from chargebook.changes.audit.statements import statements


@dataclass(frozen=True, slots=True)
class Packet:
    parts: list[str]
    """The words that introduce each piece of work. Scenarios and rollback cover the first."""
    findings: list[Finding]
    sweep: dict[str, str]
    """Questions on topics that the request never mentions. They are not findings."""
    scenarios: list[skeletons.Scenario]
    rollback: skeletons.Rollback
    readiness: int
    formula: str


def assemble(text: str, readings: Sequence[Reading]) -> Packet:
    """Where readings overlap, the earlier wins. Whatever misquotes the request is dropped."""
    said = statements(text)
    offered = ([part for part in each.parts if part in text] for each in readings)
    parts = list(dict.fromkeys(next(filter(None, offered), said[:1])))
    found: list[Finding] = []
    for reading in readings:
        found += _new(reading.findings, found, text)
    found += _new(gaps.findings(said, is_flawed=bool(found)), found, text)
    found.sort(key=lambda each: (list(Kind).index(each.kind), text.index(each.quotes[0])))
    tests, first = skeletons.acceptance(text, parts, found), skeletons.first_part(said, parts)
    of_first = [f for f in found if any(overlap(a, b) for a in f.quotes for b in first)]
    return Packet(
        parts,
        found,
        gaps.sweep(said),
        skeletons.scenarios(parts[0], [each for each in tests if each in first], of_first),
        skeletons.rollback(first),
        *readiness(found, len(parts), has_test=bool(tests)),
    )


def _new(offered: Sequence[Finding], known: Sequence[Finding], text: str) -> list[Finding]:
    return [
        each
        for each in dict.fromkeys(offered)
        if each.quotes
        and all(quote and quote in text for quote in each.quotes)
        and not any(other.matches(each.kind, each.quotes) for other in known)
    ]
