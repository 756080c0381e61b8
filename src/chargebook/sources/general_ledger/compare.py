"""What the processor posted that the merchant's books lack, and the reverse."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import Any

import polars as pl

from chargebook.book.errors import ChargebookError
from chargebook.book.money import currency_digits, to_decimal
from chargebook.book.results import DIFFERENCES, NOT_IN_BOOKS, NOT_POSTED
from chargebook.book.tables import PROBLEMS, Book, conform
from chargebook.notes.privacy import mask_cards
from chargebook.sources.assemble import Loaded, problem_frame
from chargebook.sources.cells import Spelling
from chargebook.sources.general_ledger.lines import DISPUTE_WORDS, Export, Line, read_export
from chargebook.sources.general_ledger.pairing import Movement, unpaired, votes
from chargebook.sources.layout import RawTable, squeezed
from chargebook.sources.processors.draft import REFERENCE

_NOT_BOOKED = ("HOLD", "RELEASE", "REFUND")
"""Shown on a case, and not expected among the books' dispute entries."""
_COSTS = re.compile(rf"{DISPUTE_WORDS}|fee|expense|loss|cost|charges")


def compared(
    loaded: Loaded,
    raws: Sequence[RawTable],
    accounts: Sequence[str],
    spelling: Spelling,
    as_at: date | None,
) -> Loaded:
    """The verdicts stay as they are: each difference is listed, and warns on its case."""
    book = loaded.book
    cases = book.cases.with_columns(as_at=pl.coalesce(pl.lit(as_at), "as_at", date.today()))
    last_day = cases["as_at"].sort().last()
    postings = book.postings.join(
        cases.select("case_no", "case", "as_at", "fee_currency"),
        on="case_no",
        maintain_order="left",
    )
    postings = pl.concat([postings, loaded.caseless], how="diagonal").filter(
        pl.col("date") <= pl.col("as_at").fill_null(last_day)
    )
    fees = {
        e.type for rulebook in loaded.rulebooks.values() for e in rulebook.entitlements if e.fee
    }
    movements = [_movement(each, fees) for each in postings.iter_rows(named=True)]
    export = read_export(raws, _tokens(cases, postings), _main_currency(postings, cases), spelling)
    lines = [each for each in export.lines if isinstance(last_day, date) and each.day <= last_day]
    signs, lacking, extra = _best_reading(movements, lines, accounts)
    rows = [*(_lacking(each, export) for each in lacking), *(_extra(e, signs) for e in extra)]
    differences = pl.DataFrame(rows, DIFFERENCES).sort(
        "difference", "date", "case", "source", "row"
    )
    differences = differences.with_columns(mask_cards(differences[e]) for e in ("account", "entry"))
    return replace(
        loaded.holding(_warned(book, differences)),
        problems=pl.concat([loaded.problems, problem_frame(export.problems).drop("case_no")]),
        remarks=(*loaded.remarks, _how_it_was_read(signs)),
        general_ledger=differences,
    )


def _movement(cells: dict[str, Any], fees: set[str]) -> Movement:
    sign = 1 if cells["side"] == "CR" else -1
    both = {cells["original_currency"]: cells["original_amount_minor"]}
    both |= {cells["currency"]: cells["amount_minor"]}
    amounts: dict[str | None, Decimal] = {
        code: sign * to_decimal(abs(minor), code)
        for code, minor in both.items()
        if code and minor is not None
    }
    # An account is billed in the currency that it is paid in.
    cells["settled_in"] = (
        cells["fee_currency"] if cells["fee_currency"] in amounts else cells["currency"]
    )
    amounts[None] = amounts[cells["settled_in"]]
    return Movement(
        cells, cells["date"], amounts, cells["type"] in fees or cells["type"] == "OTHER"
    )


def _main_currency(postings: pl.DataFrame, cases: pl.DataFrame) -> str:
    """For books that state none. It decides only which signs and how many decimals are allowed."""
    codes = pl.concat([cases["fee_currency"].drop_nulls(), postings["currency"], cases["currency"]])
    counted = codes.rename("code").value_counts().rows()
    return str(
        max(counted, key=lambda each: (currency_digits().get(each[0], 0), each[1], each[0]))[0]
    )


