"""Puts masked notes to a language model: all of them, or those that the local reader doubts."""

import hashlib
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import polars as pl

from chargebook.book.calendar import DateOrder
from chargebook.book.claims import Effect, Kind, Suspicion
from chargebook.book.errors import ModelUnavailableError
from chargebook.book.tables import Book
from chargebook.notes import masking, unmasking
from chargebook.notes.cache import Cache
from chargebook.notes.findings import ENTRIES, Finding, entries, unread
from chargebook.notes.llm import prompt
from chargebook.notes.llm.calls import Calls
from chargebook.notes.llm.rates import Tokens, Usage
from chargebook.notes.local import LocalReader
from chargebook.notes.privacy import blank_contacts
from chargebook.notes.reader import Progress, no_progress

MOST_CHARACTERS = 20_000
_AT_ONCE = 4
_SURE = 0.99
_ANSWERS = pl.Schema({**ENTRIES, **dict.fromkeys(Tokens._fields, pl.Int64())})
_CANARY = (
    f"The decision {masking.HOLE} became final on {masking.HOLE}.",
    masking.subject_placeholder(Kind.DECISION, 0) + masking.DATE,
)
_log = logging.getLogger(__name__)


class LanguageModelReader:
    def __init__(
        self,
        calls: Calls,
        cache_dir: Path | None,
        *,
        first: LocalReader | None = None,
        canary: bool = True,
        date_order: DateOrder | None = None,
        progress: Progress = no_progress,
    ) -> None:
        """With no `cache_dir`, answers are not kept. With `first`, only its doubts are sent."""
        self.calls, self._first = calls, first
        self._date_order, self._progress = date_order, progress
        identity = (
            calls.provider.address,
            calls.provider.model,
            prompt.INSTRUCTIONS,
            prompt.SCHEMA,
        )
        own_version = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
        self.version = f"{first.version}+{own_version}" if first else own_version
        self._cache = Cache(cache_dir and cache_dir / f"answers-{own_version}", _ANSWERS)
        self._is_kept, self._needs_canary = bool(cache_dir), canary
        self.usage = Usage()

    def read(self, book: Book) -> pl.DataFrame:
        notes = book.notes.with_columns(text=blank_contacts(book.notes["text"]))
        return unmasking.claims(replace(book, notes=notes), self._find, self._date_order)

    def _find(self, texts: pl.DataFrame) -> pl.DataFrame:
        if not self._first:
            return self._answers(texts)
        local = self._first.find(texts)
        confidence, suspicion = (pl.element().struct[each] for each in ("confidence", "suspicion"))
        is_doubtful = confidence.is_between(1 - _SURE, _SURE) | suspicion.is_not_null()
        doubted = local.filter(pl.col("findings").list.eval(is_doubtful).list.any())
        answered = self._answers(texts.join(doubted, on="key", how="semi")).filter(
            pl.col("findings").list.eval(suspicion.is_null()).list.all()
        )
        return pl.concat([answered, local.join(answered, on="key", how="anti")])

    def _answers(self, texts: pl.DataFrame) -> pl.DataFrame:
        lacking = self._cache.lacking(texts)
        self.usage.reused += texts.height - lacking.height
        if lacking.height:
            try:
                self._buy(lacking)
            except ModelUnavailableError as error:
                kept = self._cache.get(texts).height * self._is_kept
                resume = f"\nThe answers for {kept:,} of {texts.height:,} notes are kept; "
                resume += "the same command goes on from there."
                raise ModelUnavailableError(f"{error}{resume if kept else ''}") from None
        answers = self._cache.get(texts)
        counts = answers.select(Tokens._fields)
        self.usage.add(None if counts["output"].has_nulls() else Tokens(*counts.sum().row(0)))
        return answers.select(*ENTRIES)

    def _buy(self, texts: pl.DataFrame) -> None:
        if self._needs_canary:
            self._canary(texts.height)
        keeping, done = threading.Lock(), 0

        def buy(text: pl.DataFrame) -> None:
            nonlocal done
            found, tokens = self._ask(*text.select("skeleton", "placeholders").row(0))
            counts = dict(zip(Tokens._fields, tokens or [None] * len(Tokens._fields), strict=True))
            with keeping:
                entry = entries(text["key"], [found]).with_columns(**counts)
                self._cache.add(entry.cast(_ANSWERS))
                done += 1
                self._progress("Asking the language model", done, texts.height)

        # A failure or an interruption waits for the calls in flight, whose answers are paid for.
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            for part in texts.iter_slices(_AT_ONCE):
                list(pool.map(buy, part.iter_slices(1)))

    def _ask(self, skeleton: str, placeholders: str) -> tuple[list[Finding], Tokens | None]:
        if len(skeleton) > MOST_CHARACTERS:
            return unread(skeleton, Suspicion.NO_ANSWER), Tokens()
        question = prompt.question(skeleton, placeholders)
        reply = self.calls.ask(prompt.INSTRUCTIONS, question, prompt.SCHEMA)
        try:
            return prompt.findings(reply.text, skeleton, placeholders), reply.tokens
        except ValueError:
            return unread(skeleton, Suspicion.NO_ANSWER), reply.tokens

    def _canary(self, to_come: int) -> None:
        """One invented note goes first, so a wrong setting costs one call and leaks nothing."""
        found, _ = self._ask(*_CANARY)
        if [(each.effect, each.subject_place, each.day_place) for each in found] != [
            (Effect.FINAL, 0, 1)
        ]:
            raise ModelUnavailableError(
                f"{self.calls.provider.model} misread a simple test note or broke the answer's "
                "schema, so none of the book's notes was sent. --no-canary goes on regardless."
            )
        self._needs_canary = False
        if (likely := self.calls.spent * to_come) > self.calls.left:
            _log.warning(
                "At the test note's price, %d notes cost %s, which is past the budget.",
                to_come,
                self.calls.money(likely),
            )
