"""The pretrained encoder that the reader builds on: where it comes from and what it holds."""

import hashlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from chargebook.book.errors import ModelUnavailableError

Floats = NDArray[np.float32]

NAME = "cross-encoder/nli-deberta-v3-xsmall"
REVISION = "a150876415327c80daeff35ca6f68f5ed8cf5c24"
WEIGHTS, TOKENIZER = "model.safetensors", "tokenizer.json"
SHA256 = {
    WEIGHTS: "4e4fc4977f8d29d2a164255c8f69b9d6c158deeb309bb5e70445b94666ccd9e9",
    TOKENIZER: "5124ef2ead1a10a717703bc436de7f353da76d6340e4587719b42b1693707964",
}
LAYERS, HEADS, WIDTH = 12, 6, 384
EPSILON = 1e-7
FIRST_PLACEHOLDER_TOKEN = 128_001
"""The embedding table has unused rows from here."""

_PARTS = {
    "query": "attention.self.query_proj",
    "key": "attention.self.key_proj",
    "value": "attention.self.value_proj",
    "merge": "attention.output.dense",
    "merge_norm": "attention.output.LayerNorm",
    "widen": "intermediate.dense",
    "narrow": "output.dense",
    "narrow_norm": "output.LayerNorm",
}


def locate(name: str, folder: Path | None) -> Path:
    """One of the base model's files, from the user's folder or else from Hugging Face."""
    path = folder / name if folder else _download(name)
    if not path.is_file():
        raise _unavailable(f"{path} does not exist")
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != SHA256[name]:
            raise _unavailable(f"{path} is not the file that the reader was trained on")
    return path


def load(path: Path, reach: int) -> dict[str, Floats]:
    """The weights under short names, with the vectors of distances `reach` down to `-reach`."""
    from safetensors.numpy import load_file

    stored = {name.removeprefix("deberta."): array for name, array in load_file(path).items()}
    relative = stored["encoder.rel_embeddings.weight"]
    middle = len(relative) // 2
    return {
        "words": stored["embeddings.word_embeddings.weight"],
        "words_norm.weight": stored["embeddings.LayerNorm.weight"],
        "words_norm.bias": stored["embeddings.LayerNorm.bias"],
        "distances": normalise(
            relative[middle - reach : middle + reach + 1][::-1],
            stored["encoder.LayerNorm.weight"],
            stored["encoder.LayerNorm.bias"],
        ),
    } | {
        f"layers.{layer}.{short}.{part}": stored[f"encoder.layer.{layer}.{long}.{part}"]
        for layer in range(LAYERS)
        for short, long in _PARTS.items()
        for part in ("weight", "bias")
    }


def normalise(vectors: Floats, weight: Floats, bias: Floats) -> Floats:
    centred = vectors - vectors.mean(-1, keepdims=True)
    result: Floats = centred / np.sqrt(centred.var(-1, keepdims=True) + EPSILON) * weight + bias
    return result


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(NAME, name, revision=REVISION))
    # The hub's client lets its transport's own exceptions through, and they share no base.
    except Exception as error:
        raise _unavailable(f"{name} could not be downloaded ({type(error).__name__})") from error


def _unavailable(reason: str) -> ModelUnavailableError:
    return ModelUnavailableError(
        f"The note reader needs the model {NAME} (290 MB, once), but {reason}.\n"
        f"To get it: download {WEIGHTS} and {TOKENIZER} from\n"
        f"  https://huggingface.co/{NAME}/tree/{REVISION}\n"
        "into a folder, and pass --model-dir FOLDER.\n"
        "To run without it: pass --reader none, which ignores the notes."
    )
