"""What the commands on a store share: options, the signed-in desk, and care for its files."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from chargebook.cli import options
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
Output = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")]
Case = Annotated[str, typer.Argument(metavar="CASE")]
Day = Annotated[str | None, typer.Option(metavar="DAY")]

Cases = Annotated[list[str] | None, typer.Argument(metavar="[CASE]...", show_default=False)]
_Verdicts = Annotated[
    list[str] | None, typer.Option("--verdict", metavar="NAME", help="May be repeated.")
]
_Owner = Annotated[str | None, typer.Option(metavar="NAME", help="An account, me or nobody.")]
Name = Annotated[str | None, typer.Option(metavar="NAME")]
_Age = Annotated[int | None, typer.Option(min=0, max=36500, metavar="DAYS")]
_Amount = Annotated[str | None, typer.Option(metavar="AMOUNT", help="Of the gap, either way.")]
All = Annotated[bool, typer.Option("--all", help="Every open break.")]


@contextmanager
def at_desk(location: str, *, create: bool = False) -> Iterator["Desk"]:
    from chargebook.desk.access import Desk
    from chargebook.store.database import opened

    with opened(location, create=create) as store:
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


def _filter_of(given: dict[str, Any]) -> "Filter":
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


with_filter = options.expanding(
    "wanted",
    _filter_of,
    {"verdicts": _Verdicts, "owner": _Owner, "merchant": Name, "currency": options.Currency}
    | {"min_age": _Age, "min_amount": _Amount, "max_amount": _Amount},
)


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
