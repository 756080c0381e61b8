"""Files that are small enough to be read whole."""

from pathlib import Path

from chargebook.book import limits
from chargebook.book.decoding import decoded
from chargebook.book.errors import ChargebookError
from chargebook.sources.text import legible


def read_bytes(path: Path, most_bytes: int) -> bytes:
    """It is read once, and not past the limit, so it may be a pipe."""
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise ChargebookError(f"{path} cannot be read: {error.strerror}.") from error
    limits.require_within(legible(path), "the file", len(data), most_bytes, "bytes")
    return data


def read_text(path: Path, most_bytes: int) -> str:
    return decoded(read_bytes(path, most_bytes))
