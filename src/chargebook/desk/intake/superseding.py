"""Which rows of a processor's earlier files still stand, once later ones have come."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from chargebook.desk.intake import loose
from chargebook.sources.layout import RawTable

_BAD = "bad_columns"
_NO_CONTENT = ("source", "row", _BAD)
_LEDGER = "postings"
"""In our own layout, as Braintree's is."""


@dataclass(frozen=True, slots=True)
class Kept:
    number: int
    """Of its import."""
    raw: RawTable

    def less(self, rows: pl.Expr | pl.Series) -> "Kept":
        return Kept(self.number, replace(self.raw, cells=self.raw.cells.filter(~rows)))


def marked(raw: RawTable, errors: pl.DataFrame) -> RawTable:
    """Lists each row's bad columns, by which its sound copy will be known.

    A message starts with the name or the title of the column that it is about.
    """
    own = errors.filter(pl.col("source") == raw.source)
    if own.is_empty():
        return raw
    titles = {name: each.partition("|")[0] or name for name, each in raw.layout.columns.items()}
    columns = [
        pl.when(pl.col("message").str.starts_with(f"{title} ").any()).then(pl.lit(name))
        for name, title in titles.items()
    ]
    bad = own.group_by("row").agg(
        pl.concat_str(columns, separator=" ", ignore_nulls=True).alias(_BAD)
    )
    return replace(raw, cells=raw.cells.join(bad, on="row", how="left", maintain_order="left"))


def unmarked(raw: RawTable) -> RawTable:
    return replace(raw, cells=raw.cells.drop(_BAD, strict=False))


def beside(kept: Sequence[Kept], new: Sequence[RawTable], *, replaces: bool) -> list[Kept]:
    """What one import's tables leave of those before it."""
    paths, found = {each.source for each in new}, []
    for each in kept:
        alike = [raw for raw in new if raw.name == each.raw.name]
        if replaces and alike and each.raw.name == _LEDGER:
            each = each.less(_owners(each.raw).is_in(pl.concat(map(_owners, alike)).implode()))
        elif replaces and any(is_copy(each.raw, raw) for raw in alike):
            continue
        if alike and _BAD in each.raw.cells:
            each = each.less(pl.col("row").is_in(list(_mended(each.raw, alike))))
        if each.raw.source in paths:
            source = f"{each.raw.source} (import {each.number})"
            cells = each.raw.cells.with_columns(source=pl.lit(source))
            each = Kept(each.number, replace(each.raw, source=source, cells=cells))
        found.append(each)
    return found


def less_changed(kept: Sequence[Kept], new: Sequence[RawTable]) -> list[Kept]:
    """In a ledger of our own layout, a later row takes the place of another with its id."""
    ledgers = {n: e for n, e in enumerate([*(e.raw for e in kept), *new]) if e.name == _LEDGER}
    if len(ledgers) < 2:
        return list(kept)
    frames = (unmarked(raw).cells.with_columns(file=number) for number, raw in ledgers.items())
    cells = pl.concat(frames, how="diagonal")
    rows = cells.select(
        "file",
        name=loose.identities(replace(ledgers[max(ledgers)], cells=cells)),
        content=pl.struct(pl.exclude("file", *_NO_CONTENT)).rank("dense"),
    )
    file, content = pl.col("file"), pl.col("content")
    rows = rows.with_columns(stale=((file < file.max()) & (content != content.last())).over("name"))
    return [
        each.less(rows.filter(file=number)["stale"]) if number in ledgers else each
        for number, each in enumerate(kept)
    ]


def is_same(old: RawTable, new: RawTable) -> bool:
    return _rows_alike(old, new) == old.cells.height


def is_copy(old: RawTable, new: RawTable) -> bool:
    """A name proves nothing, since each day's download may have the same one."""
    return 2 * _rows_alike(old, new) >= old.cells.height


def _rows_alike(old: RawTable, new: RawTable) -> int:
    """Those that are the same in the same place, if the tables have one shape."""
    if (old.name, old.cells.height) != (new.name, new.cells.height):
        return -1
    one, other = (each.cells.drop(_NO_CONTENT, strict=False) for each in (old, new))
    if one.schema != other.schema:
        return -1
    return int(one.to_struct().eq_missing(other.to_struct()).sum())


def _owners(ledger: RawTable) -> pl.Series:
    owner = pl.coalesce(each for each in ("case", "payment", "cites") if each in ledger.cells)
    return ledger.cells.select(owner.fill_null("").str.to_uppercase()).to_series()


def _mended(old: RawTable, new: Sequence[RawTable]) -> Iterator[int]:
    """The bad rows that have come again, changed in their bad cells alone.

    A row that was there beside a bad one is not its copy, and twins each need their own.
    """
    made = ("digest", "place", *["posting"] * ("place" in old.cells))
    for (bad,), rows in old.cells.drop_nulls(_BAD).group_by(_BAD):
        for raw in new:
            shared = [e for e in old.cells.columns if e in raw.cells and e not in _NO_CONTENT]
            sound = old.cells.filter(pl.col(_BAD).is_null())
            added = raw.cells.join(sound, on=shared, how="anti", nulls_equal=True)
            rest = [each for each in shared if each not in (*str(bad).split(), *made)]
            twin = pl.int_range(pl.len()).over(rest).alias("twin")
            yield from rows.with_columns(twin).join(
                added.with_columns(twin), on=[*rest, "twin"], how="semi", nulls_equal=True
            )["row"]
