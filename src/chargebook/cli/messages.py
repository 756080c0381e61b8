"""What a run says on standard error: its progress, and the problems of its input."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TimeRemainingColumn

from chargebook.book.errors import Problem
from chargebook.book.results import LEFT_OUT, STALE
from chargebook.cli.printing import say
from chargebook.notes import reader
from chargebook.reports import data, files
from chargebook.reports.plain import counted
from chargebook.reports.report import Report
from chargebook.sources.assemble import as_problems, problem_frame

_MOST_PRINTED = 1000
_DATE_WARNINGS = {
    STALE: "the as-at date is earlier than the export",
    LEFT_OUT: "rows are dated after the as-at date",
}


@contextmanager
def progress_bars() -> Iterator[reader.Progress]:
    """Bars for work in hand, on a terminal only. They are gone whenever a report is printed."""
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    console = Console(stderr=True)
    bars = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    tasks: dict[str, TaskID] = {}

    def update(task: str, done: int, total: int) -> None:
        if task not in tasks:
            tasks[task] = bars.add_task(task)
        bars.update(tasks[task], completed=done, total=total, visible=done < total)
        if any(each.visible for each in bars.tasks):
            bars.start()
        else:
            bars.stop()

    try:
        yield update if sys.stderr.isatty() else reader.no_progress
    finally:
        if bars.live.is_started:
            bars.stop()


def list_problems(
    problems: pl.DataFrame | Sequence[Problem], file: Path | None = None, most: int = _MOST_PRINTED
) -> None:
    if not isinstance(problems, pl.DataFrame):
        problems = problem_frame(problems).drop("case_no")
    if file:
        with files.replacing(file) as opened:
            opened.write(data.csv_bytes(problems))
    first = problems.sort(pl.col("severity") != "error", maintain_order=True).head(most)
    for row in first.iter_rows(named=True):
        say(str(Problem(**row)), row["severity"])
    if more := problems.height - first.height:
        where = f"All are in {file}." if file else "reconcile --problems FILE lists all."
        say(f"…and {more:,} more. {where}")


def after_run(report: Report, problems_file: Path | None, most: int = _MOST_PRINTED) -> None:
    orphans = as_problems(report.orphans)
    list_problems(pl.concat([report.problems, orphans], how="diagonal"), problems_file, most)
    for remark in report.remarks:
        say(remark)
    if report.general_ledger is not None and report.general_ledger.height:
        differences = counted(report.general_ledger.height, "difference")
        say(f"the general ledger has {differences} from what was posted.", "warning")
    warnings = report.warned.explode("warnings")
    for start, summary in _DATE_WARNINGS.items():
        if (found := warnings.filter(pl.col("warnings").str.starts_with(start))).height:
            case, warning = found.row(0)
            say(f"{summary} in {counted(found.height, 'case')}. {case}: {warning}", "warning")
    if errors := report.problems.filter(severity="error").height:
        say(f"The input has {counted(errors, 'error')}. A case with an error is held for review.")
