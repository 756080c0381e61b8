"""Runs a reconciliation for a command, and turns what happens into output and an exit status."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import typer
from rich.console import Console

from chargebook.book.errors import ChargebookError, InputError, ModelUnavailableError, OutputError
from chargebook.cli import messages
from chargebook.pipeline.run import Settings, start
from chargebook.reports import files, terminal
from chargebook.reports.report import Report
from chargebook.sources.assemble import problem_frame

DEMO = Path(__file__).with_name("demo")
_PIPED_WIDTH = 120


@dataclass(frozen=True, slots=True)
class Rendering:
    format: str
    output: Path | None
    limit: int | None
    problems: Path | None


@contextmanager
def guarded(problems_file: Path | None) -> Iterator[None]:
    """Our own errors become a message and exit status 2."""
    handler = messages.Warnings()
    logging.getLogger("chargebook").addHandler(handler)
    try:
        try:
            yield
        except InputError as error:
            messages.list_problems(problem_frame(error.problems).drop("case_no"), problems_file)
            raise typer.Exit(2) from error
    except ChargebookError as error:
        _explain(error, "error")
        raise typer.Exit(2) from error
    finally:
        logging.getLogger("chargebook").removeHandler(handler)


def run(paths: Sequence[Path], settings: Settings, rendering: Rendering) -> Report:
    output = rendering.output
    format_ = files.format_of(output, rendering.format) if output else rendering.format
    with messages.progress_bars() as progress:
        report = start(paths, replace(settings, timeline=format_ == "html"), progress)
        for target in filter(None, (output, rendering.problems)):
            if target.resolve() in report.inputs:
                raise OutputError(f"{target} is one of the inputs; choose another name.")
        if output:
            with files.replacing(output) as file:
                files.write(report, format_, file)
            terminal.show_totals(report, Console(stderr=True))
            messages.say(f"Wrote {output}")
        elif format_ == "terminal":
            terminal.show(report, _console(), rendering.limit)
        else:
            files.write(report, format_, sys.stdout.buffer)
            sys.stdout.buffer.flush()
    messages.after_run(report, rendering.problems)
    return report


def demo(settings: Settings, rendering: Rendering) -> None:
    try:
        run([DEMO], settings, rendering)
    except ModelUnavailableError as error:
        _explain(error, "warning")
        messages.say("The demo goes on without the notes.")
        run([DEMO], replace(settings, reader="none"), rendering)
    if rendering.format == "terminal" and not (rendering.output or settings.cases):
        messages.say(
            "\N{RIGHTWARDS ARROW} Try: chargebook demo --case CB-1002, or --output report.html"
        )
        messages.say(
            f"\N{RIGHTWARDS ARROW} The demo's tables, as a model for your own, are in {DEMO}"
        )


def status(report: Report, *, fail_on_breaks: bool) -> int:
    if report.problems.filter(severity="error").height:
        return 2
    breaks = (report.totals["breaks"] + report.totals["held"]).sum()
    return int(fail_on_breaks and bool(breaks or report.orphans.filter(table="postings").height))


def _console() -> Console:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = max(console.width, _PIPED_WIDTH)
    return console


def _explain(error: ChargebookError, severity: str) -> None:
    for number, line in enumerate(str(error).split("\n")):
        messages.say(line, "" if number else severity)
