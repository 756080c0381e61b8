"""What the commands on a store share: options, the signed-in desk, and output."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from chargebook.cli.options import setting

if TYPE_CHECKING:
    from chargebook.desk.access import Desk
    from chargebook.desk.breaks import Filter

Store = Annotated[str, setting("store", "A file's path, or a postgresql:// URL.", metavar="URL")]
AnyStore = Annotated[
    str | None, setting("store", "A file's path, or a postgresql:// URL.", metavar="URL")
]
Key = Annotated[
    Path | None,
    setting("signing_key", "The private key; made on first use if there is none.", metavar="FILE"),
]
Rows = Annotated[Literal["terminal", "jsonl", "json", "csv"], typer.Option(case_sensitive=False)]
Object = Annotated[Literal["terminal", "json", "jsonl"], typer.Option(case_sensitive=False)]
Limit = Annotated[int, typer.Option(min=0, metavar="N", help="Listed in a terminal; 0 for all.")]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")]
Case = Annotated[str, typer.Argument(metavar="CASE")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why, for the record.")]
Day = Annotated[str | None, typer.Option(metavar="DAY")]

Cases = Annotated[list[str] | None, typer.Argument(metavar="[CASE]...", show_default=False)]
Verdicts = Annotated[
    list[str] | None, typer.Option("--verdict", metavar="NAME", help="May be repeated.")
]
Owner = Annotated[str | None, typer.Option(metavar="NAME", help="An account, me or nobody.")]
Name = Annotated[str | None, typer.Option(metavar="NAME")]
Currency = Annotated[str | None, typer.Option(metavar="CODE")]
Age = Annotated[int | None, typer.Option(min=0, max=36500, metavar="DAYS")]
Amount = Annotated[str | None, typer.Option(metavar="AMOUNT", help="Of the gap, either way.")]
All = Annotated[bool, typer.Option("--all", help="Every open break.")]

_FIGURES = {
    *("gap_amount", "credit_owed", "age_days", "held", "spendable", "limit", "opening", "new"),
    *("cleared", "written_off", "closing", "credits_written_off", "debits_written_off"),
}
_PROSE = {"why", "what", "reason", "details", "text", "files", "source", "scopes", "claims"}


def group(help_: str) -> typer.Typer:
    return typer.Typer(no_args_is_help=True, help=help_, rich_markup_mode=None)


@contextmanager
def at_desk(location: str, *, create: bool = False) -> Iterator["Desk"]:
    from chargebook.cli import running
    from chargebook.desk.access import Desk
    from chargebook.store.database import opened

    with running.guarded(None), opened(location, create=create) as store:
        saved = session_file(store.name)
        token = saved.read_text(errors="replace") if os.access(saved, os.R_OK) else None
        yield Desk(store, os.environ.get("CHARGEBOOK_TOKEN") or token)


def session_file(store: str) -> Path:
    from platformdirs import user_config_path

    name = hashlib.sha256(store.encode(errors="replace")).hexdigest()[:32]
    return user_config_path("chargebook") / "sessions" / name


def day_of(text: str | None) -> date | None:
    from chargebook.book.calendar import one_day

    return None if text is None else one_day(text)


def filter_of(given: dict[str, Any]) -> "Filter":
    """A command that changes breaks has `all_`, and does not take no filter to mean every one."""
    from chargebook.book.errors import ChargebookError
    from chargebook.desk.breaks import Filter

    names = [each.name for each in fields(Filter)]
    # A script's unset variable arrives as an empty text, which must not come to mean every break.
    if empty := [each for each in names if given.get(each) == ""]:
        raise ChargebookError(f"--{empty[0].replace('_', '-')} is empty; give it a value.")
    wanted = Filter(**{each: given[each] for each in names if given.get(each) is not None})
    if wanted == Filter() and not given.get("all_", True):
        raise ChargebookError("Name some cases, give a filter, or pass --all.")
    return wanted


def say(text: str, severity: str = "") -> None:
    from chargebook.cli import messages

    messages.say(text, severity)


def print_json(value: object, format_: str) -> None:
    typer.echo(json.dumps(value, indent=1 if format_ == "json" else None, default=str))


def print_rows(
    rows: Sequence[dict[str, Any]], format_: str, columns: str, empty: str, limit: int = 0
) -> None:
    """A terminal shows only `columns`, which are parted by spaces."""
    from chargebook.cli.running import console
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


def beside(desk: "Desk", output: Path, key: Path | None = None) -> Path:
    """The output's path, unless writing it would destroy a store, a backup, a key or a sign-in."""
    from chargebook.book.errors import OutputError
    from chargebook.store.signing import key_path

    target, ours = output.resolve(), (key_path(key), key_path(None), session_file(desk.store.name))
    database = Path(re.sub("-(?:wal|shm|journal)$", "", str(target)))
    if target in map(Path.resolve, ours) or is_precious(target) or is_precious(database):
        raise OutputError(f"{output} belongs to a store, a backup or a key; choose another name.")
    return output


def is_precious(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return bool(
                    re.match(rb"SQLite format 3\0|-+BEGIN [A-Z ]*PRIVATE KEY", file.read(64))
                )
    return False
