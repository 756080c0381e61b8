"""Bytes as text."""

from pathlib import Path

from bs4 import UnicodeDammit


def read_text(path: Path) -> str:
    """The file in any encoding that Windows or a spreadsheet saves, with `\\n` ending each line."""
    encodings = ["utf-8", "windows-1252", "latin-1"]
    text = UnicodeDammit(path.read_bytes() or b"\n", user_encodings=encodings).unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def legible(value: object) -> str:
    """File names and JSON strings can hold half a character, which no table can."""
    return str(value).encode(errors="replace").decode()
