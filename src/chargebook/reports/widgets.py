"""Tables and text for a terminal."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.table import Column, Table
from rich.text import Text

from chargebook.book.results import TONES
from chargebook.reports.plain import inert

_STYLES = {"good": "green", "held": "yellow", "quiet": "dim", "bad": "red"}


def table(*titles: str) -> Table:
    """A title's first character may be `>` to align right, or `*` for the prose that wraps."""
    columns = (
        Column(
            text(title.lstrip(">*")),
            justify="right" if title[0] == ">" else "left",
            overflow="fold",
            no_wrap=title[0] == ">",
            max_width=None if title[0] in ">*" else 36,
        )
        for title in titles
    )
    return Table(
        *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
    )


def text(value: object, style: str = "") -> Text:
    """Rich reads markup in strings, but not in `Text`."""
    return Text(inert(value), style)


def flag(word: str) -> Text:
    return Text(word, _STYLES[TONES.get(word, "bad")])


def filled(titles: Sequence[str], rows: Iterable[Iterable[object]]) -> Table:
    """A table whose cells are all plain text."""
    shown = table(*titles)
    for row in rows:
        shown.add_row(*map(text, row))
    return shown
