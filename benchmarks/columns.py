"""Times `chargebook reconcile --reader none` beside an analyst's DuckDB query, whole process each.

python -m benchmarks.columns [--cases N] [--runs N]
"""

import argparse
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BASELINE = Path(__file__).with_name("baseline") / "run.py"


def measure(*arguments: str | Path) -> tuple[float, float]:
    """Seconds, and peak memory in MiB, of one Python process."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{arguments} exited with {process.returncode}")
    return time.perf_counter() - start, usage.ru_maxrss / 2 ** (
        20 if sys.platform == "darwin" else 10
    )


def write_book(folder: Path, cases: int) -> None:
    from chargebook.evaluation import books

    books.write(folder, folder.with_suffix(".key.jsonl"), cases, None)


def require_agreement(ours: Path, theirs: Path) -> None:
    import polars as pl

    columns = ("case", "gap_amount", "verdict")
    if not pl.read_parquet(ours).select(columns).equals(pl.read_csv(theirs, infer_schema=False)):
        raise SystemExit("The two disagree, so their times cannot be compared.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        book, ours, theirs = (Path(scratch, name) for name in ("book", "a.parquet", "b.csv"))
        book.mkdir()
        # A child starts from its parent's peak memory, so this process has to stay small.
        writer = multiprocessing.Process(target=write_book, args=(book, options.cases))
        writer.start()
        writer.join()
        commands = {
            "DuckDB": (BASELINE, book, theirs),
            "chargebook": ("-m", "chargebook", "reconcile", book, "--reader", "none", "-o", ours),
        }
        # The two take turns, and the first round only warms the disk cache.
        rounds = [[measure(*each) for each in commands.values()] for _ in range(options.runs + 1)]
        require_agreement(ours, theirs)
    medians = [
        [statistics.median(values) for values in zip(*runs, strict=True)]
        for runs in zip(*rounds[1:], strict=True)
    ]
    print(f"{options.cases:,} cases, median of {options.runs} runs; every verdict and gap agrees")
    for name, (seconds, memory) in zip(commands, medians, strict=True):
        print(
            f"{name:<11}{seconds:6.2f} s ({seconds / medians[0][0]:.1f}x)"
            f"{memory:7.0f} MiB ({memory / medians[0][1]:.1f}x)"
        )


if __name__ == "__main__":
    main()
