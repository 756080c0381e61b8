"""Reviewing how notes were read."""

from typing import Annotated, Any

import typer

from chargebook.cli import options
from chargebook.cli.desk import common
from chargebook.cli.desk.common import at_desk
from chargebook.cli.printing import print_json, print_rows, say

app = typer.Typer()
review = options.group("Confirm or correct how notes were read, and measure the reader.")
app.add_typer(review, name="review")

_Version = Annotated[
    int | None, typer.Option(metavar="N", help="Refuse if the case has a later version than this.")
]
_DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the result, and save nothing.")]


@review.command("list")
def list_(
    store: common.Store, format: options.Rows = "terminal", limit: options.Limit = 50
) -> None:
    """List the held cases that have notes, and the sampled ones that await review."""
    from chargebook.desk import sampling

    with at_desk(store) as desk:
        rows = sampling.queue(desk)
    print_rows(rows, format, "case verdict notes because", "Nothing awaits review.", limit)


@review.command()
def confirm(
    case: common.Case,
    store: common.Store,
    note: Annotated[list[int] | None, typer.Option(metavar="N", help="All, if not given.")] = None,
    version: _Version = None,
    dry_run: _DryRun = False,
    format: options.Object = "terminal",
) -> None:
    """Say that a case's notes were read rightly. `chargebook case` shows how they were read."""
    from chargebook.desk import reviews

    with at_desk(store) as desk:
        _print(reviews.review(desk, case, note or (), version=version, saves=not dry_run), format)


@review.command()
def correct(
    case: common.Case,
    store: common.Store,
    claim: Annotated[
        list[str],
        typer.Option(
            metavar="'EFFECT ID DAY'",
            help="Such as 'final ND-3002 2026-05-22', or none. May be repeated. The effects are "
            "in_error, withdrawn, final, set_aside, reversed and restored.",
        ),
    ],
    note: Annotated[int | None, typer.Option(metavar="N", help="If it has several.")] = None,
    version: _Version = None,
    dry_run: _DryRun = False,
    format: options.Object = "terminal",
) -> None:
    """Say what one note really claims."""
    from chargebook.book.errors import ChargebookError
    from chargebook.desk import reviews

    with at_desk(store) as desk:
        said = []
        for words in (each.split(maxsplit=2) for each in claim if each.strip().lower() != "none"):
            if len(words) < 2:
                raise ChargebookError("Write a claim like 'final ND-3002 2026-05-22', or none.")
            said.append(reviews.Said(words[0], words[1], common.day_of([*words, None][2])))
        notes = () if note is None else [note]
        _print(reviews.review(desk, case, notes, said, version=version, saves=not dry_run), format)


def _print(found: dict[str, Any], format_: str) -> None:
    from chargebook.reports.plain import grouped, inert

    if format_ != "terminal":
        print_json(found, format_)
        return
    before, after = (
        f"{e['verdict']}, gap {grouped(e['gap_amount'])} {e['currency']}"
        for e in (found["before"], found["after"])
    )
    typer.echo(
        inert(f"{found['case']}: {after} (was {before})." + " Not saved." * (not found["saved"]))
    )
    for reason in found["after"]["review"]:
        say(f"Still held: {reason}")


@review.command()
def sample(store: common.Store, size: Annotated[int, typer.Option(min=1, max=10_000)] = 20) -> None:
    """Draw released cases at random, and add them to the list."""
    from chargebook.desk import sampling
    from chargebook.reports.plain import inert

    with at_desk(store) as desk:
        typer.echo("\n".join(map(inert, sampling.draw(desk, size))))


@review.command()
def rate(store: common.Store, format: options.Object = "terminal") -> None:
    """Show the reader's error rate on the sampled cases."""
    from chargebook.desk import sampling

    with at_desk(store) as desk:
        found = sampling.error_rate(desk)
    if format != "terminal":
        print_json(found, format)
        return
    typer.echo(f"Sampled cases reviewed: {found['reviewed']:,} of {found['sampled']:,}.")
    for name, words in (
        ("misread", "A note was misread"),
        ("wrong_result", "The result was wrong"),
    ):
        if (own := found[name])["interval"]:
            low, high = own["interval"]
            typer.echo(
                f"{words} in {own['cases']}: {own['rate']:.1%} "
                f"(95% interval {low:.1%} to {high:.1%})."
            )


@review.command()
def export(store: common.Store, output: common.Output) -> None:
    """Write the reviewed notes as CSV, for `chargebook train`."""
    from chargebook.desk import sampling
    from chargebook.reports import data, files

    with at_desk(store) as desk, files.replacing(common.beside(desk, output)) as file:
        labels, left_out = sampling.labels(desk)
        file.write(data.csv_bytes(labels.with_columns(labels["day"].replace("-", "none"))))
    say(f"Wrote {labels.height:,} labels to {output}.")
    if left_out:
        say(f"Left out {left_out:,} notes whose claim names a day that they do not.", "warning")
