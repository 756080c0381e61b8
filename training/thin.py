"""Narrows the feed-forward blocks of the shipped reader's first layers: `python -m training.thin`.

1. It measures how much the answers depend on each block's output, by token and by direction.
2. It drops the neurons that the others can best stand in for, and refits the rest to the output.
3. It trains the narrow blocks briefly to copy the whole reader's states and scores.

It reads only wordings that the reader was trained on.
"""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from random import Random

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.linalg.blas import dger
from torch import Tensor, nn
from torch.nn import functional

from chargebook.book.claims import Kind
from chargebook.notes import base_model, thinning
from chargebook.notes.base_model import FIRST_PLACEHOLDER_TOKEN, WIDTH
from chargebook.notes.encoding import Encoder
from chargebook.notes.trainer import weights
from chargebook.notes.trainer.fit import collate, losses
from chargebook.notes.trainer.network import DESCRIPTION_CHOICES, NEVER, Layer, Reader
from chargebook.notes.trainer.syllabus import Syllabus
from chargebook.notes.weights import DIFFERENCE, SHIPPED, version
from training.__main__ import report, sets

Batch = dict[str, Tensor]
Scores = tuple[Tensor, Tensor, Tensor]
Matrix = NDArray[np.float64]

_NEURONS = (832, 1024, 960, 640)
"""Of 1,536 in each layer that every note passes: most where the answers depend most on it. Later
layers stay whole, since the notes that reach them are the hard ones."""
_LAYERS = len(_NEURONS)
_JUDGED_LAYERS = 8
"""The narrow blocks must also serve the layers and exits after them."""
_FITTING_NOTES, _COPYING_NOTES, _BATCH_NOTES = 4000, 12_000, 16
_EXIT_WEIGHTS = (1, 0.6, 0.4)
_RIDGE, _ANY_DIRECTION = 0.003, 0.2
_RATE, _WARM_UP = 8e-5, 0.05
_STATE_WEIGHT = 30
_GARBLED = 0.12


def batches_of(notes: int, encoder: Encoder, random: Random) -> list[Batch]:
    found = Syllabus((), sets("first") + sets("second"), encoder, notes).next_pass(random)
    found.sort(key=lambda each: len(each["tokens"]))
    starts = range(0, len(found), _BATCH_NOTES)
    batches = [collate(found[n : n + _BATCH_NOTES], torch.device("cpu")) for n in starts]
    return random.sample(batches, len(batches))


@contextmanager
def _outputs_of(modules: Sequence[nn.Module]) -> Iterator[list[Tensor]]:
    outputs: list[Tensor] = []
    hooks = [each.register_forward_hook(lambda _, __, out: outputs.append(out)) for each in modules]
    try:
        yield outputs
    finally:
        for each in hooks:
            each.remove()


def sensitivities(reader: Reader, batches: list[Batch]) -> tuple[list[Tensor], Tensor]:
    """For each batch, layer by token; and for each layer, direction by direction."""
    by_token, by_direction = [], torch.zeros(_LAYERS, WIDTH, WIDTH)
    reader.placeholders.requires_grad_(True)
    for number, batch in enumerate(batches):
        report("Measuring", number, len(batches))
        with _outputs_of([each.narrow for each in reader.layers[:_LAYERS]]) as outputs:
            exits = zip(_EXIT_WEIGHTS, reader(batch), strict=True)
        # The reader knows these notes, so only the logarithm of its loss has a slope.
        doubt = sum(share * (losses(each, batch) + 1e-4).log().sum() for share, each in exits)
        slopes = torch.stack(torch.autograd.grad(doubt, outputs))[:, batch["tokens"] > 0]
        by_token.append(slopes.norm(dim=-1))
        by_direction += (slopes / (by_token[-1][..., None] + 1e-9)).mT @ slopes
    reader.placeholders.requires_grad_(False)
    return by_token, by_direction


