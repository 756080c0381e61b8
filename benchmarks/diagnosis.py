"""How often `chargebook diagnose` names a planted cause, and how often it invents one.

python -m benchmarks.diagnosis [--books N] [--cases N] [--seed N] [--lift SHARE]
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks import planted
from benchmarks.planted import CAUSES, WINDOW, Plant
from chargebook.diagnosis.run import run
from chargebook.guard.checks import Declared
from chargebook.pipeline.settings import Settings


def outcome(plant: Plant, cases: int, seed: int, *, is_declared: bool = False) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        value = planted.write(book := Path(scratch, "book"), cases, seed, plant)
        declared = [Declared(*WINDOW, "New terms")] * is_declared
        found, _ = run([book], WINDOW, Settings(reader="none"), declared=declared)
    if not found["cause"]:
        return f"refused on {found['failed_check']}" + ", with hypotheses" * bool(
            found["hypotheses"]
        )
    first, _, last = found["cause"]["value"].partition("..")
    is_it = value is not None and (first <= value <= last if last else first == value)
    return (
        "named"
        if is_it and plant.cause in (found["rule"], found["cause"]["dimension"])
        else "wrong cause"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--books", type=int, default=30)
    parser.add_argument("--cases", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=2000)
    parser.add_argument("--lift", type=float, default=0.5)
    options = parser.parse_args()
    trials = [(cause, Plant(cause, options.lift), 1, False) for cause in CAUSES]
    trials += [
        ("no rise", Plant(), 4, False),
        ("a rise everywhere", Plant("everywhere", 0.08), 2, False),
        ("nine cases", Plant("merchant", 1, most=9), 1, False),
        ("declared", Plant("merchant", options.lift), 1, True),
    ]
    for name, plant, times, is_declared in trials:
        seeds = range(options.seed, options.seed + options.books * times)
        counts = Counter(outcome(plant, options.cases, e, is_declared=is_declared) for e in seeds)
        print(f"{name:<19}{len(seeds):4} books: {dict(counts.most_common())}", flush=True)


if __name__ == "__main__":
    main()
