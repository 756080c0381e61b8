"""Masked text as the model's tokens. Training and reading share this, so they cannot drift."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from tokenizers import Tokenizer

from chargebook.book.claims import Kind
from chargebook.notes import masking
from chargebook.notes.base_model import FIRST_PLACEHOLDER_TOKEN

WINDOW_TOKENS = 128
"""The base model tells relative positions apart exactly up to this distance."""
NUMBERS = 4
"""Rows of one kind take turns at this many embeddings."""
NEARNESS_FEATURES = 4
PLACEHOLDERS = (
    *(masking.DATE, masking.AMOUNT, masking.THIS_CASE, masking.OTHER_CASE, masking.REFERENCE),
    *(masking.subject_placeholder(kind, number) for kind in Kind for number in range(NUMBERS)),
)

_START, _END = 1, 2
_PLACEHOLDER = re.compile("([\ue000-\uf8ff])")


@dataclass(frozen=True, slots=True)
class Mention:
    """A placeholder: which one, its `place` among the note's figures, and its token's position."""

    placeholder: str
    place: int
    position: int


@dataclass(frozen=True, slots=True)
class Window:
    """As much of a note as the model reads at once. Nearly every note is one window."""

    note: int
    tokens: list[int]
    mentions: list[Mention]

    @property
    def dates(self) -> list[Mention]:
        return [each for each in self.mentions if each.placeholder == masking.DATE]

    @property
    def subjects(self) -> list[tuple[Kind, list[Mention]]]:
        """Each row that is named, with its mentions; then one described row of each kind."""
        named: dict[tuple[Kind, int], list[Mention]] = {}
        for each in self.mentions:
            if subject := masking.subject_of(each.placeholder):
                named.setdefault(subject, []).append(each)
        return [(kind, found) for (kind, _), found in named.items()] + [(k, []) for k in Kind]

    def nearness(self, mentions: list[Mention]) -> list[tuple[float, float, float, float]]:
        """Where each choice of day (none, then each date) stands to a subject's mentions.

        Is it the next date after one, or the last before one? Does another row's id come between,
        and how far away is it? These tell two rows' two days apart.
        """
        dates = [each.position for each in self.dates]
        own = [each.position for each in mentions]
        rows = [each.position for each in self.mentions if masking.subject_of(each.placeholder)]
        features = [(0.0, 0.0, 0.0, 0.0)] * (1 + len(dates))
        for number, date in enumerate(dates if own else (), start=1):
            nearest = min(own, key=lambda position: abs(position - date))
            features[number] = (
                any(at < date and not _between(dates, at, date) for at in own),
                any(date < at and not _between(dates, at, date) for at in own),
                _between(rows, nearest, date),
                math.log(abs(nearest - date)) / 2,
            )
        return features


def _between(positions: list[int], one: int, other: int) -> bool:
    return any(min(one, other) < each < max(one, other) for each in positions)


class Encoder:
    def __init__(self, tokenizer_file: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(tokenizer_file))

    def windows(self, texts: Sequence[str]) -> list[Window]:
        # Lower case makes shouting read like prose, and leaves "[CLS]" as ordinary text.
        parts = [_PLACEHOLDER.split(text.lower()) for text in texts]
        words = list({part.strip() for each in parts for part in each[::2]})
        encoded = self._tokenizer.encode_batch(words, add_special_tokens=False)
        tokens_of = {text: each.ids for text, each in zip(words, encoded, strict=True)}
        windows: list[Window] = []
        for note, each in enumerate(parts):
            tokens: list[int] = []
            mentions: list[Mention] = []
            for index, part in enumerate(each):
                if index % 2:
                    mentions.append(Mention(part, len(mentions), len(tokens)))
                    tokens.append(_placeholder_token(part))
                else:
                    tokens += tokens_of[part.strip()]
            windows += _cut(note, tokens, mentions)
        return windows


def _placeholder_token(placeholder: str) -> int:
    if subject := masking.subject_of(placeholder):
        placeholder = masking.subject_placeholder(subject[0], subject[1] % NUMBERS)
    return FIRST_PLACEHOLDER_TOKEN + PLACEHOLDERS.index(placeholder)


def _cut(note: int, tokens: list[int], mentions: list[Mention]) -> Iterator[Window]:
    """Windows overlap by half, so that any passage of up to half a window is read whole."""
    size = WINDOW_TOKENS - 2
    last = max(0, len(tokens) - size)
    for start in chain(range(0, last, size // 2), [last]):
        yield Window(
            note,
            [_START, *tokens[start : start + size], _END],
            [
                Mention(each.placeholder, each.place, each.position - start + 1)
                for each in mentions
                if start <= each.position < start + size
            ],
        )
