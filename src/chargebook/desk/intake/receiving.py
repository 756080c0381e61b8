"""Reads an import's files against the store: whole cases first, and then the rows without one."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from typing import Any

import polars as pl

from chargebook.book.errors import Problem
from chargebook.desk.cases.terms import Shelf, Terms
from chargebook.desk.intake import batches, loose, retained
from chargebook.desk.intake.gathering import Gathering
from chargebook.desk.intake.parcel import Parcel
from chargebook.desk.intake.past import ORPHANS, Past
from chargebook.guard.limits import GuardSettings
from chargebook.rulebook.model import Rulebook
from chargebook.sources.assemble import Loaded
from chargebook.sources.cells import Spelling
from chargebook.sources.layout import REQUIRED, TABLES, RawTable
from chargebook.sources.load import OWN, Given, assembled, rulebooks_for, with_strays_joined
from chargebook.store import standing
from chargebook.store.contents import digest
from chargebook.store.work import Work


@dataclass(slots=True)
class Received:
    gathering: Gathering
    parts: list[Loaded] = field(default_factory=list)
    """What the files themselves gave, with its problems."""
    problems: list[Problem] = field(default_factory=list)
    orphans: int = 0
    sources: dict[str, dict[str, Any]] = field(default_factory=dict)
    contents: dict[str, bytes] = field(default_factory=dict)
    chosen: Rulebook | None = None
    """The rulebook for tables, if the user chose one."""


def receive(
    work: Work, shelf: Shelf, parcel: Parcel, seen: Sequence[str], *, replaces: bool
) -> Received:
    past, found, settings = Past(work), parcel.found, parcel.settings
    usual = {name: shelf[each["terms"]] for name, each in past.sources.items()}
    if (
        "braintree" in usual
        and OWN not in usual
        and not found.has_cases_table
        and _has_ledger(parcel)
    ):
        found.processors.setdefault("braintree", [])
    for_tables, for_processors = rulebooks_for(
        found, parcel.rulebook, {name: each.rulebook for name, each in usual.items()}
    )
    if parcel.mapping:
        found.apply(parcel.mapping, for_processors.get("braintree", for_tables), lasting=True)
    found.general_ledger = []
    received = Received(Gathering(work, settings.as_at, seen))
    as_at, spelling = _with_retained(work, past, parcel, received)
    stray = _set_aside(work, parcel)
    origins = {}
    has_own = bool(found.packs or found.tables)
    for name, rulebook in (({OWN: for_tables} if has_own else {}) | for_processors).items():
        is_default = settings.guard == GuardSettings() and name in usual
        terms = shelf.add(Terms(rulebook, usual[name].guard if is_default else settings.guard))
        origins[rulebook.name] = name, terms
        received.sources[name] = {"terms": terms, "as_at": as_at, "spelling": asdict(spelling)}
    if for_tables is parcel.rulebook:
        received.chosen = for_tables
    raws = [each for group in found.tables.values() for each in group]
    if origins:
        given = Given(as_at, parcel.mapping)
        loaded = assembled(found, parcel.paths, (for_tables, for_processors), spelling, given)
        received.gathering.add_cases(loaded.book, raws, origins, parcel.packs, replaces=replaces)
        again = list(loose.orphaned(raws, loaded, spelling))
        kept = loaded.orphans.filter(~pl.col("source").is_in([each.source for each in again]))
        received.parts.append(_less_orphans(loaded, kept))
        stray += again
    else:
        received.problems += found.problems
    # The rows of a file that came before have joined their cases, or are waiting already.
    raws, stray = ([e for e in each if e.source not in seen] for each in (raws, stray))
    stray = loose.once_each(stray)
    waiting: list[retained.Retained] = []
    older = [(loose.superseded(raw, [*raws, *stray]), how) for raw, how in past.orphans()]
    for own, how, is_older in [
        (stray, spelling, False),
        *(([raw], how, True) for raw, how in older),
    ]:
        for part in received.gathering.add_rows(own, for_tables, how, is_older=is_older):
            waiting += [(each, how) for each in loose.orphaned(own, part, how)]
            received.parts += [part] * (not is_older)
    _keep_orphans(work, past, waiting, received)
    return received


def _has_ledger(parcel: Parcel) -> bool:
    tables = parcel.mapping.tables if parcel.mapping else ()
    kinds = {each.name for raws in parcel.found.tables.values() for each in raws}
    return bool(kinds - {"notes"}) and all(e.holds in ("postings", "notes") for e in tables)


def _with_retained(
    work: Work, past: Past, parcel: Parcel, received: Received
) -> tuple[date, Spelling]:
    """A processor's cases are made afresh from all its files, as `reconcile` would make them."""
    found, spelling = parcel.found, parcel.spelling
    as_at = parcel.settings.as_at or date.today()
    repeats = parcel.sources_of(batches.seen(work, parcel.files, None))
    for name, raws in found.processors.items():
        if name == "braintree" and not found.has_cases_table:
            raws += [
                replace(e, cells=e.cells.drop("turn", strict=False)) for e in found.take("postings")
            ]
        if new := [each for each in raws if each.source not in repeats]:
            received.contents[name] = retained.retain(work, ((each, spelling) for each in new))
        raws[:] = [*(raw for raw, _ in past.rows_of(name)), *new]
        if last := past.sources.get(name):
            as_at = max(as_at, date.fromisoformat(last["as_at"]))
            spelling = replace(
                Spelling(**last["spelling"]), **{k: v for k, v in asdict(spelling).items() if v}
            )
    return as_at, spelling


