"""Runs an evaluation for a command, and turns it into output and an exit status."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import typer

from chargebook.book.errors import ChargebookError, OutputError
from chargebook.cli import messages
from chargebook.cli.printing import console, say
from chargebook.evaluation import history, run, terminal
from chargebook.evaluation.figures import Figures
from chargebook.notes.llm.rates import load_rate_card
from chargebook.pipeline import readers
from chargebook.pipeline.settings import Settings
from chargebook.reports.plain import counted
from chargebook.sources.text import legible

_PLOT_FORMATS = (".png", ".svg", ".pdf")


@dataclass(frozen=True, slots=True)
class Output:
    format: str
    details: bool
    plots: Path | None
    history: Path | None


def subjects(
    book: Sequence[Path], key: Path | None, wordings: Sequence[Path], settings: Settings
) -> list[run.Subject]:
    if bool(book) != bool(key) or (book and wordings):
        raise ChargebookError("Give a BOOK and its --key, or neither to use books of wordings.")
    with messages.progress_bars() as progress:
        if not key:
            return list(run.left_out_books(wordings, settings, progress))
        return [run.own_book(legible(book[0].resolve().name), book, key, settings, progress)]


def plan(
    names: Sequence[str], volume: int, cards: Sequence[Path | None], injections: bool
) -> run.Plan:
    checked = [readers.checked(name, run.MATCHER) for name in names or ("local", *run.FLOORS)]
    return run.Plan(list(dict.fromkeys(checked)), volume, [*map(load_rate_card, cards)], injections)


def check_keys(found: Sequence[run.Subject]) -> int:
    wrong, cases = _list_disagreements(found), sum(each.keyed.key.height for each in found)
    typer.echo(
        f"The key agrees with the rulebook on {cases - wrong:,} of {counted(cases, 'case')}."
    )
    return int(bool(wrong))


def evaluate(
    found: Sequence[run.Subject], plan: run.Plan, settings: Settings, output: Output
) -> int:
    if output.plots and output.plots.suffix.lower() not in _PLOT_FORMATS:
        raise OutputError(f"{output.plots} must end in one of: {', '.join(_PLOT_FORMATS)}.")
    if output.plots and not output.plots.parent.is_dir():
        raise OutputError(f"{output.plots} cannot be written: there is no such folder.")
    file = output.history or history.default_file()
    earlier = list(history.load(file).values())
    if _list_disagreements(found):
        say("No reader can be right on those cases; they are graded by the key as it is.")
    with messages.progress_bars() as progress:
        scores = run.scores(found, plan, settings, progress)
    runs = [history.run_of(score.row) for score in scores]
    rows = [
        score.row | {"history": history.judged(each, earlier)}
        for score, each in zip(scores, runs, strict=True)
    ]
    if output.format == "terminal":
        terminal.show(rows, console(), details=output.details)
    else:
        _print_rows(rows, output.format)
    try:
        history.append(file, runs)
    except OutputError as error:
        if output.history:
            raise
        say(str(error), "warning")
    if output.plots:
        from chargebook.evaluation import plots

        plots.save(scores, output.plots)
        say(f"Wrote {output.plots}")
    departed = [row for row in rows if row["history"]["outside"]]
    for row in departed:
        say(terminal.departure(row), "error")
    return int(bool(departed))


def show_history(file: Path | None, numbers: Sequence[int], format_: str) -> None:
    file = file or history.default_file()
    runs = history.load(file)
    if numbers:
        if len(numbers) != 2 or not set(numbers) <= runs.keys():
            raise ChargebookError("Give the numbers of two runs that `chargebook history` lists.")
        difference = history.difference(*(runs[number] for number in numbers))
        if format_ == "terminal":
            terminal.show_difference(difference, console())
        else:
            typer.echo(json.dumps(difference))
    elif format_ != "terminal":
        rows = [{"run": number} | each.model_dump(mode="json") for number, each in runs.items()]
        _print_rows(rows, format_)
    elif runs:
        terminal.show_runs(runs, console())
    else:
        say(f"{file} has no runs yet; `chargebook evaluate` adds them.")


def _list_disagreements(found: Sequence[run.Subject]) -> int:
    problems = [problem for each in found for problem in each.keyed.disagreements]
    messages.list_problems(problems)
    return len(problems)


def _print_rows(rows: Sequence[Figures], format_: str) -> None:
    for each in rows if format_ == "jsonl" else [rows]:
        typer.echo(json.dumps(each))
