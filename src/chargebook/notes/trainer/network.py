"""The reader in PyTorch: the base encoder, with a set of heads at each exit.

`chargebook.notes.network` runs the same arithmetic without PyTorch; the build compares the two.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from chargebook.notes.base_model import EPSILON, FIRST_PLACEHOLDER_TOKEN, HEADS, LAYERS, WIDTH

HEAD_WIDTH, POINTER_WIDTH = 256, 32
EFFECTS, KINDS, NEARNESS_FEATURES = 6, 6, 4
DESCRIPTION_CHOICES = (6, 4, 3)
DROPOUT = 0.1
NEVER = -1e4


class Layer(nn.Module):
    """One DeBERTa layer. It projects only the distances that a batch holds, not all 512."""

    def __init__(self) -> None:
        super().__init__()
        self.query, self.key, self.value, self.merge = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.widen, self.narrow = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.merge_norm, self.narrow_norm = (nn.LayerNorm(WIDTH, EPSILON) for _ in range(2))
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, hidden: Tensor, distances: Tensor, padding: Tensor) -> Tensor:
        def split(vectors: Tensor) -> Tensor:
            return vectors.unflatten(-1, (HEADS, -1)).movedim(-2, 0).contiguous()

        def by_distance(content: Tensor, table: Tensor) -> Tensor:
            """`[..., i, j]` is token i against the table's entry for token j."""
            length = content.shape[2]
            scores = (content.flatten(1, 2) @ split(table).mT).unflatten(1, (-1, length))
            steps = torch.arange(length, device=content.device)
            index = steps - steps[:, None] + length - 1
            return scores.gather(-1, index.expand(*scores.shape[:-1], length))

        query, key, value = (split(each(hidden)) for each in (self.query, self.key, self.value))
        scores = (
            query @ key.mT
            + by_distance(query, self.key(distances))
            + by_distance(key, self.query(distances.flip(0))).mT
        )
        weights = (scores / (3 * WIDTH / HEADS) ** 0.5 + padding).softmax(-1)
        context = (weights @ value).movedim(0, -2).flatten(-2)
        hidden = self.merge_norm(hidden + self.dropout(self.merge(context)))
        widened = functional.gelu(self.widen(hidden))
        return self.narrow_norm(hidden + self.dropout(self.narrow(widened)))


class Heads(nn.Module):
    """For each subject: whether each effect happened, on which date, and how it is described."""

    def __init__(self) -> None:
        super().__init__()
        self.pool = nn.Parameter(torch.zeros(KINDS, WIDTH))
        self.kind = nn.Parameter(torch.randn(KINDS, HEAD_WIDTH) * 0.5)
        self.mix = nn.Linear(2 * WIDTH, HEAD_WIDTH)
        self.effect = nn.Linear(HEAD_WIDTH, EFFECTS)
        # Most subjects have no effect; starting there saves the first steps for the encoder.
        nn.init.constant_(self.effect.bias, -2.5)
        self.ask = nn.Linear(HEAD_WIDTH, EFFECTS * POINTER_WIDTH)
        self.date = nn.Linear(WIDTH, POINTER_WIDTH)
        self.nearness = nn.Linear(HEAD_WIDTH, EFFECTS * NEARNESS_FEATURES)
        self.describe = nn.Linear(2 * WIDTH, sum(DESCRIPTION_CHOICES))
        self.attend = nn.Parameter(torch.zeros(KINDS, WIDTH))

    def forward(
        self, hidden: Tensor, words: Tensor, batch: dict[str, Tensor]
    ) -> tuple[Tensor, Tensor, Tensor]:
        states = hidden.index_select(0, batch["note"])
        attention = torch.einsum("slw,sw->sl", states, self.pool[batch["kind"]])
        attention = attention.masked_fill(~batch["span"], NEVER).softmax(-1)
        pooled = torch.einsum("sl,slw->sw", attention, states)
        subject = self.mix(torch.cat([pooled, states[:, 0]], -1)) + self.kind[batch["kind"]]
        subject = subject.relu()
        questions = self.ask(subject).unflatten(-1, (EFFECTS, POINTER_WIDTH))
        # The pointer rests on the first token when the note states no day.
        days = torch.einsum("sep,slp->sel", questions, self.date(states)) / POINTER_WIDTH**0.5
        habits = self.nearness(subject).unflatten(-1, (EFFECTS, NEARNESS_FEATURES))
        days = days + habits @ batch["nearness"].mT
        days = days.masked_fill(~batch["dates"][batch["note"], None], NEVER)
        # A description rests on one telling word for each facet, so each token is asked alone.
        telling = self.describe(torch.cat([hidden, words], -1)).index_select(0, batch["note"])
        telling = (
            telling + torch.einsum("slw,sw->sl", states, self.attend[batch["kind"]])[..., None]
        )
        description = telling.masked_fill(~batch["span"][..., None], NEVER).logsumexp(1)
        return self.effect(subject), days, description


class Reader(nn.Module):
    def __init__(self, base: dict[str, Tensor], placeholders: Tensor, exits: Sequence[int]) -> None:
        super().__init__()
        self.exits = exits
        self.register_buffer("words", base["words"])
        self.register_buffer("distances", base["distances"])
        self.words_norm = nn.LayerNorm(WIDTH, EPSILON).requires_grad_(False)
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.load_state_dict(base)
        self.placeholders = nn.Parameter(placeholders)
        self.heads = nn.ModuleList(Heads() for _ in exits)

    def forward(self, batch: dict[str, Tensor]) -> list[tuple[Tensor, Tensor, Tensor]]:
        tokens = batch["tokens"]
        placeholder = tokens - FIRST_PLACEHOLDER_TOKEN
        embedded = torch.where(
            placeholder[..., None] >= 0,
            self.placeholders[placeholder.clamp(min=0)],
            self.words[tokens],
        )
        words = self.words_norm(embedded)
        hidden = functional.dropout(words, DROPOUT, self.training)
        middle, length = len(self.distances) // 2, tokens.shape[1]
        distances = self.distances[middle - length + 1 : middle + length]
        padding = (tokens == 0)[:, None] * NEVER
        outputs = []
        for depth, layer in enumerate(self.layers, start=1):
            hidden = layer(hidden, distances, padding)
            if depth in self.exits:
                outputs.append(self.heads[self.exits.index(depth)](hidden, words, batch))
        return outputs
