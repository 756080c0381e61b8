"""Finds rows by their keys. A join would hash the whole of one side again for every question."""

import operator
from collections.abc import Sequence
from functools import reduce

import numpy as np
import polars as pl
from numpy.typing import NDArray

Places = NDArray[np.uint32]
_Keys = Sequence[pl.Series]
_SLOTS_A_KEY, _FEWEST_SLOTS = 2, 2**14


class Index:
    """A key's hash picks a slot, which holds the place of one row.

    Rows that lose their slot to another key go to a further index, under another hash. A hash only
    proposes: every answer is checked against the keys themselves. Null is a key like any other.
    """

    def __init__(self, *keys: pl.Series, seed: int = 0) -> None:
        self._keys, self._seed = [each.rechunk() for each in keys], seed
        count = len(keys[0])
        self._table = np.zeros(
            1 << max(_SLOTS_A_KEY * count, _FEWEST_SLOTS).bit_length(), np.uint32
        )
        slots = self._slots(self._keys)
        self._table[slots] = np.arange(count, dtype=np.uint32)
        self.kin: Places = self._table.take(slots)
        """For each row, the one row that stands for all with its key."""
        self._losers = self._misses(self._keys, self.kin)
        self._further = None
        if len(self._losers):
            self._further = Index(*_taken(self._keys, self._losers), seed=seed + 1)
            self.kin[self._losers] = self._losers[self._further.kin]

    @property
    def has_repeats(self) -> bool:
        return bool((self.kin != np.arange(len(self.kin), dtype=np.uint32)).any())

    def find(self, *keys: pl.Series) -> pl.Series:
        """The place of a row with each key, or null."""
        if not len(self.kin):
            return pl.Series(dtype=pl.UInt32).extend_constant(None, len(keys[0]))
        places, absent = self._find(keys)
        return pl.Series(places).scatter(absent, None) if len(absent) else pl.Series(places)

    def _find(self, keys: _Keys) -> tuple[Places, Places]:
        places = self._table.take(self._slots(keys))
        missed = self._misses(keys, places)
        if not (self._further and len(missed)):
            return places, missed
        further, absent = self._further._find(_taken(keys, missed))
        places[missed] = self._losers[further]
        return places, missed[absent]

    def _slots(self, keys: _Keys) -> NDArray[np.int64]:
        spare_bits = np.uint64(65 - len(self._table).bit_length())
        return (hashed(keys, self._seed) >> spare_bits).view(np.int64)

    def _misses(self, keys: _Keys, places: Places) -> Places:
        own = _taken(self._keys, places)
        differs = reduce(operator.or_, map(pl.Series.ne_missing, own, keys))
        return np.flatnonzero(differs.to_numpy()).astype(np.uint32)


def _taken(keys: _Keys, places: Places) -> list[pl.Series]:
    return [each[pl.Series(places)] for each in keys]


def hashed(keys: _Keys, seed: int = 0) -> NDArray[np.uint64]:
    hashes: NDArray[np.uint64] = keys[0].hash(seed).to_numpy()
    for each in keys[1:]:
        hashes = hashes * np.uint64(0x9E3779B97F4A7C15) + each.hash(seed).to_numpy()
    return hashes


def distinct(*keys: pl.Series) -> tuple[list[pl.Series], pl.Series]:
    """Each key once, in no particular order, and every row's place among those."""
    kin = Index(*keys).kin
    chosen = np.flatnonzero(kin == np.arange(len(kin), dtype=np.uint32)).astype(np.uint32)
    places = np.zeros(len(kin), np.uint32)
    places[chosen] = np.arange(len(chosen), dtype=np.uint32)
    return _taken(keys, chosen), pl.Series(places.take(kin))


def places_in(table: pl.DataFrame, rows: pl.DataFrame) -> pl.Series:
    """For each row, the place of one in `table` with the same cells, or null."""
    if not rows.height:
        return pl.Series(dtype=pl.UInt32)
    return Index(*table.iter_columns()).find(*rows.iter_columns())