def pruned(whole: Reader, batches: list[Batch]) -> Reader:
    """Each block is fitted to the whole reader's sum, so it also mends the errors before it."""
    by_token, by_direction = sensitivities(whole, batches)
    thin = deepcopy(whole)
    table = torch.cat([whole.words[:FIRST_PLACEHOLDER_TOKEN], whole.placeholders])
    true_states = [whole.words_norm(table[each["tokens"]]) for each in batches]
    thin_states = list(true_states)
    for depth in range(_LAYERS):
        layer, thin_layer = whole.layers[depth], thin.layers[depth]
        report("Pruning", depth, _LAYERS)
        size = layer.widen.out_features + 1
        gram, moments, inputs = np.zeros((size, size)), np.zeros((size, WIDTH)), []
        for number, batch in enumerate(batches):
            with _outputs_of([layer.merge_norm, layer.widen, layer.narrow]) as outputs:
                true_states[number] = _run(whole, layer, true_states[number], batch)
                _run(whole, layer, thin_states[number], batch)
            inputs.append(outputs[3])
            true_input, _, update, thin_input, widened, _ = (
                each[batch["tokens"] > 0] for each in outputs
            )
            share = by_token[number][depth].sqrt()[:, None]
            neurons = (functional.pad(functional.gelu(widened), (0, 1), value=1) * share).numpy()
            gram += neurons.T @ neurons
            moments += neurons.T @ ((true_input + update - thin_input) * share).numpy()
        _narrow(thin_layer, _NEURONS[depth], gram, moments, by_direction[depth].double().numpy())
        thin_states = [
            thin_layer.narrow_norm(x + thin_layer.narrow(functional.gelu(thin_layer.widen(x))))
            for x in inputs
        ]
    return thin


def _run(reader: Reader, layer: Layer, states: Tensor, batch: Batch) -> Tensor:
    middle, length = len(reader.distances) // 2, states.shape[1]
    distances = reader.distances[middle - length + 1 : middle + length]
    return layer(states, distances, (batch["tokens"] == 0)[:, None] * NEVER)


def _narrow(layer: Layer, neurons: int, gram: Matrix, moments: Matrix, directions: Matrix) -> None:
    """Least squares with that many neurons. The last row of each matrix is the bias's."""
    ridge = _RIDGE * gram.diagonal()[:-1].mean()
    gram = gram + ridge * np.eye(len(gram))
    moments = moments + ridge * torch.cat([layer.narrow.weight.T, layer.narrow.bias[None]]).numpy()
    metric = directions / directions.diagonal().mean() + _ANY_DIRECTION * np.eye(WIDTH)
    inverse = np.asfortranarray(np.linalg.inv(gram))
    fitted = np.asfortranarray(inverse @ moments @ np.linalg.cholesky(metric))
    kept = np.ones(len(gram), bool)
    while kept[:-1].sum() > neurons:
        costs = np.einsum("ij,ij->i", fitted, fitted) / inverse.diagonal().clip(1e-30)
        dropped = np.where(kept, costs, np.inf)[:-1].argmin()
        column, row = inverse[:, dropped].copy(), fitted[dropped].copy()
        fitted = dger(-1 / column[dropped], column, row, a=fitted, overwrite_a=True)
        inverse = dger(-1 / column[dropped], column, column, a=inverse, overwrite_a=True)
        kept[dropped] = False
    solved = torch.from_numpy(np.linalg.solve(gram[np.ix_(kept, kept)], moments[kept])).float()
    layer.widen.weight.data = layer.widen.weight[kept[:-1]]
    layer.widen.bias.data = layer.widen.bias[kept[:-1]]
    layer.narrow.weight.data, layer.narrow.bias.data = solved[:-1].T.contiguous(), solved[-1]


def blocks_of(reader: Reader) -> dict[str, Tensor]:
    named = reader.layers[:_LAYERS].named_parameters("layers")
    return {name: weight for name, weight in named if name.split(".")[2] in ("widen", "narrow")}


