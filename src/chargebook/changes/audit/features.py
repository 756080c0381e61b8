"""What each head of the local model sees, in training and in an audit alike."""

import re
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from chargebook.changes.audit.encoder import Encoder
from chargebook.changes.audit.findings import Kind
from chargebook.changes.audit.statements import stems
from chargebook.notes.base_model import WIDTH, Floats

FIRST_PART, FURTHER_PART = "first_part", "further_part"
ROLES = (
    Kind.UNDEFINED_NUMBER,
    Kind.UNFALSIFIABLE,
    Kind.SELF_REPORTED_CONTROL,
    Kind.CONTRADICTION,
    FIRST_PART,
    FURTHER_PART,
)
"""What a statement may be. Heads on statements give a column for each."""
Pair = tuple[int, int]
_DEFINES = re.compile(r"(?i)\b(?:means?|meaning|defined?|that is|counts? as|i\.e)\b")
_ADDS = re.compile(
    r"(?i)\b(?:also|separately|second(?:ly)?,|second (?:item|thing)|third(?:ly)?,|finally|lastly"
    r"|in addition|additionally|besides|as well|while (?:you|we)|another thing|unrelated)"
    r"|^(?:and|plus|next|then|second|third)\b"
)
_ANNOUNCES = re.compile(
    r"(?i)\b(?:two|three|four|five|[2-5]|few|couple of|several) (?:\w+ )?"
    r"(?:things|changes|items|asks|requests|pieces|deliverables|features|jobs|parts|tasks)\b"
)
_JOINT = re.compile(r"[,;:] (?:(?:and|then|plus) )*| (?:and|plus|\+) ")
_THING = re.compile(r"(?i)(?:an?|some|\w+ing)\b")
_QUALIFIES = re.compile(r"(?i)(?:which|that|so|but|with|because|as|if|when|where|it|we|I)\b")
# Few requests in training are longer, and a long one must not have its conflicts discounted.
_MOST_COUNTED = 6


def meaning(encoder: Encoder, outline: Sequence[tuple[str, str]]) -> Floats:
    """A short heading such as "Acceptance" changes what its statements are, so it is read too."""
    texts = [
        (f"{heading}: {statement}" if 0 < len(heading.split()) <= 3 else statement,)
        for heading, statement in outline
    ]
    return encoder.vectors(texts)[:, :3].reshape(-1, 3 * WIDTH)


def context(statements: Sequence[str], scores: Floats) -> Floats:
    """Each statement's scores beside its neighbours', and signs that the next one defines it."""
    figures = [bool(re.search(r"\d", each)) for each in statements] + [False]
    defines = [bool(_DEFINES.search(each)) for each in statements] + [False]
    words = [*map(stems, statements), set()]
    padded, rows = np.pad(scores, ((1, 1), (0, 0))), []
    adds = [bool(_ADDS.search(each)) for each in statements]
    announced = any(map(_ANNOUNCES.search, statements))
    bare = [each[-1] not in ".!?:" for each in statements] + [False]
    first = scores[:, ROLES.index(FIRST_PART)].argmax()
    for n, statement in enumerate(statements):
        continues = bool(words[n] & words[n + 1])
        before, after = slice(max(0, n - 5), n), slice(n + 1, n + 6)
        repeated = len(words[n] & set().union(*words[before])) / (1 + len(words[n]))
        rows.append(
            [
                *(n == 0, n == len(statements) - 1, figures[n], defines[n], figures[n + 1]),
                *(continues and defines[n + 1], continues and figures[n + 1], np.mean(figures)),
                *(adds[n], any(adds[after]), announced, repeated, statement.endswith(":")),
                np.log(min(len(statements), _MOST_COUNTED)),
                *(bare[n], bare[n] and bare[n - 1], bare[n] and bare[n + 1], n == first, n < first),
                *(n == first + 1 and bare[n] and bare[first], np.log(max(len(statements), 8))),
                *padded[n : n + 3].flat,
                *scores[before].max(0, initial=-8),
                *scores[after].max(0, initial=-8),
            ]
        )
    return np.array(rows, np.float32)


def pairs(statements: Sequence[str], scores: Floats) -> tuple[list[Pair], Floats]:
    """Pairs that could conflict, and what is known of each without reading the two together."""
    count, words = len(statements), list(map(stems, statements))
    likeliest = np.argsort(-scores[:, ROLES.index(Kind.CONTRADICTION)])[:200]
    found, rows = list(combinations(sorted(likeliest.tolist()), 2)), []
    for a, b in found:
        shared = len(words[a] & words[b])
        rows.append(
            [
                *(min(shared, 4), shared / (1 + min(len(words[a]), len(words[b]))), shared > 0),
                *(b - a == 1, a == 0, b == count - 1),
                *np.log([min(count, _MOST_COUNTED), min(b - a, _MOST_COUNTED)]),
                *scores[a],
                *scores[b],
            ]
        )
    return found, np.array(rows, np.float32).reshape(len(found), 8 + 2 * len(ROLES))


def shortlist(scores: Floats, statements: int) -> list[int]:
    """The pairs worth reading together: one or more for each statement, and sixty at most."""
    return list(np.argsort(-scores[:, 0])[: min(max(statements, statements**2 // 5), 60)])


def together(encoder: Encoder, texts: Sequence[tuple[str, str]]) -> Floats:
    return encoder.vectors(texts).reshape(-1, 6 * WIDTH)


def both_ways(encoder: Encoder, texts: Sequence[tuple[str, str]]) -> Floats:
    """A conflict has no direction, but the base model's premise and hypothesis do."""
    return (together(encoder, texts) + together(encoder, [(b, a) for a, b in texts])) / 2


def rivals(pairs: Sequence[tuple[str, str]], scores: Floats) -> Floats:
    """Each pair's score beside the others': the more pairs are read, the more score by chance."""
    odds, rows = scores[:, 0], []
    for pair, own in zip(pairs, odds, strict=True):
        sharing = [other != pair and not set(other).isdisjoint(pair) for other in pairs]
        rows.append(
            [own, odds.max(), odds.mean(), odds[sharing].max(initial=-6), np.log(len(odds))]
        )
    return np.array(rows, np.float32).reshape(-1, 5)


def joints(statement: str) -> list[tuple[int, int]]:
    """The commas and conjunctions after which another piece of work could start."""
    return [each.span() for each in _JOINT.finditer(statement) if each.start()][:8]


def halves(statement: str) -> list[tuple[str, str]]:
    return [(statement[:start], statement[start:]) for start, _ in joints(statement)]


def listing(statement: str, scores: Floats) -> Floats:
    """Each joint's score beside the others', and signs that the statement is a list."""
    spans, odds, rows = joints(statement), scores[:, 0], []
    marks = [statement[start:end] for start, end in spans]
    for n, (start, end) in enumerate(spans):
        comma, joins = "," in marks[n], len(marks[n]) > 2
        closed = any("and" in each for each in marks[n + 1 :])
        following = statement[end : spans[n + 1][0] if n + 1 < len(spans) else None]
        preceding = statement[spans[n - 1][1] if n else 0 : start]
        rows.append(
            [
                *(odds[n], odds[:n].max(initial=-6), odds[n + 1 :].max(initial=-6)),
                *(comma, joins, comma and joins, comma and closed, ":" in marks[n], n == 0),
                *(bool(each.match(following)) for each in (_THING, _QUALIFIES)),
                *np.log1p([len(preceding.split()), len(following.split())]),
            ]
        )
    return np.array(rows, np.float32).reshape(-1, 13)
