"""Runs the fine-tuned encoder. A note leaves at the first exit that is sure of it.

A layer is loaded when a note first reaches it, so a few easy notes do not wait for the whole model.
Each core takes a batch of its own, which wastes less than sharing out every product.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from threading import Lock

import numpy as np
import polars as pl

from chargebook.notes import thinning
from chargebook.notes.base_model import Floats
from chargebook.notes.encoding import Window
from chargebook.notes.heads import Answer, Answers, Questions
from chargebook.notes.sessions import HEADS_GRAPH, Run, session
from chargebook.notes.weights import SETTINGS

_BATCH_TOKENS = 2048
"""Enough that the few notes which reach the last layers still share a run."""
_RUN_TOKENS = 384
"""Few enough that a layer's working stays in the processor's cache."""
_TABLES = ("to", "from")


@dataclass(frozen=True, slots=True)
class Exit:
    layer: int
    temperature: float
    margin: float
    """A note leaves here when none of its answers is more doubtful than this."""


def exits_of(trained: Path) -> list[Exit]:
    return [Exit(**each) for each in json.loads((trained / SETTINGS).read_bytes())["exits"]]


class Network:
    def __init__(
        self, graph: Path, weights: Path, exits: Sequence[Exit], thinned: Path | None = None
    ) -> None:
        self._graph, self._folder, self._exits, self._thinned = graph, weights, exits, thinned
        self._mapped: dict[str, Floats] = {}
        self._sessions: dict[str, Run] = {}
        self._loading = Lock()

    def load(self) -> None:
        """Everything now, so that no note waits for it."""
        for layer in range(self._exits[-1].layer):
            self._layer(layer)
        for each in self._exits:
            self._heads(each.layer)

    def answer(self, windows: Sequence[Window]) -> Iterator[tuple[int, Answer]]:
        """Each window's position with its answer, in no particular order."""
        # Windows of one length run together: with no padding, no note's answer depends on another.
        by_length = defaultdict(list)
        for position, window in enumerate(windows):
            by_length[len(window.tokens)].append(position)
        batches = [
            positions[start : start + _BATCH_TOKENS // length]
            for length, positions in by_length.items()
            for start in range(0, len(positions), _BATCH_TOKENS // length)
        ]
        # The largest go first, so that the cores finish together.
        batches.sort(key=lambda batch: -len(batch) * len(windows[batch[0]].tokens))
        pool = ThreadPoolExecutor(_cores(), "reader")
        try:
            for done in as_completed([pool.submit(self._read, windows, each) for each in batches]):
                yield from done.result()
        finally:
            pool.shutdown(cancel_futures=True)

    def _read(self, windows: Sequence[Window], batch: list[int]) -> list[tuple[int, Answer]]:
        asked, positions = Questions.about([windows[each] for each in batch]), np.array(batch)
        hidden = words = self._weight("words")[[windows[each].tokens for each in batch]]
        depth, found = 0, []
        for exit_ in self._exits:
            hidden, depth = self._through(hidden, range(depth, exit_.layer)), exit_.layer
            answers = Answers(self._heads(depth), depth, exit_.temperature, asked, hidden, words)
            stays = ~(answers.doubts <= exit_.margin) & (exit_ is not self._exits[-1])
            found += [(int(positions[row]), answers[int(row)]) for row in np.flatnonzero(~stays)]
            if not stays.any():
                break
            asked, positions = asked.only(stays), positions[stays]
            hidden, words = hidden[stays], words[stays]
        return found

    def _deepen(self, hidden: Floats, layers: range) -> Floats:
        """For a subclass that wants the states themselves: one batch, shared among the cores."""
        shares = np.array_split(hidden, min(len(hidden), _cores()))
        with ThreadPoolExecutor(len(shares), "reader") as pool:
            return np.concatenate(list(pool.map(self._through, shares, repeat(layers))))

    def _through(self, hidden: Floats, layers: range) -> Floats:
        notes, length, _ = hidden.shape
        parts = np.array_split(hidden, -(-notes * length // _RUN_TOKENS))
        for layer in layers:
            run, tables = self._layer(layer), {}
            for name in _TABLES:
                table = self._weight(f"layers.{layer}.{name}")
                middle = table.shape[-1] // 2
                tables[name] = table[..., middle - length + 1 : middle + length].copy()
            parts = [run(tables | {"hidden": part})[0] for part in parts]
        return np.concatenate(parts)

    def _layer(self, layer: int) -> Run:
        name = f"layers.{layer}"
        with self._loading:
            if name not in self._sessions:
                weights = {k: v for k, v in self._weights(name).items() if k not in _TABLES}
                if self._thinned:
                    weights |= thinning.load(self._thinned, name)
                self._sessions[name] = session(self._graph, weights)
        return self._sessions[name]

    def _heads(self, layer: int) -> Run:
        name = f"exit.{layer}"
        with self._loading:
            if name not in self._sessions:
                weights = {
                    part: weight.T if part.endswith(".weight") else weight
                    for part, weight in self._weights(name).items()
                }
                self._sessions[name] = session(self._graph.with_name(HEADS_GRAPH), weights)
        return self._sessions[name]

    def _weights(self, owner: str) -> dict[str, Floats]:
        return {
            each.stem.removeprefix(f"{owner}."): np.load(each, mmap_mode="r")
            for each in self._folder.glob(f"{owner}.*.npy")
        }

    def _weight(self, name: str) -> Floats:
        with self._loading:
            if name not in self._mapped:
                self._mapped[name] = np.asarray(np.load(self._folder / f"{name}.npy", "r"))
        return self._mapped[name]


def _cores() -> int:
    # Polars counts those that a container's quota allows, which `os.cpu_count` does not.
    return pl.thread_pool_size()
