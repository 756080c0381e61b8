"""The queue of breaks, one case, and merchants' positions."""

from typing import TYPE_CHECKING, Annotated

import typer

from chargebook.cli import options
from chargebook.cli.desk import common
from chargebook.cli.desk.common import at_desk
from chargebook.cli.printing import console, print_json, print_rows, say

if TYPE_CHECKING:
    from chargebook.desk.breaks import Filter

app = typer.Typer()


@app.command()
@common.with_filter
def breaks(
    store: common.Store,
    cases: common.Cases = None,
    status: Annotated[
        str, typer.Option(metavar="NAME", help="open, cleared, written-off, overridden or all.")
    ] = "open",
    *,
    wanted: "Filter",
    format: options.Rows = "terminal",
    limit: options.Limit = 50,
) -> None:
    """List the open breaks and held cases."""
    from chargebook.desk.breaks import listed

    with at_desk(store) as desk:
        rows = listed(desk, wanted)
    columns = "case merchant verdict gap_amount credit_owed currency age_days owner"
    print_rows(rows, format, columns + " status" * (status != "open"), "No break fits.", limit)


@app.command()
@common.with_filter
def assign(
    store: common.Store,
    to: Annotated[str, typer.Option(metavar="NAME", help="An account, me or nobody.")],
    cases: common.Cases = None,
    all_: common.All = False,
    *,
    wanted: "Filter",
) -> None:
    """Give some cases, or all the breaks that fit a filter, an owner."""
    from chargebook.desk import breaks

    with at_desk(store) as desk:
        say(f"Assigned to {to}: {breaks.assign(desk, wanted, to):,}.")


@app.command()
@common.with_filter
def comment(
    store: common.Store,
    text: Annotated[str, typer.Option("--text", "-m", metavar="TEXT")],
    cases: common.Cases = None,
    all_: common.All = False,
    *,
    wanted: "Filter",
) -> None:
    """Comment on some cases, or on all the breaks that fit a filter."""
    from chargebook.desk import breaks

    with at_desk(store) as desk:
        say(f"Cases commented on: {breaks.comment(desk, wanted, text):,}.")


@app.command()
def case(
    case: common.Case,
    store: common.Store,
    as_at: Annotated[
        str | None, typer.Option(metavar="DAY", help="Reconcile it as at this day.")
    ] = None,
    known_on: Annotated[
        str | None, typer.Option(metavar="DAY", help="Use only what the store had by this day.")
    ] = None,
    format: options.Object = "terminal",
) -> None:
    """Show one case in full, with its notes and its history. No model is used."""
    from chargebook.desk import showing
    from chargebook.reports.one_case import show_case
    from chargebook.reports.widgets import text

    with at_desk(store) as desk:
        found = showing.show(desk, case, common.day_of(as_at), common.day_of(known_on))
    if format != "terminal":
        print_json(found, format)
        return
    show_case(found, console())
    if own := found["break"]:
        state = own["status"].replace("_", " ") + f" as {own['verdict']} by an override" * bool(
            own["overridden_from"]
        )
        line = f"Break: {state}; opened on {own['opened_on']}; owner {own['owner'] or 'nobody'}"
        console().print(text(line, "bold"), "", sep="\n")
    for note in found["notes"]:
        claims = [
            f"{e['subject']} {e['effect']} {e['day'] or 'undated'} ({e['confidence']:.0%})"
            for e in note["claims"]
        ]
        note["claims"] = (claims or ["none"]) + ["may be read another way"] * note[
            "has_other_reading"
        ]
        note["read_by"] = (note["read_by"] or "nobody").partition(" ")[0]
    if found["notes"]:
        print_rows(found["notes"], format, "note desk text claims read_by", "")
        console().print()
    print_rows(found["history"], format, "event at by kind details", "")


@app.command()
def position(
    store: common.Store,
    merchant: common.Name = None,
    as_at: common.Day = None,
    events: Annotated[bool, typer.Option("--events", help="List the events that it sums.")] = False,
    format: options.Rows = "terminal",
    limit: options.Limit = 50,
) -> None:
    """Show each merchant's held and spendable position."""
    from chargebook.desk import balances

    with at_desk(store) as desk:
        rows = (balances.events if events else balances.balances)(
            desk, merchant, common.day_of(as_at)
        )
    columns = "merchant currency held spendable credits_written_off debits_written_off"
    columns = "day merchant case kind cause currency held spendable" if events else columns
    print_rows(rows, format, columns, "Nothing is posted.", limit)
