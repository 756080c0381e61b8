"""The tools that write to the store. Their docstrings are what the agent reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated

import polars as pl
from pydantic import BaseModel, Field

from chargebook.book.results import HELD
from chargebook.desk import breaks, proposals, remote, typed
from chargebook.desk.access import Desk
from chargebook.desk.breaks import Filter
from chargebook.guard import gates
from chargebook.guard.limits import Policy
from chargebook.mcp.released import Members

_QUOTATION_MARKS = "[\"\u201c\u201d\u2018]|\\B'"
_Cases = Annotated[list[str], Field(min_length=1, max_length=200)]
_Words = Annotated[str, Field(min_length=1, max_length=typed.MOST_CHARACTERS)]


class Line(BaseModel):
    account: str
    amount: str


@dataclass(frozen=True, slots=True)
class Acting:
    desk: Desk
    policy: Policy

    def assign(self, cases: _Cases, owner: str) -> Members:
        """Give cases an owner: an account, `me` or `nobody`."""
        return self._take(
            "assign", cases, None, lambda e: {"cases": breaks.assign(e, Filter(cases), owner)}
        )

    def comment(self, cases: _Cases, text: _Words) -> Members:
        """Comment on cases. It may not decide money, order an act, accuse or name anybody."""
        return self._take(
            "comment", cases, text, lambda e: {"cases": breaks.comment(e, Filter(cases), text)}
        )

    def propose_write_off(
        self, cases: _Cases, code: proposals.Code, reason: _Words | None = None
    ) -> Members:
        """Propose to write off each case's whole gap. Nothing changes until a person approves."""
        given = Filter(cases), code, reason
        return self._take(
            "propose_write_off",
            cases,
            reason,
            lambda e: {"proposals": proposals.write_off(e, *given)},
        )

    def propose_journal(
        self, case: str, debits: list[Line], credits: list[Line], memo: _Words
    ) -> Members:
        """Propose a balanced journal in the case's currency. A person approves and posts it."""
        left, right = ([(e.account, e.amount) for e in side] for side in (debits, credits))
        given, words = (case, left, right, memo), ". ".join([memo, *(e for e, _ in left + right)])
        return self._take(
            "propose_journal",
            [case],
            words,
            lambda e: {"proposals": [proposals.journal(e, *given)]},
        )

    def _take(
        self, name: str, cases: Sequence[str], words: str | None, act: Callable[[Desk], Members]
    ) -> Members:
        if not self.policy.allows(name):
            return _held(f"The policy does not allow {name} unsupervised. Ask a person.")
        # The product marks its own quotations. An agent's marks would only hide words from a gate.
        said = pl.DataFrame({"sentence": [(words or "")]})
        said = said.select(pl.col("sentence").str.replace_all(_QUOTATION_MARKS, " "))
        if stopped := gates.hits(said)["gate"].to_list():
            return _held(f"The gate {stopped[0]} stopped your text. State only what was found.")

        def guarded(desk: Desk) -> Members:
            with desk.reading() as work:
                for row in (typed.case(work, each) for each in cases):
                    if row["shown"] == HELD:
                        return _held(f"{row['name']} is held by the guard, and so is this action.")
            return {"status": "DONE", **act(desk)}

        answer: Members = remote.perform(self.desk, None, guarded)[0]
        return answer


def _held(reason: str) -> Members:
    return {"status": "HELD", "reason": reason}
