"""What validation.md demands: stop thresholds, invariants, evidence and a diagnostic code."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import Any

from pydantic import BaseModel

from chargebook.book.calendar import one_day
from chargebook.book.errors import ChargebookError
from chargebook.changes.folder import DIFF, METRICS, RECORD, VALIDATION, Folder
from chargebook.changes.thresholds import (
    Metrics,
    Threshold,
    comparisons,
    name_of,
    numbers_in,
    plain,
)

DEFAULTS = ("false_escalation_rate <= 0.05", "rollback_flapping < 3/h", "silent_p0_ratio == 0")
_LABEL = (
    r"(?i)(invariant|require[sd]? evidence|require[sd]? diagnostic.code|as at)(?:\s*:| in\b)\s*(.+)"
)


class Demand(BaseModel, frozen=True):
    names: tuple[str, ...]
    ref: str

    def __str__(self) -> str:
        return ", ".join(self.names)


class Terms(BaseModel):
    thresholds: list[Threshold] = []
    invariants: list[Threshold] = []
    """Each must hold of every case in `cases/`."""
    evidence: list[Demand] = []
    codes: list[Demand] = []

    def with_those_of(self, earlier: Sequence["Terms"]) -> "Terms":
        """What an earlier round demanded still stands."""

        joined: dict[str, Any] = {}
        for name, own in self:
            place = {"ref": f"{RECORD}#{name}"}
            old = (e.model_copy(update=place) for each in earlier for e in getattr(each, name))
            joined[name] = list({str(each): each for each in (*old, *own)}.values())
        return Terms(**joined)


def _lines(folder: Folder) -> Iterator[tuple[str, str, str]]:
    """Each with its label and its place. A line that the diff takes out still stands."""
    lines = [
        (e, f"{VALIDATION}#L{n}") for n, e in enumerate(folder.text(VALIDATION).split("\n"), 1)
    ]
    lines += (
        (e, f"{DIFF}#{VALIDATION}")
        for p in folder.patches
        if p.is_of(VALIDATION)
        for e in p.removed
    )
    for line, ref in lines:
        found = re.fullmatch(_LABEL, plain(line).strip())
        yield (name_of(found[1]).rpartition("_")[2], found[2], ref) if found else ("", line, ref)


def as_at(folder: Folder) -> date | None:
    """For the keyed book. It is the folder's to say, since a day can hide a break."""
    return next((one_day(text) for label, text, _ in _lines(folder) if label == "at"), None)


def terms_of(folder: Folder, metrics: Metrics) -> Terms:
    terms, defaults = Terms(), [t for e in DEFAULTS for t in comparisons(e, f"{VALIDATION}#L1")]
    known = {*metrics, *(each.metric for each in defaults)}
    added = {e for each in folder.patches if each.is_of(VALIDATION) for e in each.added}
    had_some = False
    for label, text, ref in _lines(folder):
        listed = tuple(filter(None, (each.strip(" ()[].") for each in text.split(","))))
        if label == "invariant":
            if not (found := list(comparisons(text, ref))):
                raise ChargebookError(f"{ref}: write an invariant like dropped_requests == 0.")
            terms.invariants += found
        elif label == "evidence":
            terms.evidence += [Demand(names=(each.lower(),), ref=ref) for each in listed]
        elif label == "code":
            terms.codes.append(Demand(names=listed, ref=ref))
        elif not label:
            terms.thresholds += (found := list(comparisons(text, ref, known)))
            had_some |= bool(found) and text not in added
    if not had_some:
        terms.thresholds += [e for e in defaults if e.metric in metrics or not terms.thresholds]
    terms.thresholds += _copies(folder, {each.metric for each in terms.thresholds})
    return terms


def _copies(folder: Folder, names: set[str]) -> list[Threshold]:
    """The diff may loosen a threshold that is also kept elsewhere."""
    found = []
    for line in (e for each in folder.patches if not each.is_of(VALIDATION) for e in each.removed):
        with suppress(ChargebookError):
            own = comparisons(line, f"{DIFF}#L1", names) if re.search("[<>≤≥]|==", line) else ()
            found += [each for each in own if each.metric in names]
    return found


def metrics_of(folder: Folder) -> dict[str, Decimal]:
    value = folder.json(METRICS) if folder.has(METRICS) else {}
    if not (isinstance(value, dict) and len(set(map(name_of, value))) == len(value)):
        raise ChargebookError(f"{folder.path / METRICS} must be one flat object of numbers.")
    risks = (str(each).lower() for name, each in value.items() if name_of(name) == "critical_risk")
    is_risky = any(each not in ("0", "0.0", "false", "no", "none") for each in risks)
    return numbers_in(value) | ({"critical_risk": Decimal(1)} if is_risky else {})
