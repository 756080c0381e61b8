"""Importing, and undoing an import."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from chargebook.cli import options
from chargebook.cli.desk import common
from chargebook.cli.desk.common import at_desk
from chargebook.cli.printing import print_json, print_rows, say

if TYPE_CHECKING:
    from chargebook.pipeline.settings import Settings

app = typer.Typer()


@app.command("import")
@options.with_settings(*options.SPELLING, *options.READING)
def import_(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files, or folders.")],
    store: common.Store,
    as_at: options.AsAt = None,
    rulebook: options.Rulebook = None,
    mapping: options.Mapping = None,
    guard: options.Guard = None,
    reader: options.Reader = "local",
    hold_bad_rows: Annotated[
        bool, typer.Option("--hold-bad-rows", help="Import despite bad rows, and hold their cases.")
    ] = False,
    replace: Annotated[
        bool,
        typer.Option("--replace", help="Each table given has all its rows for the cases it names."),
    ] = False,
    format: options.Object = "terminal",
    *,
    settings: "Settings",
) -> None:
    """Add records to a store, and reconcile what changed. All is imported, or nothing."""
    import dataclasses

    from chargebook.cli import messages
    from chargebook.desk import importing
    from chargebook.desk.intake.parcel import Parcel

    with messages.progress_bars() as progress:
        own = [Path(f"{store}{each}") for each in ("", "-wal", "-shm") if "://" not in store]
        parcel = Parcel(paths, dataclasses.replace(settings, not_input=own), progress)
    with at_desk(store, create=True) as desk, messages.progress_bars() as progress:
        try:
            done = importing.import_files(
                desk, parcel, replaces=replace, holds_bad_rows=hold_bad_rows, progress=progress
            )
        except importing.BadRowsError as error:
            messages.list_problems(error.problems)
            say("Nothing was imported. Mend these rows, or pass --hold-bad-rows.")
            raise typer.Exit(2) from error
    messages.list_problems(done.problems, None, 50)
    for remark in done.remarks:
        say(remark)
    for flag in done.summary["flags"]:
        say(flag, "warning")
    if format == "terminal":
        typer.echo("\n".join(_told(done.summary)))
    else:
        print_json(done.summary, format)


def _told(summary: dict[str, Any]) -> list[str]:
    from chargebook.reports.plain import counted, grouped

    counts = ", ".join(f"{count:,} {name}" for name, count in summary["breaks"].items())
    if not summary["import"]:
        return [f"Nothing is new. Open breaks: {summary['breaks']['open']:,}."]
    lines = [
        f"Import {summary['import']}: {counted(summary['files'], 'new file')}; "
        f"{counted(summary['checked'], 'case')} checked, {summary['new_cases']:,} new."
    ]
    lines += [
        f"Postings read, {e['currency']}: "
        f"debits {grouped(e['debits'])}, credits {grouped(e['credits'])}"
        for e in summary["control_totals"]
    ]
    waiting = [f"Rows waiting for their case: {summary['orphans']:,}; see `chargebook orphans`."]
    return [*lines, *waiting * bool(summary["orphans"]), f"Breaks: {counts}."]


@app.command()
def imports(store: common.Store, format: options.Rows = "terminal") -> None:
    """List the imports, with their files' hashes and control totals."""
    from chargebook.desk import imports

    with at_desk(store) as desk:
        rows = imports.listed(desk)
    if format == "terminal":
        for row in rows:
            row["files"] = [each["name"] for each in row["files"][:5]] + ["…"] * (
                len(row["files"]) > 5
            )
    print_rows(rows, format, "import at by files new_cases checked undone", "Nothing is imported.")


@app.command()
def orphans(
    store: common.Store, format: options.Rows = "terminal", limit: options.Limit = 50
) -> None:
    """List the imported rows whose case has not come yet."""
    from chargebook.desk import imports

    with at_desk(store) as desk:
        rows = imports.orphans(desk)
    print_rows(rows, format, "case table id date amount source row", "No row is waiting.", limit)


@app.command()
def undo(
    number: Annotated[int, typer.Argument(metavar="IMPORT")],
    store: common.Store,
    reason: options.Reason,
) -> None:
    """Undo a wrong import, by a later event."""
    from chargebook.desk import undoing

    with at_desk(store) as desk:
        say(f"Import {number} is undone. Cases put back: {undoing.undo(desk, number, reason):,}.")
