"""The offline reading of a request: linear heads on the frozen base model.

1. `meaning` scores each statement alone for each role, and `context` scores it among the others.
2. `shortlist` picks pairs, `together` reads each pair as one input, and `conflict` weighs the two.
3. `joint` finds further pieces of work inside a statement that introduces one, and `listing`
   weighs each among the others.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from chargebook.changes.audit import features
from chargebook.changes.audit.encoder import SHIPPED, Encoder, Texts
from chargebook.changes.audit.features import FIRST_PART, FURTHER_PART, ROLES
from chargebook.changes.audit.findings import REMEDIES, Finding, Kind, Reading
from chargebook.changes.audit.statements import outline, statements
from chargebook.notes.base_model import Floats

HEADS = SHIPPED / "heads.npz"
# In log odds, chosen by cross-validation. Faults come together, so the first must be the surest.
_FIRST_FINDING, _FURTHER_FINDING = 0.5, -1.5
_FURTHER_STATEMENT, _FURTHER_CLAUSE = -0.5, 0.0


def scored(head: Floats, rows: Floats) -> Floats:
    """Log odds. A head's last row is its bias."""
    odds: Floats = rows @ head[:-1] + head[-1]
    return odds


class LocalAuditor:
    def __init__(self, encoder: Encoder, heads: Mapping[str, Floats] | None = None) -> None:
        if heads is None:
            with np.load(HEADS) as shipped:
                heads = dict(shipped)
        self._encoder, self._heads = encoder, heads

    def read(self, text: str) -> Reading:
        if not (said := statements(text)):
            return Reading()
        alone = scored(self._heads["meaning"], features.meaning(self._encoder, outline(text)))
        scores = scored(self._heads["context"], features.context(said, alone))
        found: list[tuple[float, Kind, Texts]] = [
            (scores[n, column], role, (said[n],))
            for column, role in enumerate(ROLES)
            if isinstance(role, Kind) and role is not Kind.CONTRADICTION
            for n in np.flatnonzero(scores[:, column] > _FURTHER_FINDING)
        ]
        found += [(odds, Kind.CONTRADICTION, pair) for odds, pair in self._conflicts(said, alone)]
        if all(odds < _FIRST_FINDING for odds, _, _ in found):
            found = []
        first = scores[:, ROLES.index(FIRST_PART)].argmax()
        further = np.flatnonzero(scores[:, ROLES.index(FURTHER_PART)] > _FURTHER_STATEMENT)
        openers = [said[n] for n in sorted({first, *further})]
        return Reading(
            [part for each in openers for part in self._pieces(each)],
            [Finding(kind, quotes, REMEDIES[kind], "local") for _, kind, quotes in found],
        )

    def _conflicts(self, said: Sequence[str], alone: Floats) -> Iterator[tuple[float, Texts]]:
        """Likeliest first. A statement is in one conflict at most."""
        pairs, rows = features.pairs(said, alone)
        kept = features.shortlist(scored(self._heads["shortlist"], rows), len(said))
        texts = [(said[pairs[n][0]], said[pairs[n][1]]) for n in kept]
        read = scored(self._heads["together"], features.both_ways(self._encoder, texts))
        both = np.hstack([rows[kept], features.rivals(texts, read)])
        scores = scored(self._heads["conflict"], both)[:, 0]
        taken: set[str] = set()
        for n in np.argsort(-scores):
            if scores[n] > _FURTHER_FINDING and taken.isdisjoint(texts[n]):
                taken.update(texts[n])
                yield scores[n], texts[n]

    def _pieces(self, statement: str) -> Iterator[str]:
        rows = features.together(self._encoder, features.halves(statement))
        rows = features.listing(statement, scored(self._heads["joint"], rows))
        scores, start = scored(self._heads["listing"], rows)[:, 0], 0
        for (end, after), score in zip(features.joints(statement), scores, strict=True):
            if score > _FURTHER_CLAUSE:
                yield statement[start:end]
                start = after
        yield statement[start:]