def _set_aside(work: Work, parcel: Parcel) -> list[RawTable]:
    """Takes out the rows that are for stored cases. New cases need all their tables beside them."""
    found, stray = parcel.found, []
    groups, found.tables = with_strays_joined(found.tables), {}
    for group, raws in groups.items():
        raws = loose.once_each(raws)
        own = [each.cells["case"].str.to_uppercase() for each in raws if each.name == "cases"]
        if not own:
            stray += raws
            continue
        ids, key = pl.concat(own).drop_nulls(), pl.col("case").str.to_uppercase()
        others = pl.concat(e.cells.select(key).filter(~key.is_in(ids.implode())) for e in raws)
        is_stored = key.is_in(_stored(work, others["case"].drop_nulls().unique()).implode())
        stray += [
            replace(e, cells=cells) for e in raws if (cells := e.cells.filter(is_stored)).height
        ]
        found.tables[group] = [replace(e, cells=e.cells.remove(is_stored)) for e in raws]
        lacking = REQUIRED.keys() - {each.name for each in raws} - {"notes"}
        if lacking and _stored(work, ids).len() == ids.n_unique():
            found.tables[group] += map(_empty, sorted(lacking))
    return stray


def _stored(work: Work, ids: pl.Series) -> pl.Series:
    found = standing.cases_of(work.connection, ids.filter(~ids.str.contains("\0")))
    return pl.Series([key for key, each in found.items() if each["page"]], dtype=pl.String)


def _empty(name: str) -> RawTable:
    texts = dict.fromkeys((*REQUIRED[name], "fault", "source"), pl.String())
    return RawTable(TABLES[name], pl.DataFrame(schema=texts | {"row": pl.UInt32()}), True)


def _less_orphans(loaded: Loaded, kept: pl.DataFrame) -> Loaded:
    """The others get a second try, and are counted then."""
    moved = (
        loaded.orphans.join(kept, on=["table", "source", "row"], how="anti").group_by("table").len()
    )
    less = pl.col("len").fill_null(0)
    counts = loaded.row_counts.join(moved, on="table", how="left", maintain_order="left")
    counts = counts.with_columns(pl.col("read", "orphaned") - less).drop("len")
    return replace(loaded, orphans=kept, row_counts=counts)


def _keep_orphans(
    work: Work, past: Past, waiting: list[retained.Retained], received: Received
) -> None:
    received.orphans = sum(raw.cells.height for raw, _ in waiting)
    if waiting or past.orphans_hash:
        described = retained.retain(work, waiting)
        if digest(described) != past.orphans_hash:
            received.contents[ORPHANS] = described
    cases = received.gathering.after["cases"].filter(pl.col("origin") != OWN)
    for part in received.parts[len(received.sources) > 0 :]:
        theirs = part.orphans.with_columns(key=pl.col("case").str.to_uppercase()).join(
            cases, on="key"
        )
        received.problems += [
            Problem(
                source, row, f"its case is {origin}'s, whose own files give its rows", case=case
            )
            for source, row, origin, case in theirs.select("source", "row", "origin", "case").rows()
        ]
