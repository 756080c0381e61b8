"""Changes to a store's rulebook or reader."""

from pathlib import Path
from typing import Annotated

import typer

from chargebook.cli import changing, options
from chargebook.cli.changing import Place
from chargebook.cli.desk import common
from chargebook.cli.desk.common import at_desk, say

app = typer.Typer()


@app.command()
def impact(
    folder: Place,
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="[PATH]...", help="Your book, if not a store.")
    ] = None,
    store: common.AnyStore = None,
    format: common.Object = "terminal",
    as_at: options.AsAt = None,
    mapping: options.Mapping = None,
    reader: options.Reader = "local",
    date_order: options.DateOrder = None,
    decimal_mark: options.DecimalMark = None,
    model_dir: options.ModelDir = None,
    cache_dir: options.CacheDir = None,
    llm: options.LanguageModel = None,
    llm_url: options.LanguageModelUrl = None,
    budget: options.Budget = None,
    rate_card: options.RateCard = None,
) -> None:
    """Show which verdicts a change flips on your own book, and how much money moves."""
    given = locals()
    from chargebook.changes import impact, replaying, subjects
    from chargebook.desk.rules.changing import tried
    from chargebook.reports import changes

    if not (paths or store):
        raise typer.BadParameter("give your book's files, or --store")
    with changing.opened(given) as change:
        if paths:
            with subjects.sides(*change) as sides:
                found = impact.summary(replaying.Replay(paths, sides).both)
        else:
            with at_desk(str(store)) as desk:
                found = tried(desk, *change)
    changing.shown(found, format, changes.show_impact)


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
def adopt(
    folder: Place,
    store: common.Store,
    format: common.Object = "terminal",
    reader: options.Reader = "local",
    model_dir: options.ModelDir = None,
    cache_dir: options.CacheDir = None,
    llm: options.LanguageModel = None,
    llm_url: options.LanguageModelUrl = None,
    budget: options.Budget = None,
    rate_card: options.RateCard = None,
) -> None:
    """Put an approved change into effect or, in a store with accounts, propose to."""
    given = locals()
    from chargebook.desk.rules.changing import adopt
    from chargebook.reports import changes

    with changing.opened(given) as change, at_desk(store) as desk:
        found = adopt(desk, *change)
    changing.shown(
        found, format, lambda each, console: changes.show_impact(each["impact"], console)
    )
    if "proposal" in found:
        say(f"Proposal {found['proposal']} awaits a second person.")
    else:
        say(f"Change {found['change']} is in effect.")


@app.command()
def rollback(
    number: Annotated[int, typer.Argument(metavar="CHANGE")],
    store: common.Store,
    reason: common.Reason,
    model_dir: options.ModelDir = None,
    cache_dir: options.CacheDir = None,
    llm_url: options.LanguageModelUrl = None,
    budget: options.Budget = None,
    rate_card: options.RateCard = None,
) -> None:
    """Go back to the rulebook or reader from before a change, by a later event."""
    given = locals()
    from chargebook.desk.rules.changing import roll_back

    with at_desk(store) as desk:
        roll_back(desk, number, reason, options.settings_of(given))
    say(f"Change {number} is rolled back.")


@app.command("list")
def list_changes(store: common.Store, format: common.Rows = "terminal") -> None:
    """List the changes that a store has adopted."""
    from chargebook.desk.rules.changing import listed

    with at_desk(store) as desk:
        columns = "change at by subject flipped rolled_back judgment_sha256"
        common.print_rows(listed(desk), format, columns, "No change has been adopted.")
