"""From readings to a verdict and a gap for each case."""

from dataclasses import dataclass

import polars as pl

from chargebook.book.results import FLAGS, MISSING_DEBIT, RANKED, RECONCILED, UNPOSTED
from chargebook.rulebook import matching, readings
from chargebook.rulebook.by_case import gather, of_case, opening, spread, totals
from chargebook.rulebook.model import Rulebook
from chargebook.rulebook.readings import Rows

READINGS = ("events", "decisions", "reversed")


@dataclass(frozen=True, slots=True)
class Outcome:
    read: Rows
    lines: pl.DataFrame
    worst: pl.Series
    """The place of the line that gives its verdict to each case with an exception."""
    cases: pl.DataFrame


def decide(rows: Rows, claims: pl.DataFrame, rulebook: Rulebook) -> Outcome:
    read = readings.take(rows, claims, rulebook)
    lines = matching.match(read, rulebook)
    at_home = pl.col("at_home")
    lines = lines.with_columns(at_home=pl.col("currency") == of_case(rows.cases, lines, "currency"))
    is_unposted = pl.col("flag_no").is_in([FLAGS.index(e) for e in (UNPOSTED, MISSING_DEBIT)])
    sums = totals(
        rows.cases,
        lines,
        gap_minor=pl.col("gap") * at_home,
        credit_owed_minor=pl.col("owed") * at_home,
        posted_net_minor=pl.col("posted") * at_home,
        unposted_minor=pl.col("gap") * (at_home & is_unposted),
        unknown=pl.col("gap").is_null() & at_home,
    )
    raised = _raised(lines)
    cases = gather(
        rows.cases.select("case_no", *sums),
        events=read.events["case_no", "id"].filter(read.events["stands"]),
        decisions=read.decisions["case_no", "id"].filter(read.decisions["counts"]),
        reversed=read.postings["case_no", "id"].filter(read.postings["reversed"]),
        exceptions=lines[raised, ["case_no", "flag"]],
    )
    worst = raised.filter(opening(lines["case_no"][raised]))
    candidate = spread(cases, lines[worst, ["case_no", "flag"]], "flag")
    cases = cases.with_columns(candidate=candidate.fill_null(RECONCILED))
    # Where the register's amount could not be read there is no gap to state, least of all zero.
    if cases["unknown"].sum():
        is_known = pl.col("unknown") == 0
        unknowable = pl.col("gap_minor", "credit_owed_minor", "unposted_minor", "candidate")
        cases = cases.with_columns(
            pl.when(is_known).then(unknowable),
            pl.col("exceptions").list.head(is_known * len(RANKED)),
        )
    return Outcome(read, lines, worst, cases.drop("unknown"))


def _raised(lines: pl.DataFrame) -> pl.Series:
    """The place of the first line with each of a case's exceptions, by case and then by rank."""
    key = pl.col("case_no").cast(pl.Int64) * len(FLAGS) + pl.col("flag_no")
    raised = (
        lines.select("flag_no", key=key).with_row_index().filter(pl.col("flag_no") < len(RANKED))
    )
    raised = raised.sort("key", maintain_order=True)
    return raised["index"].filter(opening(raised["key"]))
