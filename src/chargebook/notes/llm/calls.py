"""Every call to a language model: within a budget, retried where that can help, and recorded."""

import hashlib
import json
import logging
import threading
import time
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import tenacity

from chargebook.book.errors import ChargebookError, ModelUnavailableError
from chargebook.notes.llm.providers import MOST_OUTPUT_TOKENS, CallError, Provider, Reply
from chargebook.notes.llm.rates import BILLION, RateCard, Tokens, cost_text

RECORD = "llm-calls.jsonl"
_DEFAULT_BUDGET = Decimal(5)
_ATTEMPTS = 5
_LONGEST_WAIT_SECONDS = 60
_BACK_OFF = tenacity.wait_random_exponential(max=_LONGEST_WAIT_SECONDS)
_log = logging.getLogger(__name__)


class Calls:
    """May be used from several threads."""

    def __init__(
        self, provider: Provider, card: RateCard, budget: Decimal | None, cache_dir: Path
    ) -> None:
        self.provider, self.card, self.rate = provider, card, card.models.get(provider.model)
        self.record = cache_dir / RECORD
        self.spent = 0
        self._budget = int((_DEFAULT_BUDGET if budget is None else budget) * BILLION)
        self._reserved, self._turn = 0, threading.Condition()
        if not self.rate:
            unpriced = f"The rate card of {card.date} has no price for {provider.model}"
            if budget is not None:
                raise ChargebookError(f"{unpriced}, so no budget can be kept; pass --rate-card.")
            _log.warning("%s, so its cost is not measured and no budget applies.", unpriced)

    @property
    def left(self) -> int:
        return self._budget - self.spent

    def money(self, billionths: int) -> str:
        return f"{cost_text(billionths, 4)} {self.card.currency}"

    def ask(self, instructions: str, question: str, schema: dict[str, Any]) -> Reply:
        """Raises `ModelUnavailableError` when the call fails or could pass the budget."""
        # A token is at least a byte, and none costs more than one written to the cache.
        size = len((instructions + question + json.dumps(schema)).encode())
        worst = max(
            self._cost(Tokens(**{name: size}, output=MOST_OUTPUT_TOKENS)) or 0
            for name in ("input", "cache_write")
        )
        with self._turn:
            self._turn.wait_for(lambda: self._reserved + worst <= self.left or not self._reserved)
            if worst > self.left:
                raise ModelUnavailableError(
                    f"The next call could pass the budget of {self.money(self._budget)}; "
                    f"{self.money(self.spent)} is spent. See --budget."
                )
            self._reserved += worst
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_may_pass),
            wait=_wait,
            stop=tenacity.stop_after_attempt(_ATTEMPTS),
            reraise=True,
        )
        try:
            return retrying(self._attempt, instructions, question, schema, worst)
        except CallError as error:
            raise ModelUnavailableError(
                f"The language model at {self.provider.address} failed: {error}"
            ) from None
        finally:
            with self._turn:
                self._reserved -= worst
                self._turn.notify_all()

    def _attempt(
        self, instructions: str, question: str, schema: dict[str, Any], worst: int
    ) -> Reply:
        started = time.perf_counter()
        try:
            reply = self.provider.ask(instructions, question, schema)
        except CallError as error:
            self._write(instructions, question, started, error.status, None, 0)
            raise
        # An endpoint that counts no tokens is charged the most that it could have used.
        cost = self._cost(reply.tokens)
        self._write(instructions, question, started, 200, reply.tokens, cost or worst)
        return reply

    def _cost(self, tokens: Tokens | None) -> int | None:
        return self.rate.cost(tokens) if self.rate and tokens else None

    def _write(
        self,
        instructions: str,
        question: str,
        started: float,
        status: int | None,
        tokens: Tokens | None,
        charge: int,
    ) -> None:
        cost = self._cost(tokens)
        line = {
            "format": 1,
            "at": datetime.now(UTC).isoformat(timespec="seconds"),
            "address": self.provider.address,
            "model": self.provider.model,
            "prefix": _digest(instructions),
            "question": _digest(question),
            "status": status,
            "seconds": round(time.perf_counter() - started, 3),
            "tokens": tokens and tokens._asdict(),
            "cost": None if cost is None else cost_text(cost),
            "currency": self.card.currency,
            "rate_card": str(self.card.date),
        }
        with self._turn:
            self.spent += charge
            try:
                self.record.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                with self.record.open("a", encoding="utf-8") as file:
                    file.write(json.dumps(line) + "\n")
            except OSError as error:
                raise ModelUnavailableError(
                    f"Calls cannot be recorded in {self.record}: {error.strerror}. See --cache-dir."
                ) from error


def _may_pass(error: BaseException) -> bool:
    """A broken connection is not retried: the call may have been charged for."""
    status = (error.status or 0) if isinstance(error, CallError) else 0
    return status in (408, 429) or status >= 500


def _wait(state: tenacity.RetryCallState) -> float:
    asked = getattr(state.outcome and state.outcome.exception(), "retry_after", "")
    return min(int(asked), _LONGEST_WAIT_SECONDS) if asked.isdecimal() else _BACK_OFF(state)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
