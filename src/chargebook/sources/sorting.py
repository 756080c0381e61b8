"""Sorts what the files turned out to be into the sources that they belong to."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from chargebook.book.errors import InputError, Problem
from chargebook.notes.reader import Progress
from chargebook.sources import files
from chargebook.sources import register as registers
from chargebook.sources.found import Sorted
from chargebook.sources.general_ledger import lines as general_ledger
from chargebook.sources.layout import TABLES, Layout, RawTable, WrongReportError
from chargebook.sources.pack import Pack
from chargebook.sources.processors import PROCESSORS
from chargebook.sources.text import JSON, legible

KNOWN = (
    *TABLES.values(),
    *(layout for each in PROCESSORS.values() for layout in each.layouts),
    general_ledger.UNASKED,
)
_STRANGER = (
    "this is neither a case pack, one of the five tables nor a known processor's report; "
    "for your own export, see chargebook map"
)


def sort_files(
    paths: Sequence[Path],
    books: Sequence[Path],
    mapped: Sequence[Layout],
    progress: Progress,
    not_input: Sequence[Path],
    *,
    lazily: bool = False,
) -> Sorted:
    """`books` are the files that the user says are general ledgers."""
    named_books = files.files_in(books)
    own = {each.resolve() for each in (*named_books, *not_input)}
    groups = {
        k: v for k, v in files.files_in(paths).items() if k.resolve() not in own
    } | named_books
    found = Sorted()
    strangers: list[Path] = []
    wrong: list[tuple[Path, WrongReportError]] = []
    for done, (path, group) in enumerate(groups.items()):
        progress("Reading files", done, len(groups))
        if path.suffix.lower() not in files.READ and path not in (*paths, *books):
            message = f"skipped: {legible(path.suffix)} files are read only when they are named"
            found.problems.append(Problem(legible(path), None, message, "warning"))
            continue
        layouts = (*mapped, *([general_ledger.LAYOUT] if path in named_books else KNOWN))
        for item in files.read(path, layouts, lazily=lazily):
            if isinstance(item, Pack):
                found.packs[path.parent].append(item)
                found.inputs |= {path.resolve(), path.with_name(registers.NAME).resolve()}
            elif isinstance(item, RawTable):
                found.add(item, group)
                found.inputs.add(path.resolve())
            elif isinstance(item, WrongReportError):
                wrong.append((path, item))
            elif item is None and path in named_books:
                message = "no header row has a date, and an amount or a debit; see chargebook map"
                found.problems.append(Problem(legible(path), None, message))
            elif item is None:
                strangers.append(path)
            else:
                found.problems += item.problems if isinstance(item, InputError) else [item]
    progress("Reading files", len(groups), len(groups))
    _keep_only_wanted_books(found, paths)
    found.problems += [*_unrecognised(strangers, paths, found), *_refused(wrong, paths, found)]
    return found


def _keep_only_wanted_books(found: Sorted, named: Sequence[Path]) -> None:
    """A bank statement that lies among the five tables is not taken for a general ledger."""
    sources = set(map(legible, named))
    for raw in list(found.general_ledger):
        if raw.layout is general_ledger.UNASKED and not (found.processors or raw.source in sources):
            found.general_ledger = [each for each in found.general_ledger if each is not raw]
            message = "skipped: pass this as --general-ledger, or see chargebook map"
            found.problems.append(Problem(raw.source, None, message, "warning"))


def _unrecognised(strangers: list[Path], named: Sequence[Path], found: Sorted) -> Iterator[Problem]:
    """A stranger in a folder is skipped, unless its name says that it is an input gone wrong."""

    def shape(path: Path | str) -> str:
        return re.sub(r"[0-9]+", "0", legible(path))

    expected = {shape(pack.source) for each in found.packs.values() for pack in each}
    expected |= {shape(raw.source) for each in found.processors.values() for raw in each}
    for path in strangers:
        if path.name.lower() == registers.NAME:
            if path.parent not in found.packs:
                yield Problem(legible(path), None, "a register is read only beside its packs")
        elif path in named or shape(path) in expected:
            is_json = path.suffix.lower() in JSON
            message = "this JSON holds no processor's disputes or transactions"
            yield Problem(legible(path), None, message if is_json else _STRANGER)
        elif path.suffix.lower() not in JSON:
            yield Problem(legible(path), None, f"skipped: {_STRANGER}", "warning")


def _refused(
    wrong: list[tuple[Path, WrongReportError]], named: Sequence[Path], found: Sorted
) -> Iterator[Problem]:
    """A wrong report does no harm in a folder that has the right one too, and nor does a webhook
    for something else among those for disputes."""
    supplied = {raw.name for each in found.processors.values() for raw in each}
    for path, error in wrong:
        (problem,) = error.problems
        is_json = path.suffix.lower() in JSON
        if error.stands_for not in supplied or (path in named and not is_json):
            yield problem
        elif not is_json:
            yield Problem(problem.source, None, f"skipped: {problem.message}", "warning")
