"""Entitlements, and their match against the ledger. Credits are positive throughout."""

import polars as pl

from chargebook.book import results as words
from chargebook.book.money import NO_CURRENCY, currency_digits
from chargebook.rulebook.model import Entitlement, Rulebook
from chargebook.rulebook.readings import Rows, of_case

_SLOT = ["case_no", "type", "currency"]


def signed(amount: pl.Expr, side: pl.Expr) -> pl.Expr:
    return pl.when(side == "CR").then(amount).otherwise(-amount)


def of_type(rulebook: Rulebook, member: str) -> pl.Expr:
    """What the rulebook says of each row's posting type."""
    values = {each.type: getattr(each, member) for each in rulebook.entitlements}
    return pl.col("type").replace_strict(values, default=None)


def entitlements(read: Rows, rulebook: Rulebook) -> pl.DataFrame:
    earned: dict[str, pl.DataFrame] = {}
    for rule in rulebook.entitlements:
        rows = _earning_rows(read, rule)
        for need in rule.needs:
            rows = rows.filter(pl.col("case_no").is_in(earned[need]["case_no"].implode()))
        if not rule.repeats:
            rows = rows.filter(pl.col("case_no").is_first_distinct())
        currency = pl.lit(of_case(read.cases, rows, "currency"))
        if rule.amount == "own":
            disputed = of_case(read.cases, rows, "disputed_amount_minor")
            amount = pl.col("amount_minor").fill_null(disputed)
            currency = (
                pl.when(pl.col("amount_minor").is_null()).then(currency).otherwise("currency")
            )
        else:
            amount = pl.lit(of_case(read.cases, rows, f"{rule.amount}_minor"))
        earned[rule.type] = rows.select(
            "case_no",
            type=pl.lit(rule.type),
            currency=currency,
            due=amount * (1 if rule.side == "CR" else -1),
            is_credit=rule.side == "CR",
            earned_by="id",
        )
    return pl.concat(earned.values())


def _earning_rows(read: Rows, rule: Entitlement) -> pl.DataFrame:
    at_stage = pl.col("stage") == rule.stage
    columns = ("case_no", "id", "amount_minor", "currency")
    if rule.decided_for is None:
        return read.events.filter("stands", at_stage).select(columns)
    return read.decisions.filter("counts", at_stage, pl.col("for") == rule.decided_for).select(
        columns
    )


def _queued(rows: pl.DataFrame, rulebook: Rulebook) -> pl.DataFrame:
    """Adds `slot`, one number for a case, type and currency, and each row's `turn` in its slot.

    `queue` is the type, or null for a row that waits in none.
    Integers and one sort cost far less than a window on text.
    """
    types, currencies = (
        pl.col(column).cast(pl.Enum(values)).to_physical().cast(pl.Int64)
        for column, values in (
            ("queue", rulebook.posting_types),
            ("currency", [NO_CURRENCY, *currency_digits()]),
        )
    )
    rows = rows.with_columns(
        slot=pl.col("case_no").cast(pl.Int64) * 2**26 + types * 2**10 + currencies
    )
    place, slot = pl.int_range(pl.len()), pl.col("slot")
    queue = rows.select("slot", row=place).sort("slot", maintain_order=True)
    opened_at = pl.when(slot.ne_missing(slot.shift())).then(place).forward_fill()
    turns = queue.select("row", turn=place - opened_at).sort("row")
    return rows.with_columns(turns["turn"])


def match(read: Rows, rulebook: Rulebook) -> pl.DataFrame:
    """A line for every posting in ledger order, then one for every entitlement left untaken."""
    due = _queued(entitlements(read, rulebook).with_columns(queue="type"), rulebook)
    is_reversal = pl.col("type") == rulebook.postings.reversal
    in_match = ~pl.col("reversed") & ~is_reversal
    postings = read.postings.select(
        *_SLOT,
        "date",
        "reversed",
        posting="id",
        amount=signed(pl.col("amount_minor"), pl.col("side")),
        queue=pl.when(in_match).then("type"),
    ).pipe(_queued, rulebook)
    flag = (
        pl.when(is_reversal)
        .then(pl.lit(words.REVERSAL))
        .when("reversed")
        .then(pl.lit(words.REVERSED))
        .when(pl.col("earned_by").is_not_null() & (pl.col("due") == pl.col("amount")))
        .then(pl.lit(words.SUPPORTED))
        .when(pl.col("earned_by").is_not_null())
        .then(pl.lit(words.WRONG_AMOUNT))
        .when("was_earned")
        .then(pl.lit(words.DUPLICATE))
        .when(of_type(rulebook, "fee"))
        .then(pl.lit(words.UNEARNED_FEE))
        .otherwise(pl.lit(words.UNSUPPORTED))
    )
    earned = due.filter(turn=0).select("slot", was_earned=True)
    posted = (
        postings.join(
            due.drop(*_SLOT, "queue"), on=["slot", "turn"], how="left", maintain_order="left"
        )
        .join(earned, on="slot", how="left", maintain_order="left")
        .with_columns(
            flag=flag,
            expected=pl.when(pl.col("earned_by").is_null()).then(0).otherwise("due"),
            posted=pl.when(in_match).then("amount").otherwise(0),
        )
    )
    unposted = due.join(
        postings, on=["slot", "turn"], how="anti", maintain_order="left"
    ).with_columns(
        flag=pl.when("is_credit")
        .then(pl.lit(words.MISSING_CREDIT))
        .otherwise(pl.lit(words.UNPOSTED)),
        expected="due",
        posted=pl.lit(0, pl.Int64),
    )
    lacking = (pl.col("expected") - pl.col("posted").clip(lower_bound=0)).clip(lower_bound=0)
    return (
        pl.concat([posted, unposted], how="diagonal")
        .select(
            *_SLOT,
            *("posting", "date", "amount", "expected", "posted", "flag", "earned_by"),
            gap=pl.col("expected") - pl.col("posted"),
            owed=pl.when("is_credit").then(lacking).otherwise(0),
        )
        .sort("case_no", maintain_order=True)
    )
