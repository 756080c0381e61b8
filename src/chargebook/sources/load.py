"""Finds the user's files, recognises each by its content and loads them as one book."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from chargebook.book.errors import InputError, Problem
from chargebook.notes.reader import Progress, no_progress
from chargebook.rulebook.model import Rulebook
from chargebook.sources import register as registers
from chargebook.sources.assemble import Loaded, assemble
from chargebook.sources.cells import Spelling
from chargebook.sources.delimited import read_delimited
from chargebook.sources.layout import REQUIRED, RawTable
from chargebook.sources.pack import Pack, is_pack, parse_pack
from chargebook.sources.packs import assemble_packs
from chargebook.sources.parquet import read_parquet
from chargebook.sources.text import legible, read_text

_READ = {"", ".txt", ".csv", ".tsv", ".tab", ".psv", ".dat", ".parquet", ".pq"}
_READ |= {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_NEVER_TABLES = {".html", ".json", ".jsonl", ".md", ".toml", ".pdf", ".png", ".jpg", ".py"}
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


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
            if file.suffix.lower() not in _NEVER_TABLES and not is_hidden and file.is_file():
                found.setdefault(file.resolve(), (file, legible(file.parent)))
    return dict(found.values())


def load(
    paths: Sequence[Path], rulebook: Rulebook, spelling: Spelling, progress: Progress = no_progress
) -> Loaded:
    """Raises `InputError` where a whole file or table is unusable: any case could depend on it."""
    files = files_in(paths)
    packs: dict[Path, list[Pack]] = defaultdict(list)
    tables: dict[str, list[RawTable]] = defaultdict(list)
    problems: list[Problem] = []
    inputs: set[Path] = set()
    strangers: list[Path] = []
    for done, (path, group) in enumerate(files.items()):
        progress("Reading files", done, len(files))
        if path.suffix.lower() not in _READ and path not in paths:
            message = f"skipped: {legible(path.suffix)} files are read only when they are named"
            problems.append(Problem(legible(path), None, message, "warning"))
            continue
        for item in _read(path):
            if isinstance(item, Pack):
                packs[path.parent].append(item)
                inputs |= {path.resolve(), path.with_name(registers.NAME).resolve()}
            elif isinstance(item, RawTable):
                tables[group].append(item)
                inputs.add(path.resolve())
            elif item is None:
                strangers.append(path)
            else:
                problems.append(item)

    problems += _unrecognised(strangers, paths, packs)
    # A pack stands alone, but any case may depend on a table that could not be read.
    is_usable = not (tables and any(each.severity == "error" for each in problems))
    parts = [
        assemble_packs(found, _register(folder, found, problems), rulebook, spelling)
        for folder, found in packs.items()
    ]
    for group, raws in _with_strays_joined(tables).items():
        missing = set(REQUIRED) - {"notes", *(raw.name for raw in raws)}
        is_usable &= not missing
        problems += [
            Problem(group, None, f"there is no usable {name} table ({', '.join(REQUIRED[name])})")
            for name in REQUIRED
            if name in missing
        ]
        if not sum(raw.cells.height for raw in raws if raw.name == "postings") and not missing:
            problems.append(Problem(group, None, "the postings table has no rows", "warning"))
        if "cases" not in missing:
            parts.append(assemble(raws, rulebook, spelling))
    progress("Reading files", len(files), len(files))

    if not sum(part.book.cases.height for part in parts):
        is_usable = False
        if not any(problem.severity == "error" for problem in problems):
            problems.append(Problem(", ".join(map(legible, paths)), None, "no cases were found"))
    if not is_usable:
        in_rows = (row for part in parts for row in part.problems.drop("case_no").to_dicts())
        raise InputError([*problems, *(Problem(**row) for row in in_rows)])
    return Loaded.concat(parts, [*problems, *_repeated_cases(parts, bool(packs))], inputs)


def _naturally(path: Path) -> list[str | int]:
    """`postings-2` before `postings-10`: the order of files is ledger order too."""
    return [
        int(part) if n % 2 else part
        for n, part in enumerate(re.split(r"([0-9]+)", str(path).lower()))
    ]


def _read(path: Path) -> Iterator[Pack | RawTable | Problem | None]:
    """Yields None for a file that is no pack and no table."""
    source = legible(path)
    try:
        with path.open("rb") as file:
            start = file.read(4)
        if path.name.lower() == registers.NAME:
            yield None
        elif start in _WORKBOOK_STARTS:
            from chargebook.sources.workbook import read_workbook

            yield from read_workbook(path, source)
        elif start == b"PAR1":
            yield read_parquet(path, source)
        elif is_pack(text := read_text(path)):
            yield parse_pack(text, source)
        else:
            yield read_delimited(text, source, [path.stem])
    except OSError as error:
        yield Problem(source, None, f"cannot be read: {error.strerror or error}")
    except InputError as error:
        yield from error.problems


def _unrecognised(
    strangers: list[Path], named: Sequence[Path], packs: dict[Path, list[Pack]]
) -> Iterator[Problem]:
    """A stranger in a folder is skipped, unless its name says that it is a pack gone wrong."""

    def shape(path: Path | str) -> str:
        return re.sub(r"[0-9]+", "0", legible(path))

    expected = {shape(pack.source) for found in packs.values() for pack in found}
    for path in strangers:
        message = "this is neither a case pack nor one of the five tables"
        if path.name.lower() == registers.NAME:
            if path.parent not in packs:
                yield Problem(legible(path), None, "a register is read only beside its packs")
        elif path in named or shape(path) in expected:
            yield Problem(legible(path), None, message)
        else:
            yield Problem(legible(path), None, f"skipped: {message}", "warning")


def _register(
    folder: Path, packs: list[Pack], problems: list[Problem]
) -> registers.Register | None:
    path = next((each for each in folder.iterdir() if each.name.lower() == registers.NAME), None)
    if path is None:
        return None
    try:
        register, faults = registers.read_register(path)
    except OSError as error:
        faults = [Problem(legible(path), None, f"cannot be read: {error.strerror}")]
        register = {}
    except InputError as error:
        register, faults = {}, list(error.problems)
    names = {legible(each.stem).upper() for each in folder.iterdir()}
    names |= {pack.keyed.get("file", "").upper() for pack in packs}
    problems += faults + [
        Problem(legible(path), None, f"there is no pack for the entry {name!r}", "warning")
        for name in register
        if name not in names
    ]
    # The entry under no name stands for every pack whose own entry may be among the unreadable.
    unreadable = {
        "": {"fault": f"its entry in {registers.NAME} may be the one that cannot be read"}
    }
    return register | unreadable if faults else register


def _with_strays_joined(tables: dict[str, list[RawTable]]) -> dict[str, list[RawTable]]:
    """Where only one group has a cases table, the others' tables are its own."""
    owners = [group for group, raws in tables.items() if any(raw.name == "cases" for raw in raws)]
    return (
        {owners[0]: [raw for raws in tables.values() for raw in raws]}
        if len(owners) == 1
        else tables
    )


def _repeated_cases(parts: Sequence[Loaded], has_packs: bool) -> list[Problem]:
    if len(parts) == 1 and not has_packs:
        return []
    cases = pl.concat(part.book.cases.select("source", "row", "case") for part in parts)
    return [
        Problem(
            source, row, "an earlier file has this case too; the totals count both", "warning", case
        )
        for source, row, case in cases.filter(~pl.col("case").is_first_distinct()).iter_rows()
    ]
