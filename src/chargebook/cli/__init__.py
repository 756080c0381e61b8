"""The command line: parse, call one use case, render."""

from chargebook.cli.commands import app


def main() -> None:
    app(prog_name="chargebook")
