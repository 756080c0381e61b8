"""Chooses a file's format, and writes it whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from chargebook.book.errors import OutputError
from chargebook.reports import data
from chargebook.reports.parquet import write_parquet
from chargebook.reports.report import Report

FORMATS = ("jsonl", "json", "csv", "parquet", "xlsx", "html")
MOST_CASES = {"html": 20_000, "xlsx": 200_000}
_ALSO = {"ndjson": "jsonl", "htm": "html"}


def format_of(path: Path, otherwise: str | None = None) -> str:
    suffix = path.suffix.lower().removeprefix(".")
    found = _ALSO.get(suffix, suffix if suffix in FORMATS else otherwise)
    if found not in FORMATS:
        raise OutputError(
            f"{path} must end in one of: {', '.join('.' + each for each in FORMATS)}."
        )
    return found


def save(report: Report, format_: str, path: Path) -> None:
    if path.resolve() in report.inputs:
        raise OutputError(f"{path} is one of the inputs; choose another name.")
    with replacing(path) as file:
        write(report, format_, file)


def write(report: Report, format_: str, file: BinaryIO) -> None:
    if report.case_count > MOST_CASES.get(format_, report.case_count):
        raise OutputError(
            f"{format_.upper()} holds at most {MOST_CASES[format_]:,} cases, and this book has "
            f"{report.case_count:,}. Write CSV, JSONL or Parquet instead."
        )
    match format_:
        case "xlsx":
            from chargebook.reports.xlsx import write_xlsx

            write_xlsx(report, file)
        case "html":
            from chargebook.reports.html import write_html

            write_html(report, file)
        case "parquet":
            write_parquet(report, file)
        case _:
            {"jsonl": data.write_jsonl, "json": data.write_json, "csv": data.write_csv}[format_](
                report, file
            )


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """An interrupted run leaves any earlier file as it was."""
    target = path.resolve()
    # A device or a pipe cannot be replaced, only written to.
    is_special = path.exists() and not path.is_file()
    unfinished = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        opener = partial(os.open, mode=mode)
        with open(path if is_special else unfinished, "wb", opener=opener) as file:
            yield file
        if not is_special:
            unfinished.replace(target)
    except OSError as error:
        raise OutputError(f"{path} cannot be written: {error.strerror or error}.") from error
    finally:
        if unfinished.exists():
            unfinished.unlink()


@contextmanager
def filling(folder: Path) -> Iterator[None]:
    """For a folder that is new or empty. A run that fails or is interrupted leaves it so."""
    existed = folder.exists()
    if existed and (not folder.is_dir() or any(folder.iterdir())):
        raise OutputError(f"{folder} exists already; choose another name.")
    try:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            yield
        except BaseException:
            for each in folder.iterdir() if existed else filter(Path.exists, [folder]):
                shutil.rmtree(each) if each.is_dir() else each.unlink()
            raise
    except OSError as error:
        raise OutputError(f"{folder} cannot be written: {error.strerror or error}.") from error
