"""The note reader's base model and runtime, put to reading statements and pairs of them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from chargebook.book.errors import ModelUnavailableError
from chargebook.notes import base_model, weights
from chargebook.notes.base_model import Floats
from chargebook.notes.encoding import WINDOW_TOKENS
from chargebook.notes.network import Network

SHIPPED = Path(__file__).with_name("model")
"""Its difference from the base model is empty: only the heads are trained."""
Texts = tuple[str, ...]
_DEPTHS = (6, 8, 10, 12)
_START, _END = 1, 2


class Encoder(Network):
    def __init__(self, cache_dir: Path, model_dir: Path | None) -> None:
        try:
            folder = weights.prepared(SHIPPED, cache_dir, model_dir)
        except ModelUnavailableError as error:
            # A book can be reconciled with no reader, but no request can be audited so.
            advice = re.sub(r"\nTo run without it.*|, or ignore the notes[^.]*", "", str(error))
            raise ModelUnavailableError(advice.replace("The note reader", "The audit")) from error
        super().__init__(weights.SHIPPED / weights.GRAPH, folder, ())
        self._tokenizer = Tokenizer.from_file(str(folder / base_model.TOKENIZER))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self.known: dict[Texts, Floats] = {}

    def vectors(self, inputs: Sequence[Texts]) -> Floats:
        """Input by view by width, for one text or for a premise and a hypothesis.

        The views are the mean token after layers 6, 8 and 10, and the first token after 8, 10, 12.
        """
        by_length: defaultdict[int, dict[Texts, list[int]]] = defaultdict(dict)
        for texts in inputs:
            if texts not in self.known:
                tokens = self._tokens(texts)
                by_length[len(tokens)][texts] = tokens
        for batch in by_length.values():
            hidden, means, firsts = self._weight("words")[list(batch.values())], [], []
            for start, end in pairwise((0, *_DEPTHS)):
                hidden = self._deepen(hidden, range(start, end))
                means.append(hidden.mean(1))
                firsts.append(hidden[:, 0])
            self.known.update(zip(batch, np.stack(means[:-1] + firsts[1:], 1), strict=True))
        found = np.array([self.known[texts] for texts in inputs], np.float32)
        return found.reshape(-1, 2 * (len(_DEPTHS) - 1), base_model.WIDTH)

    def _tokens(self, texts: Texts) -> list[int]:
        room, tokens = (WINDOW_TOKENS - 1) // len(texts) - 1, [_START]
        for text in texts:
            tokens += [*self._tokenizer.encode(text, add_special_tokens=False).ids[:room], _END]
        return tokens
