"""Chooses what each pass of training reads, so that little time goes on what is already known."""

from collections.abc import Iterable
from itertools import islice
from random import Random

from chargebook.notes.encoding import Encoder
from chargebook.notes.trainer.augment import vary
from chargebook.notes.trainer.examples import Example, examples
from chargebook.notes.wordings import Wording

_WEIGHT_WHEN_KNOWN = 0.12


class Syllabus:
    """Up to half of a pass is new wordings. The rest is revision, chiefly of recent mistakes."""

    def __init__(
        self, new: Iterable[Wording], known: Iterable[Wording], encoder: Encoder, size: int
    ) -> None:
        self._new, self._encoder, self._size = iter(new), encoder, size
        self._losses = dict.fromkeys(known, 0.0)

    def next_pass(self, random: Random) -> list[Example]:
        def luck(wording: Wording) -> float:
            weight = _WEIGHT_WHEN_KNOWN + min(self._losses[wording], 1) ** 0.5
            return random.expovariate(weight)

        new = list(islice(self._new, self._size // 2))
        chosen = new + sorted(self._losses, key=luck)[: self._size - len(new)]
        self._losses |= dict.fromkeys(new, 0.0)
        found = examples([vary(each, chosen, random) for each in chosen], self._encoder, random)
        return [each | {"wording": chosen[each["window"].note]} for each in found]

    def record(self, example: Example, loss: float) -> None:
        # A mistake is remembered for a while: one right answer may only be the last one recalled.
        wording = example["wording"]
        self._losses[wording] = max(loss, self._losses[wording] / 4)
