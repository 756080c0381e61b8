"""What takes two people: overrides, write-offs, journals and periods."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from chargebook.cli import options
from chargebook.cli.desk import common
from chargebook.cli.desk.common import at_desk
from chargebook.cli.printing import print_json, print_rows, say

if TYPE_CHECKING:
    from chargebook.desk.breaks import Filter
    from chargebook.pipeline.settings import Settings

app = typer.Typer()
propose = options.group("Propose something for a second person to approve.")
journal = options.group("Export the journals that people have approved.")
period = options.group("Show, close and reopen periods.")
for name, each in {"propose": propose, "journal": journal, "period": period}.items():
    app.add_typer(each, name=name)

_Numbers = Annotated[list[int], typer.Argument(metavar="PROPOSAL...")]
_Date = Annotated[
    str | None, typer.Option(metavar="DAY", help="The day it counts on; today if not given.")
]
_Lines = Annotated[list[str], typer.Option(metavar="ACCOUNT=AMOUNT", help="May be repeated.")]


def _proposed(*numbers: int) -> None:
    typer.echo(" ".join(map(str, numbers)))
    say("Proposed. A second person can pass that to `chargebook approve`.")


@propose.command()
def override(
    case: common.Case,
    store: common.Store,
    verdict: Annotated[str, typer.Option(metavar="NAME", help="RECONCILED, or an exception.")],
    reason: options.Reason,
    date: _Date = None,
) -> None:
    """Put another verdict in place of the engine's, until the case changes."""
    from chargebook.desk import proposals

    with at_desk(store) as desk:
        _proposed(proposals.override(desk, case, verdict, reason, common.day_of(date)))


@propose.command("write-off")
@common.with_filter
def write_off(
    store: common.Store,
    code: Annotated[
        str,
        typer.Option(
            "--code",
            metavar="CODE",
            help="small-balance, uneconomic, time-barred, unrecoverable or goodwill.",
        ),
    ],
    cases: common.Cases = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT")] = None,
    date: _Date = None,
    all_: common.All = False,
    *,
    wanted: "Filter",
) -> None:
    """Write off some breaks, or all the released ones that fit a filter."""
    from chargebook.desk import proposals

    with at_desk(store) as desk:
        _proposed(*proposals.write_off(desk, wanted, code, reason, common.day_of(date)))


@propose.command()
def reversal(
    case: common.Case, store: common.Store, reason: options.Reason, date: _Date = None
) -> None:
    """Reverse a case's write-off, which opens its break again."""
    from chargebook.desk import proposals

    with at_desk(store) as desk:
        _proposed(proposals.reversal(desk, case, reason, common.day_of(date)))


@propose.command("journal")
def propose_journal(
    case: common.Case,
    store: common.Store,
    debit: _Lines,
    credit: _Lines,
    memo: Annotated[str, typer.Option(metavar="TEXT")],
    currency: options.Currency = None,
    date: _Date = None,
) -> None:
    """Propose a balanced journal for a case."""
    from chargebook.desk import proposals

    if wrong := [each for each in (*debit, *credit) if "=" not in each]:
        raise typer.BadParameter(f"write {wrong[0]!r} like Expenses:Disputes=15.00")
    debits, credits = ([e.rpartition("=")[::2] for e in side] for side in (debit, credit))
    with at_desk(store) as desk:
        _proposed(
            proposals.journal(desk, case, debits, credits, memo, currency, common.day_of(date))
        )


@app.command()
def proposals(
    store: common.Store,
    status: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="pending, approved, rejected, lapsed, exported, reversed or all."
        ),
    ] = "pending",
    format: options.Rows = "terminal",
) -> None:
    """List what awaits a second person."""
    from chargebook.desk.proposals import listed

    with at_desk(store) as desk:
        rows = listed(desk, status)
    more = " status decided_by" * (status != "pending")
    print_rows(
        rows, format, f"proposal case what reason day proposed_by{more}", "No proposal fits."
    )


@app.command()
@options.with_settings(*options.LOCAL_MODEL, *options.CALLS)
def approve(
    numbers: _Numbers, store: common.Store, signing_key: common.Key = None, *, settings: "Settings"
) -> None:
    """Approve other people's proposals: all of them, or none. A new reader then reads the notes."""
    from chargebook.desk import approving

    with at_desk(store) as desk:
        for each in approving.approve(desk, numbers, signing_key, settings):
            say(f"Approved. {each}.")


@app.command()
def reject(numbers: _Numbers, store: common.Store, reason: options.Reason) -> None:
    """Reject proposals or take back your own. An approved journal can go until it is exported."""
    from chargebook.desk import approving

    with at_desk(store) as desk:
        approving.reject(desk, numbers, reason)
    say("Rejected.")


@app.command()
def limits(
    store: common.Store,
    set_: Annotated[
        tuple[str, str, str] | None, typer.Option("--set", metavar="ROLE AMOUNT CURRENCY")
    ] = None,
    format: options.Rows = "terminal",
) -> None:
    """Show or set the most that a role may write off on one case. Any other currency's is zero."""
    from chargebook.desk import limits

    with at_desk(store) as desk:
        if set_:
            limits.set_limit(desk, *set_)
        print_rows(limits.listed(desk), format, "role currency limit", "")


@journal.command()
def export(
    store: common.Store,
    output: common.Output,
    format: Annotated[
        Literal["csv", "xlsx", "netsuite", "beancount"] | None,
        typer.Option(case_sensitive=False, help="That of the extension, if not given."),
    ] = None,
    layout: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own columns and accounts, as TOML.")
    ] = None,
    again: Annotated[
        int | None,
        typer.Option(metavar="EXPORT", min=1, max=2**53, help="Write a lost export's file again."),
    ] = None,
) -> None:
    """Write the approved journals that have not been exported. Nothing is posted."""
    from chargebook.desk import journals
    from chargebook.reports.journals import format_of, load_layout

    with at_desk(store) as desk:
        number, count = journals.export(
            desk, common.beside(desk, output), format_of(output, format), load_layout(layout), again
        )
    say(f"Wrote export {number} to {output}. Journals in it: {count:,}.")


def _print_statement(found: dict[str, Any], format_: str) -> None:
    if format_ != "terminal":
        print_json(found, format_)
        return
    typer.echo(f"From {found['from'] or 'the start'} to {found['until']}: {found['status']}")
    columns = "currency measure opening new cleared written_off closing"
    print_rows(found["lines"], format_, columns, "No break was open in it.")


@period.command()
def show(
    store: common.Store,
    period: Annotated[
        str | None, typer.Argument(help="A month, or a last day; today if not given.")
    ] = None,
    format: options.Object = "terminal",
) -> None:
    """Show opening + new - cleared - written off = closing, for each currency."""
    from chargebook.desk import statements

    with at_desk(store) as desk:
        _print_statement(statements.show(desk, period), format)


@period.command()
def close(
    period: Annotated[str, typer.Argument(help="A month such as 2026-05, or its last day.")],
    store: common.Store,
) -> None:
    """Propose to close the books up to a day. Approval signs and locks the statement."""
    from chargebook.desk import proposals

    with at_desk(store) as desk:
        _proposed(proposals.close(desk, period))


@period.command()
def reopen(store: common.Store, reason: options.Reason) -> None:
    """Propose to reopen the last closed period."""
    from chargebook.desk import proposals

    with at_desk(store) as desk:
        _proposed(proposals.reopen(desk, reason))
