"""Replaces a note's ids, dates and amounts with placeholders.

The model never sees a figure, so it cannot act on one, and notes that differ only in their
figures are read once. A placeholder is one private-use character.
"""

import hashlib
from dataclasses import dataclass

import polars as pl

from chargebook.book.calendar import MONTH, ORDINAL, WEEKDAY
from chargebook.book.claims import Kind
from chargebook.book.tables import Book

HOLE = "\ue000"
DATE, AMOUNT, THIS_CASE, OTHER_CASE, REFERENCE = map(chr, range(0xE001, 0xE006))
MOST_SUBJECTS = 1024
_FIRST_SUBJECT = {Kind.EVENT: 0xE400, Kind.DECISION: 0xE800, Kind.POSTING: 0xEC00}

_DAY = r"[0-3]?[0-9](?:st|nd|rd|th)?"
_GAP = r"[ \u00a0\u202f]{1,2}"
_YEAR = rf"(?:(?:[-/.\u2013]|,?(?:{_GAP})?)20[0-9]{{2}}| ?['\u2019][0-9]{{2}})"
_DATE = "|".join(
    (
        rf"(?:{WEEKDAY},? )?(?:"
        + "|".join(
            (
                rf"20[0-9]{{2}}[-/.](?:[01]?[0-9]|{MONTH})[-/.][0-3]?[0-9](?:T[0-9:]+Z?)?",
                r"[0-3]?[0-9][-/.][0-3]?[0-9][-/.](?:20)?[0-9]{2}",
                rf"[0-3]?[0-9]{MONTH}(?:20)?[0-9]{{2}}",
                # Two digits are a year in "10-Jun-26", and not in "10 June-12 June".
                rf"(?:{_DAY}[-/.]{MONTH}|{MONTH}[-/.]{_DAY})[-/.][0-9]{{2}}",
                rf"(?:on the |the )?(?:{_DAY}(?: of |[-/\u2013]|{_GAP}|\. ?)?|{ORDINAL}\sof\s)"
                rf"{MONTH}(?:\.?{_YEAR}| [2-3][0-9])?",
                rf"{MONTH}(?:\.?(?:{_GAP})?|[-/]| the ){_DAY}{_YEAR}?",
                r"[0-3]?[0-9]/[0-3]?[0-9]",
                r"20[2-9][0-9][01][0-9][0-3][0-9]",
            )
        )
        + ")",
        # Not the 1st, 2nd or 3rd, which more often count debits or attempts.
        r"on the (?:[4-9]|[1-3][0-9])(?:st|nd|rd|th)",
        r"today|yesterday|tomorrow|this (?:morning|afternoon)",
        r"(?:last |next )?(?:mon|tues|wednes|thurs|fri|satur|sun)day",
    )
)
_AMOUNT = r"[0-9]+(?:[,.][0-9]{3})*[,.][0-9]{2,3}"
_ID = (
    r"(?:[a-z]+(?:[-_][a-z]+)?[-_#\u2010-\u2013]?[0-9]|[0-9]{4}|[0-9]+[a-z]+[0-9])"
    r"[a-z0-9]*(?:[-_][a-z]*[0-9][a-z0-9]*)*(?:-[a-z])?"
)
_EDGE = r"(?-u:\b)"
# A note's own private-use characters are figures too, so that none can pose as a placeholder.
_FIGURE = rf"(?i){_EDGE}(?:{_DATE}|{_AMOUNT}|{_ID}){_EDGE}|[\ue000-\uf8ff]"


def subject_placeholder(kind: Kind, number: int) -> str:
    return chr(_FIRST_SUBJECT[kind] + number)


def subject_of(placeholder: str) -> tuple[Kind, int] | None:
    """The kind and number of a row's placeholder, and None for any other character."""
    for kind, first in _FIRST_SUBJECT.items():
        if 0 <= ord(placeholder) - first < MOST_SUBJECTS:
            return kind, ord(placeholder) - first
    return None


@dataclass(frozen=True, slots=True)
class Masked:
    notes: pl.DataFrame
    """`note_no`, `skeleton` (the text with a `HOLE` for each figure) and their `placeholders`."""
    figures: pl.DataFrame
    """`note_no`, `place` (from 0), `text`, and the `id` and `date` of the row that it names."""

    def texts(self) -> pl.DataFrame:
        """Each distinct `skeleton` and `placeholders`, with their hash as `key`."""
        texts = self.notes.select("skeleton", "placeholders").unique(maintain_order=True)
        keys = [hashlib.sha256("\0".join(text).encode()).digest() for text in texts.iter_rows()]
        return texts.with_columns(key=pl.Series(keys, dtype=pl.Binary))


