"""Trains the shipped reader further on a desk's own notes, without losing what it knew."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

from chargebook.notes import base_model, language, wordings
from chargebook.notes.encoding import Encoder
from chargebook.notes.network import exits_of
from chargebook.notes.reader import Progress
from chargebook.notes.trainer import weights
from chargebook.notes.trainer.calibrate import answers, is_right
from chargebook.notes.trainer.examples import examples
from chargebook.notes.trainer.fit import fit
from chargebook.notes.trainer.syllabus import Syllabus
from chargebook.notes.weights import DIFFERENCE, REHEARSAL, SETTINGS, SHIPPED, VOCABULARY, prepared
from chargebook.notes.wordings import SLOT, Wording

_RATE = 1e-4
_KEPT_BACK = 5
_MEMORY_NOTES = 200
# A short training moves each weight by less than one of the shipped model's coarse steps.
_FINE_LEVELS = 127


class Check(NamedTuple):
    name: str
    notes: int
    before: int
    after: int


def adapt(
    own: Sequence[Wording],
    folder: Path,
    passes: int,
    cache_dir: Path,
    model_dir: Path | None,
    progress: Progress,
) -> list[Check]:
    """Writes the reader into `folder`. One note in five is kept back to measure it."""
    random = Random(0)
    own = random.sample(own, len(own))
    kept_back, taught = own[: len(own) // _KEPT_BACK], own[len(own) // _KEPT_BACK :]
    known = wordings.load(SHIPPED / REHEARSAL)
    random.shuffle(known)
    memory, rehearsed = known[:_MEMORY_NOTES], known[_MEMORY_NOTES:][: 2 * len(taught)]

    encoder = Encoder(base_model.locate(base_model.TOKENIZER, model_dir))
    base = weights.base_weights(model_dir)
    reader = weights.restored(base, SHIPPED / DIFFERENCE)
    lessons = [*taught, *rehearsed]
    fit(reader, Syllabus((), lessons, encoder, len(lessons)), passes, _RATE, progress)
    weights.save(reader, base, folder / DIFFERENCE, _FINE_LEVELS)
    shutil.copyfile(SHIPPED / SETTINGS, folder / SETTINGS)
    texts = [SLOT.sub(" ", each.text) for each in taught]
    texts.append((SHIPPED / VOCABULARY).read_text(encoding="utf-8"))
    (folder / VOCABULARY).write_text(language.vocabulary_of(texts), encoding="utf-8")

    readers = [prepared(each, cache_dir, model_dir) for each in (SHIPPED, folder)]
    checks = []
    for name, notes in (("Your notes kept back", kept_back), ("Wordings it knew", memory)):
        found = examples(notes, encoder, Random(0))
        before, after = (
            sum(map(is_right, answers(each, exits_of(SHIPPED), found), found)) for each in readers
        )
        checks.append(Check(name, len(found), before, after))
    return checks
