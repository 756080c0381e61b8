"""Runs a reconciliation for a command, and turns what happens into output and an exit status."""

import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from rich.console import Console

from chargebook.book.errors import InputError, ModelUnavailableError, OutputError
from chargebook.cli import messages
from chargebook.cli.printing import console, explain, say
from chargebook.pipeline import remote
from chargebook.pipeline.run import start
from chargebook.pipeline.settings import Settings
from chargebook.reports import files, terminal
from chargebook.reports.report import Report

DEMO = Path(__file__).with_name("demo")
_PROBLEMS_START = b"severity,source,"


@dataclass(frozen=True, slots=True)
class Rendering:
    format: str
    output: str | None
    limit: int | None
    problems: Path | None


def _run(places: Sequence[str], settings: Settings, rendering: Rendering) -> Report:
    # Polars adds a handler to Python's, which stops its other threads with a printed panic.
    with suppress(ValueError, TypeError):
        signal.signal(signal.SIGINT, signal.getsignal(signal.SIGINT))
    output = rendering.output
    format_ = files.format_of(Path(output), rendering.format) if output else rendering.format
    _check_problems_file(rendering)
    with messages.progress_bars() as progress, remote.fetched(places) as paths:
        report = start(paths, replace(settings, timeline=format_ == "html"), progress)
        if output:
            with remote.delivered(output, places) as path:
                files.save(report, format_, path)
            terminal.show_totals(report, Console(stderr=True))
            say(f"Wrote {remote.shown(output) if remote.is_url(output) else output}")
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
        _run([str(DEMO)], settings, rendering)
    except ModelUnavailableError as error:
        explain(error, "warning")
        say("The demo goes on without the notes.")
        _run([str(DEMO)], replace(settings, reader="none"), rendering)
    if rendering.format == "terminal" and not (rendering.output or settings.cases):
        say("\N{RIGHTWARDS ARROW} Try: chargebook demo --case CB-1002, or --output report.html")
        say(f"\N{RIGHTWARDS ARROW} The demo's tables, as a model for your own, are in {DEMO}")


def reconcile(
    places: Sequence[str], settings: Settings, rendering: Rendering, *, fail_on_breaks: bool
) -> int:
    """Returns the exit status."""
    try:
        report = _run(places, settings, rendering)
    except InputError as error:
        messages.list_problems(error.problems, rendering.problems)
        return 2
    if report.problems.filter(severity="error").height:
        return 2
    breaks = (report.totals["breaks"] + report.totals["held"]).sum()
    differences = report.general_ledger is not None and report.general_ledger.height
    return int(fail_on_breaks and bool(breaks or report.orphans.height or differences))
