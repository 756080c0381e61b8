"""Checks what a person types."""

import re
from collections.abc import Sequence
from decimal import Decimal

import polars as pl

from chargebook.book.errors import ChargebookError, NotFoundError
from chargebook.book.money import currency_digits
from chargebook.notes.privacy import mask_cards
from chargebook.sources.amounts import parse_amounts
from chargebook.sources.layout import squeezed
from chargebook.sources.text import legible
from chargebook.store import standing
from chargebook.store.work import Work

MOST_CHARACTERS = 5000


def words(text: str, what: str, most: int = MOST_CHARACTERS) -> str:
    if not 0 < len(text.strip()) <= most:
        raise ChargebookError(f"{what} takes 1 to {most:,} characters.")
    return str(mask_cards(pl.Series([legible(text.strip())]))[0])


def currency(code: str) -> str:
    if code.strip().upper() not in currency_digits():
        raise ChargebookError(f"{code!r} is not a currency's code.")
    return code.strip().upper()


def minor(amount: str, code: str) -> int:
    parsed = parse_amounts(
        pl.Series([legible(amount.strip())]), pl.Series([code]), leans_to_point=True
    )
    value, fault = parsed.select("value", "fault").row(0)
    if value is None or value < 0:
        # A file's amounts can be told their decimal mark by an option, and a typed one cannot.
        fault = re.sub("pass --decimal-mark.*", "write it like 1000 or 1.00", fault or "")
        raise ChargebookError(f"The amount {amount!r} {fault or 'is not zero or more'}.")
    return int(value)


def figure(amount: str) -> Decimal:
    """An amount in no particular currency."""
    return Decimal(minor(amount, "USD")).scaleb(-2)


def key_of(case: str) -> str:
    return legible(case).strip().upper()


def case(work: Work, name: str) -> standing.Case:
    found = standing.cases_of(work.connection, [key_of(name)]).get(key_of(name))
    if not (found and found["page"]):
        raise NotFoundError(f"The store has no case {name!r}.")
    return found


def one_of(word: str, choices: Sequence[str]) -> str:
    """In any letter case or spelling of its spaces."""
    if not (found := [each for each in choices if squeezed(each) == squeezed(word)]):
        raise ChargebookError(f"{word!r} is not one of {', '.join(choices)}.")
    return found[0]
