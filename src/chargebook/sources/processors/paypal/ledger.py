"""PayPal's ledgers as one list of rows with event codes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import polars as pl

from chargebook.book.money import amount_text, digits_of
from chargebook.sources.layout import TOTAL, RawTable, squeezed
from chargebook.sources.processors.coverage import Coverage
from chargebook.sources.processors.draft import Draft
from chargebook.sources.processors.paypal import formats, periods
from chargebook.sources.processors.rows import Dated, Row, word

_CODES = {
    "chargeback": "T1201",
    "chargebackreversal": "T1202",
    "chargebackfee": "T0106",
    "chargebackprocessingfee": "T0106",
    "disputefee": "T0114",
    "paymentreversal": "T1106",
    "paymentrefund": "T1107",
    "refund": "T1107",
    "feereversal": "T1108",
    "feerefund": "T1109",
    "holdonbalancefordisputeinvestigation": "T1110",
    "cancellationofholdfordisputeresolution": "T1111",
}
# Sales, conversions, funding, withdrawals and reserves may cite a disputed sale, and are not its.
_OUTSIDE_CODES = r"^T(?:00|02|03|04|05|06|07|21)"
_OUTSIDE_WORDS = r"payment$|conversion|withdraw|deposit|reserve"
_UNSURE = ("p", "pending", "canceled", "cancelled", "voided", "removed", "expired", "processing")
_NO_DECIMALS = ("JPY", "HUF", "TWD")
UNSCALED = "no document says how this report writes {}, so it is taken as written"


def with_implied_decimals(raw: RawTable) -> RawTable:
    """The reports on PayPal's server write 100.00 USD as 10000, and mark each line's kind."""
    cells = raw.cells
    if "line" in cells:
        is_other = word("line").is_in(["rh", "fh", "sh", "ch", "sf", "sc", "rf", "rc", "ff"])
        cells = cells.filter(~is_other, ~word("line").str.contains(TOTAL))
    for name, side in (("amount", "side"), ("fee", "fee_side")):
        if f"implied_{name}" not in cells or raw.is_json:
            continue
        text = pl.col(f"implied_{name}")
        whole = text.str.replace(r"\.0$", "").str.replace_all(r"[, ]([0-9]{3})\b", "${1}")
        minor = whole.cast(pl.Int64, strict=False).abs()
        is_wrong = text.is_not_null() & minor.is_null()
        if side in cells:
            sign = word(side).replace_strict({"dr": -1, "cr": 1}, default=None)
            is_wrong |= sign.is_null() & (minor != 0)
            minor *= sign.fill_null(1)
        fault = f"the {name} is not in whole minor units with its side, as PayPal writes it"
        digits = digits_of(pl.col("currency").str.to_uppercase())
        cells = cells.with_columns(
            amount_text(minor, digits).alias(name),
            fault=pl.coalesce("fault", pl.when(is_wrong).then(pl.lit(fault))),
        )
    return replace(raw, cells=cells)


def read_ledger(raws: Sequence[RawTable], draft: Draft) -> tuple[list[Row], Coverage]:
    """Rows have `is_repeated`, where a second copy may be a second transaction."""
    copies: dict[tuple[object, ...], list[Row]] = defaultdict(list)
    ledgers = []
    for raw in (each for each in raws if each.name == formats.ACTIVITY.name):
        dated = Dated.of(_with_codes(with_implied_decimals(raw)), draft.spelling)
        days = dated.frame.filter(pl.col("listed_by").is_null())["date"].drop_nulls().sort()
        ledgers.append((raw, days))
        rows = dated.take(pl.col("is_wanted"), needed=("id", "date", "currency", "amount"))
        for row in draft.sound("postings", rows, raw.cells.height):
            row.kind = raw.layout.title, raw.is_json
            row.is_unscaled = "implied_amount" in raw.cells and row.currency in _NO_DECIMALS
            row.is_unsure = squeezed(row.impact) == "memo" or squeezed(row.status) in _UNSURE
            if not row.amount_minor and row.code in ("T0106", "T0114", "T1108", "T1109"):
                row.amount_minor, row.currency, row.fee_minor = (
                    row.fee_minor or 0,
                    row.fee_currency,
                    0,
                )
            # Transaction ids are not unique: a hold and its release can share one.
            copies[row.listed_by, row.id, row.code, row.amount_minor > 0].append(row)
    merged = (_merged(each) for found in copies.values() for each in _occurrences(found))
    ordered = sorted(merged, key=lambda e: (e.date, e.time, e.amount_minor, e.id))
    return ordered, periods.coverage(ledgers, raws, draft)


def _with_codes(raw: RawTable) -> RawTable:
    absent = [name for name in (*raw.layout.columns, "begun") if name not in raw.cells]
    cells = raw.cells.with_columns(**dict.fromkeys(absent, pl.lit(None, pl.String)))
    code = pl.coalesce(
        pl.col("code").str.to_uppercase(), word("type").replace_strict(_CODES, default=None)
    )
    is_outside = pl.coalesce(
        code.str.contains(_OUTSIDE_CODES), word("type").str.contains(_OUTSIDE_WORDS)
    )
    could_join = (
        pl.col("ref").is_not_null()
        | pl.col("listed_by").is_not_null()
        | code.str.contains("^T1[12]|^T0106|^T0114").fill_null(False)
        | word("type").str.contains("chargeback|dispute|^$") & code.is_null()
    )
    # A workbook gives a date its midnight, and a time the first day of its calendar.
    day = pl.concat_str(
        pl.coalesce("date", "begun").str.strip_suffix(" 00:00:00"),
        pl.col("clock").str.replace(r"^[0-9]{4}-[0-9]{2}-[0-9]{2} ", ""),
        separator=" ",
        ignore_nulls=True,
    )
    cells = cells.with_columns(
        code=code,
        date=day.replace("", None),
        fee_currency=pl.coalesce("fee_currency", "currency"),
        is_wanted=~is_outside
        & (could_join | pl.col("fault").is_not_null())
        & (word("status") != "denied")
        & (word("status") != "d"),
    )
    return replace(raw, cells=cells)


def _occurrences(copies: list[Row]) -> Iterator[list[Row]]:
    """Rows with one id and code are one, unless one kind of file has them days apart."""
    found: dict[int, list[Row]] = defaultdict(list)
    for kind in {each.kind for each in copies}:
        alike = sorted((each for each in copies if each.kind == kind), key=lambda each: each.date)
        number = 0
        for before, row in pairwise([alike[0], *alike]):
            number += (row.date - before.date).days > 1 and not (row.is_unsure or before.is_unsure)
            found[number].append(row)
    return iter(found.values())


def _merged(copies: list[Row]) -> Row:
    """A completed row comes before its memo, and an amount with its decimals before one without."""
    first, *others = sorted(copies, key=lambda e: (e.is_unsure, e.is_unscaled, e.source, e.row))
    rivals = [each for each in others if not each.is_unsure and not each.is_unscaled]
    first.is_repeated = not first.listed_by and any(
        each.amount_minor != first.amount_minor
        or (each.source == first.source and not each.is_json)
        for each in rivals
    )
    first.ref = first.ref or next((each.ref for each in others if each.ref), None)
    return first
