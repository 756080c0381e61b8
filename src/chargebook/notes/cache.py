"""Findings on disk, by reader version and the hash of the masked text. It holds no note's words."""

import logging
import threading
import uuid
from contextlib import suppress
from itertools import count
from pathlib import Path

import polars as pl

_MOST_FILES = 32
_log = logging.getLogger(__name__)


class Cache:
    """A folder of Parquet files that are never changed, so that runs can share it without locks.

    It only saves time: a file that cannot be read or written is passed over.
    """

    def __init__(self, folder: Path | None, schema: pl.Schema) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._parts: list[pl.DataFrame] = []
        # Where each key is, so that a look-up costs the same in a cache of any size.
        self._places: dict[bytes, int] = {}
        files = list(folder.glob("*.parquet")) if folder else []
        parts = [pl.DataFrame(schema=schema)]
        for file in files:
            with suppress(OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
                part = pl.read_parquet(file, glob=False)
                parts += [part] if part.schema == schema else []
        self._remember(known := pl.concat(parts).unique("key"))
        if len(files) > _MOST_FILES and self._save(known):
            for file in files:
                file.unlink(missing_ok=True)

    def get(self, keys: pl.DataFrame) -> pl.DataFrame:
        with self._lock:
            places = self._places_of(keys).drop_nulls().unique().sort()
            found = []
            for part in self._parts:
                found.append(part[places.filter(places.is_between(0, part.height - 1))])
                places -= part.height
        return pl.concat(found)

    def lacking(self, texts: pl.DataFrame) -> pl.DataFrame:
        with self._lock:
            return texts.filter(self._places_of(texts).is_null())

    def add(self, entries: pl.DataFrame) -> None:
        with self._lock:
            self._remember(entries)
            self._save(entries)

    def _places_of(self, keys: pl.DataFrame) -> pl.Series:
        return pl.Series(list(map(self._places.get, keys["key"].to_list())), dtype=pl.Int64)

    def _remember(self, entries: pl.DataFrame) -> None:
        keys, first = entries["key"].to_list(), sum(part.height for part in self._parts)
        # Joining parts of like size keeps them few, and copies each entry only a few times.
        parts = [*self._parts, entries.rechunk()]
        while len(parts) > 1 and parts[-2].height <= 2 * parts[-1].height:
            parts[-2:] = [pl.concat(parts[-2:], rechunk=True)]
        self._parts = parts
        self._places.update(zip(keys, count(first)))

    def _save(self, entries: pl.DataFrame) -> bool:
        if self._folder is None:
            return False
        unfinished = self._folder / f"{uuid.uuid4().hex}.part"
        try:
            self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            entries.write_parquet(unfinished)
            unfinished.rename(unfinished.with_suffix(".parquet"))
        except (OSError, pl.exceptions.PolarsError) as error:
            _log.warning("Claims cannot be cached in %s: %s", self._folder, error)
            self._folder = None
        finally:
            with suppress(OSError):
                unfinished.unlink()
        return self._folder is not None
