"""What a reader of requests finds, and the rule that every finding quotes the request."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    MISSING_FACT = "missing_fact"
    CONTRADICTION = "contradiction"
    UNDEFINED_NUMBER = "undefined_number"
    UNFALSIFIABLE = "unfalsifiable"
    SELF_REPORTED_CONTROL = "self_reported_control"
    OMISSION = "omission"


REMEDIES = {
    Kind.MISSING_FACT: "Which fact does this rest on, and who can give it?",
    Kind.CONTRADICTION: "To keep both, give each its own cases, dates or records, "
    "or name one as the exception to the other. Which is it?",
    Kind.UNDEFINED_NUMBER: "What are its inputs, formula, range and threshold, "
    "and what happens at zero or with no data?",
    Kind.UNFALSIFIABLE: "Which input and which observed result would show that this is not met?",
    Kind.SELF_REPORTED_CONTROL: "Which record, that its subject cannot write or rewrite, "
    "will be the proof, and who compares the two?",
    Kind.OMISSION: "What should happen in the case that this leaves out?",
}


@dataclass(frozen=True, slots=True)
class Finding:
    kind: Kind
    quotes: tuple[str, ...]
    remedy: str
    """The question to settle; for a contradiction, a way to keep both."""
    source: str
    """`local`, `rule` or `llm`."""
    gate: str | None = None
    """What stopped a language model's own remedy, which the standard one then replaces."""

    def matches(self, kind: str, quotes: Iterable[str]) -> bool:
        return kind == self.kind and any(overlap(a, b) for a in quotes for b in self.quotes)


@dataclass(frozen=True, slots=True)
class Reading:
    parts: Sequence[str] = ()
    """The words that introduce each piece of work, in order."""
    findings: Sequence[Finding] = ()


def overlap(one: str, other: str) -> bool:
    return one in other or other in one


def located(quote: str, text: str) -> str | None:
    """The request's own characters for a quote, which may differ from them in spacing only."""
    found = re.search(r"\s+".join(map(re.escape, quote.split())), text)
    return found[0] if found and re.search(r"\w", quote) else None
