"""Fits the audit's heads to labelled requests."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.audit import Request
from chargebook.changes.audit import features
from chargebook.changes.audit.encoder import Encoder
from chargebook.changes.audit.findings import Kind, overlap
from chargebook.changes.audit.local import scored
from chargebook.changes.audit.statements import outline, statements
from chargebook.notes.base_model import Floats

_FOLDS = 5
_PENALTIES = {
    **{"meaning": 300, "together": 500, "joint": 100},
    **{"context": 3, "shortlist": 1, "conflict": 1, "listing": 1},
}


def fit(encoder: Encoder, requests: Sequence[Request]) -> dict[str, Floats]:
    heads = {}

    def learn(name: str, rows: list[Floats], labels: list) -> list[Floats]:
        """Later heads learn from scores that this one gives to requests that it has not seen."""
        x, y = np.concatenate(rows), np.array([row for each in labels for row in each], np.float32)
        heads[name] = _logistic(x, y, _PENALTIES[name])
        sizes = list(map(len, rows))
        folds, unseen = np.repeat(np.arange(len(rows)) % _FOLDS, sizes), np.zeros_like(y)
        for out in (folds == fold for fold in range(_FOLDS)):
            unseen[out] = scored(_logistic(x[~out], y[~out], _PENALTIES[name]), x[out])
        return np.split(unseen, np.cumsum(sizes)[:-1])

    said = [statements(each["text"]) for each in requests]
    outlines = [outline(each["text"]) for each in requests]
    roles = list(map(_roles, requests, said))
    # Read all at once, inputs of one length make full batches.
    features.meaning(encoder, [line for each in outlines for line in each])
    alone = learn("meaning", [features.meaning(encoder, each) for each in outlines], roles)
    learn("context", list(map(features.context, said, alone)), roles)

    pairs, rows = zip(*map(features.pairs, said, alone), strict=True)
    texts = [[(s[a], s[b]) for a, b in each] for s, each in zip(said, pairs, strict=True)]
    rough = learn("shortlist", list(rows), list(map(_conflicts, requests, texts)))
    kept = list(map(features.shortlist, rough, map(len, said)))
    texts = [[each[n] for n in some] for each, some in zip(texts, kept, strict=True)]
    conflicts = list(map(_conflicts, requests, texts))
    features.both_ways(encoder, [pair for each in texts for pair in each])
    read = learn("together", [features.both_ways(encoder, each) for each in texts], conflicts)
    rivals = map(features.rivals, texts, read)
    both = [np.hstack([a[some], b]) for a, some, b in zip(rows, kept, rivals, strict=True)]
    learn("conflict", both, conflicts)

    openers, starts = zip(*chain(*map(_joints, requests, said)), strict=True)
    halves = list(map(features.halves, openers))
    features.together(encoder, [pair for each in halves for pair in each])
    cuts = learn("joint", [features.together(encoder, each) for each in halves], list(starts))
    learn("listing", list(map(features.listing, openers, cuts)), list(starts))
    return heads


def _roles(request: Request, said: list[str]) -> list[list[bool]]:
    quotes = [(each["kind"], quote) for each in request["findings"] for quote in each["quotes"]]
    found = [{role for role, quote in quotes if overlap(quote, each)} for each in said]
    openers = [n for n, s in enumerate(said) if any(overlap(s, q) for q in request["part_quotes"])]
    for n in openers:
        found[n].add(features.FIRST_PART if n == openers[0] else features.FURTHER_PART)
    return [[role in each for role in features.ROLES] for each in found]


def _conflicts(request: Request, pairs: list[tuple[str, str]]) -> list[list[bool]]:
    labelled = [
        each["quotes"] for each in request["findings"] if each["kind"] == Kind.CONTRADICTION
    ]
    either_way = [*labelled, *(each[::-1] for each in labelled)]
    return [[any(all(map(overlap, pair, each)) for each in either_way)] for pair in pairs]


def _joints(request: Request, said: list[str]) -> Iterator[tuple[str, list[list[bool]]]]:
    """Of the joints before a statement's second or later part, the last one starts it."""
    for statement in said:
        at = sorted(statement.index(each) for each in request["part_quotes"] if each in statement)
        if at:
            joints = [start for start, _ in features.joints(statement)]
            last = {max((j for j in joints if a < j < b), default=None) for a, b in pairwise(at)}
            yield statement, [[each in last] for each in joints]


def _logistic(rows: Floats, labels: Floats, penalty: float) -> Floats:
    """Ridge logistic regression on standardised columns, with the scaling folded back in."""
    mean, spread = rows.mean(0), rows.std(0) + 1e-6
    scaled = (rows - mean) / spread

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        head = flat.reshape(-1, labels.shape[1]).astype(np.float32)
        odds = scored(head, scaled)
        errors = expit(odds) - labels
        value = (np.logaddexp(0, odds) - labels * odds).sum(dtype=float)
        slope = np.vstack([scaled.T @ errors + penalty * head[:-1], errors.sum(0)])
        return value + penalty / 2 * (head[:-1] ** 2).sum(dtype=float), slope.ravel().astype(float)

    start = np.zeros((rows.shape[1] + 1) * labels.shape[1])
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 150})
    head = best.x.reshape(-1, labels.shape[1])
    weights = head[:-1] / spread[:, None]
    return np.vstack([weights, head[-1] - mean @ weights]).astype(np.float32)