def _tokens(cases: pl.DataFrame, postings: pl.DataFrame) -> pl.DataFrame:
    """An id that the processor did not give, such as `Chargeback-42`, is in nobody's books."""
    other = pl.col(REFERENCE) if REFERENCE in cases else pl.lit(None, pl.String)
    own_ids = postings.filter(
        ~pl.col("id").str.contains(r"(?i)^(?:(?:file[0-9]+-)?row-|\w*chargeback)")
    )
    found = [
        cases.select("case", token="case", is_dispute=True),
        postings.select("case", token="case", is_dispute=True),
        own_ids.select("case", token="id", is_dispute=True),
        cases.select("case", token="payment", is_dispute=False),
        cases.select("case", token=other, is_dispute=False),
    ]
    known = pl.concat(found).drop_nulls().with_columns(pl.col("token").str.to_uppercase())
    # A short number could be anything's, so its line must also speak of a dispute.
    is_telling = ~pl.col("token").str.contains("^[0-9]{1,6}$")
    return known.with_columns(pl.col("is_dispute") & is_telling).unique()


def _best_reading(
    movements: Sequence[Movement], lines: Sequence[Line], named: Sequence[str]
) -> tuple[dict[str, int], list[Movement], list[Line]]:
    """An export can hold both legs of each journal. The leg that agrees best is compared."""
    signs = {
        account: 1 if count + (-1.5 if _COSTS.search(account) else 0.5) > 0 else -1
        for account, count in sorted(votes(movements, lines).items())
    }
    choices = [
        [each for each in signs if signs[each] > 0 and not _COSTS.search(each)],
        *([each for each in signs if signs[each] == sign] for sign in (1, -1)),
        [each for each in signs if _COSTS.search(each)],
        list(signs),
    ]
    if named:
        choices = [[each for name in named for each in _accounts_called(name, list(signs))]]
    readings = []
    for choice in dict.fromkeys(map(tuple, filter(None, choices))) or [()]:
        lacking, extra = unpaired(movements, [e for e in lines if e.account in choice], signs)
        lacking = [each for each in lacking if each.cells["type"] not in _NOT_BOOKED]
        readings.append(({each: signs[each] for each in choice}, lacking, extra))
    used, lacking, extra = min(readings, key=lambda each: len(each[1]) + len(each[2]))
    # A journal with no leg in the accounts compared must not pass unseen.
    seen = {(each.day, each.origin.entry) for each in lines if each.account in used}
    apart = [
        each
        for each in lines
        if re.search(DISPUTE_WORDS, each.account) and (each.day, each.origin.entry) not in seen
    ]
    more = [] if named else unpaired([], apart, signs)[1]
    return used | {each.account: signs[each.account] for each in more}, lacking, extra + more


def _accounts_called(name: str, accounts: list[str]) -> list[str]:
    if found := [each for each in accounts if squeezed(name) in squeezed(each)]:
        return found
    known = ", ".join(filter(None, accounts)) or "none"
    raise ChargebookError(f"No account with dispute lines is called {name!r}. There are: {known}.")


def _lacking(movement: Movement, export: Export) -> dict[str, Any]:
    cells, days = movement.cells, export.days
    is_inside = days.len() and days[0] <= movement.day <= days[-1]
    return cells | {
        "difference": NOT_IN_BOOKS,
        "posting": cells["id"],
        "amount": str(movement.amounts[None]),
        "currency": cells["settled_in"],
        "remark": None if is_inside else "outside the dates of the general ledger",
    }


def _extra(line: Line, signs: dict[str, int]) -> dict[str, Any]:
    return {
        "difference": NOT_POSTED,
        "case": " or ".join(sorted(line.cases)) or None,
        "date": line.day,
        "amount": str(line.amount * signs[line.account]),
        "currency": line.currency,
        "account": line.account or None,
        "entry": line.origin.entry,
        "source": line.origin.source,
        "row": line.origin.row,
    }


def _how_it_was_read(signs: dict[str, int]) -> str:
    if not signs:
        return "No line of the general ledger names a dispute, a chargeback or a disputed payment."
    read = [
        f"{account or 'its lines'} (a debit is money {'in' if sign > 0 else 'out'})"
        for account, sign in signs.items()
    ]
    return str(
        mask_cards(pl.Series([f"The general ledger was compared on: {'; '.join(read)}."]))[0]
    )


def _warned(book: Book, differences: pl.DataFrame) -> Book:
    amount = pl.concat_str("amount", "currency", separator=" ", ignore_nulls=True)
    warnings = differences.join(
        book.cases.select("case", "case_no"), on="case", maintain_order="left"
    )
    warnings = warnings.with_columns(
        severity=pl.lit("warning"),
        message=pl.format("{} on {} is {}", amount, "date", "difference"),
    )
    problems = pl.concat([book.problems, conform(warnings, PROBLEMS)], how="diagonal")
    return replace(book, problems=problems.sort("case_no", maintain_order=True))
