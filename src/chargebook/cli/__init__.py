"""The command line: parse, call one use case, render."""

import io
import sys

from chargebook.cli.commands import app


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    app(prog_name="chargebook")
