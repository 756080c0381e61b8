"""One diagnosis: files to a book, the book to results, and the results up the tiers."""

import re
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

import polars as pl

from chargebook.book.calendar import DateOrder, one_day
from chargebook.book.errors import ChargebookError
from chargebook.diagnosis.cohort import Cohort, Window
from chargebook.diagnosis.members import members
from chargebook.diagnosis.tiers import diagnose
from chargebook.guard.checks import Declared
from chargebook.guard.limits import Policy
from chargebook.notes.reader import Progress, no_progress
from chargebook.pipeline.run import open_book, report_on
from chargebook.pipeline.settings import Settings
from chargebook.reports.report import Report
from chargebook.sources.cells import Spelling
from chargebook.sources.declared import read_declared


def window_of(text: str, order: DateOrder | None) -> Window:
    ends = re.split(r"\s*\.{2,3}\s*", text.strip())
    if len(ends) != 2:
        raise ChargebookError(f"{text!r} is not a window; write it like 2026-05-01..2026-05-31.")
    return ordered(*(one_day(each, order) for each in ends))


def ordered(start: date, end: date) -> Window:
    if end < start:
        raise ChargebookError(f"The window ends on {end}, before it starts on {start}.")
    return start, end


def declared_in(path: Path | None, settings: Settings) -> list[Declared]:
    return (
        [Declared(*e) for e in read_declared(path, Spelling(settings.date_order))] if path else []
    )


def run(
    paths: Sequence[Path],
    window: Window,
    settings: Settings,
    *,
    declared: Sequence[Declared] = (),
    action: str | None = None,
    policy: Policy | None = None,
    progress: Progress = no_progress,
) -> tuple[dict[str, Any], Report]:
    """The diagnosis, and the report of the reconciliation under it."""
    loaded = open_book(paths, settings, progress)
    report = report_on(loaded, settings, progress)
    results = pl.concat(
        each.select("merchant", "as_at", "verdict", "lines") for each in report.results()
    )
    cohort = Cohort.of(loaded.book, loaded.rulebooks, results, window)
    found = diagnose(cohort, declared, settings.guard)
    return members(found, action, policy or Policy()), report
