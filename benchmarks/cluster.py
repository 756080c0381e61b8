"""Times `reconcile` alone and on two Dask workers on loopback, on a generated book with new notes.

python -m benchmarks.cluster [--cases N]
"""

import argparse
import tempfile
from pathlib import Path

import polars as pl
from distributed import LocalCluster

from benchmarks.columns import measure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", default="1280")
    cases = parser.parse_args().cases
    with (
        tempfile.TemporaryDirectory() as scratch,
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0") as cluster,
    ):
        book, alone, spread = (Path(scratch, name) for name in ("book", "a.parquet", "b.parquet"))
        measure("-m", "chargebook", "generate", book, "--cases", cases)

        def timed(output: Path, *more: str) -> float:
            # Each side starts with its model prepared, and knowing none of the book's notes.
            cache = "--cache-dir", output.with_suffix("")
            measure("-m", "chargebook", "demo", *cache, "-o", output)
            return measure("-m", "chargebook", "reconcile", book, *cache, "-o", output, *more)[0]

        one, many = timed(alone), timed(spread, "--cluster", cluster.scheduler_address)
        same = sum(
            ours == theirs
            for ours, theirs in zip(
                pl.read_parquet(alone).rows(), pl.read_parquet(spread).rows(), strict=True
            )
        )
    print(f"alone {one:.1f} s, two workers {many:.1f} s ({many / one:.2f}x)")
    print(f"{same} of {cases} results are the same in every member")


if __name__ == "__main__":
    main()
