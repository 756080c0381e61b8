"""Bytes as text."""

from bs4 import UnicodeDammit


def decoded(data: bytes) -> str:
    """From any encoding that Windows or a spreadsheet saves, with `\\n` ending each line."""
    encodings = ["utf-8", "windows-1252", "latin-1"]
    text = UnicodeDammit(data or b"\n", user_encodings=encodings).unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
