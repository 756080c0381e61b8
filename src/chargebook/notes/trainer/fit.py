"""Fine-tunes the reader."""

from collections.abc import Sequence
from random import Random
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from chargebook.notes.reader import Progress
from chargebook.notes.trainer.network import (
    DESCRIPTION_CHOICES,
    EFFECTS,
    NEARNESS_FEATURES,
    NEVER,
    Reader,
)
from chargebook.notes.trainer.syllabus import Syllabus

BATCH_NOTES = 32
_HEAD_BOOST = 8
_DECAY = 2.0
_WARM_UP = 0.04
_EARLY_WEIGHT = 0.25


def collate(examples: Sequence[dict[str, Any]], device: torch.device) -> dict[str, Tensor]:
    length = max(len(each["tokens"]) for each in examples)
    subjects = [(n, subject) for n, each in enumerate(examples) for subject in each["subjects"]]
    tokens = np.zeros((len(examples), length), np.int64)
    dates = np.zeros(tokens.shape, bool)
    for n, each in enumerate(examples):
        tokens[n, : len(each["tokens"])] = each["tokens"]
        dates[n, [0, *each["dates"]]] = True
    span = np.zeros((len(subjects), length), bool)
    days = np.zeros((len(subjects), EFFECTS, length), bool)
    nearness = np.zeros((len(subjects), length, NEARNESS_FEATURES), np.float32)
    for row, (n, subject) in enumerate(subjects):
        span[row, subject["positions"] or tokens[n] > 0] = True
        positions = np.array([0, *examples[n]["dates"]])
        nearness[row, positions] = subject["nearness"]
        for effect, choices in subject["effects"].items():
            days[row, effect, positions[choices]] = True
    arrays = {
        "tokens": tokens,
        "dates": dates,
        "span": span,
        "days": days,
        "nearness": nearness,
        "note": [n for n, _ in subjects],
        "kind": [subject["kind"] for _, subject in subjects],
        "possible": [subject["possible"] for _, subject in subjects],
        "description": [subject["description"] or [-100] * 3 for _, subject in subjects],
    }
    return {name: torch.as_tensor(array, device=device) for name, array in arrays.items()}


def losses(output: tuple[Tensor, Tensor, Tensor], batch: dict[str, Tensor]) -> Tensor:
    """One for each note."""
    effects, days, descriptions = output
    happened = batch["days"].any(-1)
    by_effect = functional.binary_cross_entropy_with_logits(
        effects, happened.float(), batch["possible"].float(), reduction="none"
    )
    right_day = days.log_softmax(-1).masked_fill(~batch["days"], NEVER).logsumexp(-1)
    by_subject = (by_effect - right_day * happened).sum(-1)
    for n, logits in enumerate(descriptions.split(list(DESCRIPTION_CHOICES), -1)):
        by_subject = by_subject + functional.cross_entropy(
            logits, batch["description"][:, n], reduction="none"
        )
    return by_subject.new_zeros(len(batch["tokens"])).index_add(0, batch["note"], by_subject)


def fit(
    reader: Reader,
    syllabus: Syllabus,
    passes: int,
    rate: float,
    progress: Progress,
    *,
    seed: int = 0,
    anchor: dict[str, Tensor] | None = None,
) -> None:
    """With an `anchor`, weights decay towards it, and so keep what it knew of the language."""
    random = Random(seed)
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    reader.to("cuda" if torch.cuda.is_available() else "cpu").train()
    groups = [reader.layers.parameters(), [reader.placeholders, *reader.heads.parameters()]]
    optimiser = torch.optim.AdamW([{"params": each} for each in groups], weight_decay=0, fused=True)
    for number in range(passes):
        batches = _batches(syllabus.next_pass(random), random)
        for step, examples in enumerate(batches):
            done = (number + (step + 0.5) / len(batches)) / passes
            for group, boost in zip(optimiser.param_groups, (1, _HEAD_BOOST), strict=True):
                group["lr"] = rate * boost * min(done / _WARM_UP, 1 - done)
            batch = collate(examples, reader.placeholders.device)
            *early, last = (losses(output, batch) for output in reader(batch))
            (last + _EARLY_WEIGHT * sum(early)).mean().backward()
            torch.nn.utils.clip_grad_norm_(reader.parameters(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
            if anchor:
                draw_towards(reader, anchor, _DECAY * optimiser.param_groups[0]["lr"])
            for example, loss in zip(examples, (last + early[-1]).tolist(), strict=True):
                syllabus.record(example, loss / 2)
            progress("Training", number * len(batches) + step + 1, passes * len(batches))
    reader.cpu().eval()


def draw_towards(reader: Reader, anchor: dict[str, Tensor], share: float) -> None:
    for name, weight in reader.layers.named_parameters("layers"):
        weight.detach().lerp_(anchor[name].to(weight.device), share)


def _batches(examples: list[dict[str, Any]], random: Random) -> list[list[dict[str, Any]]]:
    """Notes of roughly one length together, so that little time goes on padding."""
    ordered = sorted(examples, key=lambda each: len(each["tokens"]) + random.uniform(0, 4))
    batches = [ordered[n : n + BATCH_NOTES] for n in range(0, len(ordered), BATCH_NOTES)]
    return random.sample(batches, len(batches))
