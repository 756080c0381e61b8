"""What a reader's run took, for one case and for a volume of them.

A note that a book repeats is read once. Real desks seldom repeat themselves, so a projection
charges for every note.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from chargebook.book.tables import Book
from chargebook.evaluation.figures import Figures
from chargebook.notes.llm.rates import RateCard, Tokens, cost_text
from chargebook.notes.masking import mask
from chargebook.notes.reader import Reader


class Timed:
    """A reader, and the `seconds` that it has spent reading."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self.version, self.seconds = reader, reader.version, 0.0

    def read(self, book: Book) -> pl.DataFrame:
        started = time.perf_counter()
        claims = self._reader.read(book)
        self.seconds += time.perf_counter() - started
        return claims


@dataclass(frozen=True, slots=True)
class Scale:
    cases: int
    notes: int
    distinct_notes: int
    volume: int

    @classmethod
    def of(cls, book: Book, volume: int) -> "Scale":
        distinct = mask(book).texts().height if book.notes.height else 0
        return cls(book.cases.height, book.notes.height, distinct, volume)

    def time(self, seconds: float, of_it_reading: float) -> Figures:
        repeats = of_it_reading * (self.notes / max(self.distinct_notes, 1) - 1)
        return {
            "seconds_per_case": round(seconds / self.cases, 6),
            "seconds_at_volume": round((seconds + repeats) / self.cases * self.volume, 1),
        }

    def prices(self, tokens: Tokens, cards: Sequence[RateCard]) -> list[Figures]:
        """The same tokens at every price, though another model would count them differently."""
        times, over = self.volume * self.notes, self.cases * max(self.distinct_notes, 1)
        return [
            {
                "model": model,
                "rate_card": str(card.date),
                "currency": card.currency,
                "cost_per_case": cost_text(-(-rate.cost(tokens) // self.cases)),
                "cost_at_volume": cost_text(rate.cost(tokens) * times // over, 2),
            }
            for card in cards
            for model, rate in card.models.items()
        ]
