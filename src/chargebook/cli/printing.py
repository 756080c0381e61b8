"""Data on standard output, and words on standard error. Nothing heavy is imported until then."""

import json
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    from rich.console import Console

_PIPED_WIDTH = 120
_STYLES = {"error": "red", "warning": "yellow"}
_FIGURES = {
    *("gap_amount", "credit_owed", "age_days", "held", "spendable", "limit", "opening", "new"),
    *("cleared", "written_off", "closing", "credits_written_off", "debits_written_off"),
}
_PROSE = {"why", "what", "reason", "details", "text", "files", "source", "scopes", "claims"}


def console() -> "Console":
    from rich.console import Console

    made = Console(highlight=False)
    if not made.is_terminal:
        made.width = max(made.width, _PIPED_WIDTH)
    return made


def say(text: str, severity: str = "") -> None:
    from rich.console import Console
    from rich.text import Text

    from chargebook.reports.plain import inert

    label = Text(f"{severity}: " if severity else "", _STYLES.get(severity, ""))
    Console(stderr=True, soft_wrap=True).print(label.append(inert(text), "default"))


def explain(error: Exception, severity: str) -> None:
    for number, line in enumerate(str(error).split("\n")):
        say(line, "" if number else severity)


def print_json(value: object, format_: str) -> None:
    typer.echo(json.dumps(value, indent=1 if format_ == "json" else None, default=str))


def print_object(
    found: dict[str, Any], format_: str, show: Callable[[dict[str, Any], "Console"], None]
) -> None:
    if format_ == "terminal":
        show(found, console())
    else:
        print_json(found, format_)


def print_rows(
    rows: Sequence[dict[str, Any]], format_: str, columns: str, empty: str, limit: int = 0
) -> None:
    """A terminal shows only `columns`, which are parted by spaces."""
    from chargebook.reports import data, widgets

    if format_ in ("json", "jsonl"):
        for each in [rows] if format_ == "json" else rows:
            print_json(each, format_)
    elif format_ == "csv":
        import polars as pl

        names = list(rows[0]) if rows else columns.split()
        cells = [[_flat(value) or None for value in row.values()] for row in rows]
        frame = pl.DataFrame(cells, dict.fromkeys(names, pl.String), orient="row")
        sys.stdout.buffer.write(data.csv_bytes(frame, tuple(_FIGURES)))
    elif rows:
        names = columns.split()
        marks = (">" * (each in _FIGURES) + "*" * (each in _PROSE) for each in names)
        titles = (each.replace("_", " ").capitalize() for each in names)
        table = widgets.table(*map(str.__add__, marks, titles))
        for row in rows[: limit or None]:
            table.add_row(*(_cell(name, row[name]) for name in names))
        console().print(table)
        if more := len(rows) - table.row_count:
            say(f"…and {more:,} more. Pass --limit 0 for all.")
    else:
        say(empty)


def _flat(value: object) -> str:
    if isinstance(value, list):
        return "; ".join(map(_flat, value))
    if isinstance(value, dict):
        return " ".join(map(_flat, value.values()))
    return "" if value is None else str(value)


def _cell(name: str, value: Any) -> Any:
    from chargebook.reports import plain, widgets

    if name == "verdict" and value:
        return widgets.flag(value)
    if isinstance(value, bool):
        return "yes" * value
    return widgets.text(plain.grouped(str(value)) if name in _FIGURES and value else _flat(value))
