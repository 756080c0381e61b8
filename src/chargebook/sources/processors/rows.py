"""A processor's table as typed rows, each with its own faults."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from types import SimpleNamespace

import polars as pl

from chargebook.sources.cells import PLACEHOLDERS, Cells, Spelling, shown
from chargebook.sources.layout import TOTAL, RawTable, squeezed

Row = SimpleNamespace
"""A layout's columns, with `…_minor` for amounts, and `source`, `row`, `time` and `faults`."""
Span = tuple[date, date]

_ROUNDED = r"^[0-9][.,][0-9]+[eE]\+?[0-9]{2}$"
_TIME = r"(?i)(?:^|[T\s])([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}))?(?:\s*([ap])m)?"
# A spreadsheet saves TRUE in its own language.
_YES = {"true", "yes", "y", "1", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "sant"}


def is_yes(text: str | None) -> bool:
    return squeezed(text) in _YES


def word(column: str) -> pl.Expr:
    """A cell without its letter case, spaces or punctuation."""
    return pl.col(column).fill_null("").str.to_lowercase().str.replace_all(r"[\W_]", "")


@dataclass(frozen=True, slots=True)
class Dated:
    """Every row with its dates read. Amounts are read only for the rows that are then taken."""

    raw: RawTable
    _cells: Cells

    @classmethod
    def of(cls, raw: RawTable, spelling: Spelling) -> "Dated":
        layout = raw.layout
        absent = [name for name in (*layout.columns, "case") if name not in raw.cells.columns]
        frame = raw.cells.with_columns(
            **dict.fromkeys(absent, pl.lit(None, pl.String)), case_no=pl.lit(None, pl.UInt32)
        )
        figures = (*layout.amounts, *layout.amounts.values())
        telling = [name for name in layout.required if name not in figures]
        if not raw.is_json:
            is_total = pl.all_horizontal(pl.col(telling).str.contains(TOTAL).fill_null(True))
            frame = frame.filter(~is_total | pl.col("fault").is_not_null())
        written = {f"written_{name}": name for name in layout.dates}
        frame = frame.with_columns(**written, is_json=raw.is_json)
        cells = Cells(
            raw, frame, Spelling(spelling.date_order, "point") if raw.is_json else spelling
        )
        for name in layout.dates:
            cells.date(name)
        return cls(raw, cells)

    @property
    def frame(self) -> pl.DataFrame:
        return self._cells.frame

    def take(self, wanted: pl.Expr | bool = True, *, needed: tuple[str, ...] = ()) -> list[Row]:
        """Each of `needed` must be filled in."""
        cells, layout = self._cells, self.raw.layout
        cells.frame = cells.frame.filter(wanted)
        for name in needed:
            written = pl.col(f"written_{name}" if name in layout.dates else name)
            if name not in layout.required:
                written = written.replace(PLACEHOLDERS, None)
            cells.reject(written.is_null() & pl.col("fault").is_null(), f"{name} is empty")
        for name in layout.references:
            message = "{} {} was rounded by a spreadsheet; use the file as it was downloaded"
            cells.reject(
                pl.col(name).str.contains(_ROUNDED), pl.format(message, pl.lit(name), shown(name))
            )
        for name in dict.fromkeys(layout.amounts.values()):
            cells.currency(name)
        for name, currency in layout.amounts.items():
            cells.amount(name, currency, beside=layout.amounts)
        faults = defaultdict(list)
        for found in cells.problems:
            for number, message in found.select("row", "message").iter_rows():
                name, _, rest = message.partition(" ")
                title = layout.columns.get(name, "").partition("|")[0]
                faults[number].append(f"{title or name} {rest}")
        return [
            Row(**row, faults=faults[row["row"]] if row["is_bad"] else [])
            for row in cells.frame.with_columns(
                time=_seconds(f"written_{layout.dates[0]}")
            ).iter_rows(named=True)
        ]


def _seconds(column: str) -> pl.Expr:
    """The time of day, which only orders the rows of one day."""
    parts = pl.col(column).str.extract_groups(_TIME)
    hour, minute, second = (parts.struct[n].cast(pl.Int32).fill_null(0) for n in range(3))
    half = parts.struct[3].str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + (half == "p") * 12)
    return hour * 3600 + minute * 60 + second
