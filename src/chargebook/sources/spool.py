"""Holds typed rows until their volume is opened: in memory, and past a budget on disk."""

import os
import tempfile
import weakref
from collections.abc import Callable
from functools import cached_property, partial
from threading import Lock
from typing import BinaryIO

import polars as pl

from chargebook.book.errors import ChargebookError

MEMORY_BYTES = 2**30
Kept = Callable[[], pl.DataFrame]


class Spool:
    """Its file has no name, so no other user can open it and it goes with the process."""

    def __init__(self) -> None:
        self._held_bytes = 0
        self._lock = Lock()

    def keep(self, rows: pl.DataFrame, **same: str) -> Kept:
        """Returns a function that gives the rows back. The columns that are the `same` in every
        row, such as a file's name, take no room meanwhile."""
        kept = self._kept(rows.drop(same))
        return lambda: kept().with_columns(**{name: pl.lit(text) for name, text in same.items()})

    def _kept(self, rows: pl.DataFrame) -> Kept:
        size = _size(rows)
        with self._lock:
            if self._held_bytes + size <= MEMORY_BYTES:
                self._held_bytes += size
                return lambda: rows
        data = rows.write_ipc(None).getbuffer()
        try:
            with self._lock:
                start = self._file.seek(0, os.SEEK_END)
                self._file.write(data)
                self._file.flush()
        except OSError as error:
            raise ChargebookError(
                f"A book this large needs room in {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to another folder."
            ) from error
        return partial(self._read, start, len(data))

    def _read(self, start: int, length: int) -> pl.DataFrame:
        with self._lock:
            self._file.seek(start)
            data = self._file.read(length)
        return pl.read_ipc(data)

    @cached_property
    def _file(self) -> BinaryIO:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.raw.close)
        return file


def _size(rows: pl.DataFrame) -> int:
    """Polars leaves out the 16 bytes that each text takes beside its letters."""
    sizes = (
        max(e.estimated_size(), 16 * len(e) * (e.dtype == pl.String)) for e in rows.iter_columns()
    )
    return int(sum(sizes))
