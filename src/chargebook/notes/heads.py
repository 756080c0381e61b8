"""What an exit's heads are asked about a batch of windows, and what their scores mean."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from chargebook.book.claims import DESCRIPTION, EFFECTS_ON, Effect, Kind
from chargebook.notes.base_model import Floats
from chargebook.notes.encoding import NEARNESS_FEATURES, Window
from chargebook.notes.sessions import Run

_KINDS = {kind: number for number, kind in enumerate(Kind)}
_POSSIBLE = {kind: [effect in EFFECTS_ON[kind] for effect in Effect] for kind in Kind}
_DESCRIPTION_ENDS = np.cumsum([len(words) + 1 for words in DESCRIPTION.values()])[:-1]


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
    doubt: float
    """Of the least sure effect, or of the day or description of one that happened."""


@dataclass(frozen=True, slots=True)
class Questions:
    """Windows of one length. One with fewer subjects has blanks, on which nothing is possible."""

    kinds: NDArray[np.int64]
    """Window by subject. The kinds of described rows come after those of named ones."""
    possible: NDArray[np.bool_]
    """Window by subject by effect."""
    outside: Floats
    """Window by subject by token: minus infinity where the token is no mention of the subject."""
    nearness: Floats
    """Window by subject by token by feature."""
    is_day: NDArray[np.bool_]
    """Window by token. The first token stands for no day."""

    @classmethod
    def about(cls, windows: Sequence[Window]) -> "Questions":
        subjects = [each.subjects for each in windows]
        shape, length = (len(windows), max(map(len, subjects))), len(windows[0].tokens)
        asked = cls(
            np.zeros(shape, np.int64),
            np.zeros((*shape, len(Effect)), bool),
            np.zeros((*shape, length), np.float32),
            np.zeros((*shape, length, NEARNESS_FEATURES), np.float32),
            np.zeros((len(windows), length), bool),
        )
        for number, window in enumerate(windows):
            days = [0, *(each.position for each in window.dates)]
            asked.is_day[number, days] = True
            for row, (kind, mentions) in enumerate(subjects[number]):
                asked.kinds[number, row] = _KINDS[kind] + (0 if mentions else len(_KINDS))
                asked.possible[number, row] = _POSSIBLE[kind]
                if mentions:
                    asked.outside[number, row] = -np.inf
                    asked.outside[number, row, [each.position for each in mentions]] = 0
                    asked.nearness[number, row, days] = window.nearness(mentions)
        return asked

    def only(self, wanted: NDArray[np.bool_]) -> "Questions":
        return Questions(
            self.kinds[wanted],
            self.possible[wanted],
            self.outside[wanted],
            self.nearness[wanted],
            self.is_day[wanted],
        )


class Answers:
    """One exit's answers for a batch.

    Every sum runs over one window's own tokens or choices, so the blanks cannot alter its rounding.
    """

    def __init__(
        self,
        heads: Run,
        layer: int,
        temperature: float,
        asked: Questions,
        hidden: Floats,
        words: Floats,
    ) -> None:
        effects, days, telling = heads(
            {"hidden": hidden, "words": words}
            | {"kinds": asked.kinds, "outside": asked.outside, "nearness": asked.nearness}
        )
        most = telling.max(-1)
        description = most + np.log(np.exp(telling - most[..., None]).sum(-1))
        facets = np.split(description / temperature, _DESCRIPTION_ENDS, axis=-1)
        self._layer, self._asked = layer, asked
        self._effects = (1 + np.tanh(effects / (2 * temperature))) / 2 * asked.possible
        self._days = _softmax(np.where(asked.is_day[:, None, None], days / temperature, -np.inf))
        self._description = [_softmax(each) for each in facets]
        self.doubts = self._doubts()

    def __getitem__(self, number: int) -> Answer:
        own = self._asked.possible[number].any(-1)
        return Answer(
            self._layer,
            self._effects[number, own],
            self._days[number, own][..., self._asked.is_day[number]],
            [each[number, own] for each in self._description],
            float(self.doubts[number]),
        )

    def _doubts(self) -> Floats:
        happened = self._effects > 0.5
        is_described = happened.any(-1) & (self._asked.kinds >= len(_KINDS))
        doubts = [
            np.minimum(self._effects, 1 - self._effects).max((1, 2)),
            ((1 - self._days.max(-1)) * happened).max((1, 2)),
            *(((1 - each.max(-1)) * is_described).max(1) for each in self._description),
        ]
        greatest: Floats = np.max(doubts, axis=0)
        return greatest


def _softmax(scores: Floats) -> Floats:
    raised = np.exp(scores - scores.max(-1, keepdims=True))
    chances: Floats = raised / raised.sum(-1, keepdims=True)
    return chances
