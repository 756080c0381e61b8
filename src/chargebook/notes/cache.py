"""Findings on disk, by reader version and the hash of the masked text. It holds no note's words."""

import logging
import uuid
from contextlib import suppress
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
        self._known = pl.DataFrame(schema=schema)
        files = list(folder.glob("*.parquet")) if folder else []
        parts = [self._known]
        for file in files:
            with suppress(OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
                part = pl.read_parquet(file, glob=False)
                parts += [part] if part.schema == schema else []
        self._known = pl.concat(parts).unique("key")
        if len(files) > _MOST_FILES and self._save(self._known):
            for file in files:
                file.unlink(missing_ok=True)

    def get(self, keys: pl.DataFrame) -> pl.DataFrame:
        return self._known.join(keys, on="key", how="semi")

    def lacking(self, texts: pl.DataFrame) -> pl.DataFrame:
        return texts.join(self._known, on="key", how="anti", maintain_order="left")

    def add(self, entries: pl.DataFrame) -> None:
        self._known = pl.concat([self._known, entries])
        self._save(entries)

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
