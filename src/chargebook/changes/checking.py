"""The built-in checks: all that can be found out about a change without a vote."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import polars as pl
from pydantic import BaseModel

from chargebook.book.money import to_decimal
from chargebook.changes import admitting, duel, impact, replaying, subjects
from chargebook.changes.folder import DIFF, JUDGMENT, METRICS, VALIDATION, Folder
from chargebook.changes.scenarios import Facts
from chargebook.changes.terms import Terms, as_at, metrics_of, terms_of
from chargebook.changes.thresholds import Metrics
from chargebook.pipeline.settings import Settings

DUEL = "duel.md"
_NOT_THE_IMPLEMENTORS = (JUDGMENT, DUEL, "precedents.md", "roles.toml", "rounds.json", "votes.json")


class Fault(BaseModel):
    reason: str
    evidence_ref: str
    next_step: str
    conflict: str | None = None
    """What is lacking, in words that are the same whenever it is. None for a measured failure."""


@dataclass(frozen=True, slots=True)
class Checked:
    kind: str | None
    metrics: Metrics
    terms: Terms
    evidence: list[admitting.Item]
    counterexample: duel.Counterexample | None
    impact: dict[str, Any] | None
    replayed: str | None
    faults: list[Fault]
    """Measured failures come first."""

    @property
    def failures(self) -> list[Fault]:
        return [each for each in self.faults if each.conflict is None]

    @property
    def admitted(self) -> list[str]:
        return [DIFF, *(each.file for each in self.evidence if each.admitted)]


def check(folder: Folder, settings: Settings, earlier: Sequence[Terms] = ()) -> Checked:
    kind, keyed, moved, allowed = subjects.kind_of(folder), None, None, duel.declared(folder)
    replayed = None
    if kind:
        with subjects.sides(folder, replace(settings, as_at=as_at(folder))) as sides:
            replay, keyed = replaying.of_the_keyed_book(folder, sides)
        metrics, moved = replay.metrics(keyed), impact.summary(replay.both)
        found = duel.on_a_book(replay, keyed, allowed)
        day = sides.after.as_at or "their own days"
        replayed = f"{keyed.height:,} cases as at {day}, with the reader {sides.after.reader}"
        figures = {name: float(each) if each % 1 else int(each) for name, each in metrics.items()}
        folder.write(METRICS, json.dumps(figures, indent=1) + "\n")
    else:
        metrics = metrics_of(folder)
    terms = terms_of(folder, metrics).with_those_of(earlier)
    if not kind:
        found = duel.on_recorded_cases(folder, terms.invariants, allowed)
    evidence = admitting.admit(folder, lambda case: _facts(folder, case, metrics, keyed))
    checked = Checked(kind, metrics, terms, evidence, found, moved, replayed, [])
    faults = [*_failures(folder, checked), *_lacks(folder, checked)]
    checked.faults.extend(sorted(faults, key=lambda each: bool(each.conflict)))
    return checked


def _facts(folder: Folder, case: str, metrics: Metrics, keyed: pl.DataFrame | None) -> Facts | None:
    """A book's case is as the change leaves it. Any other is as its file records it."""
    if (
        keyed is not None
        and (rows := keyed.filter(pl.col("case").str.to_uppercase() == case.upper())).height
    ):
        row = rows.row(0, named=True)
        amounts = {name: row[f"{name}_minor_after"] for name in ("gap", "credit_owed")}
        return {**metrics, "verdict": row["verdict_after"], "verdict_before": row["verdict"]} | {
            name: to_decimal(minor, row["currency"])
            for name, minor in amounts.items()
            if minor is not None
        }
    for name in (case, f"cases/{case}", f"cases/{case}.json"):
        if (
            name.startswith("cases/")
            and name.endswith(".json")
            and isinstance(own := folder.json(name), dict)
        ):
            return {**metrics, **own}
    return None


def _shown(value: Decimal) -> str:
    return str(value) if len(str(value)) < 10 else f"{value:.4g}"


def _failures(folder: Folder, checked: Checked) -> Iterator[Fault]:
    if breached := [e for e in checked.terms.thresholds if e.holds(checked.metrics) is False]:
        values = (f"{each} (it is {_shown(checked.metrics[each.metric])})" for each in breached)
        yield Fault(
            reason=f"A stop threshold is breached: {'; '.join(values)}.",
            evidence_ref=f"{METRICS}#{breached[0].metric}",
            next_step="Rework the change until every threshold is met, and bring the new diff.",
        )
    if found := checked.counterexample:
        yield Fault(
            reason=f"The duel found a case against it. {found.reason}",
            evidence_ref=f"{DUEL}#counterexample",
            next_step="Bring a diff that handles this case, or declare a flip that is meant.",
            conflict="undeclared flip" if "not declared" in found.reason else None,
        )
    for each in (each for each in checked.evidence if each.fails):
        yield Fault(
            reason=f"Its {each.kind} fails; {each.detail}",
            evidence_ref=f"{each.file}#L1",
            next_step="Rework the change until its evidence holds, and bring the new diff.",
        )
    for name in (e for e in _NOT_THE_IMPLEMENTORS if any(p.is_of(e) for p in folder.patches)):
        yield Fault(
            reason=f"The diff changes {name}, which is not the Implementor's to change.",
            evidence_ref=f"{DIFF}#{name}",
            next_step="Bring a diff that leaves it alone.",
        )


def _lacks(folder: Folder, checked: Checked) -> Iterator[Fault]:
    if not folder.patches:
        yield Fault(
            reason=f"There is no proposal: {DIFF} is missing, or is no unified diff.",
            evidence_ref=f"{VALIDATION}#L1",
            next_step=f"Put the change in {DIFF}, as diff -u or git diff writes it.",
            conflict="no diff",
        )
    for each in (e for e in checked.terms.thresholds if e.holds(checked.metrics) is None):
        yield Fault(
            reason=f"The metric {each.metric} is missing or is no number, which is never a pass.",
            evidence_ref=each.ref,
            next_step="Give the book clean cases, real breaks, a key for each flip, and any notes."
            if checked.kind
            else f"Measure it, and put it in {METRICS}.",
            conflict=f"missing metric: {each.metric}",
        )
    if checked.terms.invariants and not any(duel.recorded_cases(folder)):
        yield Fault(
            reason="There is an invariant, and no case to try it on.",
            evidence_ref=checked.terms.invariants[0].ref,
            next_step="Put some in cases/, as JSON objects.",
            conflict="missing cases",
        )
    proofs = [
        re.sub(r"[\W_]", "", e.file.lower())
        for e in checked.evidence
        if e.admitted and e.kind != "diff"
    ]
    for demand in checked.terms.evidence:
        if not any(re.sub(r"[\W_]", "", demand.names[0]) in each for each in proofs):
            yield Fault(
                reason=f"There is no admissible evidence of {demand.names[0]}.",
                evidence_ref=demand.ref,
                next_step=f"Add a hook log, schema or scenario with {demand.names[0]} in its name.",
                conflict=f"missing evidence: {demand.names[0]}",
            )
    for label, link in folder.links:
        if not folder.resolves(link):
            yield Fault(
                reason=f"The diff's {label.lower()}, {link}, resolves to nothing.",
                evidence_ref=f"{DIFF}#{label}",
                next_step="Name a file of this folder, and a line or words that it has.",
                conflict="broken link",
            )
