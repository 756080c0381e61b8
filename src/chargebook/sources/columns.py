"""What each table's columns must hold."""

import re

import polars as pl

from chargebook.book.limits import MOST_NOTE_CHARACTERS
from chargebook.book.money import NO_CURRENCY
from chargebook.book.tables import ATTRIBUTE
from chargebook.notes.privacy import mask_cards, mask_people
from chargebook.rulebook.model import Rulebook, without_signature
from chargebook.sources.cells import Cells, shown
from chargebook.sources.layout import REQUIRED

REGISTER_AMOUNTS = ("disputed_amount", "chargeback_fee", "arbitration_fee")

_A_DESK = re.compile(r"\w+ (?:desk|team|services|department)", re.IGNORECASE)
_SIDES = {"debit": "DR", "d": "DR", "db": "DR", "credit": "CR", "c": "CR"}


def _cases(cells: Cells, rulebook: Rulebook) -> None:
    cells.require("case", "currency", *_needed_amounts(rulebook))
    cells.currency("currency")
    cells.frame = cells.frame.with_columns(pl.col("currency").fill_null(NO_CURRENCY))
    for column in REGISTER_AMOUNTS:
        minor = pl.col(f"{column}_minor")
        cells.amount(column, beside=REGISTER_AMOUNTS)
        cells.reject(minor < 0, pl.format("{} {} is negative", pl.lit(column), shown(column)))
        cells.frame = cells.frame.with_columns(pl.when(minor >= 0).then(minor))
    for column in filter(cells.has, ("as_at", "exported_on")):
        cells.date(column)
    # As with amounts, a date that the rulebook never looks at must not hold its case.
    if cells.has("respond_by") and rulebook.deadlines:
        cells.date("respond_by")
    else:
        cells.frame = cells.frame.drop("respond_by", strict=False)
    if category := next(filter(cells.has, ("reason_code", ATTRIBUTE + "category")), None):
        cells.frame = cells.frame.with_columns(reason_code=mask_cards(cells.frame[category]))
    if cells.has("payment"):
        cells.frame = cells.frame.with_columns(mask_cards(cells.frame["payment"]))


def _needed_amounts(rulebook: Rulebook) -> list[str]:
    """A fee may be left blank where the rulebook can do without the register's price."""
    spared = {
        each.amount for each in rulebook.entitlements if each.unpriced or rulebook.prices(each)
    }
    return [each for each in REGISTER_AMOUNTS if each not in spared - {"disputed_amount"}]


def _events(cells: Cells, rulebook: Rulebook) -> None:
    cells.require(*REQUIRED["events"])
    cells.date("date")
    cells.word("stage", rulebook.stages)
    cells.word("status", rulebook.events.stand + rulebook.events.out)
    if _uses_own_amounts(cells, rulebook):
        _own_amount(cells)


def _decisions(cells: Cells, rulebook: Rulebook) -> None:
    cells.require(*REQUIRED["decisions"])
    cells.date("date")
    cells.word("stage", rulebook.stages)
    cells.word("for", rulebook.decisions.parties)
    cells.word("notice", rulebook.decisions.count + rulebook.decisions.pending)
    if _uses_own_amounts(cells, rulebook):
        _own_amount(cells)


def _postings(cells: Cells, rulebook: Rulebook) -> None:
    cells.require(*REQUIRED["postings"])
    cells.date("date")
    cells.word("type", rulebook.posting_types)
    cells.word("side", ("DR", "CR"), _SIDES)
    _own_amount(cells)
    if cells.has("original_amount") and cells.has("original_currency"):
        cells.currency("original_currency")
        cells.amount("original_amount", "original_currency")


def _notes(cells: Cells, rulebook: Rulebook) -> None:
    cells.require("case")
    too_long = pl.col("text").str.len_chars() > MOST_NOTE_CHARACTERS
    cells.reject(too_long, f"the note is past the limit of {MOST_NOTE_CHARACTERS:,} characters")
    cells.frame = cells.frame.with_columns(
        text=pl.when(too_long).then(None).otherwise(pl.col("text").fill_null(""))
    )
    cells.frame = cells.frame.with_columns(
        mask_cards(cells.frame[each]) for each in ("text", "desk")
    )
    names = {text: _desk(text, rulebook) for text in cells.frame["desk"].drop_nulls().unique()}
    cells.frame = cells.frame.with_columns(pl.col("desk").replace(names))
    cells.warn((pl.col("text") == "") & ~pl.col("is_bad"), pl.lit("the note is empty"))
    if cells.has("date"):
        cells.date("date")


def _desk(text: str, rulebook: Rulebook) -> str:
    """Results show a note's desk, so whoever signed it is left out."""
    name = without_signature(text)
    if desk := rulebook.desk_called(text):
        return name if rulebook.desk_called(name) == desk else desk.name
    return name if _A_DESK.fullmatch(name) else mask_people(name)


def _uses_own_amounts(cells: Cells, rulebook: Rulebook) -> bool:
    """An amount that the rulebook never looks at must not hold its case."""
    return cells.has("amount") and any(each.amount == "own" for each in rulebook.entitlements)


def _own_amount(cells: Cells) -> None:
    if cells.has("currency"):
        cells.currency("currency")
    own = ["currency"] if cells.has("currency") else []
    cells.frame = cells.frame.with_columns(currency=pl.coalesce(*own, "home"))
    cells.amount("amount")
    minor = pl.col("amount_minor")
    is_debit = pl.col("side") == "DR" if cells.has("side") else pl.lit(False)
    # A ledger may sign every debit as well as mark it. A lone minus sign could mean either side.
    cells.habits.see("unsigned debit", [cells.frame.select(((minor > 0) & is_debit).any()).item()])
    is_signed = cells.frame.select(((minor < 0) & is_debit).any()).item()
    if is_signed and not cells.habits.settle(any, "unsigned debit"):
        cells.frame = cells.frame.with_columns(
            amount_minor=pl.when(is_debit).then(-minor).otherwise(minor)
        )
    cells.reject(
        minor < 0,
        pl.format("amount {} is negative, unlike the others of its side", shown("amount")),
    )


TYPE_COLUMNS = {
    "cases": _cases,
    "events": _events,
    "decisions": _decisions,
    "postings": _postings,
    "notes": _notes,
}
