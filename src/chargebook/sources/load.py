"""Loads the user's files as one book, with each source's cases under their own rulebook."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Literal

import polars as pl

from chargebook.book.errors import InputError, Problem, RulebookError
from chargebook.notes.reader import Progress, no_progress
from chargebook.rulebook.library import STANDARD
from chargebook.rulebook.model import Rulebook, load_rulebook
from chargebook.sources.assemble import Loaded, as_problems, assemble
from chargebook.sources.cells import Spelling
from chargebook.sources.found import Sorted
from chargebook.sources.general_ledger.compare import compared
from chargebook.sources.layout import REQUIRED, RawTable
from chargebook.sources.mapping.lifecycle import with_events_cited
from chargebook.sources.mapping.model import Mapping
from chargebook.sources.packs import assemble_packs, register_beside
from chargebook.sources.processors import PROCESSORS
from chargebook.sources.processors.draft import Draft
from chargebook.sources.sorting import sort_files
from chargebook.sources.spool import Spool
from chargebook.sources.text import legible


@dataclass(frozen=True, slots=True)
class Given:
    """What the user supplies beside the files."""

    as_at: date | None = None
    mapping: Mapping | None = None
    general_ledger: Sequence[Path] = ()
    accounts: Sequence[str] = ()
    not_input: Sequence[Path] = ()


_NOTHING_MORE = Given()
COUNTED_TWICE = "an earlier file has this case too; the totals count both"
OWN = "tables"
"""The source of packs, tables and mapped exports, beside the processors' names."""
Rulebooks = tuple[Rulebook, dict[str, Rulebook]]
"""For tables and packs, and for each processor."""


def load(
    paths: Sequence[Path],
    rulebook: Rulebook | None,
    spelling: Spelling,
    progress: Progress = no_progress,
    given: Given = _NOTHING_MORE,
) -> Loaded:
    """Raises `InputError` where a whole file or table is unusable: any case could depend on it."""
    mapping = given.mapping
    layouts = mapping.layouts if mapping else ()
    found = sort_files(
        paths, given.general_ledger, layouts, progress, given.not_input, lazily=not mapping
    )
    for_tables, for_processors = rulebooks_for(found, rulebook, {})
    if mapping:
        found.apply(mapping, for_processors.get("braintree", for_tables))
    return assembled(found, paths, (for_tables, for_processors), spelling, given, progress)


def assembled(
    found: Sorted,
    paths: Sequence[Path],
    rulebooks: Rulebooks,
    spelling: Spelling,
    given: Given,
    progress: Progress = no_progress,
) -> Loaded:
    """Any mapping has been applied."""
    (for_tables, for_processors), mapping, problems = rulebooks, given.mapping, found.problems
    # A pack stands alone, but any case may depend on a table that could not be read.
    is_usable = not ((found.tables or found.processors) and _has_errors(problems))
    drafts = _drafts(found, for_processors, spelling, given.as_at or date.today())
    notes = _notes_on_packs(found, drafts.values())
    parts = [
        assemble_packs(
            packs, register_beside(folder, packs, problems), for_tables, spelling, notes[folder]
        )
        for folder, packs in found.packs.items()
    ]
    spool = Spool()
    for group, raws in with_strays_joined(found.tables).items():
        names = {"notes", *(raw.name for raw in raws)}
        is_usable &= names >= set(REQUIRED)
        problems += _incomplete(group, names, mapping)
        if "cases" not in names:
            continue
        try:
            raws = with_events_cited(raws, for_tables) if mapping else raws
            parts.append(assemble(raws, for_tables, spelling, spool=spool, progress=progress))
        except InputError as error:
            raise _refusal(paths, [*problems, *error.problems], parts) from error
        has_ledger = any(raw.name == "postings" and raw.source for raw in raws)
        is_empty = parts[-1].row_counts.filter(table="postings", read=0).height
        if names >= set(REQUIRED) and has_ledger and is_empty:
            problems.append(Problem(group, None, "the postings table has no rows", "warning"))
    parts += [each.loaded() for each in drafts.values()]
    has_cases = any(part.volumes.case_count for part in parts)
    problems += _without_disputes(drafts, found, "warning" if has_cases else "error")
    if not (has_cases and is_usable):
        raise _refusal(paths, problems, parts)
    loaded = Loaded.concat(
        parts, [*problems, *_repeated_cases(parts, bool(found.packs))], found.inputs
    )
    loaded = replace(loaded, remarks=(*loaded.remarks, *found.remarks))
    if found.general_ledger:
        return compared(loaded, found.general_ledger, given.accounts, spelling, given.as_at)
    return loaded


