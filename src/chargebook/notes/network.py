"""Runs the fine-tuned encoder. A note leaves at the first exit that is sure of it.

The ONNX graph is one layer with no weights; they are mapped from disk and passed in, so the
reader starts at once and touches only the layers that it uses.
"""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from threadpoolctl import ThreadpoolController

from chargebook.book.claims import DESCRIPTION, EFFECTS_ON, Effect, Kind
from chargebook.notes.base_model import Floats
from chargebook.notes.encoding import Window
from chargebook.notes.weights import SETTINGS

_BATCH_TOKENS = 1024
_POSSIBLE = {kind: [effect in EFFECTS_ON[kind] for effect in Effect] for kind in Kind}
_DESCRIPTION_ENDS = np.cumsum([len(words) + 1 for words in DESCRIPTION.values()])[:-1]


@dataclass(frozen=True, slots=True)
class Exit:
    layer: int
    temperature: float
    margin: float
    """A note leaves here when none of its answers is more doubtful than this."""


def exits_of(trained: Path) -> list[Exit]:
    return [Exit(**each) for each in json.loads((trained / SETTINGS).read_bytes())["exits"]]


@dataclass(frozen=True, slots=True)
class Answer:
    """Chances for each of a window's subjects."""

    layer: int
    effects: Floats
    """Subject by effect."""
    days: Floats
    """Subject by effect by choice: no day, and then each of the window's dates."""
    description: list[Floats]
    """For each facet, subject by choice: not said, and then each of its words."""

    @property
    def doubt(self) -> float:
        doubt = float(np.minimum(self.effects, 1 - self.effects).max())
        happened = self.effects > 0.5
        if not happened.any():
            return doubt
        described = happened[-len(Kind) :].any(-1)
        choices = [
            self.days[happened],
            *(each[-len(Kind) :][described] for each in self.description),
        ]
        return max(doubt, *(1 - float(each.max(-1).min(initial=1)) for each in choices))


class Network:
    def __init__(self, graph: Path, weights: Path, exits: Sequence[Exit]) -> None:
        # ONNX Runtime reports its use to its maker unless this is set before it is imported.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
        self._names = [each.name for each in self._session.get_inputs() if each.name != "hidden"]
        self._exits = exits
        self._threads = ThreadpoolController()
        self._weight: Callable[[str], Floats] = cache(
            lambda name: np.asarray(np.load(weights / f"{name}.npy", mmap_mode="r"))
        )

    def answer(self, windows: Sequence[Window]) -> Iterator[tuple[int, Answer]]:
        """Each window's position with its answer, in no particular order."""
        # Windows of one length run together: with no padding, no note's answer depends on another.
        by_length = defaultdict(list)
        for position, window in enumerate(windows):
            by_length[len(window.tokens)].append(position)
        for positions in by_length.values():
            hidden = self._weight("words")[[windows[each].tokens for each in positions]]
            depth = 0
            for exit_ in self._exits:
                hidden = self._deepen(hidden, range(depth, exit_.layer))
                depth, staying = exit_.layer, []
                # NumPy's own threads would fight ONNX Runtime's for the cores, and halve the speed.
                with self._threads.limit(limits=1, user_api="blas"):
                    answers = list(self._heads(exit_, hidden, [windows[n] for n in positions]))
                for row, answer in enumerate(answers):
                    if exit_ is self._exits[-1] or answer.doubt <= exit_.margin:
                        yield positions[row], answer
                    else:
                        staying.append(row)
                if not staying:
                    break
                hidden, positions = hidden[staying], [positions[row] for row in staying]

    def _deepen(self, hidden: Floats, layers: range) -> Floats:
        notes, length, _ = hidden.shape
        parts = np.array_split(hidden, -(-notes * length // _BATCH_TOKENS))
        for layer in layers:
            feed = {name: self._weight(f"layers.{layer}.{name}") for name in self._names}
            for table in ("to", "from"):
                middle = feed[table].shape[-1] // 2
                feed[table] = feed[table][..., middle - length + 1 : middle + length].copy()
            parts = [self._session.run(None, feed | {"hidden": part})[0] for part in parts]
        return np.concatenate(parts)

    def _heads(self, exit_: Exit, hidden: Floats, windows: list[Window]) -> Iterator[Answer]:
        def weight(name: str) -> Floats:
            return self._weight(f"exit.{exit_.layer}.{name}")

        def linear(name: str, vectors: Floats) -> Floats:
            return vectors @ weight(f"{name}.weight").T + weight(f"{name}.bias")

        for states, window in zip(hidden, windows, strict=True):
            subjects = window.subjects
            kinds = [
                list(Kind).index(kind) + (0 if found else len(Kind)) for kind, found in subjects
            ]
            outside = np.zeros((len(subjects), len(states)), np.float32)
            for row, (_, found) in enumerate(subjects[: -len(Kind)]):
                outside[row] = -np.inf
                outside[row, [each.position for each in found]] = 0
            pooled = _softmax(weight("pool")[kinds] @ states.T + outside) @ states
            start = np.broadcast_to(states[0], pooled.shape)
            vectors = (linear("mix", np.hstack([pooled, start])) + weight("kind")[kinds]).clip(0)
            dates = linear("date", states[[0, *(each.position for each in window.dates)]])
            questions = linear("ask", vectors).reshape(len(subjects), len(Effect), -1)
            habits = linear("nearness", vectors).reshape(len(subjects), len(Effect), -1)
            nearness = np.array([window.nearness(found) for _, found in subjects], np.float32)
            days = questions @ dates.T / dates.shape[-1] ** 0.5 + habits @ nearness.mT
            telling = linear("describe", np.hstack([states, self._weight("words")[window.tokens]]))
            telling = telling + (weight("attend")[kinds] @ states.T)[..., None]
            description = np.logaddexp.reduce(telling, axis=1)
            sharpness = 1 / exit_.temperature
            effects = (1 + np.tanh(linear("effect", vectors) * sharpness / 2)) / 2
            facets = np.split(description * sharpness, _DESCRIPTION_ENDS, axis=-1)
            yield Answer(
                exit_.layer,
                effects * np.array([_POSSIBLE[kind] for kind, _ in subjects]),
                _softmax(days * sharpness),
                [_softmax(each) for each in facets],
            )


def _softmax(scores: Floats) -> Floats:
    raised = np.exp(scores - scores.max(-1, keepdims=True))
    chances: Floats = raised / raised.sum(-1, keepdims=True)
    return chances
