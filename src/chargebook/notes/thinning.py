"""Narrower feed-forward blocks, taught to stand in for a reader's own. They are most of its work.

A reader need not have any. One that `chargebook train` wrote has none, and runs at full width.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from chargebook.notes.base_model import Floats

THINNED = "thinned.npz"
_LEVELS = 127


def find(trained: Path, weights_version: str) -> Path | None:
    """Blocks that were made for other weights are passed over: they would misread quietly."""
    path = trained / THINNED
    if not path.is_file():
        return None
    # NumPy leaves a damaged file open if it opened it itself.
    with path.open("rb") as file, np.load(file) as saved:
        return path if saved["made_for"] == weights_version else None


def load(path: Path, owner: str) -> dict[str, Floats]:
    """The weights that replace those of one layer, such as `layers.0`. There may be none."""
    with np.load(path) as saved:
        prefix = f"steps/{owner}."
        return {
            key.removeprefix(prefix): saved[key] * saved[key.replace("steps/", "step/")]
            for key in saved.files
            if key.startswith(prefix)
        }


def save(path: Path, weights: Mapping[str, Floats], weights_version: str) -> None:
    """Each output's weights are rounded to a byte, to keep the package small."""
    arrays: dict[str, Any] = {"made_for": weights_version}
    for name, weight in weights.items():
        step = np.abs(np.atleast_2d(weight)).max(0).clip(1e-9) / _LEVELS
        arrays |= {f"steps/{name}": (weight / step).round().astype(np.int8), f"step/{name}": step}
    np.savez(path, **arrays)
