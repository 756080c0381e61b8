"""Readers made of word lists. Any model must beat them to be worth running."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

import polars as pl

from chargebook.book.calendar import DateOrder
from chargebook.book.claims import Effect, Kind
from chargebook.book.tables import Book
from chargebook.notes import unmasking
from chargebook.notes.findings import Finding, entries, finding
from chargebook.notes.masking import DATE, HOLE, subject_of
from chargebook.notes.sentences import sentences
from chargebook.rulebook.by_case import of_case

_DECIDING = {
    (Kind.EVENT, Effect.IN_ERROR): (
        r"in error|by mistake|wrong (?:case|file)|mis-?(?:filed|logged|keyed)|removed|moved"
        r"|transferred|x?fer'?d|struck|taken off|voided"
    ),
    (Kind.EVENT, Effect.WITHDRAWN): (
        r"withdr[ae]wn?|w/?dn?|rejected|returned|retracted|recalled|pulled|dropped|bounced"
    ),
    (Kind.DECISION, Effect.FINAL): r"final(?:i[sz]ed)?|binding|confirmed|definitive",
    (Kind.DECISION, Effect.SET_ASIDE): (
        r"set[ -]aside|overturned|vacated|quashed|annulled|rescinded|revoked|withdrawn"
    ),
    (Kind.POSTING, Effect.REVERSED): (
        r"reversed|rvsd|rev'?d|backed out|written back|undone|cancell?ed|offset|contra'?d"
    ),
}
PATTERNS = {key: re.compile(rf"(?i)\b(?:{words})\b") for key, words in _DECIDING.items()}
NOUNS = {
    Kind.EVENT: re.compile(r"(?i)\b(?:chargeback|c/?b|pre-? ?arb\w*)\b"),
    Kind.DECISION: re.compile(r"(?i)\b(?:dec(?:ision|n)|ruling|determination|award|prov\w*)\b"),
    Kind.POSTING: re.compile(r"(?i)\b(?:posting|debit|dup\w*)\b"),
}
"""What a note that gives no id calls a row."""
_NEGATION = re.compile(
    r"(?i)\b(?:not?|never|nothing|none|nor|without|(?:is|was|has|have|did|does|wo|ca)n['\u2019]?t"
    r"|refus\w+|declin\w+|denied|ask\w*|request\w*|quer\w+|will|would|may|might|if|whether"
    r"|until|yet|pending|await\w*)\b|\?"
)


@dataclass(frozen=True, slots=True)
class Floor:
    """Believes any deciding word; perhaps not in a negated sentence, or after the as-at date."""

    heeds_negation: bool
    heeds_dates: bool
    date_order: DateOrder | None = None
    as_at: date | None = None
    version = "1"

    def read(self, book: Book) -> pl.DataFrame:
        claims = unmasking.claims(book, self._find, self.date_order)
        if self.heeds_dates:
            return claims
        # Whatever day a note gives, or none, it is taken to be in time.
        as_at = self.as_at or of_case(book.cases, claims, "as_at")
        return claims.with_columns(day=pl.min_horizontal("day", pl.lit(as_at)))

    def _find(self, texts: pl.DataFrame) -> pl.DataFrame:
        pairs = texts.select("skeleton", "placeholders").iter_rows()
        return entries(texts["key"], [list(self._findings(*pair)) for pair in pairs])

    def _findings(self, skeleton: str, placeholders: str) -> Iterator[Finding]:
        spans = [
            span
            for span in sentences(skeleton)
            if not (self.heeds_negation and _NEGATION.search(skeleton, *span))
        ]
        for number, ((kind, effect), pattern) in enumerate(PATTERNS.items()):
            word = next(filter(None, (pattern.search(skeleton, *span) for span in spans)), None)
            rows = places_of(kind, placeholders)
            if word and (rows or NOUNS[kind].search(skeleton)):
                before = skeleton.count(HOLE, 0, word.start())
                dates = places_of(DATE, placeholders)
                # "EV-1 was withdrawn on 3 May": the row before the word, and the day after it.
                subject = max(
                    (each for each in rows if each < before), default=min(rows, default=None)
                )
                day = min(
                    (each for each in dates if each >= before), default=max(dates, default=None)
                )
                yield finding(skeleton, number, kind, effect, 1.0, subject, day)


def places_of(wanted: str, placeholders: str) -> list[int]:
    """Where a note has this placeholder, or a row of this kind."""
    return [
        place
        for place, each in enumerate(placeholders)
        if (subject_of(each) or (each,))[0] == wanted
    ]
