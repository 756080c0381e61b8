"""A second look, with no model, at notes on provisional decisions.

Missing that a win became final is the one misreading that leaves no trace: the case reconciles and
its credit is never asked for. So every day in such a note is put to the rulebook as the day of
finality, unless the note says that the decision is still provisional, and nothing to the contrary.
"""

import re
from collections.abc import Sequence

import polars as pl

from chargebook.book.calendar import DateOrder
from chargebook.book.claims import Effect, Kind, Suspicion
from chargebook.book.tables import Book
from chargebook.notes import unmasking
from chargebook.notes.findings import Finding, entries, finding, suspected
from chargebook.notes.floors import NOUNS, PATTERNS, places_of
from chargebook.notes.masking import DATE, HOLE, subject_placeholder
from chargebook.rulebook.by_case import of_cases_with

_OUTCOME = re.compile(r"(?i)\b(?:outcome|result|verdict|win|won|final\w*)\b")
_A_DECISION = subject_placeholder(Kind.DECISION, 0)
_A_WORD_FOR_ONE = f"{NOUNS[Kind.DECISION].pattern}|{_OUTCOME.pattern}".replace(r"\b", r"(?-u:\b)")
_STILL_OPEN = re.compile(
    r"(?i)(?:still|remains?|stays?) (?:\w+ ){0,2}(?:prov\w*|interim|preliminary)"
    r"|(?:\bnot|n['\u2019]t) (?:yet )?(?:been |become |gone )?final\w*"
)


def suspicions(book: Book, pending: Sequence[str], order: DateOrder | None) -> pl.DataFrame:
    """`pending` are the notices of provisional decisions."""
    provisional = book.decisions.filter(pl.col("notice").is_in(pending))
    only = of_cases_with(book.notes, provisional)
    return unmasking.claims(book, _find, order, only)


def _find(texts: pl.DataFrame) -> pl.DataFrame:
    skeleton = pl.col("skeleton")
    # Most notes are on something else. Polars and Python agree on words only in ASCII.
    texts = texts.filter(
        pl.col("placeholders").str.contains(_A_DECISION)
        | skeleton.str.contains(rf"[^\x00-\x7f{HOLE}]")
        | skeleton.str.contains(_A_WORD_FOR_ONE)
    )
    pairs = texts.select("skeleton", "placeholders").iter_rows()
    return entries(texts["key"], [_findings(*pair) for pair in pairs])


def _findings(skeleton: str, placeholders: str) -> list[Finding]:
    named = {placeholders[place]: place for place in places_of(Kind.DECISION, placeholders)}
    if not (named or NOUNS[Kind.DECISION].search(skeleton) or _OUTCOME.search(skeleton)):
        return []
    rest, denials = _STILL_OPEN.subn(" ", skeleton)
    if denials and not PATTERNS[Kind.DECISION, Effect.FINAL].search(rest):
        return []
    subjects: Sequence[int | None] = list(named.values())
    days: Sequence[int | None] = places_of(DATE, placeholders)
    return [
        suspected(
            finding(skeleton, 0, Kind.DECISION, Effect.FINAL, 0.0, subject, day),
            Suspicion.DATE_CHECK,
        )
        for subject in subjects or [None]
        for day in days or [None]
    ]
