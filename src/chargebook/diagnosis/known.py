"""Tier 1: faults with a known signature. A rule that lacks its metric says so."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

import polars as pl

from chargebook.book.results import DUPLICATE, WRONG_AMOUNT
from chargebook.diagnosis.cohort import POSTING_DAY, Cohort, Rate
from chargebook.diagnosis.suspects import Suspect
from chargebook.sources.assemble import REPEATED

_POSTINGS_A_DAY = 3
_POSTINGS_MISSED = 12
"""An empty stretch is a missing feed if this many were to be expected in it."""
_REPEATS, _SHARE_REPEATED = 3, 0.3
_FEES = 10


@dataclass(frozen=True, slots=True)
class DataGap:
    rule: str
    metric: str
    count: int
    needed: int


def known_causes(cohort: Cohort) -> Iterator[Suspect | DataGap]:
    yield from _missing_feed(cohort)
    yield from _loaded_twice(cohort)
    yield from _changed_fee(cohort)


def _suspect(
    cohort: Cohort, rows: pl.DataFrame, rule: str, cause: tuple[str, str], words: str, test: str
) -> Suspect:
    cases = cohort.inside.join(rows, on="case_no", how="semi")
    return Suspect(1, *cause, words, test, cases, cohort.before, rule=rule)


def _stretches(days: pl.DataFrame, marked: pl.Expr) -> pl.DataFrame:
    """`start`, `end` and `weight` of each run of marked days."""
    return (
        days.with_columns(is_marked=marked, run=marked.rle_id())
        .filter("is_marked")
        .group_by("run", maintain_order=True)
        .agg(start=pl.col("date").min(), end=pl.col("date").max(), weight=pl.col("weight").sum())
        .drop("run")
    )


def _days(start: date, end: date) -> tuple[str, str]:
    """As a cause's value, and in a sentence."""
    return (
        (f"{start}", f"on {start}")
        if start == end
        else (f"{start}..{end}", f"from {start} to {end}")
    )


def _missing_feed(cohort: Cohort) -> Iterator[Suspect | DataGap]:
    records = pl.concat(
        each.select("case_no", "date") for each in (cohort.book.events, cohort.book.decisions)
    )
    first, last = cohort.cases["day"].sort()[0], records["date"].sort()[-1]
    counts = cohort.lines.group_by("date").len()
    days = pl.select(date=pl.date_range(first, last)).join(
        counts, on="date", how="left", maintain_order="left"
    )
    days = days.with_columns(pl.col("len").fill_null(0))
    usual = days.filter(pl.col("date") <= cohort.window[1]).select(pl.col("len").mean()).item()
    if usual < _POSTINGS_A_DAY:
        yield DataGap("missing_feed", "postings a day", int(usual), _POSTINGS_A_DAY)
        return
    # The same weekday is the guide, since many ledgers rest at weekends.
    alike = pl.col("len").rolling_median(8, min_samples=1).shift().over(pl.col("date").dt.weekday())
    empty = _stretches(days.with_columns(weight=alike.fill_null(0)), pl.col("len") == 0)
    for start, end, _ in empty.filter(pl.col("weight") >= _POSTINGS_MISSED).iter_rows():
        value, when = _days(start, end)
        # A lost debit is no break under most rulebooks, so the credits that fell due are the test.
        since = start - timedelta(cohort.days_to_post)
        suspect = _suspect(
            cohort,
            cohort.credits_due.filter(pl.col("date").is_between(since, end)),
            "missing_feed",
            (POSTING_DAY, value),
            f"a ledger feed with no postings {when}",
            f"The source ledger has no postings {when} either.",
        )
        rest = Rate.of(cohort.inside.join(suspect.cases, on="case_no", how="anti"))
        if suspect.now.share > rest.share:
            yield suspect


def _loaded_twice(cohort: Cohort) -> Iterator[Suspect | DataGap]:
    repeats = cohort.book.problems.filter(pl.col("message").str.contains(REPEATED, literal=True))
    for (source,), rows in repeats.group_by("source", maintain_order=True):
        name = str(source).replace('"', "'")
        words, test = (
            f'rows loaded twice in "{name}"',
            "The breaks remain with each row given once.",
        )
        yield _suspect(cohort, rows, "file_loaded_twice", ("file", str(source)), words, test)
    days = cohort.lines.group_by("date").agg(pl.len(), weight=(pl.col("flag") == DUPLICATE).sum())
    doubled = _stretches(days.sort("date"), pl.col("weight") >= _SHARE_REPEATED * pl.col("len"))
    for start, end, _ in doubled.filter(pl.col("weight") >= _REPEATS).iter_rows():
        value, when = _days(start, end)
        yield _suspect(
            cohort,
            cohort.lines.filter(pl.col("date").is_between(start, end)),
            "file_loaded_twice",
            (POSTING_DAY, value),
            f"a file loaded twice, with the postings {when}",
            f"The load history shows each posting {when} coming in once.",
        )


def _changed_fee(cohort: Cohort) -> Iterator[Suspect | DataGap]:
    fees = cohort.lines.filter(
        pl.col("type").is_in(cohort.fee_types), pl.col("earned_by").is_not_null()
    )
    if fees.height < _FEES:
        yield DataGap("fee_schedule", "fees with a price", fees.height, _FEES)
    for (type_,), lines in fees.sort("date").group_by("type", maintain_order=True):
        since = _mostly_wrong(lines)
        alike = since.filter(flag=WRONG_AMOUNT)
        if alike.height < _FEES:
            continue
        start = since["date"][0]
        merchant = pl.col("merchant").eq_missing(
            pl.lit(alike["merchant"].mode().sort()[0], pl.String)
        )
        is_one_merchants = (
            alike.filter(merchant).height > 0.9 * alike.height
            and since.filter(merchant).height < 0.9 * since.height
        )
        beside = cohort.lines.filter(
            ~pl.col("type").is_in(cohort.fee_types),
            pl.col("date").is_between(start, since["date"][-1]),
        )
        is_the_days = 4 * beside.filter(flag=WRONG_AMOUNT).height > beside.height
        if not (is_one_merchants or is_the_days):
            yield _suspect(
                cohort,
                since,
                "fee_schedule",
                ("fee", str(type_)),
                f"a price for {type_} that differs from the schedule since {start}",
                f"The contract in force on {start} has the price that the schedule gives.",
            )


def _mostly_wrong(fees: pl.DataFrame) -> pl.DataFrame:
    """The run of days in which the wrongly priced fees most outnumber the others."""
    lead = (2 * (pl.col("flag") == WRONG_AMOUNT).cast(pl.Int64) - 1).sum()
    days = fees.group_by("date").agg(lead=lead).sort("date").with_columns(pl.col("lead").cum_sum())
    days = days.with_columns(gain=pl.col("lead") - pl.col("lead").cum_min().clip(upper_bound=0))
    end = days.filter(pl.col("gain") == pl.col("gain").max())["date"][0]
    eve = days.filter(pl.col("date") <= end, gain=0)["date"].max() or date.min
    return fees.filter(pl.col("date") > eve, pl.col("date") <= end)
