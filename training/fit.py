"""Fine-tunes the reader, and reduces what it learned to a small difference from the base."""

import sys
from collections.abc import Sequence
from random import Random
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from training.network import DESCRIPTION_CHOICES, EFFECTS, NEARNESS_FEATURES, NEVER, Reader

BATCH_NOTES = 32
LEVELS = 7
"""Each weight's change is rounded to one of `2 * LEVELS + 1` steps, which costs under four bits."""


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


def loss(output: tuple[Tensor, Tensor, Tensor], batch: dict[str, Tensor]) -> Tensor:
    effects, days, descriptions = output
    happened = batch["days"].any(-1)
    total = functional.binary_cross_entropy_with_logits(
        effects, happened.float(), batch["possible"].float(), reduction="sum"
    )
    right_day = days.log_softmax(-1).masked_fill(~batch["days"], NEVER).logsumexp(-1)
    total = total - (right_day * happened).sum()
    for n, logits in enumerate(descriptions.split(DESCRIPTION_CHOICES, -1)):
        total = total + functional.cross_entropy(
            logits, batch["description"][:, n], reduction="sum"
        )
    return total / len(batch["tokens"])


def fit(
    reader: Reader,
    epochs: Sequence[list[dict[str, Any]]],
    random: Random,
    rate: float = 2.5e-4,
    early_weight: float = 0.25,
) -> None:
    batches = [batch for epoch in epochs for batch in _batches(epoch, random)]
    groups = [
        {"params": reader.layers.parameters()},
        {"params": [reader.placeholders, *reader.heads.parameters()], "lr": 2e-3},
    ]
    optimiser = torch.optim.AdamW(groups, lr=rate, weight_decay=0.0, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (0.06 * len(batches)), 1 - step / len(batches))
    )
    reader.train()
    for step, examples in enumerate(batches):
        batch = collate(examples, reader.placeholders.device)
        *early, last = (loss(output, batch) for output in reader(batch))
        (last + early_weight * sum(early)).backward()
        torch.nn.utils.clip_grad_norm_(reader.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        if step % 50 == 0:
            print(f"step {step} of {len(batches)}: loss {last.item():.3f}", file=sys.stderr)
    reader.eval()


def _batches(examples: list[dict[str, Any]], random: Random) -> list[list[dict[str, Any]]]:
    """Notes of roughly one length together, so that little time goes on padding."""
    ordered = sorted(examples, key=lambda each: len(each["tokens"]) + random.uniform(0, 8))
    batches = [ordered[n : n + BATCH_NOTES] for n in range(0, len(ordered), BATCH_NOTES)]
    return random.sample(batches, len(batches))


@torch.no_grad()
def difference(reader: Reader, base: dict[str, Tensor]) -> dict[str, Any]:
    """What the package ships."""
    arrays = {"placeholders": reader.placeholders}
    for name, weight in reader.layers.named_parameters("layers"):
        change = weight - base[name].to(weight.device)
        if weight.dim() == 1:
            arrays[f"change/{name}"] = change
            continue
        step = change.abs().amax(1, keepdim=True).clamp(min=1e-9) / LEVELS
        levels = (change / step).round()
        arrays |= {f"change/{name}": levels.to(torch.int8), f"step/{name}": step}
    for layer, heads in zip(reader.exits, reader.heads, strict=True):
        for name, weight in heads.named_parameters():
            arrays[f"exit/{layer}/{name}"] = weight.half()
    return {name: array.detach().cpu().numpy() for name, array in arrays.items()}