def _has_errors(problems: Sequence[Problem]) -> bool:
    return any(each.severity == "error" for each in problems)


def rulebooks_for(found: Sorted, chosen: Rulebook | None, usual: dict[str, Rulebook]) -> Rulebooks:
    """The user's rulebook serves the processor whose own it extends, or else tables and packs."""
    for_processors = {
        name: chosen if chosen and chosen.source == name else usual.get(name) or load_rulebook(name)
        for name in PROCESSORS
        if name in found.processors
    }
    if chosen is None or chosen.source in for_processors:
        return usual.get(OWN) or load_rulebook(STANDARD), for_processors
    has_own_cases = found.packs or any(
        raw.name not in ("notes", "postings") for raws in found.tables.values() for raw in raws
    )
    if for_processors and not has_own_cases:
        name = next(iter(for_processors))
        raise RulebookError(
            f"The rulebook {chosen.name} is not for these files, which are {name}'s. Leave it out, "
            f'or write one that starts: extends = "{name}"'
        )
    return chosen, for_processors


def _drafts(
    found: Sorted, rulebooks: dict[str, Rulebook], spelling: Spelling, as_at: date
) -> dict[str, Draft]:
    drafts = {name: Draft(rulebook, spelling, as_at) for name, rulebook in rulebooks.items()}
    for name, draft in drafts.items():
        raws = found.processors[name]
        if name == "braintree" and not found.has_cases_table:
            raws = raws + found.take("postings")
        PROCESSORS[name].translate(raws, draft)
        draft.tables += found.take("notes", draft.cases)
    return drafts


def _notes_on_packs(found: Sorted, drafts: Iterable[Draft]) -> dict[Path, list[RawTable]]:
    """Where there is no cases table, the first source also takes the notes that are on no case."""
    notes: dict[Path, list[RawTable]] = {folder: [] for folder in found.packs}
    if not found.has_cases_table:
        for folder, packs in found.packs.items():
            notes[folder] += found.take("notes", (each.keyed.get("case", "") for each in packs))
        for first in [*notes.values(), *(each.tables for each in drafts if each.cases)][:1]:
            first += found.take("notes")
    return notes


def with_strays_joined(tables: dict[str, list[RawTable]]) -> dict[str, list[RawTable]]:
    """Where only one group has a cases table, the others' tables are its own."""
    tables = {group: raws for group, raws in tables.items() if raws}
    owners = [group for group, raws in tables.items() if any(raw.name == "cases" for raw in raws)]
    return (
        {owners[0]: [raw for raws in tables.values() for raw in raws]}
        if len(owners) == 1
        else tables
    )


def _incomplete(group: str, names: set[str], mapping: Mapping | None) -> Iterator[Problem]:
    for name in (each for each in REQUIRED if each not in names):
        kinds = (name, *["disputes"] * (name != "postings"))
        tables = [each for each in (mapping.tables if mapping else ()) if each.holds in kinds]
        titles = dict.fromkeys(tables[0].columns.values()) if tables else REQUIRED[name]
        yield Problem(group, None, f"there is no usable {name} table ({', '.join(titles)})")


def _without_disputes(
    drafts: dict[str, Draft], found: Sorted, severity: Literal["error", "warning"]
) -> Iterator[Problem]:
    for name in drafts:
        kinds = {raw.name for raw in found.processors[name]}
        if f"{name} ledger" in kinds and f"{name} disputes" not in kinds:
            wanted = PROCESSORS[name].get_disputes
            message = f"this is a ledger, and no disputes came with it; add {wanted}"
            yield Problem(found.processors[name][0].source, None, message, severity)


def _refusal(paths: Sequence[Path], problems: list[Problem], parts: Sequence[Loaded]) -> InputError:
    """Nothing that was found is lost: neither a bad row nor a chargeback with no case."""
    rows = [Problem(**row) for part in parts for row in part.problems.drop("case_no").to_dicts()]
    if not any(part.volumes.case_count for part in parts):
        if not _has_errors([*problems, *rows]):
            problems.append(Problem(", ".join(map(legible, paths)), None, "no cases were found"))
        rows += [Problem(**row) for part in parts for row in as_problems(part.orphans).to_dicts()]
    return InputError([*problems, *rows])


def _repeated_cases(parts: Sequence[Loaded], has_packs: bool) -> list[Problem]:
    if len(parts) == 1 and not has_packs:
        return []
    cases = pl.concat(e.cases["source", "row", "case"] for part in parts for e in part.volumes)
    return [
        Problem(source, row, COUNTED_TWICE, "warning", case)
        for source, row, case in cases.filter(~pl.col("case").is_first_distinct()).iter_rows()
    ]
