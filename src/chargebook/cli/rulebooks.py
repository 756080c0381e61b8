"""The commands about rulebooks. Nothing heavy is imported until one runs."""

import json
from typing import Annotated, Literal

import typer

from chargebook.cli import options
from chargebook.cli.printing import console

app = options.group("List, read and check rulebooks.")

_Name = Annotated[str, typer.Argument(metavar="NAME|FILE", help="A built-in one, or your own.")]
_Format = Annotated[Literal["terminal", "json"], typer.Option(case_sensitive=False)]


@app.command("list")
def list_(format: _Format = "terminal") -> None:
    """List the built-in rulebooks."""
    from chargebook.reports import rulebooks
    from chargebook.rulebook.library import BUILT_IN
    from chargebook.rulebook.model import load_rulebook

    found = [load_rulebook(name) for name in sorted(BUILT_IN)]
    if format == "json":
        typer.echo(json.dumps([e.model_dump(include={"name", "title", "source"}) for e in found]))
    else:
        console().print(rulebooks.listing(found))


@app.command()
def show(name: _Name, format: _Format = "terminal") -> None:
    """Print a rulebook as tables, with all that it takes from the one that it extends."""
    from chargebook.reports import rulebooks
    from chargebook.rulebook.model import load_rulebook

    rulebook = load_rulebook(name)
    if format == "json":
        typer.echo(json.dumps(rulebook.model_dump(mode="json", by_alias=True)))
    else:
        rulebooks.show(rulebook, console())


@app.command()
def check(name: _Name) -> None:
    """Name the mistakes in a rulebook. Exits 1 if it has any, and 2 if it cannot be found."""
    from chargebook.book.errors import RulebookError
    from chargebook.reports.plain import inert
    from chargebook.rulebook.library import path_of
    from chargebook.rulebook.model import load_rulebook

    path = path_of(name)
    try:
        typer.echo(inert(f"{load_rulebook(path).name} has no mistakes."))
    except RulebookError as error:
        typer.echo("\n".join(map(inert, str(error).split("\n"))))
        raise typer.Exit(1) from error
