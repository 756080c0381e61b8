"""What validation.md demands: stop thresholds, invariants, evidence and a diagnostic code."""

import operator
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal

from pydantic import BaseModel

from chargebook.book.errors import ChargebookError
from chargebook.changes.folder import DIFF, METRICS, VALIDATION, Folder

DEFAULTS = ("false_escalation_rate <= 0.05", "rollback_flapping < 3/h", "silent_p0_ratio == 0")
_OPERATORS = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}
_SPELLINGS = {"≤": "<=", "≥": ">=", "≠": "!=", "=<": "<=", "=>": ">=", "=": "=="}
_COMPARISON = re.compile(
    r"(?<![\w.])(?P<name>[^\W\d][\w.]*)[\s:|]*(?P<operator><=|>=|==|!=|=<|=>|[<>=≤≥≠])[\s|]*"
    r"(?P<number>[-+]?(?:[0-9]+(?:[.,][0-9]+)*|\.[0-9]+)(?:e[-+]?[0-9]{1,3}\b)?)?"
    r"(?P<unit>\s*%|\s*/\s*\w+)?",
    re.IGNORECASE,
)
_LABELLED = r"(?i)^[\s>*+\d.)-]*{}\s*:?\s+(.+)"
Metrics = Mapping[str, Decimal]


class Threshold(BaseModel, frozen=True):
    metric: str
    operator: str
    limit: Decimal
    unit: str = ""
    ref: str

    def __str__(self) -> str:
        return f"{self.metric} {self.operator} {self.limit}{self.unit}"

    def holds(self, metrics: Metrics) -> bool | None:
        """None if the metric is missing."""
        value = metrics.get(self.metric)
        return None if value is None else bool(_OPERATORS[self.operator](value, self.limit))


def plain(line: str) -> str:
    """Without Markdown's marks."""
    line = re.sub(r"\\(?=[_<>=])|[`*]|<!--|-->|-+>|</?[a-z]+>", "", line)
    return line.replace("&lt;", "<").replace("&gt;", ">")


def comparisons(line: str, ref: str, known: Collection[str] = ()) -> Iterator[Threshold]:
    """A word is a metric if it is `known`, has an underscore, or starts its line."""
    line = plain(line)
    for found in _COMPARISON.finditer(line):
        name, number, unit = (
            found["name"].lower(),
            found["number"],
            "".join((found["unit"] or "").split()),
        )
        is_marked = "_" in name or name in known
        if not (is_marked or (number and not re.search(r"[^\W\d]", line[: found.start()]))):
            continue
        if not re.fullmatch(
            r"(?i)[-+]?(?:0,[0-9]+|[0-9]+,[0-9]{1,2}|[0-9]*\.?[0-9]+(?:e.+)?)", number or ""
        ):
            raise ChargebookError(f"{ref}: {name} needs a plain number, such as 0.05 or 1000.")
        limit = Decimal(number.replace(",", ".")).scaleb(-2 * (unit == "%"))
        sign = _SPELLINGS.get(found["operator"], found["operator"])
        yield Threshold(metric=name, operator=sign, limit=limit, unit=unit.strip("%"), ref=ref)


class Demand(BaseModel, frozen=True):
    names: tuple[str, ...]
    ref: str


@dataclass(frozen=True, slots=True)
class Terms:
    thresholds: list[Threshold]
    invariants: list[Threshold]
    """Each must hold of every case in `cases/`."""
    evidence: list[Demand]
    codes: Demand | None


def terms_of(folder: Folder, metrics: Metrics) -> Terms:
    """A line that the diff takes out of validation.md still stands."""
    lines = [
        (e, f"{VALIDATION}#L{n}") for n, e in enumerate(folder.text(VALIDATION).split("\n"), 1)
    ]
    own = [each for each in folder.patches if each.is_of(VALIDATION)]
    lines += ((line, f"{DIFF}#{VALIDATION}") for each in own for line in each.removed)
    thresholds, invariants = list[Threshold](), list[Threshold]()
    evidence, codes = [], None
    for line, ref in lines:
        if found := re.match(_LABELLED.format("invariant"), plain(line)):
            invariants += comparisons(found[1], ref)
        elif found := re.match(_LABELLED.format("requires? evidence"), plain(line)):
            evidence += [Demand(names=(each,), ref=ref) for each in _listed(found[1].lower())]
        elif found := re.match(_LABELLED.format("requires? diagnostic_code(?: in)?"), plain(line)):
            codes = Demand(names=_listed(found[1]), ref=ref)
        else:
            thresholds += comparisons(line, ref, metrics)
    stated = thresholds or [t for e in DEFAULTS for t in comparisons(e, f"{VALIDATION}#L1")]
    # The diff may loosen a copy of a threshold that is kept elsewhere.
    names = {each.metric for each in stated}
    for line in (line for each in folder.patches if each not in own for line in each.removed):
        copies = (
            e[0]
            for e in _COMPARISON.finditer(plain(line))
            if e["name"].lower() in names and e["number"] and e["operator"] != "="
        )
        stated += [
            each
            for copy in copies
            for each in comparisons(copy, f"{DIFF}#{copy.split()[0]}", names)
        ]
    return Terms(stated, invariants, evidence, codes)


def _listed(text: str) -> tuple[str, ...]:
    return tuple(filter(None, (each.strip(" ()[].") for each in text.split(","))))


def numbers_in(value: object) -> dict[str, Decimal]:
    """Whatever is no number is missing."""
    members = value.items() if isinstance(value, dict) else ()
    return {k.strip().lower(): Decimal(v) for k, v in members if isinstance(v, int | Decimal)}


def metrics_of(folder: Folder) -> dict[str, Decimal]:
    value = folder.json(METRICS)
    if folder.has(METRICS) and not (
        isinstance(value, dict) and len({each.strip().lower() for each in value}) == len(value)
    ):
        raise ChargebookError(f"{folder.path / METRICS} must be one flat object of numbers.")
    return numbers_in(value)
