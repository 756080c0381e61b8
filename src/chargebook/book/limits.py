"""How much a file may hold, and the refusal of one that holds more."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from chargebook.book.errors import InputError, Problem

MB = 2**20
MOST_FILE_BYTES = 16_384 * MB
MOST_LINE_BYTES = 16 * MB
MOST_JSON_LINE_BYTES = 512 * MB
MOST_TOML_BYTES = 1 * MB
MOST_WORDINGS_BYTES = 64 * MB
MOST_UNPACKED_BYTES = 4096 * MB
MOST_SWELLING = 200
SPARE_UNPACKING_BYTES = 2048 * MB
SPARE_UNPACKING_SECONDS = 30
MOST_COLUMNS = 2000
MOST_GRID_CELLS = 100_000_000
MOST_PARQUET_CELLS = 2_000_000_000
MOST_NOTE_CHARACTERS = 20_000
MOST_DEPTH = 100


def most_unpacking_bytes(size: int) -> int:
    """The memory in which a workbook or a Parquet file of this size must be read."""
    return SPARE_UNPACKING_BYTES + 500 * size


def most_unpacking_seconds(size: int) -> int:
    return SPARE_UNPACKING_SECONDS + 10 * size // MB


def past(
    source: str, what: str, most: int, unit: str, row: int | None = None, advice: str = ""
) -> InputError:
    limit = f"{most // MB:,} MB" if unit == "bytes" and most >= MB else f"{most:,} {unit}"
    message = f"{what} is past the limit of {limit}"
    return InputError([Problem(source, row, f"{message}; {advice}" if advice else message)])


def require_within(
    source: str, what: str, found: int, most: int, unit: str, row: int | None = None
) -> None:
    if found > most:
        raise past(source, what, most, unit, row)


def too_deep(source: str, row: int | None = None) -> InputError:
    return past(source, "the nesting", MOST_DEPTH, "levels", row)


@contextmanager
def parsing(source: str, row: int | None = None) -> Iterator[None]:
    """Python's parsers run out of stack far past our limit, before there is a value to measure."""
    try:
        yield
    except RecursionError as error:
        raise too_deep(source, row) from error


def shallow(value: Any, source: str, row: int | None = None) -> Any:
    """What was parsed from JSON or TOML, once it is known to be safe to walk."""
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MOST_DEPTH):
        members = (each.values() if isinstance(each, dict) else each for each in level)
        level = [e for each in members for e in each if isinstance(e, (dict, list))]
        if not level:
            return value
    raise too_deep(source, row)
