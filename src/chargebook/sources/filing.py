"""Files one table's typed rows under the volumes that their cases are in."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from chargebook.book import volumes
from chargebook.book.lookup import hashed
from chargebook.book.tables import ATTRIBUTE, SCHEMAS
from chargebook.sources.spool import Kept, Spool

_HAVE_IDS = ("cases", "events", "decisions", "postings")


@dataclass(frozen=True, slots=True)
class Share:
    """Some of one volume's rows."""

    volume: int
    rows: Kept
    hashes: NDArray[np.uint64]
    """Of what must be unique, so that only a volume with a repeat has to be opened to find it."""


def shares(name: str, rows: pl.DataFrame, spool: Spool, source: str = "") -> list[Share]:
    """`source` is that of every row, if they have but one."""
    wanted = [
        e
        for e in rows.columns
        if e in (*SCHEMAS[name], "row_no", "is_bad") or e.startswith(ATTRIBUTE)
    ]
    rows = rows.select(wanted).drop_nulls("case_no")
    numbers = rows["case_no"] // volumes.CASES
    if not numbers.is_sorted():
        order = np.argsort(numbers.to_numpy(), kind="stable")
        rows, numbers = rows[order], numbers.gather(order)
    found, start = [], 0
    for length, volume in numbers.rle().struct.unnest().iter_rows():
        part, start = rows.slice(start, length), start + length
        keys = part.select(_unique(name)) if name in _HAVE_IDS else part.select("case_no").clear()
        same = {"source": source} if source else {}
        found.append(Share(volume, spool.keep(part, **same), hashed(keys.get_columns())))
    return found


def _unique(name: str) -> list[pl.Expr]:
    return [pl.col("case_no"), *[pl.col("id").str.to_uppercase().alias("key")] * (name != "cases")]


class Table:
    def __init__(self, name: str, found: Iterable[Share]) -> None:
        self._name = name
        self._rows: dict[int, list[Kept]] = defaultdict(list)
        hashes = defaultdict(list)
        for each in found:
            self._rows[each.volume].append(each.rows)
            hashes[each.volume].append(each.hashes)
        self._repeating = [n for n, each in hashes.items() if _has_twins(np.concatenate(each))]
        self._repeats: dict[int, pl.Series] = {}

    def take_out_repeats(self) -> Iterator[pl.DataFrame]:
        """Each row with an earlier one's id, beside that one's `first_source` and `first_row`."""
        for volume in self._repeating:
            keys = [each.meta.output_name() for each in _unique(self._name)]
            rows = self._all(volume).with_columns(_unique(self._name)).drop_nulls(keys)
            rows = rows.sort("row_no").with_columns(is_first=pl.struct(keys).is_first_distinct())
            firsts = rows.filter("is_first").select(*keys, first_source="source", first_row="row")
            repeats = rows.filter(~pl.col("is_first")).join(firsts, on=keys, maintain_order="left")
            self._repeats[volume] = repeats["row_no"]
            yield repeats

    def volume(self, number: int) -> pl.DataFrame:
        rows = self._all(number)
        if number in self._repeats:
            rows = rows.filter(~pl.col("row_no").is_in(self._repeats[number].implode()))
        # A case with a bad cell still gets a result, so that it is seen to be held.
        if self._name != "cases" and "is_bad" in rows and rows["is_bad"].any():
            rows = rows.filter(~pl.col("is_bad").fill_null(False))
        return rows

    def __iter__(self) -> Iterator[pl.DataFrame]:
        """Every volume that has rows, or else one with none."""
        return map(self.volume, sorted(self._rows) or [0])

    def _all(self, volume: int) -> pl.DataFrame:
        parts = [each() for each in self._rows.get(volume, ())]
        if not parts:
            return pl.DataFrame(schema=SCHEMAS[self._name])
        return pl.concat(parts, how="diagonal").rechunk()


def _has_twins(hashes: NDArray[np.uint64]) -> bool:
    hashes.sort()
    return bool((hashes[1:] == hashes[:-1]).any())
