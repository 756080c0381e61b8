"""A book of any size, as volumes of whole cases that are opened one at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from chargebook.book.tables import Book

CASES = 100_000
"""In each volume that is loaded, but the last."""
Volume = Callable[[], Book]


@dataclass(frozen=True, slots=True)
class Volumes:
    """Each volume numbers its cases from 0."""

    each: Sequence[Volume]
    case_count: int
    note_count: int
    undated_count: int
    rulebooks: tuple[str, ...]
    """Those that the cases name, in order."""

    @classmethod
    def of(cls, book: Book) -> Self:
        names = tuple(book.cases["rulebook"].unique(maintain_order=True))
        undated = book.cases["as_at"].null_count()
        return cls([lambda: book], book.cases.height, book.notes.height, undated, names)

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        # A batch has a fixed cost, which many small folders would each pay.
        if all(len(part.each) == 1 for part in parts):
            return cls.of(Book.concat([part.whole() for part in parts]))
        return cls(
            [volume for part in parts for volume in part.each],
            sum(part.case_count for part in parts),
            sum(part.note_count for part in parts),
            sum(part.undated_count for part in parts),
            tuple(dict.fromkeys(name for part in parts for name in part.rulebooks)),
        )

    def whole(self) -> Book:
        return Book.concat(list(self))

    def changed(self, change: Callable[[Book], Book]) -> Self:
        """`change` keeps every case and note."""
        return replace(self, each=[partial(_changed, change, volume) for volume in self.each])

    def batches(self, size: int) -> Iterator[Book]:
        for book in self:
            yield from book.batches(size)

    def __iter__(self) -> Iterator[Book]:
        return (volume() for volume in self.each)


def _changed(change: Callable[[Book], Book], volume: Volume) -> Book:
    return change(volume())
