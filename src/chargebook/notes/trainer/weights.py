"""A reader's weights in PyTorch, and on disk as a small difference from the base model's."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor

from chargebook.notes import base_model
from chargebook.notes.encoding import WINDOW_TOKENS
from chargebook.notes.trainer.network import Reader

EXITS = (4, 6, 8, 12)


def base_weights(model_dir: Path | None) -> dict[str, Tensor]:
    arrays = base_model.load(base_model.locate(base_model.WEIGHTS, model_dir), WINDOW_TOKENS - 1)
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def untrained(base: dict[str, Tensor], tokenizer_file: Path) -> Reader:
    torch.manual_seed(0)
    tokenizer = Tokenizer.from_file(str(tokenizer_file))

    def meaning(words: str) -> Tensor:
        return base["words"][tokenizer.encode(words, add_special_tokens=False).ids].mean(0)

    # Each placeholder starts as the words that it stands for, in the order of `PLACEHOLDERS`.
    plain = ("monday april", "$ amount", "case", "another case", "reference journal")
    rows = [(noun, letter) for noun in ("filing", "decision", "posting") for letter in "ABCD"]
    placeholders = [*map(meaning, plain), *(0.7 * meaning(a) + 0.5 * meaning(b) for a, b in rows)]
    return Reader(base, torch.stack(placeholders), EXITS)


def restored(base: dict[str, Tensor], path: Path) -> Reader:
    """The trained reader, from its saved difference."""
    with np.load(path) as file:
        saved = {name: torch.from_numpy(file[name]).float() for name in file.files}
    state = base | {"placeholders": saved["placeholders"]}
    for key, array in saved.items():
        match key.split("/"):
            case ["change", name]:
                state[name] = base[name] + array * saved.get(f"step/{name}", 1)
            case ["exit", layer, name]:
                state[f"heads.{EXITS.index(int(layer))}.{name}"] = array
    reader = Reader(base, saved["placeholders"], EXITS)
    reader.load_state_dict(state)
    reader.eval()
    return reader


def save(reader: Reader, base: dict[str, Tensor], path: Path, levels: int = 15) -> None:
    """Each change is rounded to one of `2 * levels + 1` steps. Thirty-one cost under five bits."""
    arrays: dict[str, Tensor] = {"placeholders": reader.placeholders}
    for name, weight in reader.layers.named_parameters("layers"):
        change = weight - base[name]
        if weight.dim() == 1:
            arrays[f"change/{name}"] = change
            continue
        step = change.abs().amax(1, keepdim=True).clamp(min=1e-9) / levels
        steps = (change / step).round()
        arrays |= {f"change/{name}": steps.to(torch.int8), f"step/{name}": step}
    for layer, heads in zip(reader.exits, reader.heads, strict=True):
        for name, weight in heads.named_parameters():
            arrays[f"exit/{layer}/{name}"] = weight.half()
    saved: dict[str, Any] = {name: array.detach().numpy() for name, array in arrays.items()}
    np.savez_compressed(path, **saved)
