"""A request's text, from a file or standard input."""

import re
import sys
from contextlib import nullcontext
from pathlib import Path

from chargebook.book.decoding import decoded
from chargebook.book.errors import ChargebookError
from chargebook.sources.text import legible

MOST_BYTES = 40_000
_CONTROLS = re.compile("[\x01-\x08\x0e-\x1a\x1c-\x1f]")


def read_request(path: Path) -> str:
    """`-` is standard input. Nothing past the limit is read, so an endless pipe is refused too."""
    is_piped = str(path) == "-"
    name = "Standard input" if is_piped else legible(path)
    try:
        with nullcontext(sys.stdin.buffer) if is_piped else path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise ChargebookError(f"{name} cannot be read: {error.strerror}.") from error
    text = decoded(data)
    if "\0" in text or text.startswith("%PDF-") or len(_CONTROLS.findall(text)) > len(text) / 20:
        raise ChargebookError(f"{name} is not text. Save the request as plain text or Markdown.")
    if len(data) > MOST_BYTES:
        raise ChargebookError(
            f"{name} is over the limit of {MOST_BYTES:,} bytes. Audit one piece of work at a time."
        )
    return text
