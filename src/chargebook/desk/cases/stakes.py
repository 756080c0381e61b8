"""What a case's gap would be if its notes were read another way."""

from collections import Counter

import polars as pl

from chargebook.book.money import currency_digits
from chargebook.book.refusals import Check, Decision
from chargebook.book.results import RECONCILED
from chargebook.rulebook import engine, sentences
from chargebook.rulebook.engine import Judgement

_BY = ["case_no", "currency"]


def _gross(judged: Judgement) -> pl.DataFrame:
    """The gaps both ways, for each currency of each case that does not reconcile."""
    breaks = judged.results.filter(pl.col("candidate").ne_missing(RECONCILED))
    lines = judged.outcome.lines.join(breaks, on="case_no", how="semi")
    return lines.group_by(_BY).agg(gross_minor=pl.col("gap").abs().sum())


def holds(judged: Judgement, uncorrected: Judgement, numbers: pl.Series) -> pl.DataFrame:
    """A problem for each large gap that corrections clear.

    `uncorrected` has only some of the cases, and `numbers` are those that they have in `judged`.
    """
    limits = {
        code: whole * 10 ** currency_digits()[code]
        for code, whole in judged.rulebook.review.large_gap.items()
    }
    limit = pl.col("currency").replace_strict(limits, default=None, return_dtype=pl.Int64)
    cleared = pl.col("gross_minor") - pl.col("gross_minor_left").fill_null(0)
    message = pl.format(
        "one person's correction clears a gap of {} {}. "
        "It needs a second person to confirm it, or an override.",
        sentences.amount(cleared),
        "currency",
    )
    return (
        _gross(uncorrected)
        .with_columns(case_no=pl.lit(numbers).gather(pl.col("case_no")))
        .join(_gross(judged), on=_BY, how="left", suffix="_left")
        .filter(cleared > limit)
        .sort(_BY)
        .select("case_no", message=message, source=pl.lit("Review of its notes"))
        .with_columns(severity=pl.lit("review"), check=pl.lit(Check.MAGNITUDE.value))
    )


def of_a_held_case(judged: Judgement, result: pl.DataFrame) -> Counter[str]:
    """The most, in each currency, that releasing one case could hide."""
    unread = engine.judge(judged.rulebook, judged.book, judged.claims.clear())
    found = Counter(dict(_gross(unread).select("currency", "gross_minor").iter_rows()))
    amounts = [*judged.deciding["gap_minor_tried"], *judged.doubts["gap_minor_tried"]]
    case = judged.book.cases.row(0, named=True)
    # Where the records themselves are in doubt, no reading of them bounds the gap.
    if any(each["decision_type"] == Decision.CASE_VERDICT for each in result["refusals"][0]):
        postings = judged.book.postings.filter(currency=case["currency"])
        amounts += [case["disputed_amount_minor"], *postings["amount_minor"]]
    return found | Counter({case["currency"]: max((abs(e or 0) for e in amounts), default=0)})
