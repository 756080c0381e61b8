"""Shows a proposed mapping beside the user's own values, with a trial run under it."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from chargebook.book.errors import InputError, OutputError
from chargebook.cli import messages, printing
from chargebook.cli.printing import say
from chargebook.pipeline import mapping
from chargebook.pipeline.settings import Settings
from chargebook.reports import files, terminal
from chargebook.reports.plain import counted
from chargebook.reports.widgets import table, text
from chargebook.sources.mapping.model import UNKNOWN
from chargebook.sources.mapping.propose import Proposal

_CASES_SHOWN = 5
_PROBLEMS_SHOWN = 10
_NOT_QUOTED = ("text", "cites", "author", "description", "reference")


def map_files(
    paths: Sequence[Path], settings: Settings, currency: str | None, output: Path, *, replace: bool
) -> None:
    if output.suffix.lower() != ".toml":
        raise OutputError(f"{output} must end in .toml.")
    if output.exists() and not replace:
        raise OutputError(f"{output} is there already; pass --replace, or choose another --output.")
    proposed = mapping.proposed(paths, settings, currency)
    console = printing.console()
    for source, kind in proposed.known.items():
        console.print(text(f"{source} is {kind}, which needs no mapping.", "dim"))
    for proposal in proposed.proposals:
        _show(proposal, console)
    written = mapping.as_toml(proposed.mapping)
    with files.replacing(output) as file:
        file.write(written.encode())
    if proposed.is_whole:
        _trial(paths, proposed, settings, console)
    say(f"Wrote {output}")
    if unknown := written.count(f'= "{UNKNOWN}"'):
        say(f'Give a meaning to the {counted(unknown, "value")} marked "?" in it.', "warning")
    for each in proposed.mapping.tables:
        for name in each.lacking():
            hint = ", or pass --currency" * (name == "currency")
            say(f"The {each.holds} table needs {name}: add it to the file{hint}.", "warning")
    command = shlex.join(["chargebook", "reconcile", *map(str, paths), "--mapping", str(output)])
    say(f"\N{RIGHTWARDS ARROW} Next: {command}")


def _show(proposal: Proposal, console: Console) -> None:
    mapped, columns = proposal.table, {each.title: each for each in proposal.sample.columns}
    console.print(text(f"{proposal.sample.source} holds {mapped.holds.replace('_', ' ')}", "bold"))
    shown = table("Your column", "Read as", "*Values")
    for name, title in mapped.columns.items():
        meanings = [
            f"{value or '(blank)'} \N{RIGHTWARDS ARROW} "
            + (word if isinstance(word, str) else f"{word['DR']} if a debit, else {word['CR']}")
            for value, word in mapped.values.get(name, {}).items()
        ]
        examples = "" if name in _NOT_QUOTED else "; ".join(columns[title].distinct()[:3])
        if name == "amount" and mapped.holds == "postings" and "side" not in mapped.columns:
            examples += f" (debits are {mapped.debits.replace('by_type', 'known by their type')})"
        for number, line in enumerate(meanings or [examples]):
            style = "yellow" if line.endswith(UNKNOWN) else ""
            shown.add_row(*map(text, ("", "") if number else (title, name)), text(line, style))
    for name, value in mapped.fixed.items():
        shown.add_row("", text(name), text(f"always {value}"))
    console.print(shown)
    if unread := [title for title in columns if title not in mapped.columns.values()]:
        console.print(text(f"Not read: {', '.join(unread)}", "dim"))
    console.print()


def _trial(
    paths: Sequence[Path], proposed: mapping.Proposed, settings: Settings, console: Console
) -> None:
    try:
        report = mapping.tried(paths, proposed.mapping, settings)
    except InputError as error:
        messages.list_problems(error.problems, None, _PROBLEMS_SHOWN)
        return
    console.print(text("A trial with this mapping", "bold"))
    terminal.show(report, console, _CASES_SHOWN)
    messages.list_problems(report.problems, None, _PROBLEMS_SHOWN)
