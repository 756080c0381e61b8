"""The one place where an error becomes a message and an exit status, and a warning a message."""

import logging
from typing import Any

import typer
from typer.core import TyperGroup

from chargebook.book.errors import ChargebookError, InputError
from chargebook.cli.printing import explain, say


class Explaining(TyperGroup):
    """The root of all the commands. Our own errors end any of them with exit status 2."""

    def invoke(self, ctx: Any) -> Any:
        log, handler = logging.getLogger("chargebook"), _Warnings()
        log.addHandler(handler)
        try:
            return super().invoke(ctx)
        except InputError as error:
            from chargebook.cli.messages import list_problems

            list_problems(error.problems)
            raise typer.Exit(2) from error
        except ChargebookError as error:
            explain(error, "error")
            raise typer.Exit(2) from error
        finally:
            log.removeHandler(handler)


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), "warning")
