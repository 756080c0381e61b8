"""The result of each check, in the order in which they were made."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from pydantic import BaseModel

from chargebook.evidence.primitives import InvalidError


class SkippedError(Exception):
    """What the check needs is not there. That is no failure."""


class Outcome(BaseModel):
    check: str
    member: str | None
    state: Literal["PASS", "FAIL", "NOT-EVALUATED"]
    detail: str | None = None


class Checklist:
    def __init__(self) -> None:
        self.outcomes: list[Outcome] = []
        self._seen: set[tuple[object, ...]] = set()

    @contextmanager
    def making(self, check: str, member: str | None = None) -> Iterator[None]:
        """The block stops at its first fault, so what follows a requirement has passed it."""
        outcome = Outcome(check=check, member=member and member[:100], state="PASS")
        try:
            yield
        except InvalidError as error:
            outcome.state, outcome.detail = "FAIL", str(error)
        except SkippedError as error:
            outcome.state, outcome.detail = "NOT-EVALUATED", str(error)
        # A member may hold many thousands of checkpoints, and their like outcomes are kept once.
        if (key := tuple(dict(outcome).values())) not in self._seen:
            self._seen.add(key)
            self.outcomes.append(outcome)

    @property
    def failed(self) -> str | None:
        """The first check that failed."""
        return next((each.check for each in self.outcomes if each.state == "FAIL"), None)
