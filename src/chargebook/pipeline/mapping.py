"""Proposes a mapping for the user's files, tries it on them, and writes it as TOML."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import tomlkit

from chargebook.book.errors import InputError, Problem
from chargebook.pipeline.run import open_book, report_on
from chargebook.pipeline.settings import Settings
from chargebook.reports.report import Report
from chargebook.rulebook.library import STANDARD
from chargebook.rulebook.model import load_rulebook
from chargebook.sources import files
from chargebook.sources.layout import RawTable
from chargebook.sources.mapping.choosing import REGISTERS, Ids
from chargebook.sources.mapping.model import UNKNOWN, Mapping, Table, Word
from chargebook.sources.mapping.propose import Proposal, propose
from chargebook.sources.mapping.samples import samples
from chargebook.sources.processors import PROCESSORS
from chargebook.sources.text import JSON, legible

_OPENING = """Columns are matched by title, and values in any letter case; `*` stands for any text.
A value that means "ignore" leaves its row out. One that means "?" holds its case until you say."""


@dataclass(frozen=True, slots=True)
class Proposed:
    mapping: Mapping
    proposals: list[Proposal]
    known: dict[str, str]
    """Files that need no mapping, and what each is."""

    @property
    def is_whole(self) -> bool:
        return not any(list(each.lacking()) for each in self.mapping.tables)


def proposed(paths: Sequence[Path], settings: Settings, currency: str | None) -> Proposed:
    listed = [
        e for e in files.files_in(paths) if e in paths or e.suffix.lower() in files.READ - {""}
    ]
    known, ids = _processors_own(listed)
    found = [
        sample
        for path in listed
        if legible(path) not in known and path.suffix.lower() not in JSON
        for sample in samples(path)
    ]
    if not found:
        given = ", ".join(map(legible, paths))
        message = (
            "nothing here needs a mapping; run chargebook reconcile"
            if known
            else "no table was found"
        )
        raise InputError([Problem(given, None, message)])
    is_braintree = any(each.startswith("Braintree") for each in known.values())
    name = str(settings.rulebook or ("braintree" if is_braintree else "export"))
    proposals = propose(found, load_rulebook(name), ids, currency)
    if name == "export" and not settings.rulebook and _is_standard(proposals):
        name = STANDARD
    tables = list({repr(each.table.columns): each.table for each in _merged(proposals)}.values())
    has_cases = any(each.holds in REGISTERS for each in tables)
    mapping = Mapping.model_construct(
        rulebook=name if settings.rulebook or has_cases else None,
        date_order=settings.date_order,
        decimal_mark=settings.decimal_mark,
        tables=tables,
    )
    return Proposed(mapping, proposals, known)


def _processors_own(paths: Sequence[Path]) -> tuple[dict[str, str], Ids]:
    """The files that need no mapping, and their disputes' ids.

    An export that is only like a processor's reports is mapped whole.
    """
    layouts = [layout for each in PROCESSORS.values() for layout in each.layouts]
    raws = [e for path in paths for e in files.read(path, layouts) if isinstance(e, RawTable)]
    kinds = {each.name for each in raws}

    def is_whole(raw: RawTable) -> bool:
        owner = raw.name.partition(" ")[0]
        return (
            raw.is_json or owner == "braintree" or {f"{owner} disputes", f"{owner} ledger"} <= kinds
        )

    raws = list(filter(is_whole, raws))
    disputes = [each.cells for each in raws if each.name.endswith("disputes")]
    ids = {
        name: {text.upper() for e in disputes if column in e for text in e[column].drop_nulls()}
        for name, column in (("case", "dispute"), ("payment", "payment"))
    }
    return {each.source: each.layout.title for each in raws}, ids


def _is_standard(proposals: Sequence[Proposal]) -> bool:
    """The five tables under other names, with nothing that the standard rulebook leaves out."""
    fields = {(each.table.holds, name) for each in proposals for name in each.table.columns}
    beyond = {("events", "amount"), ("decisions", "amount"), ("postings", "original_amount")}
    return {
        ("cases", "chargeback_fee"),
        ("cases", "arbitration_fee"),
    } <= fields and not fields & beyond


def _merged(proposals: Sequence[Proposal]) -> Sequence[Proposal]:
    """Files with the same columns, such as one for each month, share a table and all its values."""
    for first in proposals:
        for other in proposals:
            if other.table.columns == first.table.columns:
                for name, values in other.table.values.items():
                    own = first.table.values.setdefault(name, {})
                    own |= {k: _either(own.get(k, v), v) for k, v in values.items()}
    return proposals


def _either(one: Word, other: Word) -> Word:
    return (
        one
        if one == other or isinstance(one, dict)
        else other
        if isinstance(other, dict)
        else UNKNOWN
    )


def tried(paths: Sequence[Path], mapping: Mapping, settings: Settings) -> Report:
    settings = replace(settings, reader="none")
    return report_on(open_book(paths, settings, mapping=mapping), settings)


def as_toml(mapping: Mapping) -> str:
    written = mapping.model_dump(exclude_defaults=True, exclude={"tables"})
    if Path(mapping.rulebook or "").is_file():
        written["rulebook"] = str(Path(mapping.rulebook or "").resolve())
    opening = "".join(f"# {line}\n" for line in _OPENING.splitlines())
    return opening + tomlkit.dumps({"format": 1} | written) + "".join(map(_table, mapping.tables))


def _table(table: Table) -> str:
    written = table.model_dump(exclude_defaults=True)
    for values in written.get("values", {}).values():
        for text, word in values.items():
            if isinstance(word, dict):
                values[text] = tomlkit.inline_table().add("DR", word["DR"]).add("CR", word["CR"])
    lacking = "".join(f"# Still needed under columns or fixed: {e}\n" for e in table.lacking())
    return f"\n{lacking}{tomlkit.dumps({'tables': [written]})}"
