"""Sets each exit's temperature and margin on wordings that training never saw."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

import numpy as np

from chargebook.notes import base_model, weights
from chargebook.notes.encoding import Encoder
from chargebook.notes.heads import Answer
from chargebook.notes.network import Exit, Network
from chargebook.notes.trainer.examples import Example, examples
from chargebook.notes.wordings import Wording

_MARGINS = (0.001, 0.002, 0.003, 0.005, 0.007, 0.009)
_EARLY_ERRORS = 0.001
"""Of the notes that leave early, the share that may be wrong where the last exit is right."""


def answers(folder: Path, exits: Sequence[Exit], known: list[Example]) -> list[Answer]:
    """`folder` holds prepared weights."""
    network = Network(weights.SHIPPED / weights.GRAPH, folder, exits)
    found = dict(network.answer([each["window"] for each in known]))
    return [found[position] for position in range(len(known))]


def is_right(answer: Answer, example: Example) -> bool:
    """Every subject's effects, their days and any description, all as labelled."""
    for row, subject in enumerate(example["subjects"]):
        if set(np.flatnonzero(answer.effects[row] >= 0.5)) != set(subject["effects"]):
            return False
        if any(
            answer.days[row, each].argmax() not in days for each, days in subject["effects"].items()
        ):
            return False
        if subject["description"] not in (
            None,
            [each[row].argmax() for each in answer.description],
        ):
            return False
    return True


def calibrate(folder: Path, layers: Sequence[int], left_out: Sequence[Wording]) -> list[Exit]:
    encoder = Encoder(folder / base_model.TOKENIZER)
    known = examples(left_out, encoder, Random(0))
    exits: list[Exit] = []
    last_right: list[bool] = []
    for layer in reversed(layers):
        temperature = _temperature(answers(folder, [Exit(layer, 1, 0)], known), known)
        found = answers(folder, [Exit(layer, temperature, 0)], known)
        right = [is_right(*pair) for pair in zip(found, known, strict=True)]
        last_right = last_right or right
        doubts, is_lost = (
            np.array([each.doubt for each in found]),
            np.array(last_right) & ~np.array(right),
        )
        safe = [
            m
            for m in _MARGINS
            if (is_lost & (doubts <= m)).sum() <= _EARLY_ERRORS * (doubts <= m).sum()
        ]
        exits.insert(0, Exit(layer, temperature, max(safe, default=0)))
    return exits


def _temperature(found: list[Answer], known: list[Example]) -> float:
    logits, happened = [], []
    for answer, example in zip(found, known, strict=True):
        for chances, subject in zip(answer.effects.astype(float), example["subjects"], strict=True):
            for effect in np.flatnonzero(subject["possible"]):
                chance = np.clip(chances[effect], 1e-7, 1 - 1e-7)
                logits.append(np.log(chance / (1 - chance)))
                happened.append(effect in subject["effects"])
    towards_truth = np.where(happened, logits, np.negative(logits))
    choices = np.arange(0.5, 3, 0.05)
    return round(float(min(choices, key=lambda t: np.logaddexp(0, -towards_truth / t).mean())), 2)
