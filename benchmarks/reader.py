"""Times the reader on notes that it has never seen, beside its base model under stock Transformers.

pip install torch transformers && python -m benchmarks.reader [--notes N] [--runs N]
"""

import argparse
import os
import statistics
import tempfile
import time
from itertools import product
from pathlib import Path
from string import ascii_uppercase

import polars as pl

from benchmarks.columns import measure
from chargebook.book.tables import Book
from chargebook.evaluation import books
from chargebook.notes import base_model
from chargebook.notes.local import LocalReader
from chargebook.notes.masking import mask
from chargebook.pipeline.run import open_book
from chargebook.pipeline.settings import Settings

_ROOT = Path(__file__).parents[1]
_STOCK = (_ROOT / "benchmarks/baseline/stock_reader.py", base_model.NAME, base_model.REVISION)
# A note that the reader was trained on would leave at its first exit, and flatter it.
_NEVER_TRAINED_ON = [
    *books.LEFT_OUT,
    *sorted(_ROOT.glob("training/wordings/calibration/*.tsv")),
    *sorted(_ROOT.glob("training/wordings/review/*.tsv")),
]
_SIGNATURES = ["", *(f" -{one}{two}" for one, two in product(ascii_uppercase, repeat=2))]


def write_book(folder: Path, notes: int) -> Book:
    """Notes that differ even when masked, so that none is answered from another's reading.

    Every wording is used before any is used again, under someone's initials.
    """
    wordings = books.chosen_wordings(_NEVER_TRAINED_ON, None)
    books.write(folder, folder.with_suffix(".key.jsonl"), notes, wordings)
    book = open_book([folder], Settings()).book
    skeletons = book.notes.join(mask(book).notes, left_on="row_no", right_on="note_no")
    skeletons = skeletons.select("text", "skeleton").unique("text")
    table = pl.read_csv(folder / "notes.csv", infer_schema=False)
    (
        table.join(skeletons, on="text", maintain_order="left")
        .with_columns(use=pl.int_range(pl.len()).over("skeleton"))
        .sort("use", maintain_order=True)
        .head(notes)
        .with_columns(pl.col("text") + pl.lit(pl.Series(_SIGNATURES)).gather(pl.col("use")))
        .select(table.columns)
        .write_csv(folder / "notes.csv")
    )
    book = open_book([folder], Settings()).book
    if mask(book).notes["skeleton"].n_unique() != notes:
        raise SystemExit(f"The wordings do not make {notes:,} distinct notes.")
    return book


def loaded_seconds(book: Book) -> tuple[float, float]:
    """To read the book's notes when they are new, and again when their claims are cached."""
    reader = LocalReader(Settings().cache_folder, cache=False)
    reader.prepare()
    start = time.perf_counter()
    reader.read(book)
    middle = time.perf_counter()
    reader.read(book)
    return middle - start, time.perf_counter() - middle


def throughput(scratch: Path, notes: int, runs: int) -> None:
    folder, one_note, inner = scratch / "book", scratch / "one.csv", scratch / "seconds.txt"
    book = write_book(folder, notes)
    # Neither side is timed while it downloads its model or first reads it from disk.
    one_note.write_text("text\nThe debit was reversed.\n")
    measure(*_STOCK, one_note, inner)
    rounds = []
    for _ in range(runs):
        stock = measure(*_STOCK, folder / "notes.csv", inner)[0]
        ours = _reconcile_seconds(folder, scratch / "results.parquet")
        rounds.append((stock, ours, float(inner.read_text()), *loaded_seconds(book)))
    stock, ours, stock_loaded, new, cached = map(statistics.median, zip(*rounds, strict=True))
    print(f"{notes:,} distinct notes, the median of {runs}")
    for name, seconds, baseline in (
        ("Transformers, whole process", stock, stock),
        ("chargebook reconcile, whole process", ours, stock),
        ("Transformers, model loaded", stock_loaded, stock_loaded),
        ("the reader, model loaded", new, stock_loaded),
        ("the reader, claims cached", cached, stock_loaded),
    ):
        print(f"{name:<36}{seconds:8.2f} s{notes / seconds:8.0f} notes/s {baseline / seconds:.1f}x")


def start_up(scratch: Path) -> None:
    pack, imports = _ROOT / "tests/sources/pack.txt", ("-c", "import polars, onnxruntime")
    rounds = [
        (measure(*imports)[0], _reconcile_seconds(pack, scratch / "results.jsonl"))
        for _ in range(6)
    ]
    bare, whole = map(statistics.median, zip(*rounds[1:], strict=True))
    print(f"One pack of new notes: {whole:.2f} s, {whole / bare:.1f}x the imports' {bare:.2f} s")


def _reconcile_seconds(source: Path, output: Path) -> float:
    return measure("-m", "chargebook", "reconcile", source, "--no-cache", "-o", output)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=5_000)
    parser.add_argument("--runs", type=int, default=1)
    options = parser.parse_args()
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    with tempfile.TemporaryDirectory() as scratch:
        start_up(Path(scratch))
        throughput(Path(scratch), options.notes, options.runs)


if __name__ == "__main__":
    main()
