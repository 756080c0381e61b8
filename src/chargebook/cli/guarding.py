"""The commands that stand on the guard. Nothing heavy is imported until one runs."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from chargebook.cli import options
from chargebook.cli.printing import console, print_json, print_object

if TYPE_CHECKING:
    from chargebook.pipeline.settings import Settings

_Paths = Annotated[
    list[Path], typer.Argument(metavar="PATH...", help="The files of a book, or folders of them.")
]


@options.with_settings(*options.BOOK, *options.SPELLING, *options.READING)
def diagnose(
    paths: _Paths,
    window: Annotated[
        str, typer.Option(metavar="FROM..TO", help="The days of the chargebacks whose breaks rose.")
    ],
    declared: options.Declared = None,
    action: Annotated[
        str | None, typer.Option(metavar="NAME", help="What you intend to do about the cause.")
    ] = None,
    policy: options.Policy = None,
    chart: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the break rate as .svg or .png.")
    ] = None,
    format: options.Object = "terminal",
    *,
    settings: "Settings",
) -> None:
    """Say why breaks rose in a window, or refuse and give hypotheses.

    Exits 0 either way: a refusal is a result.
    """
    from chargebook.book.errors import OutputError
    from chargebook.cli import messages
    from chargebook.diagnosis import run
    from chargebook.guard.limits import load_policy
    from chargebook.reports import diagnosis, files

    days = run.window_of(window, settings.date_order)
    if chart and chart.suffix.lower() not in (".svg", ".png"):
        raise OutputError(f"{chart} must end in .svg or .png.")
    with messages.progress_bars() as progress:
        found, report = run.run(
            *(paths, days, replace(settings, not_input=[declared] if declared else ())),
            declared=run.declared_in(declared, settings),
            action=action,
            policy=load_policy(policy),
            progress=progress,
        )
    if chart:
        with files.replacing(chart) as file:
            diagnosis.write_chart(found, file, chart.suffix.lower()[1:])
    print_object(found, format, diagnosis.show)
    messages.after_run(report, None, most=10)


@options.with_settings(*options.BOOK, *options.SPELLING, *options.LOCAL_MODEL, "cache")
def refusals(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Saved reports and diagnoses, or a book's files."),
    ],
    decision_type: Annotated[
        Literal["case_verdict", "note_claim", "root_cause"] | None,
        typer.Option(help="Only this type of decision."),
    ] = None,
    check: Annotated[str | None, typer.Option(metavar="NAME", help="Only this check.")] = None,
    case: options.Cases = None,
    counts: Annotated[bool, typer.Option("--counts", help="Only the counts.")] = False,
    format: Annotated[
        Literal["terminal", "json", "jsonl", "csv"], typer.Option(case_sensitive=False)
    ] = "terminal",
    limit: options.Limit = 25,
    *,
    settings: "Settings",
) -> None:
    """Count and list what the guard refused, by type of decision and by check."""
    from chargebook.book.refusals import counted_by_check
    from chargebook.cli import messages
    from chargebook.pipeline.refusals import gathered, narrowed
    from chargebook.reports import data
    from chargebook.reports import refusals as shown

    with messages.progress_bars() as progress:
        records, cases = gathered(paths, replace(settings, cases=()), progress)
    records = narrowed(records, decision_type, check, case or ())
    rows = counted_by_check(records) if counts else records
    if format == "terminal":
        shown.show_counts(records, console(), cases)
        shown.show_records(records.head(0) if counts else records, console(), limit)
    elif format == "json":
        listed = {} if counts else {"refusals": records.to_dicts()}
        print_json({"counts": counted_by_check(records).to_dicts()} | listed, format)
    elif format == "jsonl":
        sys.stdout.buffer.write(data.jsonl_bytes(rows))
    else:
        sys.stdout.buffer.write(data.csv_bytes(rows if counts else shown.flat(rows)))
