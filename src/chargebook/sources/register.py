"""`cases.json`: the register that stands beside a folder of packs."""

import json
from pathlib import Path

from chargebook.book import limits
from chargebook.book.errors import InputError, Problem
from chargebook.sources.layout import squeezed
from chargebook.sources.text import legible, read_text

NAME = "cases.json"
Register = dict[str, dict[str, str]]
"""By upper-case file name, each entry's members under their squeezed names."""


def read_register(path: Path) -> tuple[Register, list[Problem]]:
    """An entry that cannot be trusted is given a `fault`, which holds its case."""
    source = legible(path)
    try:
        # Numbers stay as they were written: a float would not be exact.
        decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
        with limits.parsing(source):
            entries = limits.shallow(decoder.decode(read_text(path)), source)
    except json.JSONDecodeError as error:
        raise InputError(
            [Problem(source, error.lineno, f"this is not JSON: {error.msg}")]
        ) from error
    if not isinstance(entries, list):
        raise InputError([Problem(source, None, "the register must be a list, one object a case")])
    register: Register = {}
    problems = []
    for number, entry in enumerate(entries, start=1):
        members = entry.items() if isinstance(entry, dict) else ()
        texts = {
            squeezed(name): legible(value).strip() for name, value in members if value is not None
        }
        file = texts.get("file", "").upper().removesuffix(".TXT")
        if not file:
            problems.append(Problem(source, None, f"entry {number} has no 'file' to name its pack"))
        elif register.setdefault(file, texts) != texts:
            register[file]["fault"] = f"{NAME} has two different entries for this pack"
    return register, problems
