"""Trains the reader on the training sets and saves its difference from the base model."""

from pathlib import Path
from random import Random

import numpy as np
import torch
from tokenizers import Tokenizer

from chargebook.notes import base_model
from chargebook.notes.encoding import WINDOW_TOKENS, Encoder
from training import wordings
from training.augment import vary
from training.examples import examples
from training.fit import difference, fit
from training.network import Reader

EXITS = (4, 6, 8, 12)
SEED = 0


def untrained(model_dir: Path | None) -> tuple[Reader, dict[str, torch.Tensor]]:
    arrays = base_model.load(base_model.locate(base_model.WEIGHTS, model_dir), WINDOW_TOKENS - 1)
    base = {name: torch.from_numpy(array) for name, array in arrays.items()}
    tokenizer = Tokenizer.from_file(str(base_model.locate(base_model.TOKENIZER, model_dir)))

    def meaning(words: str) -> torch.Tensor:
        return base["words"][tokenizer.encode(words, add_special_tokens=False).ids].mean(0)

    # Each placeholder starts as the words that it stands for, in the order of `PLACEHOLDERS`.
    plain = ("monday april", "$ amount", "case", "another case", "reference journal")
    rows = [(noun, letter) for noun in ("filing", "decision", "posting") for letter in "ABCD"]
    placeholders = [*map(meaning, plain), *(0.7 * meaning(a) + 0.5 * meaning(b) for a, b in rows)]
    return Reader(base, torch.stack(placeholders), EXITS), base


def train(output: Path, epochs: int, model_dir: Path | None) -> None:
    random = Random(SEED)
    torch.manual_seed(SEED)
    torch.set_flush_denormal(True)
    reader, base = untrained(model_dir)
    encoder = Encoder(base_model.locate(base_model.TOKENIZER, model_dir))
    known = wordings.load(*wordings.TRAINING_SETS)
    varied = [
        examples([vary(each, known, random) for each in known], encoder, random)
        for _ in range(epochs)
    ]
    fit(reader.to("cuda" if torch.cuda.is_available() else "cpu"), varied, random)
    np.savez_compressed(output, **difference(reader, base))


def restored(path: Path, model_dir: Path | None) -> Reader:
    """The trained reader, from its saved difference."""
    reader, base = untrained(model_dir)
    with np.load(path) as file:
        saved = {name: torch.from_numpy(file[name]).float() for name in file.files}
    state = base | {"placeholders": saved["placeholders"]}
    for key, array in saved.items():
        match key.split("/"):
            case ["change", name]:
                state[name] = base[name] + array * saved.get(f"step/{name}", 1)
            case ["exit", layer, name]:
                state[f"heads.{EXITS.index(int(layer))}.{name}"] = array
    reader.load_state_dict(state)
    return reader.eval()
