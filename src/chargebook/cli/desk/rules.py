"""Changes to a store's rulebook or reader."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chargebook.cli import options
from chargebook.cli.changing import Place
from chargebook.cli.desk import common
from chargebook.cli.desk.common import at_desk
from chargebook.cli.printing import print_object, print_rows, say

if TYPE_CHECKING:
    from chargebook.pipeline.settings import Settings

app = typer.Typer()


@app.command()
@options.with_settings("as_at", "mapping", "reader", *options.SPELLING, *options.MODELS)
def impact(
    folder: Place,
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="[PATH]...", help="Your book, if not a store.")
    ] = None,
    store: common.AnyStore = None,
    format: options.Object = "terminal",
    *,
    settings: "Settings",
) -> None:
    """Show which verdicts a change flips on your own book, and how much money moves."""
    from chargebook.changes import impact, replaying, subjects
    from chargebook.changes.folder import Folder
    from chargebook.desk.rules.changing import tried
    from chargebook.reports import changes

    if not (paths or store):
        raise typer.BadParameter("give your book's files, or --store")
    if paths:
        with subjects.sides(Folder(folder), settings) as sides:
            found = impact.summary(replaying.Replay(paths, sides).both)
    else:
        with at_desk(str(store)) as desk:
            found = tried(desk, Folder(folder), settings)
    print_object(found, format, changes.show_impact)


@app.command()
def enforce(
    store: common.Store,
    off: Annotated[bool, typer.Option("--off", help="Stop requiring it, on the record.")] = False,
) -> None:
    """Require an approved judgment before another rulebook or reader takes effect."""
    from chargebook.desk.rules import live

    with at_desk(store) as desk:
        live.enforce(desk, is_on=not off)
    say(f"A new rulebook or reader {'no longer' if off else 'now'} needs an approved judgment.")


@app.command()
@options.with_settings("reader", *options.MODELS)
def adopt(
    folder: Place, store: common.Store, format: options.Object = "terminal", *, settings: "Settings"
) -> None:
    """Put an approved change into effect or, in a store with accounts, propose to."""
    from chargebook.changes.folder import Folder
    from chargebook.desk.rules.changing import adopt
    from chargebook.reports import changes

    with at_desk(store) as desk:
        found = adopt(desk, Folder(folder), settings)
    print_object(found, format, lambda each, console: changes.show_impact(each["impact"], console))
    if "proposal" in found:
        say(f"Proposal {found['proposal']} awaits a second person.")
    else:
        say(f"Change {found['change']} is in effect.")


@app.command()
@options.with_settings(*options.LOCAL_MODEL, *options.CALLS)
def rollback(
    number: Annotated[int, typer.Argument(metavar="CHANGE")],
    store: common.Store,
    reason: options.Reason,
    *,
    settings: "Settings",
) -> None:
    """Go back to the rulebook or reader from before a change, by a later event."""
    from chargebook.desk.rules.changing import roll_back

    with at_desk(store) as desk:
        roll_back(desk, number, reason, settings)
    say(f"Change {number} is rolled back.")


@app.command("list")
def list_changes(store: common.Store, format: options.Rows = "terminal") -> None:
    """List the changes that a store has adopted."""
    from chargebook.desk.rules.changing import listed

    with at_desk(store) as desk:
        columns = "change at by subject flipped rolled_back judgment_sha256"
        print_rows(listed(desk), format, columns, "No change has been adopted.")
