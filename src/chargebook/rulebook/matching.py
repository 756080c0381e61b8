"""The match of entitlements against the ledger. Credits are positive throughout."""

import numpy as np
import polars as pl

from chargebook.book import results as words
from chargebook.book.lookup import places_in
from chargebook.book.money import NO_CURRENCY, currency_digits, to_minor
from chargebook.rulebook import schedules
from chargebook.rulebook.by_case import of_case
from chargebook.rulebook.entitlements import entitlements
from chargebook.rulebook.model import Rulebook
from chargebook.rulebook.readings import Rows

_SLOT = ["case_no", "type", "currency"]
_A_TYPE, _APART, _A_CASE = 2**10, 2**25, 2**26
"""Steps in a slot's number, each with room for all that is below it."""
_OF_ITS_ENTITLEMENT = ("due", "is_credit", "earned_by", "is_unpriced", "is_assumed")
_LINE = [
    *(*_SLOT, "posting", "date", "amount", "expected", "posted", "flag_no", "earned_by"),
    *("other_amount", "other_currency", "is_credit", "is_unpriced", "is_assumed", "is_past_ledger"),
]


def signed(amount: pl.Expr, side: pl.Expr) -> pl.Expr:
    return pl.when(side == "CR").then(amount).otherwise(-amount)


def of_type(rulebook: Rulebook, member: str) -> pl.Expr:
    """What the rulebook says of each row's posting type."""
    values = {each.type: getattr(each, member) for each in rulebook.entitlements}
    types = {value: [k for k, v in values.items() if v == value] for value in values.values()}
    return pl.coalesce(pl.when(pl.col("type").is_in(e)).then(pl.lit(v)) for v, e in types.items())


def _queued(rows: pl.DataFrame, rulebook: Rulebook, waits: pl.Expr | bool = True) -> pl.DataFrame:
    """Adds `slot`, one number for a case, type and currency, and each row's `turn` in its slot.

    A row that `waits` for no entitlement has a slot that none has.
    Integers and one sort cost far less than a window on text.
    """
    types = rows["type"].cast(pl.Enum(rulebook.posting_types)).to_physical().cast(pl.Int64)
    cases = pl.col("case_no").cast(pl.Int64)
    slot = cases * _A_CASE + types * _A_TYPE + _codes(rows["currency"])
    rows = rows.with_columns(slot=pl.when(waits).then(slot).otherwise(slot + _APART))
    slots, places = rows["slot"].to_numpy(), np.arange(rows.height)
    order = slots.argsort(kind="stable")
    opened_at = np.maximum.accumulate(places * (np.diff(slots[order], prepend=-1) != 0))
    turns = np.empty_like(places)
    turns[order] = places - opened_at
    return rows.with_columns(turn=turns)


def _codes(currencies: pl.Series) -> pl.Series | int:
    known = [NO_CURRENCY, *currency_digits()]
    if len(currencies) and currencies.eq_missing(currencies[0]).all():
        return known.index(currencies[0])
    return currencies.cast(pl.Enum(known)).to_physical().cast(pl.Int64)


def _flagged(flags: dict[str, pl.Expr], otherwise: str) -> pl.Expr:
    """The number of the first flag whose condition holds."""
    number = pl.lit(words.FLAGS.index(otherwise), pl.UInt8)
    for flag, holds in reversed(flags.items()):
        number = pl.when(holds).then(pl.lit(words.FLAGS.index(flag), pl.UInt8)).otherwise(number)
    return number