def fill(skeleton: str, placeholders: str) -> str:
    """The masked text: the skeleton with its placeholders in place."""
    pieces = zip(skeleton.split(HOLE), [*placeholders, ""], strict=True)
    return "".join(piece + placeholder for piece, placeholder in pieces)


def mask(book: Book) -> Masked:
    notes = book.notes.select("case_no", "text", note_no="row_no")
    figures = (
        notes.with_columns(pl.col("text").str.extract_all(_FIGURE))
        .with_columns(place=pl.int_ranges(pl.col("text").list.len(), dtype=pl.UInt32))
        .explode("text", "place")
    )
    figures = _with_placeholders(_identify(figures, book))
    placeholders = figures.group_by("note_no").agg(placeholders=pl.col("placeholder").str.join())
    return Masked(
        notes.join(placeholders, on="note_no", how="left", maintain_order="left").select(
            "note_no",
            pl.col("placeholders").fill_null(""),
            skeleton=pl.col("text").str.replace_all(_FIGURE, HOLE),
        ),
        figures.select("note_no", "place", "text", "id", "date"),
    )


def _key(text: pl.Expr) -> pl.Expr:
    return text.str.to_uppercase().str.replace_all(r"[^A-Z0-9]", "")


def _prefix(key: pl.Expr) -> pl.Expr:
    return key.str.extract(r"^([A-Z]+)[0-9]")


def _identify(figures: pl.DataFrame, book: Book) -> pl.DataFrame:
    """Find the row that each figure names: `EV-40321`, `ev40321` and `40321` are one event."""
    tables = {Kind.EVENT: book.events, Kind.DECISION: book.decisions, Kind.POSTING: book.postings}
    rows = pl.concat(
        [
            *(t.select("case_no", "id", "date", kind=pl.lit(k.value)) for k, t in tables.items()),
            book.cases.select(
                "case_no", id="case", date=pl.lit(None, pl.Date), kind=pl.lit("case")
            ),
        ]
    ).with_columns(key=_key(pl.col("id")))
    rows = rows.join(figures, on="case_no", how="semi")
    digits = rows.with_columns(pl.col("key").str.extract(r"^[A-Z]+([0-9]{4,})$")).drop_nulls("key")
    names = pl.concat([rows, digits]).unique(["case_no", "key"], keep="none")
    # An id that is not on the case still shows its kind, so that the model does not pin what is
    # said of it on a row that is.
    families = (
        rows.select("case_no", family="kind", prefix=_prefix(pl.col("key")))
        .unique()
        .unique(["case_no", "prefix"], keep="none")
    )
    return (
        figures.with_columns(key=_key(pl.col("text")))
        .with_columns(prefix=_prefix(pl.col("key")))
        .join(names, on=["case_no", "key"], how="left", maintain_order="left")
        .join(families, on=["case_no", "prefix"], how="left", maintain_order="left")
    )


def _with_placeholders(figures: pl.DataFrame) -> pl.DataFrame:
    text, kind = pl.col("text"), pl.col("kind")
    other = (
        pl.when(kind == "case")
        .then(pl.lit(THIS_CASE))
        .when(kind.is_not_null())
        .then(None)
        .when(text.str.contains(rf"(?i)^(?:{_DATE})$"))
        .then(pl.lit(DATE))
        .when(text.str.contains(rf"^{_AMOUNT}$"))
        .then(pl.lit(AMOUNT))
        .when(pl.col("family") == "case")
        .then(pl.lit(OTHER_CASE))
        .when(pl.col("family").is_null())
        .then(pl.lit(REFERENCE))
    )
    figures = figures.with_columns(
        placeholder=other, kind=pl.coalesce(kind, "family"), name=pl.coalesce("id", "key")
    )
    is_subject = pl.col("placeholder").is_null()
    first_place = pl.col("place").min().over("note_no", "name")
    figures = figures.with_columns(first_place=pl.when(is_subject).then(first_place))
    number = pl.col("first_place").rank("dense").over("note_no", "kind") - 1
    code = kind.replace_strict(
        {k.value: first for k, first in _FIRST_SUBJECT.items()}, default=None
    ) + number.clip(upper_bound=MOST_SUBJECTS - 1)
    characters = {n: chr(n) for n in range(0xE400, 0xEC00 + MOST_SUBJECTS)}
    return figures.with_columns(
        pl.col("placeholder").fill_null(
            code.replace_strict(characters, default=None, return_dtype=pl.String)
        )
    )
