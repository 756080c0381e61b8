"""Files at URLs, through fsspec."""

import re
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from chargebook.book.errors import ChargebookError, OutputError
from chargebook.sources.text import relative_to


def is_url(place: str) -> bool:
    return re.match(r"\w{2,}://", place) is not None


def shown(url: str) -> str:
    """Without a password or a signed query."""
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", url)


def located(url: str) -> tuple[Any, str]:
    """A file system, and a path in it."""
    import fsspec

    system, path = fsspec.url_to_fs(url)
    return system, path.rstrip("/")


@contextmanager
def failing_as(error_type: type[ChargebookError], url: str, verb: str) -> Iterator[None]:
    try:
        yield
    except ChargebookError:
        raise
    except Exception as error:  # Each store's driver raises errors of its own.
        cause = "it is not there" if isinstance(error, FileNotFoundError) else shown(str(error))
        raise error_type(f"{shown(url)} cannot be {verb}: {cause}") from error


@contextmanager
def fetched(places: Sequence[str]) -> Iterator[list[Path]]:
    """Each place as a local path. Meanwhile, a copy is named by its path in its own store."""
    if not any(map(is_url, places)):
        yield list(map(Path, places))
        return
    with tempfile.TemporaryDirectory() as scratch, relative_to(Path(scratch)):
        yield [_copy(each, Path(scratch)) if is_url(each) else Path(each) for each in places]


def _copy(url: str, folder: Path) -> Path:
    parts = re.split(r"[/\\:]", shown(url).partition("://")[2])
    copy = folder.joinpath(*(each for each in parts if each.strip(".")))
    with failing_as(ChargebookError, url, "read"):
        system, path = located(url)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if system.isdir(path):
            copy.mkdir(exist_ok=True)
            system.get(f"{path}/", str(copy), recursive=True)
        else:
            system.get_file(path, str(copy))
    return copy


@contextmanager
def delivered(url: str, inputs: Sequence[str]) -> Iterator[Path]:
    """A local path to write. The file then reaches the URL, if it is one, whole or not at all."""
    # A report knows its local inputs, but of those at a URL it has seen only copies.
    if any(_in_full(url).startswith(_in_full(each)) for each in filter(is_url, inputs)):
        raise OutputError(f"{shown(url)} is among the inputs; choose another place.")
    if local := _local(url):
        yield local
        return
    with failing_as(OutputError, url, "written"):
        system, path = located(url)
    folder, slash, name = path.rpartition("/")
    unfinished = f"{folder}{slash}.{name}.{uuid.uuid4().hex[:8]}.part"
    with tempfile.TemporaryDirectory() as scratch:
        yield Path(scratch, "report")
        try:
            with failing_as(OutputError, url, "written"):
                system.put_file(str(Path(scratch, "report")), unfinished)
                system.mv(unfinished, path)
        finally:
            with suppress(Exception):
                system.rm_file(unfinished)


def _local(place: str) -> Path | None:
    if place.startswith(("file://", "local://")):
        return Path(located(place)[1])
    return None if is_url(place) else Path(place)


def _in_full(place: str) -> str:
    """One spelling for each place on this machine, with a slash to end its last name."""
    local = _local(place)
    return (local.resolve().as_uri() if local else place).rstrip("/") + "/"
