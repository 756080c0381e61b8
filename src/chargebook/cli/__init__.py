"""The command line: parse, call one use case, render."""

import atexit
import gc
import io
import signal
import sys

from chargebook.cli.commands import app


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    # Stopped as by Ctrl-C, a command removes what it has not finished writing.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Collecting garbage on the way out frees nothing of use, and is an eighth of a short run.
    atexit.register(gc.freeze)
    app(prog_name="chargebook")
