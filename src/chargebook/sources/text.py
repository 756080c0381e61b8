"""Bytes as text."""

from pathlib import Path

from charset_normalizer import from_path

from chargebook.book.errors import InputError, Problem


def read_text(path: Path) -> str:
    """The file in any encoding that Windows or a spreadsheet saves, with `\\n` ending each line."""
    match = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
    if match is None:
        raise InputError([Problem(str(path), None, "this is not text; save it as UTF-8")])
    return str(match).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
