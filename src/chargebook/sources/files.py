"""Finds the user's files, and reads each as what its content shows it to be."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from chargebook.book.errors import InputError, Problem, unreadable
from chargebook.sources import register as registers
from chargebook.sources.delimited import read_delimited
from chargebook.sources.layout import TABLES, Layout, RawTable
from chargebook.sources.pack import Pack, is_pack, parse_pack
from chargebook.sources.parquet import read_parquet
from chargebook.sources.processors import PROCESSORS
from chargebook.sources.processors.documents import is_json, read_documents
from chargebook.sources.text import (
    JSON,
    legible,
    read_text,
    read_top,
    require_fit_size,
    stretches,
    version_of,
)

READ = {"", ".txt", ".csv", ".tsv", ".tab", ".psv", ".dat", ".parquet", ".pq", *JSON}
READ |= {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
PARQUET_START = b"PAR1"
_NEVER_DATA = {".html", ".md", ".toml", ".pdf", ".png", ".jpg", ".py"}
_MARKERS = re.compile("|".join(each.marker for each in PROCESSORS.values()))

Content = Pack | RawTable | Problem | InputError | None
"""None stands for a file that is nothing known."""


def files_in(paths: Sequence[Path]) -> dict[Path, str]:
    """Each file once, with its group: its folder, or all the files that were named."""
    found: dict[Path, tuple[Path, str]] = {}
    for path in paths:
        if not path.is_dir():
            found.setdefault(path.resolve(), (path, "the files given"))
            continue
        for file in sorted(path.rglob("*"), key=_naturally):
            is_hidden = any(
                part.startswith((".", "~$", "__")) for part in file.relative_to(path).parts
            )
            if file.suffix.lower() not in _NEVER_DATA and not is_hidden and file.is_file():
                found.setdefault(file.resolve(), (file, legible(file.parent)))
    return dict(found.values())


def _naturally(path: Path) -> list[str | int]:
    """`postings-2` before `postings-10`: the order of files is ledger order too."""
    return [
        int(part) if n % 2 else part
        for n, part in enumerate(re.split(r"([0-9]+)", str(path).lower()))
    ]


def read(path: Path, layouts: Sequence[Layout], *, lazily: bool = False) -> Iterator[Content]:
    """`lazily` leaves the rows of the five tables in their files until they are asked for."""
    source = legible(path)
    try:
        require_fit_size(path)
        version = version_of(path)
        with path.open("rb") as file:
            start = file.read(4)
        if start in WORKBOOK_STARTS:
            from chargebook.sources.workbook import read_workbook

            yield from read_workbook(path, source, layouts)
        elif start == PARQUET_START:
            yield read_parquet(path, source, layouts)
        elif is_json(top := read_top(path)) or path.suffix.lower() in JSON:
            yield from _documents(read_text(path), path)
        elif is_pack(top):
            yield parse_pack(read_text(path), source)
        else:
            texts = partial(stretches, path, source, version)
            raw = read_delimited(top, texts, source, [path.stem], layouts)
            yield raw if raw is None or (lazily and raw.name in TABLES) else raw.read()
    except OSError as error:
        yield unreadable(source, error)
    except InputError as error:
        yield error


def _documents(text: str, path: Path) -> Sequence[RawTable | None]:
    if not _MARKERS.search(text):
        return [] if not text.strip() and path.name.lower() != registers.NAME else [None]
    claims = [each.claim for each in PROCESSORS.values()]
    return read_documents(text, legible(path), claims) or [None]
