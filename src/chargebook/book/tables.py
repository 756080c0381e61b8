"""A book: five typed tables, joined by the position of each case."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

ATTRIBUTE = "attribute:"
"""Prefix of a case's open columns: issuer, category, payment and order references and so on."""

_ORIGIN = {"source": pl.String(), "row": pl.UInt32()}
# `row_no` is unique in its table and follows the source's order, which for postings is ledger
# order. Ids are only unique within a case, so joins use the two numbers.
_KEYS = {"case_no": pl.UInt32(), "row_no": pl.UInt32()}
_OWN_AMOUNT = {"amount_minor": pl.Int64(), "currency": pl.String()}

CASES = pl.Schema(
    {
        "case_no": pl.UInt32(),
        "case": pl.String(),
        "file": pl.String(),
        "merchant": pl.String(),
        "currency": pl.String(),
        "disputed_amount_minor": pl.Int64(),
        "chargeback_fee_minor": pl.Int64(),
        "arbitration_fee_minor": pl.Int64(),
        "as_at": pl.Date(),
        "exported_on": pl.Date(),
        "matcher_status": pl.String(),
        "rulebook": pl.String(),
        "payment": pl.String(),
        "reason_code": pl.String(),
        "respond_by": pl.Date(),
        # The currency that the account is billed in, where the source says.
        "fee_currency": pl.String(),
        # The last day whose records the supplied ledger could show. Null means no limit.
        "ledger_until": pl.Date(),
        **_ORIGIN,
    }
)
EVENTS = pl.Schema(
    {
        **_KEYS,
        "id": pl.String(),
        "date": pl.Date(),
        "stage": pl.String(),
        "action": pl.String(),
        "status": pl.String(),
        **_OWN_AMOUNT,
        **_ORIGIN,
    }
)
DECISIONS = pl.Schema(
    {
        **_KEYS,
        "id": pl.String(),
        "date": pl.Date(),
        "stage": pl.String(),
        "event": pl.String(),
        "for": pl.String(),
        "notice": pl.String(),
        **_OWN_AMOUNT,
        **_ORIGIN,
    }
)
POSTINGS = pl.Schema(
    {
        **_KEYS,
        "id": pl.String(),
        "date": pl.Date(),
        "type": pl.String(),
        "side": pl.String(),
        **_OWN_AMOUNT,
        "ref": pl.String(),
        # The rate is kept as written, so that no digit of it is lost to a float.
        "rate": pl.String(),
        "original_amount_minor": pl.Int64(),
        "original_currency": pl.String(),
        **_ORIGIN,
    }
)
NOTES = pl.Schema(
    {
        **_KEYS,
        "desk": pl.String(),
        "text": pl.String(),
        "date": pl.Date(),
        "author": pl.String(),
        **_ORIGIN,
    }
)
# An "error" or a "review" holds its case, and a "warning" does not. A review is no fault of the
# input, so it is found only among a book's own problems.
PROBLEMS = pl.Schema(
    {
        "case_no": pl.UInt32(),
        "severity": pl.String(),
        **_ORIGIN,
        "case": pl.String(),
        "message": pl.String(),
    }
)
# A problem fails the guard's provenance check, unless it names another.
_OWN_PROBLEMS = pl.Schema(PROBLEMS | {"check": pl.String()})
ORPHANS = pl.Schema(
    {
        "table": pl.String(),
        **_ORIGIN,
        **dict.fromkeys(("case", "id", "date", "type", "side", "amount", "currency"), pl.String()),
    }
)
CASELESS = pl.Schema(
    {"case": pl.String()} | {name: dtype for name, dtype in POSTINGS.items() if name not in _KEYS}
)
"""A processor's postings that join no case of the book. The merchant's books still need them."""
ROW_COUNTS = pl.Schema(
    {"table": pl.String(), **dict.fromkeys(("read", "used", "orphaned", "rejected"), pl.Int64())}
)

SCHEMAS = {
    "cases": CASES,
    "events": EVENTS,
    "decisions": DECISIONS,
    "postings": POSTINGS,
    "notes": NOTES,
    "problems": _OWN_PROBLEMS,
}


def conform(frame: pl.DataFrame, schema: Mapping[str, pl.DataType]) -> pl.DataFrame:
    """The frame with the schema's columns, null where it has none, and then its attributes."""
    if not frame.width:
        return pl.DataFrame(schema=schema)
    own = frame.schema
    changed = {
        name: pl.col(name).cast(dtype) if name in own else pl.lit(None, dtype)
        for name, dtype in schema.items()
        if own.get(name) != dtype
    }
    attributes = [name for name in own if name.startswith(ATTRIBUTE)]
    return (frame.with_columns(**changed) if changed else frame)[[*schema, *attributes]]


@dataclass(frozen=True, slots=True)
class Book:
    """Whole cases, numbered without gaps. Every table is sorted by `case_no`."""

    cases: pl.DataFrame
    events: pl.DataFrame
    decisions: pl.DataFrame
    postings: pl.DataFrame
    notes: pl.DataFrame
    problems: pl.DataFrame

    @classmethod
    def of(cls, **tables: pl.DataFrame) -> Self:
        """A book from tables that may lack optional columns, be unsorted or be left out."""
        return cls(
            **{
                name: _by_case(conform(tables.get(name, pl.DataFrame()), schema))
                for name, schema in SCHEMAS.items()
            }
        )

    @classmethod
    def concat(cls, books: Sequence[Self]) -> Self:
        """One book from several, with their cases and rows numbered afresh."""
        if len(books) == 1:
            return books[0]
        tables: dict[str, list[pl.DataFrame]] = {name: [] for name in SCHEMAS}
        cases_before = 0
        for book in books:
            for name, parts in tables.items():
                parts.append(getattr(book, name).with_columns(pl.col("case_no") + cases_before))
            cases_before += book.cases.height
        return cls.of(
            **{
                name: pl.concat(parts, how="diagonal").with_columns(row_no=pl.int_range(pl.len()))
                for name, parts in tables.items()
            }
        )

    def only(self, case_numbers: Sequence[int]) -> Self:
        """Some of the cases, numbered afresh."""
        kept = sorted(set(case_numbers))
        numbers = pl.col("case_no").replace_strict(kept, range(len(kept)), default=None)
        tables = {name: getattr(self, name).with_columns(numbers) for name in SCHEMAS}
        return self.of(**{name: table.drop_nulls("case_no") for name, table in tables.items()})

    def batches(self, size: int) -> Iterator[Self]:
        """No batch mixes rulebooks."""
        start = 0
        for length in self.cases["rulebook"].rle().struct.field("len"):
            for part in self.cases.slice(start, length).iter_slices(size):
                first, last = part["case_no"][0], part["case_no"][-1]
                yield type(self)(
                    **{name: _between(getattr(self, name), first, last) for name in SCHEMAS}
                )
            start += length


def _by_case(frame: pl.DataFrame) -> pl.DataFrame:
    return frame if frame["case_no"].is_sorted() else frame.sort("case_no", maintain_order=True)


def _between(frame: pl.DataFrame, first: int, last: int) -> pl.DataFrame:
    start = frame["case_no"].search_sorted(first, side="left")
    return frame.slice(start, frame["case_no"].search_sorted(last, side="right") - start)
