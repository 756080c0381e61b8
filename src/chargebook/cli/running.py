"""Runs a reconciliation for a command, and turns what happens into output and an exit status."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import typer
from rich.console import Console

from chargebook.book.errors import ChargebookError, InputError, ModelUnavailableError, OutputError
from chargebook.cli import messages
from chargebook.pipeline import remote
from chargebook.pipeline.run import start
from chargebook.pipeline.settings import Settings
from chargebook.reports import files, terminal
from chargebook.reports.report import Report
from chargebook.sources.assemble import problem_frame

DEMO = Path(__file__).with_name("demo")
_PROBLEMS_START = b"severity,source,"
_PIPED_WIDTH = 120


@dataclass(frozen=True, slots=True)
class Rendering:
    format: str
    output: str | None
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


def run(places: Sequence[str], settings: Settings, rendering: Rendering) -> Report:
    output = rendering.output
    format_ = files.format_of(Path(output), rendering.format) if output else rendering.format
    _check_problems_file(rendering)
    with messages.progress_bars() as progress, remote.fetched(places) as paths:
        report = start(paths, replace(settings, timeline=format_ == "html"), progress)
        if output:
            with remote.delivered(output, places) as path:
                files.save(report, format_, path)
            terminal.show_totals(report, Console(stderr=True))
            messages.say(f"Wrote {remote.shown(output) if remote.is_url(output) else output}")
        elif format_ == "terminal":
            terminal.show(report, console(), rendering.limit)
        else:
            files.write(report, format_, sys.stdout.buffer)
            sys.stdout.buffer.flush()
    messages.after_run(report, rendering.problems)
    return report


def _check_problems_file(rendering: Rendering) -> None:
    """It is written even when the inputs cannot be read, so it may replace only its own kind."""
    path = rendering.problems
    if path and rendering.output and path.resolve() == Path(rendering.output).resolve():
        raise OutputError("--output and --problems name the same file.")
    if path and path.is_file():
        with suppress(OSError), path.open("rb") as file:
            if file.read(len(_PROBLEMS_START)) not in (b"", _PROBLEMS_START):
                raise OutputError(f"{path} is not a list of problems; choose another name.")


def demo(settings: Settings, rendering: Rendering) -> None:
    try:
        run([str(DEMO)], settings, rendering)
    except ModelUnavailableError as error:
        _explain(error, "warning")
        messages.say("The demo goes on without the notes.")
        run([str(DEMO)], replace(settings, reader="none"), rendering)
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
    differences = report.general_ledger is not None and report.general_ledger.height
    return int(fail_on_breaks and bool(breaks or report.orphans.height or differences))


def console() -> Console:
    made = Console(highlight=False)
    if not made.is_terminal:
        made.width = max(made.width, _PIPED_WIDTH)
    return made


def _explain(error: ChargebookError, severity: str) -> None:
    for number, line in enumerate(str(error).split("\n")):
        messages.say(line, "" if number else severity)
