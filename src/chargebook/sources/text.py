"""A file's text, and its name."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from chargebook.book import limits
from chargebook.book.decoding import decoded
from chargebook.book.errors import InputError, Problem, unreadable

JSON = {".json", ".jsonl", ".ndjson"}
STRETCH_BYTES = 8 * limits.MB
_PROBE_BYTES = 65_536
Version = tuple[int, int]
_BASE: ContextVar[Path | None] = ContextVar("base", default=None)


def read_text(path: Path) -> str:
    require_fit_size(path)
    _require_short_lines(path)
    return decoded(path.read_bytes())


def read_top(path: Path) -> str:
    """Enough of a text to tell what it is."""
    require_fit_size(path)
    _require_short_lines(path)
    with path.open("rb") as file:
        return decoded(_stretch(file, 4 * _PROBE_BYTES))


def stretches(path: Path, source: str, version: Version) -> Iterator[str]:
    """The text of a file whose top was read at that `version`, in stretches of whole lines."""
    try:
        with path.open("rb") as file:
            while data := _stretch(file, STRETCH_BYTES):
                _require_unchanged(path, source, version)
                yield decoded(data)
        _require_unchanged(path, source, version)
    except OSError as error:
        raise InputError([unreadable(source, error)]) from error


def version_of(path: Path) -> Version:
    found = path.stat()
    return found.st_size, found.st_mtime_ns


def _require_unchanged(path: Path, source: str, version: Version) -> None:
    if version_of(path) != version:
        raise InputError([Problem(source, None, "the file changed while it was being read")])


def _stretch(file: BinaryIO, size: int) -> bytes:
    is_first, data = not file.tell(), file.read(size)
    # In UTF-16, which has a zero byte in every comma, a line does not end where a byte says so.
    return data + (file.read() if is_first and b"\0" in data else file.readline())


def require_fit_size(path: Path) -> None:
    size = path.stat().st_size
    limits.require_within(legible(path), "the file", size, limits.MOST_FILE_BYTES, "bytes")


def _require_short_lines(path: Path) -> None:
    """Before the file is in memory. JSON is often saved on one line, and is allowed more."""
    most = limits.MOST_JSON_LINE_BYTES if path.suffix.lower() in JSON else limits.MOST_LINE_BYTES
    if (size := path.stat().st_size) <= most:
        return
    with path.open("rb") as file:
        # A line past the limit would cover one of these places, and what follows it.
        for place in range(0, size, most // 2):
            file.seek(place)
            if not file.readline(min(_PROBE_BYTES, most // 2)).endswith(b"\n"):
                break
        else:
            return
        file.seek(0)
        start = blocks = 0
        while block := file.read(limits.MB):
            ends = [at for at in (block.find(b"\n"), block.find(b"\r")) if at >= 0]
            if blocks * limits.MB + min(ends, default=len(block)) - start > most:
                file.seek(0)
                row = 1 + sum(file.read(limits.MB).count(b"\n") for _ in range(blocks))
                raise limits.past(legible(path), "the line", most, "bytes", row)
            if ends:
                start = blocks * limits.MB + max(block.rfind(b"\n"), block.rfind(b"\r")) + 1
            blocks += 1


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
