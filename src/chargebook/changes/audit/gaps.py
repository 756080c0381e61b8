"""What a request leaves unsaid, by the word patterns of `gaps.toml`."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from chargebook.changes.audit.findings import Finding, Kind


@dataclass(frozen=True, slots=True)
class Gap:
    topic: str
    kind: str
    question: str
    raised_by: str
    settled_by: str = "(?!)"
    certain: bool = False

    def is_open(self, statements: Sequence[str]) -> bool:
        return not any(_says(self.settled_by, each) for each in statements)


_WRITTEN = tomllib.loads(Path(__file__).with_name("gaps.toml").read_text(encoding="utf-8"))
GAPS = [Gap(topic, **each) for topic, each in _WRITTEN.items()]


def findings(statements: Sequence[str], *, is_flawed: bool) -> list[Finding]:
    """A word pattern is weak evidence, so most count only in a request with other faults."""
    found = []
    for gap in GAPS:
        if (is_flawed or gap.certain) and gap.is_open(statements):
            quotes = [each for each in statements if _says(gap.raised_by, each)]
            found += [
                Finding(Kind(gap.kind), (quote,), gap.question, "rule")
                for quote in quotes[: None if gap.certain else 1]
            ]
    return found


def sweep(statements: Sequence[str]) -> dict[str, str]:
    """The question for each standing topic that the request never mentions."""
    return {
        gap.topic: gap.question
        for gap in GAPS
        if gap.kind == Kind.OMISSION and gap.is_open(statements)
    }


def _says(pattern: str, statement: str) -> bool:
    return bool(re.search(pattern, " ".join(statement.split()), re.IGNORECASE | re.VERBOSE))
