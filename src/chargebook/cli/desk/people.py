"""Accounts, signing in, and tokens."""

import os
import sys
from datetime import timedelta
from typing import Annotated, Literal

import typer

from chargebook.cli import options
from chargebook.cli.desk import common
from chargebook.cli.desk.common import at_desk
from chargebook.cli.printing import print_rows, say

app = typer.Typer()
user = options.group("Add and change accounts.")
token = options.group("Make, list and revoke tokens for scripts.")
app.add_typer(user, name="user")
app.add_typer(token, name="token")

_Name = Annotated[str, typer.Argument(metavar="NAME")]
_Roles = Literal["analyst", "approver", "auditor", "admin"]


def _password(prompt: str, *, is_new: bool = False) -> str:
    """Asked for on a terminal, and otherwise a line of standard input. Never a flag."""
    if sys.stdin.isatty():
        return str(typer.prompt(prompt, hide_input=True, confirmation_prompt=is_new, err=True))
    return sys.stdin.readline(4096).rstrip("\r\n")


@user.command()
def add(
    name: _Name,
    store: common.Store,
    role: Annotated[_Roles, typer.Option(case_sensitive=False)],
    sso: Annotated[
        bool, typer.Option("--sso", help="No password: they sign in through your provider.")
    ] = False,
) -> None:
    """Add an account. The first is an admin, and from then on everybody signs in."""
    from chargebook.desk import people

    with at_desk(store, create=True) as desk:
        people.add(desk, name, role, None if sso else _password("Their password", is_new=True))
    say(f"Added {name}, who can now {'use single sign-on' if sso else 'run `chargebook login`'}.")


@user.command("set")
def set_(
    name: _Name,
    store: common.Store,
    role: Annotated[_Roles | None, typer.Option(case_sensitive=False)] = None,
    disabled: Annotated[bool | None, typer.Option("--disable/--enable")] = None,
    reset_password: Annotated[bool, typer.Option("--reset-password")] = False,
) -> None:
    """Change an account's role, disable it, or give it a new password."""
    from chargebook.desk import people

    if role is None and disabled is None and not reset_password:
        raise typer.BadParameter("give --role, --disable, --enable or --reset-password")
    with at_desk(store) as desk:
        password = _password("Their new password", is_new=True) if reset_password else None
        people.change(desk, name, role=role, is_disabled=disabled, password=password)
    say(f"Changed {name}.")


@user.command()
def password(name: _Name, store: common.Store) -> None:
    """Change your own password, which revokes your tokens."""
    from chargebook.desk import people

    with at_desk(store) as desk:
        old, new = _password("Password"), _password("New password", is_new=True)
        people.change_own_password(desk.store, name, old, new)
    say("Changed. Sign in again.")


@user.command("list")
def list_users(store: common.Store, format: options.Rows = "terminal") -> None:
    """List the accounts."""
    from chargebook.desk import people

    with at_desk(store) as desk:
        print_rows(people.listed(desk), format, "name role disabled", "The store has no accounts.")


@app.command()
def login(name: _Name, store: common.Store) -> None:
    """Sign in to a store for 12 hours."""
    from chargebook.book.errors import OutputError
    from chargebook.desk import people
    from chargebook.reports import files

    with at_desk(store) as desk:
        issued = people.sign_in(desk.store, name, _password("Password"))
        path = common.session_file(desk.store.name)
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise OutputError(f"{path} cannot be written: {error.strerror}.") from error
        with files.replacing(path, mode=0o600) as file:
            file.write(issued.encode())
    say(f"Signed in as {name}.")
    if os.environ.get("CHARGEBOOK_TOKEN"):
        say("CHARGEBOOK_TOKEN is set, and is used in place of this.", "warning")


@app.command()
def logout(store: common.Store) -> None:
    """Sign out, and revoke the token in use."""
    from chargebook.desk import people

    with at_desk(store) as desk:
        common.session_file(desk.store.name).unlink(missing_ok=True)
        people.revoke(desk)
    say("Signed out.")


@token.command()
def create(
    name: _Name,
    store: common.Store,
    scope: Annotated[
        list[str],
        typer.Option(
            metavar="NAME",
            help="read, import, work, propose, export, approve or admin. May be repeated.",
        ),
    ],
    days: Annotated[int, typer.Option(min=1, max=366)] = 30,
) -> None:
    """Print a new token of your own, for CHARGEBOOK_TOKEN. It is shown only this once."""
    from chargebook.desk import people

    with at_desk(store) as desk:
        typer.echo(people.sign_in(desk.store, name, _password("Password"), scope, timedelta(days)))


@token.command("list")
def list_tokens(store: common.Store, format: options.Rows = "terminal") -> None:
    """List the live tokens."""
    from chargebook.desk import people

    with at_desk(store) as desk:
        print_rows(people.tokens(desk), format, "token account expires scopes", "No token is live.")


@token.command()
def revoke(number: Annotated[int, typer.Argument(metavar="TOKEN")], store: common.Store) -> None:
    """Revoke a token, by its number in the list."""
    from chargebook.desk import people

    with at_desk(store) as desk:
        people.revoke(desk, number)
    say("Revoked.")
