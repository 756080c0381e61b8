"""The packet as Markdown. Words that are not the product's own appear only as code."""

import re
from collections.abc import Iterator

from chargebook.changes.audit.findings import Finding, Kind
from chargebook.changes.audit.packet import Packet
from chargebook.reports.plain import inert

_HEADINGS = {
    Kind.MISSING_FACT: "Facts nobody may invent",
    Kind.CONTRADICTION: "Statements that conflict",
    Kind.UNDEFINED_NUMBER: "Numbers with no definition",
    Kind.UNFALSIFIABLE: "Acceptance that cannot fail",
    Kind.SELF_REPORTED_CONTROL: "Controls that their own subject can rewrite",
    Kind.OMISSION: "Omissions",
}


def render(packet: Packet) -> str:
    return "\n\n".join(_blocks(packet))


def _blocks(packet: Packet) -> Iterator[str]:
    yield "# Work packet"
    yield "## Parts"
    yield _numbered([_code(each) for each in packet.parts])
    if len(packet.parts) > 1:
        yield "The scenarios and the rollback cover the first. Request the others separately."
    for kind, heading in _HEADINGS.items():
        yield f"## {heading}"
        yield _numbered([_finding(f) for f in packet.findings if f.kind is kind]) or "None found."
    if packet.sweep:
        yield "## Never mentioned"
        yield "These are not findings. Answer those that apply."
        yield "\n".join(f"- {question}" for question in packet.sweep.values())
    yield "## Scenarios"
    yield "Fill in each `<blank>`. Each scenario must fail before the work exists."
    yield "```gherkin\nFeature: Part 1"
    for each in packet.scenarios:
        quotes = "".join(f"  # {_line(quote)}\n" for quote in each.quotes)
        steps = f"    Given {each.given}\n    When {each.when}\n    Then {each.then}"
        yield f"{quotes}  Scenario: {each.name}\n{steps}" + "\n```" * (each is packet.scenarios[-1])
    yield "## Rollback"
    yield f"Trigger: {_blanks(packet.rollback.trigger)}"
    yield from (f"The request says: {_code(quote)}" for quote in packet.rollback.quotes)
    yield _numbered([_blanks(step) for step in packet.rollback.steps])
    yield f"## Readiness: {packet.readiness} out of 10"
    yield "```text\n" + packet.formula.replace(" = ", "\n= ") + "\n```"


def _finding(finding: Finding) -> str:
    lines = [" against ".join(map(_code, finding.quotes)), finding.remedy]
    if finding.source == "llm" and not finding.gate:
        lines[1] = f"The language model says: {_code(finding.remedy)}"
    if finding.kind is Kind.MISSING_FACT:
        lines.append("Answer: `________`")
    return "\n    - ".join(lines)


def _numbered(items: list[str]) -> str:
    return "\n".join(
        f"{number}. " + item.replace("\n    ", "\n  " + " " * len(str(number)))
        for number, item in enumerate(items, 1)
    )


def _blanks(sentence: str) -> str:
    return re.sub("<.*?>", r"`\g<0>`", sentence)


def _line(text: str) -> str:
    return inert(" ".join(text.split()))


def _code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    space = " " * ("`" in text)
    return f"{fence}{space}{_line(text)}{space}{fence}"
