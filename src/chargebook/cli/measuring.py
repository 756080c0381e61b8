"""The commands that measure and train readers. Nothing heavy is imported until one runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from chargebook.cli import options
from chargebook.cli.printing import say

if TYPE_CHECKING:
    from chargebook.pipeline.settings import Settings

_Format = Annotated[
    Literal["terminal", "jsonl", "json"],
    typer.Option(help="What to print on standard output.", case_sensitive=False),
]
_Wordings = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="Labelled wordings, in place of the left-out sets."),
]


@options.with_settings("as_at", "rulebook", *options.SPELLING, *options.READING)
def evaluate(
    book: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[BOOK]...", help="With none, books of the left-out wordings."),
    ] = None,
    key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The book's right answers, as JSONL.")
    ] = None,
    readers: Annotated[
        list[str] | None,
        typer.Option(
            "--reader", metavar="NAME", help="May be repeated. Local and the floors, if not given."
        ),
    ] = None,
    format: _Format = "terminal",
    details: Annotated[
        bool, typer.Option("--details", help="Also show groups, time, cost and failures.")
    ] = False,
    injections: Annotated[
        bool, typer.Option("--injections", help="Also add hostile notes, and see what changes.")
    ] = False,
    plots: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Plot calibration and review as .png, .svg or .pdf."),
    ] = None,
    check_key: Annotated[
        bool, typer.Option("--check-key", help="Only check that the key agrees with the rulebook.")
    ] = False,
    volume: Annotated[
        int, typer.Option(min=1, max=10**12, metavar="N", help="Project time and cost to N cases.")
    ] = 100_000,
    other_rates: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Also price the tokens on this rate card."),
    ] = None,
    wordings: _Wordings = None,
    history: options.History = None,
    *,
    settings: "Settings",
) -> None:
    """Grade readers against a key.

    Exits 1 when a figure leaves the band of earlier runs, or --check-key finds a disagreement.
    """
    from chargebook.cli import evaluating

    subjects = evaluating.subjects(book or (), key, wordings or (), settings)
    if check_key:
        raise typer.Exit(evaluating.check_keys(subjects))
    plan = evaluating.plan(
        readers or (), volume, (settings.rate_card, *(other_rates or ())), injections
    )
    output = evaluating.Output(format, details, plots, history)
    raise typer.Exit(evaluating.evaluate(subjects, plan, settings, output))


def generate(
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="A new folder for the five tables.")
    ],
    cases: Annotated[int, typer.Option(min=1, metavar="N", help="How many cases.")] = 64,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="One seed gives one book.")] = 0,
    tier: Annotated[
        Literal["plain", "desk", "hard"] | None,
        typer.Option(help="Only notes of this kind.", case_sensitive=False),
    ] = None,
    key: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Where the key goes; FOLDER.key.jsonl if not given."),
    ] = None,
    wordings: _Wordings = None,
    notes: Annotated[bool, typer.Option(help="Without notes, columns decide every case.")] = True,
) -> None:
    """Write an invented book and its key."""
    from chargebook.cli import messages
    from chargebook.evaluation import books

    with messages.progress_bars() as progress:
        key = key or Path(f"{folder if folder.name else folder.resolve()}.key.jsonl")
        chosen = books.chosen_wordings(wordings or (), tier) if notes else None
        books.write(folder, key, cases, chosen, seed, progress)
    say(f"Wrote {folder} and {key}")


def history(
    runs: Annotated[
        list[int] | None,
        typer.Argument(metavar="[RUN RUN]", help="Two runs' numbers, to see what differs."),
    ] = None,
    format: _Format = "terminal",
    history: options.History = None,
) -> None:
    """List past evaluations, or compare two."""
    from chargebook.cli import evaluating

    evaluating.show_history(history, runs or (), format)


@options.with_settings("date_order", *options.LOCAL_MODEL)
def train(
    labelled: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...", help="A CSV of text, effect, subject and day; or wordings."
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="A new folder for the reader.")
    ],
    passes: Annotated[
        int, typer.Option(min=1, max=100, metavar="N", help="How many times to read the notes.")
    ] = 6,
    *,
    settings: "Settings",
) -> None:
    """Adapt the reader to your own labelled notes. Needs the train extra."""
    from chargebook.cli import messages
    from chargebook.pipeline import training

    with messages.progress_bars() as progress:
        checks = training.train(labelled, output, passes, settings, progress)
    for check in checks:
        typer.echo(
            f"{check.name}: {check.before} right before, {check.after} after, of {check.notes}"
        )
        if check.after < check.before:
            say(f"The new reader does worse on {check.name.lower()}.", "warning")
    say(f"Wrote {output}. Use it with --reader {output}")