def copy(whole: Reader, thin: Reader, batches: list[Batch]) -> None:
    blocks = [each.requires_grad_(True) for each in blocks_of(thin).values()]
    optimiser = torch.optim.Adam(blocks, betas=(0.9, 0.98), fused=True)
    for step, clean in enumerate(batches):
        report("Copying", step, len(batches))
        done = (step + 0.5) / len(batches)
        optimiser.param_groups[0]["lr"] = _RATE * min(done / _WARM_UP, 1 - done)
        difference(whole, thin, _garbled(clean)).backward()
        nn.utils.clip_grad_norm_(blocks, 1.0)
        optimiser.step()
        optimiser.zero_grad()


def _garbled(batch: Batch) -> Batch:
    """The reader is sure of its own wordings. Stray words in half of them show how it doubts."""
    tokens = batch["tokens"]
    is_word = (tokens > 2) & (tokens < FIRST_PLACEHOLDER_TOKEN)
    strays = tokens[is_word][torch.randint(int(is_word.sum()), tokens.shape)]
    chosen = (torch.rand(tokens.shape) < _GARBLED) & (torch.rand(len(tokens), 1) < 0.5)
    return batch | {"tokens": torch.where(is_word & chosen, strays, tokens)}


def difference(whole: Reader, thin: Reader, batch: Batch) -> Tensor:
    with _outputs_of([*whole.layers, *thin.layers]) as outputs:
        exits = list(zip(whole(batch), thin(batch), strict=True))
    states = [each[batch["tokens"] > 0] for each in outputs]
    pairs = zip(states[:_JUDGED_LAYERS], states[_JUDGED_LAYERS:], strict=True)
    in_states = sum(functional.mse_loss(found, true) / true.var() for true, found in pairs)
    in_scores = sum(_in_scores(true, found, batch) for true, found in exits)
    return _STATE_WEIGHT * in_states / _JUDGED_LAYERS + in_scores / len(exits)


def _in_scores(true: Scores, found: Scores, batch: Batch) -> Tensor:
    """For each note. A score counts for more, the nearer its effect is to being reported."""

    def divergence(wanted: Tensor, given: Tensor) -> Tensor:
        wanted, given = (wanted / 2).log_softmax(-1), (given / 2).log_softmax(-1)
        return (wanted.exp() * (wanted - given)).sum(-1)

    nearness = (torch.maximum(true[0], found[0].detach()) / 3).sigmoid() * batch["possible"]
    happened = true[0].sigmoid() * batch["possible"]
    described = happened.amax(-1) * (batch["kind"] >= len(Kind))
    facets = zip(*(x[2].split(list(DESCRIPTION_CHOICES), -1) for x in (true, found)), strict=True)
    total = (
        (functional.smooth_l1_loss(found[0], true[0], reduction="none") * nearness).sum()
        + (4 * divergence(true[1], found[1]) * happened).sum()
        + sum((4 * divergence(*pair) * described).sum() for pair in facets)
    )
    return total / len(batch["tokens"])


def save(thin: Reader, path: Path) -> None:
    arrays = {name: weight.detach().numpy().T for name, weight in blocks_of(thin).items()}
    thinning.save(path, arrays, version(SHIPPED))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model-dir", type=Path, help="the base model, if not from Hugging Face")
    options = parser.parse_args()
    random = Random(0)
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    encoder = Encoder(base_model.locate(base_model.TOKENIZER, options.model_dir))
    whole = weights.restored(weights.base_weights(options.model_dir), SHIPPED / DIFFERENCE)
    whole.requires_grad_(False)
    whole.layers = whole.layers[:_JUDGED_LAYERS]
    thin = pruned(whole, batches_of(_FITTING_NOTES, encoder, random))
    copy(whole, thin, batches_of(_COPYING_NOTES, encoder, random))
    save(thin, SHIPPED / thinning.THINNED)


if __name__ == "__main__":
    main()
