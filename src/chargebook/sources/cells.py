"""Types a raw table column by column, keeping every fault with its row."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import polars as pl

from chargebook.book.calendar import DateOrder
from chargebook.book.lookup import distinct
from chargebook.book.money import currency_digits
from chargebook.sources.amounts import DecimalMark, parse_amounts
from chargebook.sources.dates import parse_dates
from chargebook.sources.habits import Habits
from chargebook.sources.layout import RawTable, squeezed

PLACEHOLDERS = [
    "-",
    "--",
    "\u2014",
    "n/a",
    "N/A",
    "NA",
    "null",
    "NULL",
    "None",
    "nan",
    "NaN",
    "NaT",
]
_SHOWN_CHARACTERS = 60


@dataclass(frozen=True, slots=True)
class Spelling:
    """The user's word on what a file leaves ambiguous."""

    date_order: DateOrder | None = None
    decimal_mark: DecimalMark | None = None


class Cells:
    """`frame` has a `case_no` for each row, and gains typed columns as they are asked for."""

    def __init__(
        self, raw: RawTable, frame: pl.DataFrame, spelling: Spelling, habits: Habits | None = None
    ) -> None:
        self._raw, self._spelling, self.habits = raw, spelling, habits or Habits()
        self.frame = frame.with_columns(is_bad=False)
        self.problems: list[pl.DataFrame] = []
        if frame["fault"].count():
            self.reject(pl.col("fault").is_not_null(), pl.col("fault"))

    def reject(self, rows: pl.Expr, message: pl.Expr | str) -> None:
        if self._report(rows, message, "error"):
            self.frame = self.frame.with_columns(is_bad=pl.col("is_bad") | rows.fill_null(False))

    def warn(self, rows: pl.Expr, message: pl.Expr) -> None:
        self._report(rows, message, "warning")

    def require(self, *columns: str) -> None:
        for column in (each for each in columns if self.frame[each].has_nulls()):
            self.reject(pl.col(column).is_null() & pl.col("fault").is_null(), f"{column} is empty")

    def word(
        self, column: str, known: Iterable[str], also: Mapping[str, str] | None = None
    ) -> None:
        """One of `known`, in any letter case and with any punctuation."""
        known = tuple(known)
        spellings = {squeezed(each): each for each in known} | dict(also or {})
        fault = f"is not one of {', '.join(known)}"
        self._look_up(column, spellings, fault)

    def currency(self, column: str) -> None:
        codes = {code.lower(): code for code in currency_digits()}
        self._look_up(column, codes, "is not an ISO 4217 currency code")

    def date(self, column: str) -> None:
        parsed = parse_dates(self._texts(column), self._spelling.date_order, self.habits)
        self._take(column, column, parsed)

    def amount(self, column: str, currency: str = "currency", beside: Iterable[str] = ()) -> None:
        parsed = parse_amounts(
            self._texts(column),
            self.frame[currency],
            neighbours=[self.frame[each] for each in beside],
            leans_to_point=self._raw.leans_to_point,
            mark=self._spelling.decimal_mark,
            habits=self.habits,
        )
        self._take(column, f"{column}_minor", parsed)

    def has(self, column: str) -> bool:
        return column in self.frame.columns

    def _look_up(self, column: str, spellings: Mapping[str, str], fault: str) -> None:
        texts = self._texts(column)
        if texts.is_in(list(set(spellings.values()))).all():
            self.frame = self.frame.with_columns(texts)
            return
        (words,), places = distinct(texts)
        found = pl.Series([spellings.get(squeezed(text)) for text in words], dtype=pl.String)
        parsed = pl.DataFrame({"value": found.gather(places)})
        unknown = pl.col("value").is_null() & texts.is_not_null()
        self._take(column, column, parsed.with_columns(fault=pl.when(unknown).then(pl.lit(fault))))

    def _texts(self, column: str) -> pl.Series:
        texts = self.frame[column]
        if column in self._raw.layout.required or not texts.is_in(PLACEHOLDERS).any():
            return texts
        return texts.replace(PLACEHOLDERS, None)

    def _take(self, column: str, name: str, parsed: pl.DataFrame) -> None:
        if parsed["fault"].count():
            self.frame = self.frame.with_columns(why=parsed["fault"])
            # The cells of a row that is already out of line would only add noise.
            is_wrong = pl.col("why").is_not_null() & pl.col("fault").is_null()
            self.reject(is_wrong, pl.format("{} {} {}", pl.lit(column), shown(column), "why"))
            self.frame = self.frame.drop("why")
        self.frame = self.frame.with_columns(parsed["value"].alias(name))

    def _report(self, rows: pl.Expr, message: pl.Expr | str, severity: str) -> bool:
        found = self.frame.filter(rows)
        if found.height:
            text = pl.lit(message) if isinstance(message, str) else message
            self.problems.append(
                found.select(
                    "case_no", "source", "row", "case", severity=pl.lit(severity), message=text
                )
            )
        return bool(found.height)


def shown(column: str) -> pl.Expr:
    """A cell as a message quotes it. A long one is cut between words, never inside a number."""
    text = pl.col(column)
    cut = text.str.slice(0, _SHOWN_CHARACTERS).str.replace(r"[0-9 .-]*$", "...")
    return pl.format(
        "'{}'", pl.when(text.str.len_chars() > _SHOWN_CHARACTERS).then(cut).otherwise(text)
    )
