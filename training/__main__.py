"""Rebuilds everything in the package's `notes/model` folder: `python -m training`."""

import argparse
import json
import re
import tempfile
from dataclasses import asdict
from pathlib import Path
from random import Random

import numpy as np
import torch

from chargebook.book.calendar import MONTH_NAMES, WEEKDAY_NAMES
from chargebook.notes import base_model, weights
from chargebook.notes.encoding import Encoder
from chargebook.notes.network import Exit
from training import graph, wordings
from training.calibrate import answers, calibrate
from training.examples import examples
from training.fit import collate
from training.train import EXITS, restored, train

_PROPER_NOUNS = ("visa", "mastercard", "amex", "discover", "stripe", "adyen", "paypal", "braintree")


def check_parity(trained: Path, folder: Path, model_dir: Path | None) -> None:
    """The product runs the model without PyTorch, and must get the answers that training did."""
    encoder = Encoder(folder / base_model.TOKENIZER)
    known = examples(wordings.load(*wordings.CALIBRATION_SETS)[::20], encoder, Random(0))
    batch = collate(known, torch.device("cpu"))
    with torch.no_grad():
        outputs = restored(trained / weights.DIFFERENCE, model_dir)(batch)
    for layer, (logits, _, _) in zip(EXITS, outputs, strict=True):
        found = answers(trained, folder, [Exit(layer, 1, 0)], known)
        expected = (logits.sigmoid() * batch["possible"]).numpy()
        np.testing.assert_allclose(
            np.concatenate([each.effects for each in found]), expected, atol=1e-3
        )


def write_words(path: Path) -> None:
    """The words that desks use. A capitalised word outside them is taken for a name."""
    texts = (wordings.SLOT.sub(" ", each.text) for each in wordings.load(*wordings.TRAINING_SETS))
    words = {word for text in texts for word in re.findall(r"[a-z]{2,}", text.lower())}
    calendar = {name[:end] for name in MONTH_NAMES + WEEKDAY_NAMES for end in (3, 4, None)}
    path.write_text("\n".join(sorted({*words, *calendar, *_PROPER_NOUNS})) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--epochs", type=int, default=8, help="0 keeps the weights and redoes the rest"
    )
    parser.add_argument("--model-dir", type=Path, help="the base model, if not from Hugging Face")
    options, trained = parser.parse_args(), weights.SHIPPED
    if options.epochs:
        train(trained / weights.DIFFERENCE, options.epochs, options.model_dir)
    graph.write(trained / weights.GRAPH)
    write_words(trained / "words.txt")
    with tempfile.TemporaryDirectory() as scratch:
        folder = weights.prepared(trained, Path(scratch), options.model_dir)
        check_parity(trained, folder, options.model_dir)
        exits = [asdict(each) for each in calibrate(trained, folder, EXITS)]
    (trained / weights.SETTINGS).write_text(json.dumps({"exits": exits}, indent=2) + "\n")


if __name__ == "__main__":
    main()
