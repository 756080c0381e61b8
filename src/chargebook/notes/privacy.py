"""Keeps card numbers out of the book, and people out of the results."""

import re
from collections.abc import Iterator

import polars as pl

from chargebook.notes.names import mask_names, without_names

_DIGIT_RUN = r"[0-9](?:[\s./_\-\u2010-\u2013]{0,3}[0-9]){12,}"
_CARD_GROUPS = ((4, 4, 4, 4), (4, 6, 5), (4, 6, 4))
_CARD_DIGITS = range(13, 20)
_SHORTEST_GROUP = 4
_SHOWN_DIGITS = 4
_DOUBLED = str.maketrans("0123456789", "0246813579")
_DAY = r"(?<![0-9])(?:20\d\d[-/.][01]?\d[-/.][0-3]?\d|[0-3]?\d[-/.][0-3]?\d[-/.]20\d\d)(?![0-9])"
_PHONES = (
    r"0[0-9](?:[ .][0-9]{2}){4}",
    r"(?:\+[0-9]|\(0?[0-9]{2,4}\)|0[0-9]{2})(?:[ ()\-.]{0,2}[0-9]){6,13}",
    r"(?:1[ .-])?[0-9]{3}[ .-]?[0-9]{3}[ .-]?[0-9]{4}",
)
_CONTACTS = {
    r"[\w.+'-]+@[\w-]+(?:\.[\w-]+)*": "[e-mail]",
    r"(?i)(?:https?://|www\.)\S*[^\s.,;)]": "[link]",
    r"\b[A-Z]{2}[0-9]{2}(?: ?[A-Z0-9]{4}){3,7}(?: ?[0-9]{1,3})?\b": "[account]",
    r"(^|[^\w\-.,])(?:" + "|".join(_PHONES) + r")\b": "${1}[phone]",
    r"(^|\s)@\w[\w.]*\w": "${1}[name]",
    r"\b(?i:mrs?|ms|mx|dr|miss)\.? \p{Lu}\p{Ll}[\p{L}'-]*(?: \p{Lu}\p{Ll}[\p{L}'-]*)?": "[name]",
}


def mask_cards(texts: pl.Series) -> pl.Series:
    """All but the last four digits of each card number become asterisks."""
    places = texts.str.contains(_DIGIT_RUN).arg_true()
    if places.is_empty():
        return texts
    suspects = texts.gather(places)
    distinct = suspects.unique()
    masked = suspects.replace(distinct, list(map(_mask_between_days, distinct)))
    return texts.clone().scatter(places, masked)


def _mask_between_days(text: str) -> str:
    """An id and the year after it can pass for a card, so no run of digits goes into a date."""
    pieces = re.split(f"({_DAY})", text)
    pieces[::2] = [re.sub(_DIGIT_RUN, _mask_run, piece) for piece in pieces[::2]]
    return "".join(pieces)


def _mask_run(run: re.Match[str]) -> str:
    pieces = re.split("([0-9]+)", run[0])
    groups = pieces[1::2]
    masked = groups.copy()
    for card in _cards(groups):
        to_hide = sum(map(len, groups[card])) - _SHOWN_DIGITS
        for place, group in enumerate(masked[card], card.start):
            masked[place] = group[max(to_hide, 0) :].rjust(len(group), "*")
            to_hide -= len(group)
    pieces[1::2] = masked
    return "".join(pieces)


def _cards(groups: list[str]) -> Iterator[slice]:
    """A card may have other figures beside it, so every stretch of whole groups is tried."""
    for first in range(len(groups)):
        digits = ""
        for last in range(first, len(groups)):
            digits += groups[last]
            if len(digits) in _CARD_DIGITS and _is_card(digits, groups[first : last + 1]):
                yield slice(first, last + 1)
            # Two dates side by side make sixteen digits too, but never in a card's groups.
            if len(groups[last]) < _SHORTEST_GROUP or len(digits) >= _CARD_DIGITS[-1]:
                break


def _is_card(digits: str, groups: list[str]) -> bool:
    """It is grouped as a card is, or passes the Luhn check."""
    if tuple(map(len, groups)) in _CARD_GROUPS:
        return True
    return sum(map(int, digits[::-2] + digits[-2::-2].translate(_DOUBLED))) % 10 == 0


def mask_people(text: str) -> str:
    return mask_names(_without_contacts(pl.Series([text])).item(), None)


def _without_contacts(texts: pl.Series) -> pl.Series:
    # One pass finds the few texts that need a pass for each pattern.
    places = texts.str.contains("|".join(f"(?:{each})" for each in _CONTACTS)).arg_true()
    masked = texts.gather(places)
    for pattern, replacement in _CONTACTS.items():
        masked = masked.str.replace_all(pattern, replacement)
    return texts.clone().scatter(places, masked)


def blank_contacts(texts: pl.Series) -> pl.Series:
    """Contact details become spaces, so that offsets into the text still hold."""
    for pattern in _CONTACTS:
        suspects = texts.filter(texts.str.contains(pattern)).unique()
        blanked = [
            re.sub("|".join(map(re.escape, found)), lambda each: " " * len(each[0]), text)
            for text, found in zip(suspects, suspects.str.extract_all(pattern), strict=True)
        ]
        texts = texts.replace(suspects, pl.Series(blanked, dtype=pl.String))
    return texts


def with_quotes(claims: pl.DataFrame, notes: pl.DataFrame) -> pl.DataFrame:
    """Adds each claim's `quote`, with contact details and recognisable names masked."""
    texts = notes.select("text", "author", note_no="row_no")
    start, end = pl.col("quote_start"), pl.col("quote_end")
    quoted = claims.join(texts, on="note_no", maintain_order="left").with_columns(
        quote=pl.col("text").str.slice(start, end - start).str.strip_chars()
    )
    if quoted.is_empty():
        return quoted.drop("text", "author")
    quotes = without_names(_without_contacts(quoted["quote"]), quoted["author"])
    return quoted.drop("text", "author").with_columns(quote=quotes)
