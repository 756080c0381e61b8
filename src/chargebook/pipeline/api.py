"""The Python API. `chargebook/__init__.py` exports it; everything else is private."""

import os
from collections.abc import Iterable
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Literal, get_args

import polars as pl

from chargebook.book.calendar import DateOrder, one_day
from chargebook.book.errors import ChargebookError, Problem
from chargebook.book.refusals import of_results
from chargebook.book.results import RECONCILED, RESULTS
from chargebook.guard.limits import load_settings
from chargebook.pipeline import readers
from chargebook.pipeline.run import open_book, report_on
from chargebook.pipeline.settings import Settings, budget_of
from chargebook.reports import files, flat
from chargebook.reports.report import Report
from chargebook.sources.amounts import DecimalMark

_Path = str | os.PathLike[str]


class Reconciliation:
    """A reconciled book. Get one from `reconcile`."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._results = pl.concat(report.results())

    @property
    def cases(self) -> pl.DataFrame:
        """One row for each case, in the book's order, with the members of a JSONL result."""
        return self._results.select(*RESULTS)

    @property
    def breaks(self) -> pl.DataFrame:
        """The cases that are not RECONCILED, held ones included."""
        return self.cases.filter(pl.col("verdict") != RECONCILED)

    @property
    def lines(self) -> pl.DataFrame:
        """One row for each posting and each entitlement left unposted."""
        return flat.lines(self._results)

    @property
    def totals(self) -> pl.DataFrame:
        """One row for each currency. Amounts are in minor units."""
        return self._report.totals

    @property
    def problems(self) -> tuple[Problem, ...]:
        """What was wrong with the input. Each error holds its case."""
        return tuple(Problem(**row) for row in self._report.problems.iter_rows(named=True))

    @property
    def orphans(self) -> pl.DataFrame:
        """Rows whose case is not in the book, as they were written."""
        return self._report.orphans

    @property
    def row_counts(self) -> pl.DataFrame:
        """For each table, the rows `read`: the sum of those `used`, `orphaned` and `rejected`."""
        return self._report.row_counts

    @property
    def refusals(self) -> pl.DataFrame:
        """One row for each check that held a case."""
        return of_results(self._results)

    @property
    def general_ledger(self) -> pl.DataFrame | None:
        """Its differences from what was posted, or None if no general ledger was given."""
        return self._report.general_ledger

    @property
    def remarks(self) -> tuple[str, ...]:
        """What was read and belongs to no case."""
        return self._report.remarks

    def write(self, path: _Path) -> None:
        """Writes .jsonl, .json, .csv, .parquet, .xlsx or .html, or raises `OutputError`."""
        report = replace(self._report, batches=[self._results])
        files.save(report, files.format_of(Path(path)), Path(path))

    def __repr__(self) -> str:
        return (
            f"<Reconciliation: {self._results.height} cases, {self.breaks.height} not reconciled>"
        )


def reconcile(
    *paths: _Path | Iterable[_Path],
    as_at: date | str | None = None,
    rulebook: _Path | None = None,
    reader: _Path = "local",
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    decimal_mark: Literal["point", "comma"] | None = None,
    model_dir: _Path | None = None,
    cache_dir: _Path | None = None,
    cache: bool = True,
    llm: str | None = None,
    llm_url: str | None = None,
    budget: Decimal | int | str | None = None,
    rate_card: _Path | None = None,
    canary: bool = True,
    mapping: _Path | None = None,
    general_ledger: _Path | Iterable[_Path] = (),
    accounts: str | Iterable[str] = (),
    guard: _Path | None = None,
) -> Reconciliation:
    """Reconciles a processor's files, tables, case packs, or folders of them.

    The arguments are the command line's options. Bad rows do not raise: they are listed in
    `problems`, and their cases are held.

    Raises:
        InputError: no case could be read, or a whole table is unusable.
        RulebookError: the rulebook is unknown or has mistakes.
        ModelUnavailableError: there are notes to read and the base model cannot be had, or
            the language model fails or reaches its budget.
        ChargebookError: an argument has no meaning. This is also the base of the others.
    """
    for value, choices in ((date_order, DateOrder), (decimal_mark, DecimalMark)):
        if value not in (None, *get_args(choices)):
            raise ChargebookError(f"{value!r} is not one of {', '.join(get_args(choices))}.")
    if isinstance(as_at, str):
        as_at = one_day(as_at, date_order)
    model_dir = model_dir or os.environ.get("CHARGEBOOK_MODEL_DIR")
    cache_dir = cache_dir or os.environ.get("CHARGEBOOK_CACHE_DIR")
    settings = Settings(
        as_at=as_at.date() if isinstance(as_at, datetime) else as_at,
        rulebook=None if rulebook is None else Path(rulebook),
        reader=readers.checked(os.fspath(reader)),
        date_order=date_order,
        decimal_mark=decimal_mark,
        model_dir=Path(model_dir) if model_dir else None,
        cache_dir=Path(cache_dir) if cache_dir else None,
        cache=cache,
        llm=llm,
        llm_url=llm_url,
        budget=budget_of(budget),
        rate_card=Path(rate_card) if rate_card else None,
        canary=canary,
        mapping=Path(mapping) if mapping else None,
        general_ledger=_paths(general_ledger),
        accounts=[accounts] if isinstance(accounts, str) else list(accounts),
        guard=load_settings(Path(guard) if guard else None),
    )
    loaded = open_book(_paths(*paths), settings)
    # Only HTML shows timelines. Making them on demand would mean reading the notes again.
    fits_html = loaded.volumes.case_count <= files.MOST_CASES["html"]
    return Reconciliation(report_on(loaded, replace(settings, timeline=fits_html)))


def _paths(*given: _Path | Iterable[_Path]) -> list[Path]:
    groups = ([each] if isinstance(each, str | os.PathLike) else each for each in given)
    return [Path(path) for group in groups for path in group]
