"""The smallest case on which a change breaks an invariant, or flips a verdict undeclared."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
from pydantic import BaseModel

from chargebook.book.results import RECONCILED
from chargebook.changes import impact
from chargebook.changes.folder import REQUIREMENTS, Folder
from chargebook.changes.replaying import Replay
from chargebook.changes.thresholds import Threshold, numbers_in
from chargebook.changes.variants import Variant, as_book, mishaps, smaller, variants_in

_MOST_SEEDS, _MOST_RESTATED, _MOST_STEPS = 64, 16, 40
_FLIP = re.compile(r"([\w-]*\w)[\s`*]*(?:->|\u2192)[\s`*]*([\w-]+)")
Flip = tuple[str, str]


class Counterexample(BaseModel):
    case: str
    reason: str
    rows: list[str]
    before: str | None = None
    after: str | None = None


def declared(folder: Folder) -> set[Flip]:
    lines = re.findall(r"(?im)^[\s>*+-]*declares?\b(.*)", folder.text(REQUIREMENTS))
    return {(a.upper(), b.upper()) for each in lines for a, b in _FLIP.findall(each)}


def on_a_book(replay: Replay, keyed: pl.DataFrame, allowed: set[Flip]) -> Counterexample | None:
    """A real break of the key's is shown as it is. Any other case is shrunk."""
    book, is_quiet = replay.before.book, pl.col("verdict_after").is_in(impact.QUIET)
    keyed = keyed.head(book.cases.height).with_row_index("case_no")
    silenced = keyed.filter(
        pl.col("truth") != RECONCILED, pl.col("verdict") != RECONCILED, is_quiet
    )
    if silenced.height:
        variant, row = _least(_of(replay, silenced), silenced.to_dicts())
        what = "a credit that is owed" if row["credit_owed_minor"] else "a real break"
        return _found(variant, row, f"It releases {what}, which the key has as {row['truth']}.")
    flipped = keyed.filter(_is_undeclared(allowed))
    found = [*zip(_of(replay, flipped), flipped.to_dicts(), strict=True)]
    if replay.has_one_book:
        sound = keyed.filter(verdict=RECONCILED)
        seeds = _of(replay, sound.gather_every(sound.height // _MOST_SEEDS + 1))
        some = seeds[:: len(seeds) // _MOST_RESTATED + 1]
        seeds += [each.in_currency(code) for code in replay.currencies() for each in some]
        found += _offending(replay, [each for seed in seeds for each in mishaps(seed)], allowed)
    if not found:
        return None
    variant, row = _least(*zip(*found, strict=True))
    for _ in range(_MOST_STEPS * replay.has_one_book):
        steps = [each for each in smaller(variant) if each.size < variant.size]
        alike = [e for e in _offending(replay, steps, allowed) if _flip(e[1]) == _flip(row)]
        if not alike:
            break
        variant, row = _least(*zip(*alike, strict=True))
    return _found(variant, row, "It flips {} -> {}, which is not declared.".format(*_flip(row)))


def _of(replay: Replay, rows: pl.DataFrame) -> list[Variant]:
    return variants_in(replay.before.book.only(rows["case_no"].to_list())) if rows.height else []


def _flip(row: dict[str, Any]) -> Flip:
    return row["verdict"], row["verdict_after"]


def _is_undeclared(allowed: set[Flip]) -> pl.Expr:
    listed = pl.Series([f"{a} {b}" for a, b in allowed], dtype=pl.String).implode()
    return impact.FLIPS & ~pl.format("{} {}", "verdict", "verdict_after").is_in(listed)


def _offending(
    replay: Replay, variants: Sequence[Variant], allowed: set[Flip]
) -> Iterator[tuple[Variant, dict[str, Any]]]:
    if variants:
        book = as_book(variants, replay.before.book)
        both = impact.side_by_side(replay.before.results(book), replay.after.results(book))
        rows = both.with_row_index().filter(_is_undeclared(allowed)).to_dicts()
        yield from ((variants[row["index"]], row) for row in rows)


def _least(
    variants: Sequence[Variant], rows: Sequence[dict[str, Any]]
) -> tuple[Variant, dict[str, Any]]:
    """One that hides a credit comes before any other."""

    def rank(each: tuple[Variant, dict[str, Any]]) -> tuple[object, ...]:
        hides = each[1]["credit_owed_minor"] and each[1]["verdict_after"] == RECONCILED
        return not hides, each[0].size

    return min(zip(variants, rows, strict=True), key=rank)


def _found(variant: Variant, row: dict[str, Any], reason: str) -> Counterexample:
    before, after = (
        f"{row[f'verdict{e}']}: {row[f'why{e}'] or 'it is not read.'}" for e in ("", "_after")
    )
    return Counterexample(
        case=row["case"], reason=reason, rows=variant.shown(), before=before, after=after
    )


def recorded_cases(folder: Folder) -> Iterator[tuple[str, dict[str, Any]]]:
    for name in (each for each in folder.under("cases") if each.lower().endswith(".json")):
        found = whole if isinstance(whole := folder.json(name), list) else [whole]
        yield from ((name, each) for each in found if isinstance(each, dict))


def on_recorded_cases(
    folder: Folder, invariants: Sequence[Threshold], allowed: set[Flip]
) -> Counterexample | None:
    """Each is an object of what was observed, perhaps with its outcome `before` and `after`."""
    found = []
    for name, case in recorded_cases(folder):
        broken = [each for each in invariants if not each.holds(numbers_in(case))]
        flip = tuple(e.upper() for e in map(case.get, ("before", "after")) if isinstance(e, str))
        reasons = [f"It does not keep the invariant {each}." for each in broken]
        if len(set(flip)) == 2 and flip not in allowed:
            reasons.append("It flips {} -> {}, which is not declared.".format(*flip))
        if reasons:
            rows = [f"{key}: {value}" for key, value in case.items()]
            found.append(Counterexample(case=name, reason=reasons[0], rows=rows))
    return min(found, key=lambda each: sum(map(len, each.rows)), default=None)
