"""Reads an import's files against the store: whole cases first, and then the rows without one."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import polars as pl

from chargebook.book.errors import Problem
from chargebook.desk.cases.terms import Shelf, Terms
from chargebook.desk.intake import ledgers, loose, retained
from chargebook.desk.intake.gathering import Gathering
from chargebook.desk.intake.ledgers import BRAINTREE
from chargebook.desk.intake.parcel import Parcel
from chargebook.desk.intake.past import ORPHANS, Past
from chargebook.desk.intake.processors import Remaking
from chargebook.desk.intake.retained import Retained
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
    flags: list[str] = field(default_factory=list)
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
    ledgers.expect(parcel, past)
    for_tables, for_processors = rulebooks_for(
        found, parcel.rulebook, {name: each.rulebook for name, each in usual.items()}
    )
    if parcel.mapping:
        found.apply(parcel.mapping, for_processors.get(BRAINTREE, for_tables), lasting=True)
    found.general_ledger = []
    waiting = ledgers.share(parcel, past, past.orphans())
    for_processors |= {
        e: usual[e].rulebook for e in found.processors.keys() - for_processors.keys()
    }
    remaking = Remaking(work, past, parcel, replaces=replaces)
    gathering = Gathering(work, past, for_tables, settings.as_at, seen, parcel.days())
    received, spelling = Received(gathering), remaking.spelling
    stray = _set_aside(work, parcel)
    origins = {}
    has_own = bool(found.packs or found.tables)
    for name, rulebook in (({OWN: for_tables} if has_own else {}) | for_processors).items():
        is_default = settings.guard == GuardSettings() and name in usual
        terms = shelf.add(Terms(rulebook, usual[name].guard if is_default else settings.guard))
        origins[rulebook.name] = name, terms
        how = {"as_at": remaking.as_at, "spelling": asdict(spelling), "replaces": replaces}
        received.sources[name] = {"terms": terms} | how
    if for_tables is parcel.rulebook:
        received.chosen = for_tables
    whole = _whole_sources(parcel, replaces=replaces)
    found.tables = {k: gathering.with_events_cited(v) for k, v in found.tables.items()}
    raws = [each for group in found.tables.values() for each in group]
    waiting = [(loose.superseded(raw, _unseen([*raws, *stray], seen)), e) for raw, e in waiting]
    if origins:
        given = Given(remaking.as_at, parcel.mapping)
        loaded = assembled(found, parcel.paths, (for_tables, for_processors), spelling, given)
        gathering.add_cases(loaded, raws, origins, whole, replaces=replaces)
        received.contents = remaking.contents(loaded)
        received.flags = [*remaking.flags, *remaking.still_bad(loaded)]
        stray += loose.orphaned(raws, loaded, spelling)
        waiting[:0] = ((e, spelling) for e in loose.unplaced(_unseen(raws, seen), loaded, spelling))
        retried = [each.source for each in (*stray, *(raw for raw, _ in waiting))]
        received.parts.append(_less_orphans(remaking.own_part(loaded), retried))
    else:
        received.problems += found.problems
    still = _join(received, stray, spelling, replaces=replaces and not has_own)
    waiting = [each for each in waiting if each[0].cells.height]
    # Only a case can end a row's wait.
    still += _retry(gathering, waiting) if origins else waiting
    gathering.check_across_imports()
    _keep_orphans(work, past, still, received)
    return received


def _unseen(raws: Sequence[RawTable], seen: Sequence[str]) -> list[RawTable]:
    return [each for each in raws if each.source not in seen]


def _join(
    received: Received, stray: list[RawTable], spelling: Spelling, *, replaces: bool
) -> list[Retained]:
    """Adds the rows that came without their case, and returns those that must wait."""
    gathering, still = received.gathering, []
    # The rows of a file that came before have joined their cases, or are waiting already.
    new = loose.once_each(_unseen(stray, gathering.seen))
    for part in gathering.add_rows(new, spelling, is_older=False, replaces=replaces):
        still += _left_over(new, part, spelling)
        received.parts.append(part)
    gathering.add_mended([each for each in stray if each.source in gathering.seen], spelling)
    return still


def _retry(gathering: Gathering, waiting: list[Retained]) -> list[Retained]:
    """Adds the waiting rows whose case has come, and returns the others."""
    return [
        each
        for raw, spelling in waiting
        for part in gathering.add_rows([raw], spelling, is_older=True, replaces=False)
        for each in _left_over([raw], part, spelling)
    ]


def _left_over(raws: Sequence[RawTable], part: Loaded, spelling: Spelling) -> list[Retained]:
    found = (*loose.orphaned(raws, part, spelling), *loose.unplaced(raws, part, spelling))
    return [(each, spelling) for each in found]


def _whole_sources(parcel: Parcel, *, replaces: bool) -> dict[str, list[str]]:
    """For each table, the sources of the cases whose stored rows of it are to be dropped."""
    whole = {name: parcel.packs * (replaces or name != "notes") for name in REQUIRED}
    for raws in parcel.found.tables.values() if replaces else ():
        own = [source for e in raws if e.name == "cases" for source in e.cells["source"].unique()]
        for name in {each.name for each in raws if each.source}:
            whole[name] += own
    return whole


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
        found.tables[group] = []
        for raw in raws:
            is_stray = is_stored | loose.is_for_the_store(work, raw, raws)
            if (cells := raw.cells.filter(is_stray)).height:
                stray.append(replace(raw, cells=cells))
            found.tables[group].append(replace(raw, cells=raw.cells.remove(is_stray)))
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


def _less_orphans(loaded: Loaded, retried: Sequence[str]) -> Loaded:
    """Those of some sources get a second try, and are counted then."""
    is_retried = pl.col("source").is_in(list(retried))
    kept, moved = loaded.orphans.remove(is_retried), loaded.orphans.filter(is_retried)
    moved = moved.group_by("table").len()
    less = pl.col("len").fill_null(0)
    counts = loaded.row_counts.join(moved, on="table", how="left", maintain_order="left")
    counts = counts.with_columns(pl.col("read", "orphaned") - less).drop("len")
    return replace(loaded, orphans=kept, row_counts=counts)


def _keep_orphans(work: Work, past: Past, waiting: list[Retained], received: Received) -> None:
    listed = past.processors_orphans(received.contents)
    received.orphans = sum(raw.cells.height for raw, _ in (*waiting, *listed))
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
