"""Times `chargebook reconcile` beside an analyst's DuckDB query, whole process each.

python -m benchmarks.columns [--cases N] [--runs N] [--notes] [--tenfold] [--keep FOLDER]
"""

import argparse
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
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


def write_book(folder: Path, cases: int, with_notes: bool = False) -> None:
    from chargebook.evaluation import books

    notes = books.chosen_wordings((), None) if with_notes else None
    books.write(folder, folder.with_suffix(".key.jsonl"), cases, notes)


def write_tenfold(folder: Path, book: Path) -> None:
    """The book ten times over, under other case ids."""
    from chargebook.reports.files import filling

    with filling(folder):
        for table in book.iterdir():
            header, rows = table.read_bytes().split(b"\n", 1)
            with (folder / table.name).open("wb") as file:
                file.write(header + b"\n")
                file.writelines(rows.replace(b"CB-1", b"CB-%d" % copy) for copy in range(10, 20))


def made(write: Callable[..., None], folder: Path, *arguments: object) -> Path:
    # A child starts from its parent's peak memory, so this process has to stay small.
    if not folder.exists():
        writer = multiprocessing.Process(target=write, args=(folder, *arguments))
        writer.start()
        writer.join()
    return folder


def require_agreement(theirs: Path, ours: Path, tenfold: Path) -> None:
    import polars as pl

    columns = ("case", "gap_amount", "verdict")
    expected = pl.read_csv(theirs, infer_schema=False)
    agree = pl.read_parquet(ours, columns=list(columns)).equals(expected)
    if tenfold.exists():
        found = pl.read_parquet(tenfold, columns=list(columns[1:]))
        agree &= found.equals(pl.concat([expected.drop("case")] * 10))
    if not agree:
        raise SystemExit("The two disagree, so their times cannot be compared.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--notes", action="store_true", help="also with notes, their claims cached")
    parser.add_argument("--tenfold", action="store_true", help="also on ten times the cases")
    parser.add_argument("--keep", type=Path, help="keep the books here, for another run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        kept, ours = options.keep or Path(scratch), ("-m", "chargebook", "reconcile")
        outputs = [Path(scratch, name) for name in ("theirs.csv", "ours.parquet", "ten.parquet")]
        book = made(write_book, kept / f"book-{options.cases}", options.cases)
        commands = {
            "DuckDB": (BASELINE, book, outputs[0]),
            "no notes": (*ours, book, "--reader", "none", "-o", outputs[1]),
        }
        if options.notes:
            noted = made(write_book, kept / f"noted-{options.cases}", options.cases, True)
            cache, output = kept / "cache", Path(scratch, "noted.parquet")
            commands["cached notes"] = (*ours, noted, "--cache-dir", cache, "-o", output)
        if options.tenfold:
            tenfold = made(write_tenfold, kept / f"tenfold-{options.cases}", book)
            commands["ten times"] = (*ours, tenfold, "--reader", "none", "-o", outputs[2])
        # They take turns, and the first round only warms the disk's cache and that of claims.
        rounds = [[measure(*each) for each in commands.values()] for _ in range(options.runs + 1)]
        require_agreement(*outputs)
    medians = {
        name: [statistics.median(values) for values in zip(*runs, strict=True)]
        for name, runs in zip(commands, zip(*rounds[1:], strict=True), strict=True)
    }
    print(f"{options.cases:,} cases, median of {options.runs} runs")
    for name, (seconds, memory) in medians.items():
        against = "no notes" if name == "ten times" else "DuckDB"
        time_ratio, memory_ratio = seconds / medians[against][0], memory / medians[against][1]
        print(
            f"{name:<13}{seconds:6.2f} s {memory:6.0f} MiB"
            f"  {time_ratio:4.1f}x and {memory_ratio:3.1f}x those of {against}"
        )


if __name__ == "__main__":
    main()