def match(read: Rows, rulebook: Rulebook) -> pl.DataFrame:
    """A line for every posting in ledger order, then one for every entitlement left untaken."""
    due = _queued(entitlements(read, rulebook).rechunk(), rulebook)
    is_reversal = pl.col("type") == rulebook.postings.reversal
    postings = read.postings.with_columns(is_shown=_is_shown(read, due, rulebook)).select(
        *_SLOT,
        *("date", "reversed", "is_shown"),
        posting="id",
        amount=signed(pl.col("amount_minor"), pl.col("side")),
        other_amount=signed(pl.col("original_amount_minor").abs(), pl.col("side")),
        other_currency="original_currency",
        in_match=~pl.col("reversed") & ~is_reversal & ~pl.col("is_shown"),
    )
    postings = _queued(postings, rulebook, pl.col("in_match"))
    taken = places_in(due["slot", "turn"], postings["slot", "turn"])
    took = pl.lit(taken.is_not_null())
    # A posting that waited and took nothing is behind another, in a slot that may have been earned.
    behind = postings.filter("in_match", ~took, pl.col("turn") > 0)["slot"]
    repeated = due["slot"].filter(due["slot"].is_in(behind.implode()))
    flags = {
        words.REVERSAL: is_reversal,
        words.REVERSED: pl.col("reversed"),
        words.SHOWN: pl.col("is_shown"),
        words.SUPPORTED: took & (pl.col("due") == pl.col("amount")),
        words.TOLERATED: took & _is_tolerated(rulebook),
        words.WRONG_AMOUNT: took,
        words.DUPLICATE: pl.col("slot").is_in(repeated.implode()),
        words.UNEARNED_FEE: of_type(rulebook, "fee"),
    }
    posted = (
        postings.with_columns(due[each].gather(taken) for each in _OF_ITS_ENTITLEMENT)
        .with_columns(due=pl.when("is_unpriced").then("amount").otherwise("due"))
        .with_columns(
            flag_no=_flagged(flags, words.UNSUPPORTED),
            expected=pl.when(took).then("due").otherwise(0),
            posted=pl.when("in_match").then("amount").otherwise(0),
            is_past_ledger=pl.lit(None, pl.Boolean),
        )
    )
    is_untaken = pl.repeat(True, due.height, eager=True).scatter(taken.drop_nulls(), False)
    unposted = _unposted(due.filter(is_untaken), read.cases, rulebook)
    lines = pl.concat(
        [posted[_LINE], unposted.select(e for e in _LINE if e in unposted)], how="diagonal"
    )
    if unposted.height:
        lines = lines.rechunk()[lines["case_no"].to_numpy().argsort(kind="stable")]
    flag = pl.col("flag_no")
    lacking = (pl.col("expected") - pl.col("posted").clip(lower_bound=0)).clip(lower_bound=0)
    is_owed = pl.col("is_credit") & (flag != words.FLAGS.index(words.TOLERATED))
    return lines.with_columns(
        flag=pl.lit(pl.Series(words.FLAGS)).gather(flag),
        gap=pl.col("expected") - pl.col("posted"),
        owed=pl.when(is_owed).then(lacking).otherwise(0),
    )


def _unposted(untaken: pl.DataFrame, cases: pl.DataFrame, rulebook: Rulebook) -> pl.DataFrame:
    """Nothing is missing before it is due, or before the ledger could show it."""
    untaken = untaken.filter(~pl.col("is_unpriced"))
    is_early, is_past_ledger = (
        pl.col("due_on") > of_case(cases, untaken, each) for each in ("as_at", "ledger_until")
    )
    is_awaited = is_early | is_past_ledger.fill_null(False)
    is_finding = rulebook.matching.unposted_debits == "finding"
    return untaken.with_columns(
        flag_no=_flagged(
            {words.AWAITED: is_awaited, words.MISSING_CREDIT: pl.col("is_credit")},
            words.MISSING_DEBIT if is_finding else words.UNPOSTED,
        ),
        expected=pl.when(is_awaited).then(0).otherwise("due"),
        posted=pl.lit(0, pl.Int64),
        amount=pl.when(is_awaited).then("due"),
        date=pl.when(is_awaited).then("due_on"),
        is_past_ledger=is_past_ledger & ~is_early,
    )


def _is_shown(read: Rows, due: pl.DataFrame, rulebook: Rulebook) -> pl.Expr:
    """A posting of a type that is never matched, or a fee that needs a price and has none."""
    shown = pl.col("type").is_in(pl.Series(rulebook.postings.shown, dtype=pl.String).implode())
    for rule in rulebook.entitlements:
        if rule.unpriced == "shown":
            price = schedules.prices(read.postings, read.cases, rulebook.prices(rule))["price"]
            unpriced, priced = (
                pl.col("case_no").is_in(
                    due.filter(type=rule.type, is_unpriced=each)["case_no"].implode()
                )
                for each in (True, False)
            )
            shown |= (pl.col("type") == rule.type) & (unpriced | (~priced & price.is_null()))
    return shown


def _is_tolerated(rulebook: Rulebook) -> pl.Expr:
    limits = {code: to_minor(each, code) for code, each in rulebook.matching.tolerance.items()}
    if not limits:
        return pl.lit(False)
    limit = pl.col("currency").replace_strict(limits, default=0, return_dtype=pl.Int64)
    return (pl.col("due") - pl.col("amount")).abs() <= limit
