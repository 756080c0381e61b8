"""Adds what this project trained to the base model, once, and keeps the sum in the cache."""

import hashlib
import shutil
import tempfile
from pathlib import Path

import numpy as np

from chargebook.book.errors import ModelUnavailableError
from chargebook.notes import base_model
from chargebook.notes.base_model import FIRST_PLACEHOLDER_TOKEN, Floats
from chargebook.notes.encoding import WINDOW_TOKENS

SHIPPED = Path(__file__).with_name("model")
DIFFERENCE, GRAPH, SETTINGS = "difference.npz", "layer.onnx", "settings.json"
VOCABULARY, REHEARSAL = "vocabulary.txt", "rehearsal.tsv"


def version(trained: Path) -> str:
    return digest(trained / DIFFERENCE)


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def prepared(trained: Path, cache_dir: Path, model_dir: Path | None) -> Path:
    """A folder with the tokenizer, and an array file for each weight."""
    folder = cache_dir / f"model-{version(trained)}"
    if folder.is_dir():
        return folder
    tokenizer = base_model.locate(base_model.TOKENIZER, model_dir)
    base = base_model.load(base_model.locate(base_model.WEIGHTS, model_dir), WINDOW_TOKENS - 1)
    try:
        cache_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.TemporaryDirectory(dir=cache_dir) as scratch:
            unfinished = Path(scratch, folder.name)
            unfinished.mkdir()
            shutil.copyfile(tokenizer, unfinished / base_model.TOKENIZER)
            for name, array in _merge(base, trained / DIFFERENCE).items():
                np.save(unfinished / f"{name}.npy", np.ascontiguousarray(array, np.float32))
            unfinished.rename(folder)
    except OSError as error:
        # Another run may have finished the same work first.
        if not folder.is_dir():
            raise ModelUnavailableError(
                f"The note reader cannot be set up in {cache_dir}: {error.strerror}.\n"
                "Choose another folder with --cache-dir, or ignore the notes with --reader none."
            ) from error
    return folder


def _merge(weights: dict[str, Floats], difference: Path) -> dict[str, Floats]:
    with np.load(difference) as trained:
        for key in trained.files:
            part, _, name = key.partition("/")
            if part == "change":
                step = trained.get(f"step/{name}", np.float32(1))
                weights[name] = weights[name] + trained[key] * step
            elif part == "exit":
                weights[key.replace("/", ".")] = trained[key]
        placeholders = trained["placeholders"]
    words = np.concatenate([weights["words"][:FIRST_PLACEHOLDER_TOKEN], placeholders])
    weights["words"] = base_model.normalise(
        words, weights.pop("words_norm.weight"), weights.pop("words_norm.bias")
    )
    distances = weights.pop("distances")
    for layer in (f"layers.{n}" for n in range(base_model.LAYERS)):
        for table, part, vectors in (("to", "key", distances), ("from", "query", distances[::-1])):
            projected = (
                vectors @ weights[f"{layer}.{part}.weight"].T + weights[f"{layer}.{part}.bias"]
            )
            by_head = projected.reshape(len(projected), base_model.HEADS, -1)
            weights[f"{layer}.{table}"] = by_head.transpose(1, 2, 0)
        for part in ("query", "key", "value", "merge", "widen", "narrow"):
            weights[f"{layer}.{part}.weight"] = weights[f"{layer}.{part}.weight"].T
    return weights
