"""What every reader offers, and the reader that ignores notes."""

from collections.abc import Callable
from typing import Protocol

import polars as pl

from chargebook.book.claims import CLAIMS
from chargebook.book.tables import Book

Progress = Callable[[str, int, int], None]
"""Told the name of a task, how much of it is done and how much there is."""


def no_progress(task: str, done: int, total: int) -> None:
    pass


class Reader(Protocol):
    version: str
    """Changes whenever the same note could be read differently."""

    def read(self, book: Book) -> pl.DataFrame:
        """The claims that the book's notes make, in the shape of `CLAIMS`."""


class NoReader:
    version = "1"

    def read(self, book: Book) -> pl.DataFrame:
        return pl.DataFrame(schema=CLAIMS)
