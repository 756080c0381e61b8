"""The commands that fetch from a processor. Nothing heavy is imported until one runs."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from chargebook.cli import options
from chargebook.cli.printing import say

app = options.group("Fetch disputes from a processor, changing nothing there.")


@app.command()
def stripe(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where to write the two files.")
    ] = Path("stripe"),
    since: Annotated[
        str | None,
        typer.Option(metavar="DAY", help="Only what was created on or after this day, in UTC."),
    ] = None,
    account: Annotated[
        str | None, typer.Option(metavar="ID", help="A connected account to read (acct_...).")
    ] = None,
    api_base: Annotated[
        str | None,
        typer.Option(
            envvar="STRIPE_API_BASE", metavar="URL", help="The API's address, if not Stripe's."
        ),
    ] = None,
    restart: Annotated[
        bool, typer.Option("--restart", help="Drop an unfinished pull and start again.")
    ] = False,
) -> None:
    """Copy disputes and their balance transactions from Stripe, without cardholder data.

    The key comes from STRIPE_API_KEY. If a pull is cut short, the same command goes on with it.
    """
    from chargebook.book.calendar import one_day
    from chargebook.book.errors import ChargebookError
    from chargebook.reports.plain import counted
    from chargebook.sources.pulling import access, draft

    day = None if since is None else one_day(since)
    try:
        from chargebook.sources.pulling.pull import pull
    except ModuleNotFoundError as error:
        raise ChargebookError(
            "Pulling from Stripe needs the stripe extra: pip install '.[stripe]' in a clone."
        ) from error
    allowed = access.access_to(api_base, account)
    try:
        pulled = pull(allowed, output, day, restart=restart, tell=say)
    except (access.PullError, KeyboardInterrupt) as error:
        if draft.exists(output):
            again = "the command without --restart" if restart else "the same command"
            advice = f"The pages so far are kept, and {again} goes on from them."
            if isinstance(error, access.PullError):
                raise access.PullError(f"{error}\n{advice}") from None
            say(advice)
        raise
    disputes = counted(pulled.disputes, "dispute")
    say(f"Wrote {disputes} and {counted(pulled.transactions, 'balance transaction')} to {output}")
    say(f"\N{RIGHTWARDS ARROW} Next: chargebook reconcile {shlex.quote(str(output))}")
