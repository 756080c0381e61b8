"""Rebuilds everything in the package's `notes/model` folder: `python -m training`."""

import argparse
import json
import re
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from random import Random

import numpy as np
import torch

from chargebook.book.calendar import MONTH_NAMES, WEEKDAY_NAMES
from chargebook.notes import base_model, language, wordings
from chargebook.notes.encoding import Encoder
from chargebook.notes.network import Exit
from chargebook.notes.trainer import weights
from chargebook.notes.trainer.calibrate import answers, calibrate
from chargebook.notes.trainer.examples import examples
from chargebook.notes.trainer.fit import collate, draw_towards, fit
from chargebook.notes.trainer.syllabus import Syllabus
from chargebook.notes.weights import (
    DIFFERENCE,
    GRAPH,
    REHEARSAL,
    SETTINGS,
    SHIPPED,
    VOCABULARY,
    prepared,
)
from chargebook.notes.wordings import Wording
from training import graph

_PROPER_NOUNS = ("visa", "mastercard", "amex", "discover", "stripe", "adyen", "paypal", "braintree")
_REHEARSAL_NOTES = 2000


def sets(folder: str) -> list[Wording]:
    return wordings.load(*sorted(Path(__file__).with_name("wordings").glob(f"{folder}/*.tsv")))


def report(task: str, done: int, total: int) -> None:
    if done % 100 == 0:
        print(f"{task}: step {done} of about {total}", file=sys.stderr)


def train(model_dir: Path | None, *, trial: bool) -> None:
    """The first stage teaches the task on a few sets; the second widens it with many."""
    tokenizer = base_model.locate(base_model.TOKENIZER, model_dir)
    encoder, base, first = Encoder(tokenizer), weights.base_weights(model_dir), sets("first")
    reader = weights.untrained(base, tokenizer)
    passes, size = (1, 64) if trial else (8, len(first))
    fit(reader, Syllabus((), first, encoder, size), passes, 2.5e-4, report)
    # It now knows its wordings by heart. Drawn back towards the base, it reads new ones better.
    draw_towards(reader, base, 0.2)
    passes, size = (1, 64) if trial else (18, 6000)
    syllabus = Syllabus(sets("second"), first, encoder, size)
    fit(reader, syllabus, passes, 1.8e-4, report, seed=1, anchor=base)
    weights.save(reader, base, SHIPPED / DIFFERENCE)


def check_parity(folder: Path, model_dir: Path | None) -> None:
    """The product runs the model without PyTorch, and must get the answers that training did."""
    known = examples(sets("calibration")[::40], Encoder(folder / base_model.TOKENIZER), Random(0))
    batch = collate(known, torch.device("cpu"))
    with torch.no_grad():
        outputs = weights.restored(weights.base_weights(model_dir), SHIPPED / DIFFERENCE)(batch)
    for layer, (logits, _, _) in zip(weights.EXITS, outputs, strict=True):
        found = answers(folder, [Exit(layer, 1, 0)], known)
        expected = (logits.sigmoid() * batch["possible"]).numpy()
        np.testing.assert_allclose(
            np.concatenate([each.effects for each in found]), expected, atol=1e-3
        )


def write_lists() -> None:
    def texts(known: list[Wording]) -> list[str]:
        return [wordings.SLOT.sub(" ", each.text).lower() for each in known]

    calendar = [name[:end] for name in MONTH_NAMES + WEEKDAY_NAMES for end in (3, 4, None)]
    always = [*calendar, *_PROPER_NOUNS]
    known = sets("first") + sets("second")
    rehearsal = map(wordings.line_of, Random(0).sample(known, _REHEARSAL_NOTES))
    # A capitalised word outside this list is taken for a name, and the first sets name nobody.
    ordinary = re.findall("[a-z]{2,}", " ".join(texts(sets("first"))))
    for name, text in {
        "words.txt": language.vocabulary_of([*ordinary, *always]),
        VOCABULARY: language.vocabulary_of([*texts(known), *always]),
        REHEARSAL: "".join(rehearsal),
    }.items():
        (SHIPPED / name).write_text(text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep-weights", action="store_true", help="redo only the other files")
    parser.add_argument("--trial", action="store_true", help="train for a few steps only")
    parser.add_argument("--model-dir", type=Path, help="the base model, if not from Hugging Face")
    options = parser.parse_args()
    if not options.keep_weights:
        train(options.model_dir, trial=options.trial)
    graph.write(SHIPPED / GRAPH)
    write_lists()
    with tempfile.TemporaryDirectory() as scratch:
        folder = prepared(SHIPPED, Path(scratch), options.model_dir)
        check_parity(folder, options.model_dir)
        exits = [asdict(each) for each in calibrate(folder, weights.EXITS, sets("calibration"))]
    (SHIPPED / SETTINGS).write_text(json.dumps({"exits": exits}, indent=2) + "\n")


if __name__ == "__main__":
    main()
