"""The tools that change nothing. Their docstrings are what the agent reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

import polars as pl
from pydantic import Field

from chargebook.book.errors import ChargebookError, NotAllowedError
from chargebook.book.results import HELD, RANKED, RECONCILED
from chargebook.desk import diagnosing, queue, showing, typed
from chargebook.desk.access import Desk
from chargebook.desk.breaks import Filter
from chargebook.diagnosis import run
from chargebook.guard.checks import Declared
from chargebook.guard.limits import Policy
from chargebook.mcp import released
from chargebook.mcp.released import Members
from chargebook.pipeline.run import start
from chargebook.pipeline.settings import Settings
from chargebook.reports.report import by_urgency
from chargebook.sources import files, text

_MOST_PROBLEMS = 20
_Paths = Annotated[list[str], Field(description="Files or folders, within the server's folder.")]
_Limit = Annotated[int, Field(ge=1, le=200)]


@dataclass(frozen=True, slots=True)
class Asking:
    store: Desk | None
    root: Path
    settings: Settings
    policy: Policy
    declared: Sequence[Declared]

    def reconcile(
        self,
        paths: _Paths,
        as_at: date | None = None,
        limit: _Limit = 25,
        offset: Annotated[int, Field(ge=0, le=2**31)] = 0,
    ) -> Members:
        """Reconcile dispute records in files: totals by currency, then the most urgent breaks."""
        with text.relative_to(self.root):
            report = start(self._within(paths), self._as_at(as_at))
            found = pl.concat(e.filter(pl.col("verdict") != RECONCILED) for e in report.results())
        found = found.with_columns(
            pl.when(pl.col("verdict") != HELD).then(pl.col("gap_minor", "credit_owed_minor"))
        )
        problems = report.problems.sort("severity", maintain_order=True)
        return {
            "totals": list(map(released.totals, report.totals.to_dicts())),
            "breaks": list(
                map(released.in_brief, by_urgency(found).slice(offset, limit).to_dicts())
            ),
            "next_offset": offset + limit if offset + limit < found.height else None,
            "problem_count": problems.height,
            "problems": problems.head(_MOST_PROBLEMS).to_dicts(),
            "rows_with_no_case": report.orphans.height,
        }

    def explain_case(
        self, case: str, paths: _Paths | None = None, as_at: date | None = None
    ) -> Members:
        """One case's verdict, with expected beside posted. From the store, or else from paths."""
        if not paths:
            return released.in_full(showing.show(self._desk(), case, as_at))
        with text.relative_to(self.root):
            report = start(self._within(paths), replace(self._as_at(as_at), cases=[case]))
            found = pl.concat(report.results())
        if found.height > 1:
            raise ChargebookError(f"{found.height} cases have that id; give just one's files.")
        return released.in_full(found.row(0, named=True))

    def list_breaks(
        self,
        status: Literal["open", "cleared", "written_off", "overridden", "all"] = "open",
        verdict: str | None = None,
        merchant: str | None = None,
        currency: str | None = None,
        owner: str | None = None,
        min_age_days: Annotated[int, Field(ge=0, le=36500)] | None = None,
        min_amount: Annotated[str | None, Field(description="Leaves out held cases.")] = None,
        cursor: Annotated[str | None, Field(description="The `next` of the last page.")] = None,
        limit: _Limit = 25,
    ) -> Members:
        """The store's breaks: the largest credits owed first in each currency, then the held."""
        verdicts = (
            [typed.one_of(verdict, (*RANKED, HELD, RECONCILED))]
            if verdict
            else [*RANKED, RECONCILED, HELD]
        )
        wanted = Filter((), status, (), owner, merchant, currency, min_age_days, min_amount)
        # An order, a cursor or a bound on amounts would give away a held case's likeliest gap.
        parts = {
            "urgency": [each for each in verdicts if each != HELD],
            "case": [each for each in verdicts if each == HELD and min_amount is None],
        }
        first, _, place = (cursor or "urgency").partition(":")
        rows: list[Members] = []
        for sort in list(parts)[first == "case" :]:
            if parts[sort] and len(rows) == limit:
                return {"breaks": rows, "next": sort}
            if parts[sort]:
                own = replace(wanted, verdicts=parts[sort])
                found = queue.page(self._desk(), own, sort, place, limit - len(rows))
                rows += map(released.in_brief, found["items"])
                if found["next"]:
                    return {"breaks": rows, "next": f"{sort}:{found['next']}"}
            place = ""
        return {"breaks": rows, "next": None}

    def diagnose(
        self,
        start: date,
        end: date,
        paths: _Paths | None = None,
        action: Annotated[str | None, Field(description="What you intend to do then.")] = None,
    ) -> Members:
        """Why breaks rose among cases charged back in a window. From the store, or else from paths.

        A REFUSED diagnosis has no cause. Its hypotheses are to be tested, and are not findings.
        """
        guard, window = self.settings.guard, run.ordered(start, end)
        if not paths:
            return diagnosing.why(self._desk(), window, self.declared, guard, self.policy, action)
        with text.relative_to(self.root):
            given = self._within(paths), window, self.settings
            return run.run(*given, declared=self.declared, action=action, policy=self.policy)[0]

    def _desk(self) -> Desk:
        if not self.store:
            raise ChargebookError("This server has no store. Give paths, or use `reconcile`.")
        return self.store

    def _as_at(self, day: date | None) -> Settings:
        return replace(self.settings, as_at=day or self.settings.as_at)

    def _within(self, paths: list[str]) -> list[Path]:
        """Links are followed first, both those that are named and those inside a folder."""
        if not paths or any("\0" in each for each in paths):
            raise ChargebookError("Give the paths of some files or folders.")
        found = [(self.root / each).resolve() for each in paths]
        if not all(each.is_relative_to(self.root) for each in found) or not all(
            each.resolve().is_relative_to(self.root) for each in files.files_in(found)
        ):
            raise NotAllowedError("Only files within the server's folder can be read.")
        return found
