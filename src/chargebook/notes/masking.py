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
from chargebook.notes import identifying

HOLE = "\ue000"
DATE, AMOUNT, THIS_CASE, OTHER_CASE, REFERENCE = map(chr, range(0xE001, 0xE006))
MOST_SUBJECTS = 1024
_FIRST_SUBJECT = {Kind.EVENT: 0xE400, Kind.DECISION: 0xE800, Kind.POSTING: 0xEC00}
_CHARACTERS = tuple(map(chr, range(ord(HOLE), max(_FIRST_SUBJECT.values()) + MOST_SUBJECTS)))
_PLACEHOLDER_BYTES = len(HOLE.encode())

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
    """`note_no`, `skeleton` (the text with a `HOLE` for each figure) and their `placeholders`.

    A note's figures are the `figure_count` rows of `figures` from its `first_figure`.
    """
    figures: pl.DataFrame
    """`note_no`, `text`, and the `id` and `date` of the row that it names."""

    def texts(self) -> pl.DataFrame:
        """Each distinct `skeleton` and `placeholders`, their hash as `key`, and their `notes`.

        Those are positions in `self.notes`.
        """
        texts = (
            self.notes.with_row_index("notes")
            .group_by("skeleton", "placeholders", maintain_order=True)
            .agg("notes")
        )
        encoded = (texts["skeleton"] + "\0" + texts["placeholders"]).cast(pl.Binary).to_list()
        keys = [hashlib.sha256(text).digest() for text in encoded]
        return texts.with_columns(key=pl.Series(keys, dtype=pl.Binary))


def fill(skeleton: str, placeholders: str) -> str:
    """The masked text: the skeleton with its placeholders in place."""
    pieces = zip(skeleton.split(HOLE), [*placeholders, ""], strict=True)
    return "".join(piece + placeholder for piece, placeholder in pieces)


def mask(book: Book) -> Masked:
    notes = book.notes.select("case_no", pl.col("text").str.extract_all(_FIGURE), note_no="row_no")
    figures = _identified(notes.explode("text").with_row_index("figure"), book)
    count = notes["text"].list.len()
    first = count.cum_sum() - count
    joined = _placeholders(figures).str.join().cast(pl.Binary).item()
    return Masked(
        notes.select(
            "note_no",
            placeholders=pl.lit(joined)
            .bin.slice(first * _PLACEHOLDER_BYTES, count * _PLACEHOLDER_BYTES)
            .cast(pl.String),
            skeleton=book.notes["text"].str.replace_all(_FIGURE, HOLE),
            first_figure=first,
            figure_count=count,
        ),
        figures.select("note_no", "text", "id", "date"),
    )


def _identified(figures: pl.DataFrame, book: Book) -> pl.DataFrame:
    """Adds what each figure names, and its placeholder's `code`, with every row numbered 0."""
    figures = figures.with_columns(key=identifying.keys(figures["text"]))
    rows = identifying.rows_of(book, figures["case_no"])
    asked = figures.select("figure", "case_no", "key")
    named = identifying.named(asked, rows)
    figures = figures.with_columns(
        named[name].clear(figures.height).scatter(named["figure"], named[name])
        for name in ("id", "date", "kind")
    )
    text = pl.col("text")
    code = figures.select(
        pl.when(pl.col("kind").is_not_null())
        .then(_code_of_kind(THIS_CASE))
        .when(text.str.contains(rf"(?i)^(?:{_DATE})$"))
        .then(ord(DATE))
        .when(text.str.contains(rf"^{_AMOUNT}$"))
        .then(ord(AMOUNT))
    ).to_series()
    # An id that is not on the case still shows its kind, so that the model does not pin what is
    # said of it on a row that is.
    alike = identifying.alike(asked.filter(code.is_null()), rows)
    code.scatter(alike["figure"], alike.select(_code_of_kind(OTHER_CASE)).to_series())
    return figures.with_columns(code=code.fill_null(ord(REFERENCE)))


def _code_of_kind(of_a_case: str) -> pl.Expr:
    codes = {kind.value: code for kind, code in _FIRST_SUBJECT.items()}
    codes[identifying.CASE] = ord(of_a_case)
    return pl.col("kind").replace_strict(codes, default=None, return_dtype=pl.Int64)


def _placeholders(figures: pl.DataFrame) -> pl.Series:
    """A note's rows of one kind are numbered in the order that it first names them."""
    is_subject = pl.col("code") >= min(_FIRST_SUBJECT.values())
    # Few notes name two rows, and only they need numbers other than the first.
    naming = figures.select(pl.col("note_no").filter(is_subject)).to_series()
    naming_several = naming.filter(naming == naming.shift())
    first_named = pl.col("figure").min().over("note_no", pl.coalesce("id", "key"))
    number = pl.col("first_named").rank("dense").over("note_no", "code") - 1
    numbered = (
        figures.filter(figures["note_no"].is_in(naming_several.implode()))
        .with_columns(first_named=first_named)
        .filter(is_subject)
        .select("figure", pl.col("code") + number.clip(upper_bound=MOST_SUBJECTS - 1))
    )
    codes = figures["code"].scatter(numbered["figure"], numbered["code"])
    return pl.Series(_CHARACTERS).gather(codes - ord(HOLE))
