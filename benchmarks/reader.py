"""Times the reader on notes that it has never seen, beside its base model under stock Transformers.

pip install torch transformers && python -m benchmarks.reader
"""

import os
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import polars as pl
from platformdirs import user_cache_path

from benchmarks.columns import measure
from chargebook.evaluation import books
from chargebook.notes import base_model
from chargebook.notes.local import LocalReader
from chargebook.notes.masking import mask
from chargebook.rulebook.model import load_rulebook
from chargebook.sources.cells import Spelling
from chargebook.sources.load import load

_BATCH_NOTES = 32


def stock_seconds(texts: list[str]) -> float:
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(base_model.NAME)
    model = AutoModelForSequenceClassification.from_pretrained(base_model.NAME).eval()
    texts, start = sorted(texts, key=len), time.perf_counter()
    with torch.inference_mode():
        for at in range(0, len(texts), _BATCH_NOTES):
            model(**tokenizer(texts[at : at + _BATCH_NOTES], padding=True, return_tensors="pt"))
    return time.perf_counter() - start


def throughput(folder: Path) -> None:
    books.write(folder, folder / "key.jsonl", 2_000, books.chosen_wordings((), None))
    book = load([folder], load_rulebook("CLR-2026"), Spelling()).book
    # Distinct after masking, so that no note is answered from another's reading.
    distinct = mask(book).notes.unique("skeleton", keep="first", maintain_order=True)["note_no"]
    notes = book.notes.filter(pl.col("row_no").is_in(distinct.implode()))
    book = replace(book, notes=notes)
    reader = LocalReader(user_cache_path("chargebook"), cache=False)
    reader.read(book.only([0]))
    seconds = []
    for _ in ("new", "cached"):
        start = time.perf_counter()
        reader.read(book)
        seconds.append(time.perf_counter() - start)
    stock = stock_seconds(notes["text"].to_list())
    print(f"{notes.height:,} distinct notes, models already loaded")
    for name, taken in zip(("Transformers", "new", "cached"), (stock, *seconds), strict=True):
        print(f"{name:<13}{notes.height / taken:8.0f} notes/s ({stock / taken:.1f}x)")


def start_up() -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    pack = Path(__file__).parents[1] / "tests/sources/pack.txt"
    with tempfile.TemporaryDirectory() as scratch:
        ours = ("-m", "chargebook", "reconcile", pack, "--no-cache", "-o", Path(scratch, "r.jsonl"))
        rounds = [
            (measure("-c", "import polars, onnxruntime")[0], measure(*ours)[0]) for _ in range(6)
        ]
    imports, whole = map(statistics.median, zip(*rounds[1:], strict=True))
    print(
        f"One pack of new notes: {whole:.2f} s, {whole / imports:.1f}x the imports' {imports:.2f} s"
    )


if __name__ == "__main__":
    start_up()
    with tempfile.TemporaryDirectory() as scratch:
        throughput(Path(scratch))
