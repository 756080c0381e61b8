"""The commands on a store. Nothing heavy is imported until one runs."""

import typer

from chargebook.cli.desk import approving, daily, importing, people, proof, reviewing


def add_to(app: typer.Typer) -> None:
    for module in (importing, daily, reviewing, approving, people, proof):
        app.add_typer(module.app)
