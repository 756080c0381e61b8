"""Given/When/Then skeletons and a rollback plan for the first piece of work."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from chargebook.changes.audit.findings import Finding, Kind, overlap
from chargebook.changes.audit.statements import outline, stems

_ACCEPTANCE = re.compile(
    r"(?i)\b(?:acceptance|(?:to|we|will|'ll|shall) (?:accept|check|verify|confirm|pass)|try it"
    r"|(?:accepted|done|completed?|finished|pass(?:es)?|works|ready|satisfied|happy)"
    r" (?:when|if|once|means)|definition of done|sign(?:ed)?[ -](?:it )?off|success (?:is|means)"
    r"|test(?:s|ed|ing)?|staging|rehearsal|trial|seed(?:ed)?|qa|uat|verifi(?:ed|cation)|expect"
    r"|given\b.*\bthen|(?:must|should|shall) (?:show|yield|give|read|produce|return|report)"
    r"|(?:checks?|cases|ac|done|pass|expected|examples?)\** ?[:=])"
    r"|^(?:given|verify|(?:check|confirm) (?:that|it|is))\b"
)
_ROLLBACK = re.compile(r"(?i)\b(?:roll(?:ed|s)?[ -]?(?:it )?back|revert|back(?: it)? out)\b")
_IRREVERSIBLE = re.compile(r"(?i)\b(?:delet|eras|purg|wip[ei]|overwrit|migrat|anonymi)")
_OUTWARD = re.compile(r"(?i)\b(?:send|e-?mail|notif|refund|pay|post|bill|charges?\b|writ\w+ off)")
_STEPS = {
    Kind.CONTRADICTION: (
        "Both statements hold",
        "a case to which both statements apply",
        "it is handled",
        "<the one outcome that keeps both>",
    ),
    Kind.UNDEFINED_NUMBER: (
        "The number has an edge",
        "a case at <the threshold>, one on each side of it, and one with no data",
        "each is handled",
        "<the outcome of each>",
    ),
    Kind.UNFALSIFIABLE: (
        "The acceptance can fail",
        "<a fixed input>",
        "<a measure> is taken",
        "it meets <a figure that today's system misses>",
    ),
    Kind.SELF_REPORTED_CONTROL: (
        "The control catches its own subject",
        "a false record written by the control's own subject",
        "it is compared with <an independent record>",
        "the difference is reported",
    ),
}


@dataclass(frozen=True, slots=True)
class Scenario:
    """Angle brackets mark what the requester must supply."""

    name: str
    quotes: tuple[str, ...]
    given: str
    when: str
    then: str


@dataclass(frozen=True, slots=True)
class Rollback:
    trigger: str
    steps: list[str]
    quotes: list[str]
    """What the request itself says about rolling back."""


def acceptance(text: str, parts: Sequence[str], findings: Sequence[Finding]) -> list[str]:
    """The statements of acceptance that could fail. A list of them runs to the next heading."""
    vague = [each.quotes[0] for each in findings if each.kind is Kind.UNFALSIFIABLE]
    found = []
    for heading, section in groupby(outline(text), key=itemgetter(0)):
        is_listing = bool(_ACCEPTANCE.search(f"{heading}:"))
        for _, statement in section:
            if any(overlap(statement, each) for each in (*parts, *vague)):
                continue
            if is_listing := is_listing or bool(_ACCEPTANCE.search(statement)):
                found.append(statement)
    return found


def first_part(statements: Sequence[str], parts: Sequence[str]) -> list[str]:
    """A statement goes with the part that it shares most words with, or else the one before it."""
    found, current = [], 0
    for statement in statements:
        current = next((n for n, part in enumerate(parts) if overlap(part, statement)), current)
        shared = [len(stems(statement) & stems(part)) for part in parts]
        shared[current] += 1
        if shared[0] == max(shared):
            found.append(statement)
    return found


def scenarios(part: str, tests: Sequence[str], findings: Sequence[Finding]) -> list[Scenario]:
    work = Scenario(
        "The work exists",
        (part,),
        "<a case that today's system handles the old way>",
        "<the action that the request names>",
        "<the new result, which today's system does not give>",
    )
    stated = [
        Scenario(f"Stated acceptance {n}", (test,), "<its input>", "<its action>", "<its result>")
        for n, test in enumerate(tests, 1)
    ]
    settled = [
        Scenario(_STEPS[each.kind][0], each.quotes, *_STEPS[each.kind][1:])
        for each in findings
        if each.kind in _STEPS
    ]
    return [work, *stated, *settled]


def rollback(statements: Sequence[str]) -> Rollback:
    text = " ".join(statements)
    steps = {
        "Before release, record the version and settings in force, and rehearse going back.": True,
        "Before release, prove that what it removes or rewrites can be restored, or hold that "
        "step until the watch ends.": _IRREVERSIBLE.search(text),
        "On the trigger, <the owner> restores that version and those settings.": True,
        "List what was sent, paid or posted meanwhile, and correct each with a new entry or "
        "message.": _OUTWARD.search(text),
        "Confirm that the old behaviour is back: the first scenario fails again.": True,
    }
    return Rollback(
        "Any scenario fails after release, or <a measure that must not get worse> passes "
        "<its limit> within <the watch period>.",
        [step for step, applies in steps.items() if applies],
        [each for each in statements if _ROLLBACK.search(each)],
    )
