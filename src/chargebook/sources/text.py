"""Bytes as text."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from bs4 import UnicodeDammit

_BASE: ContextVar[Path | None] = ContextVar("base", default=None)


def read_text(path: Path) -> str:
    """The file in any encoding that Windows or a spreadsheet saves, with `\\n` ending each line."""
    encodings = ["utf-8", "windows-1252", "latin-1"]
    text = UnicodeDammit(path.read_bytes() or b"\n", user_encodings=encodings).unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def legible(value: object) -> str:
    """File names and JSON strings can hold half a character, which no table can."""
    if isinstance(value, Path) and (base := _BASE.get()) and value.is_relative_to(base):
        value = "The files" if value == base else value.relative_to(base)
    return str(value).encode(errors="replace").decode()


@contextmanager
def relative_to(folder: Path) -> Iterator[None]:
    """Meanwhile, `legible` names the folder's files without it."""
    token = _BASE.set(folder)
    try:
        yield
    finally:
        _BASE.reset(token)
