"""The cases charged back in a window and before it, with the segments that each belongs to."""

from dataclasses import dataclass
from datetime import date
from typing import Self

import polars as pl

from chargebook.book.results import MISSING_CREDIT, RECONCILED
from chargebook.book.tables import ATTRIBUTE, Book
from chargebook.rulebook.model import Rulebook

Window = tuple[date, date]
POSTING_DAY = "posting_day"
_MOST_DAYS_TO_POST = 10


@dataclass(frozen=True, slots=True)
class Rate:
    breaks: int
    cases: int

    @classmethod
    def of(cls, cases: pl.DataFrame) -> Self:
        return cls(int(cases["is_break"].sum()), cases.height)

    @property
    def share(self) -> float:
        return self.breaks / self.cases if self.cases else 0.0


@dataclass(frozen=True, slots=True)
class Cohort:
    book: Book
    fee_types: list[str]
    window: Window
    cases: pl.DataFrame
    """`case_no`, `merchant`, its chargeback's `day`, `is_break`, `is_awaited` and `in_window`."""
    lines: pl.DataFrame
    """The postings of the whole book, with their flags."""
    credits_due: pl.DataFrame
    """`case_no` and `date` of each decision that earned a credit."""
    days_to_post: int
    """Nearly all credits are posted within this many days of their decision."""

    @classmethod
    def of(
        cls, book: Book, rulebooks: dict[str, Rulebook], results: pl.DataFrame, window: Window
    ) -> Self:
        """`results` are in the book's order. A held case counts as a break."""
        stages = [e.entitlements[0].stage for e in rulebooks.values()]
        standing = [status for each in rulebooks.values() for status in each.events.stand]
        charged = (
            book.events.filter(pl.col("stage").is_in(stages))
            .sort(~pl.col("status").is_in(standing), "date")
            .unique("case_no", keep="first")
            .select("case_no", day="date")
        )
        results = results.with_columns(book.cases["case_no"])
        lines = (
            results.select("case_no", "merchant", "as_at", "lines").explode("lines").unnest("lines")
        )
        due, days_to_post = _credits(book, lines)
        # A fresh export has credits on their way, which the earlier cases have all received.
        since = pl.max_horizontal("as_at", lines["date"].max()) - pl.duration(days=days_to_post)
        awaited = due.filter(pl.col("date") > since, flag=MISSING_CREDIT)["case_no"]
        is_awaited = (pl.col("verdict") == MISSING_CREDIT) & pl.col("case_no").is_in(
            awaited.implode()
        )
        cases = (
            results.join(charged, on="case_no", maintain_order="left")
            .filter(pl.col("day") <= window[1], pl.col("day") <= pl.col("as_at"))
            .select(
                *("case_no", "merchant", "day"),
                is_break=(pl.col("verdict") != RECONCILED) & ~is_awaited,
                is_awaited=is_awaited,
                in_window=pl.col("day") >= window[0],
            )
        )
        fees = [e.type for each in rulebooks.values() for e in each.entitlements if e.fee]
        return cls(book, fees, window, cases, lines.drop_nulls("posting"), due, days_to_post)

    @property
    def inside(self) -> pl.DataFrame:
        return self.cases.filter("in_window")

    @property
    def now(self) -> Rate:
        return Rate.of(self.inside)

    @property
    def before(self) -> Rate:
        return Rate.of(self.cases.filter(~pl.col("in_window")))

    @property
    def rise(self) -> float:
        """The breaks in the window, beyond those that the earlier rate would give."""
        return self.now.breaks - self.now.cases * self.before.share

    def segments(self) -> pl.DataFrame:
        """The cases, once for each `dimension`, `value` and `sense` that they belong to."""
        own = {"merchant": "merchant", "issuer": ATTRIBUTE + "issuer", "category": "reason_code"}
        own |= {"currency": "currency"}
        cases, events = self.book.cases, self.book.events
        events = events.join(cases.select("case_no", "as_at"), on="case_no", maintain_order="left")
        events = events.filter(pl.col("date") <= pl.col("as_at")).sort("date", "row_no")
        parts = [
            *(
                (cases, name, pl.col(column), "of")
                for name, column in own.items()
                if column in cases
            ),
            (events, "stage", pl.col("stage"), "that reached"),
            (events.unique("case_no", keep="last"), "stage", pl.col("stage"), "that ended at"),
            (self.lines, POSTING_DAY, pl.col("date").dt.strftime("%A"), "with the"),
        ]
        found = pl.concat(
            rows.select(
                "case_no", dimension=pl.lit(name), value=value, sense=pl.lit(sense), order=n
            )
            for n, (rows, name, value, sense) in enumerate(parts)
        )
        return found.drop_nulls("value").unique().join(self.cases, on="case_no")

    def by_week(self) -> pl.DataFrame:
        """Weeks are counted from the window's first day, so that none straddles it."""
        days = (pl.col("day") - self.window[0]).dt.total_days()
        return (
            self.cases.group_by(start=self.window[0] + pl.duration(days=days // 7 * 7))
            .agg(
                cases=pl.len(),
                breaks=pl.col("is_break").sum(),
                in_window=pl.col("in_window").first(),
            )
            .sort("start")
        )


def _credits(book: Book, lines: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    is_credit = ~pl.col("expected").str.starts_with("-")
    due = (
        lines.filter(is_credit)
        .select(
            "case_no",
            "as_at",
            "flag",
            id="earned_by",
            posted_on=pl.when(pl.col("posting").is_not_null()).then("date"),
        )
        .join(book.decisions.select("case_no", "id", "date"), on=["case_no", "id"])
    )
    lag = (pl.col("posted_on") - pl.col("date")).dt.total_days().quantile(0.99, "higher")
    return due, int(due.select(lag.fill_null(0).clip(0, _MOST_DAYS_TO_POST)).item())
