"""One case as plain rows, and the cases that are a step away from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from chargebook.book.money import to_decimal
from chargebook.book.tables import SCHEMAS, Book

Row = dict[str, Any]
_SHOWN = {
    "events": ("id", "date", "stage", "status"),
    "decisions": ("id", "date", "stage", "for", "notice"),
    "postings": ("id", "date", "type", "side"),
    "notes": ("desk", "text"),
}


@dataclass(frozen=True, slots=True)
class Variant:
    rows: tuple[tuple[str, Row], ...]
    """Each with its table. The register's comes first."""

    @property
    def amounts(self) -> list[int]:
        return [v for _, row in self.rows for k, v in row.items() if k.endswith("_minor") and v]

    @property
    def size(self) -> tuple[int, int]:
        return len(self.rows), sum(map(abs, self.amounts))

    def with_row(self, place: int, *rows: Row) -> "Variant":
        new = ((self.rows[place][0], each) for each in rows)
        return replace(self, rows=(*self.rows[:place], *new, *self.rows[place + 1 :]))

    def with_amounts(self, changes: dict[int, int]) -> "Variant":
        """Amounts that were equal stay so."""
        return Variant(
            tuple(
                (
                    table,
                    row | {k: changes.get(v, v) for k, v in row.items() if k.endswith("_minor")},
                )
                for table, row in self.rows
            )
        )

    def in_currency(self, code: str) -> "Variant":
        rows = (
            (t, row | {k: code for k, v in row.items() if v and k.endswith("currency")})
            for t, row in self.rows
        )
        return Variant(tuple(rows))

    def shown(self) -> list[str]:
        case = self.rows[0][1]
        disputed = case["disputed_amount_minor"]
        amount = "an unknown amount" if disputed is None else to_decimal(disputed, case["currency"])
        lines = [f"dispute of {amount} {case['currency']}, as at {case['as_at']}"]
        for table, row in (each for each in self.rows if each[0] in _SHOWN):
            cells = [row[name] for name in _SHOWN[table]]
            if row.get("amount_minor") is not None:
                cells.append(to_decimal(row["amount_minor"], row["currency"] or case["currency"]))
            lines.append(" ".join([table[:-1], *(str(each) for each in cells if each is not None)]))
        return lines


def variants_in(book: Book) -> list[Variant]:
    found: dict[int, list[tuple[str, Row]]] = {}
    for table in SCHEMAS:
        for row in getattr(book, table).to_dicts():
            found.setdefault(row["case_no"], []).append((table, row))
    return [Variant(tuple(each)) for each in found.values()]


def as_book(variants: Sequence[Variant], like: Book) -> Book:
    rows: dict[str, list[Row]] = {table: [] for table in SCHEMAS}
    for number, variant in enumerate(variants):
        for table, row in variant.rows:
            rows[table].append(row | {"case_no": number, "row_no": len(rows[table])})
    return Book.of(**{k: pl.DataFrame(v, getattr(like, k).schema) for k, v in rows.items()})


def mishaps(variant: Variant) -> Iterator[Variant]:
    """Each posting lost, repeated, a minor unit short and a minor unit over."""
    for place, (table, row) in enumerate(variant.rows):
        if table == "postings" and row["amount_minor"]:
            yield variant.with_row(place)
            yield variant.with_row(place, row, row | {"id": f"{row['id']}-again"})
            for step in (-1, 1):
                yield variant.with_row(place, row | {"amount_minor": row["amount_minor"] + step})


def smaller(variant: Variant) -> Iterator[Variant]:
    """With one or two rows fewer, or with smaller amounts."""
    for place in range(1, len(variant.rows)):
        yield (fewer := variant.with_row(place))
        yield from (
            fewer.with_row(other) for other in range(place, min(place + 12, len(fewer.rows)))
        )
    amounts = sorted({each for each in variant.amounts if each > 0})
    yield variant.with_amounts({each: rank for rank, each in enumerate(amounts, start=1)})
    for number, amount in enumerate(amounts):
        floor = amounts[number - 1] if number else 0
        # Taking the same from all the larger ones keeps their differences.
        for less in {(amount - floor - 1) >> halvings for halvings in range(8)} - {0}:
            yield variant.with_amounts({amount: amount - less})
            yield variant.with_amounts({each: each - less for each in amounts[number:]})
