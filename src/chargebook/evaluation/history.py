"""Every evaluation, kept as a line of JSON, and the bands that repeated runs have shown."""

import logging
import statistics
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

from platformdirs import user_data_path
from pydantic import BaseModel, ValidationError
from scipy import stats

from chargebook.book.errors import ChargebookError, InputError, OutputError, Problem, unreadable
from chargebook.evaluation.figures import Figures
from chargebook.notes.llm.rates import BILLION

REPEATS = 3
"""A band needs this many runs with one setup."""
_COVERAGE, _FAILURES_KEPT = 0.99, 20
_COUNTS = ("all_six", "held", "wrong_released", "missed_credits")
_log = logging.getLogger(__name__)


class Run(BaseModel):
    format: Literal[1] = 1
    at: datetime
    book: str
    reader: str
    cases: int
    measured: dict[str, str]
    """Runs are comparable only where this and the reader are the same."""
    setup: dict[str, Any]
    replayed: bool
    """It reused a language model's kept answers, so it says nothing of how they vary."""
    figures: dict[str, int | None]
    seconds_per_case: float | None
    """Kept, and never judged: it follows the machine."""
    failures: list[dict[str, Any]] = []
    """The first few cases that it got wrong, the released ones first."""

    def unlike(self, other: "Run") -> list[str]:
        mine, theirs = ({**run.measured, "reader": run.reader} for run in (self, other))
        return [name for name in mine | theirs if mine.get(name) != theirs.get(name)]


def default_file() -> Path:
    return user_data_path("chargebook") / "history.jsonl"


def run_of(row: Figures) -> Run:
    figures = {name: row[name] for name in _COUNTS} | row.get("fields", {})
    # The currency is in the figure's name, so that two currencies are never one figure.
    if row["currency"] and row["cost_per_case"]:
        cost = int(Decimal(row["cost_per_case"]) * BILLION)
        figures[f"billionths of {row['currency']} a case"] = cost
    for kind, counts in (row["injections"] or {}).items():
        figures[f"changed by {kind}"] = counts["changed"]
    failures = sorted(row.get("failures", ()), key=lambda each: each["held"])[:_FAILURES_KEPT]
    more = {"at": datetime.now(UTC), "figures": figures, "failures": failures}
    return Run.model_validate(row | more)


def load(path: Path) -> dict[int, Run]:
    """By line number, which is a run's number for good. A damaged line is passed over."""
    try:
        lines = path.read_bytes().splitlines() if path.exists() else []
    except OSError as error:
        raise InputError([unreadable(str(path), error)]) from error
    runs, damaged = {}, []
    for number, line in enumerate(lines, start=1):
        try:
            runs[number] = Run.model_validate_json(line.removeprefix(b"\xef\xbb\xbf"))
        except ValidationError:
            damaged += [number] if line.strip() else []
    if damaged and not runs:
        raise InputError([Problem(str(path), damaged[0], "this is not a history of runs")])
    for number in damaged:
        _log.warning("%s, row %d: this is not a run, and is passed over.", path, number)
    return runs


def append(path: Path, runs: Sequence[Run]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        is_cut = path.exists() and path.read_bytes()[-1:] not in (b"", b"\n")
        with path.open("a", encoding="utf-8") as file:
            file.write("\n" * is_cut + "".join(f"{run.model_dump_json()}\n" for run in runs))
    except OSError as error:
        raise OutputError(f"{path} cannot be written: {error.strerror}. See --history.") from error


def judged(run: Run, earlier: Sequence[Run]) -> Figures:
    """The run against the bands of the latest setup that was repeated on what it measured."""
    alike = [each for each in earlier if not run.unlike(each) and not each.replayed]
    groups = ([each for each in alike if each.setup == last.setup] for last in reversed(alike))
    repeats = next((group for group in groups if len(group) >= REPEATS), [])
    bands = dict(_bands(repeats))
    outside, moved = {}, {}
    for name, (low, high) in bands.items():
        value, last = run.figures.get(name), repeats[-1].figures.get(name)
        if value is not None and not low <= value <= high:
            outside[name] = {"value": value, "band": [low, high]}
        elif None not in (value, last) and value != last:
            moved[name] = [last, value]
    return {
        "repeats": len(repeats),
        "bands": bands or None,
        "outside": outside,
        "moved_within": moved,
        "changed": _changes(repeats[-1].setup, run.setup) if repeats else {},
    }


def difference(before: Run, after: Run) -> Figures:
    if unlike := before.unlike(after):
        raise ChargebookError(
            f"These runs measured different things ({', '.join(unlike)}), so their figures "
            "cannot be subtracted."
        )
    pairs = {
        name: (before.figures.get(name), after.figures.get(name))
        for name in before.figures | after.figures
    }
    return {
        "changed": _changes(before.setup, after.setup),
        "figures": {
            name: [old, new, None if old is None or new is None else new - old]
            for name, (old, new) in pairs.items()
        },
    }


def _bands(repeats: Sequence[Run]) -> Iterator[tuple[str, tuple[float, float]]]:
    """Where one more run should fall. A reader that never varies has a band of one value."""
    for name in dict.fromkeys(name for run in repeats for name in run.figures):
        values = [value for run in repeats if (value := run.figures.get(name)) is not None]
        if len(values) >= REPEATS:
            spread = statistics.stdev(values) * (1 + 1 / len(values)) ** 0.5
            reach = spread * float(stats.t.ppf((1 + _COVERAGE) / 2, len(values) - 1))
            middle = statistics.mean(values)
            yield name, (round(middle - reach, 2), round(middle + reach, 2))


def _changes(before: dict[str, Any], after: dict[str, Any]) -> dict[str, list[Any]]:
    return {
        name: [before.get(name), after.get(name)]
        for name in before | after
        if before.get(name) != after.get(name)
    }
