"""Rows that come without their case. They join a stored one, or wait for it as orphans."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl
from sqlalchemy import select

from chargebook.book.errors import InputError, Problem
from chargebook.book.results import HELD
from chargebook.book.tables import CASES, conform
from chargebook.desk.cases import dossiers as stored
from chargebook.desk.cases.dossiers import Dossiers
from chargebook.desk.cases.judging import loose
from chargebook.desk.cases.keys import among, keys_of
from chargebook.rulebook.model import Rulebook
from chargebook.sources.assemble import Loaded, assemble
from chargebook.sources.cells import Spelling
from chargebook.sources.dates import parse_dates
from chargebook.sources.layout import REQUIRED, RawTable
from chargebook.sources.linking import tokens_in, without_overlap
from chargebook.sources.load import OWN
from chargebook.store import bulk, schema
from chargebook.store.work import Work

_NAMING = ("case", "payment", "cites")
_TELLING = ("date", "desk", "text", "stage", "type", "amount")
_SEARCHED_AT_ONCE = 20_000


def once_each(raws: Sequence[RawTable]) -> list[RawTable]:
    return [e for name in REQUIRED for e in without_overlap([r for r in raws if r.name == name])]


def mentioned(work: Work, raws: Sequence[RawTable], *, only_held: bool = False) -> list[str]:
    """The keys of the stored cases that the rows could mean."""
    texts = [keys_of()]
    for cells in (each.cells for each in raws):
        texts += [cells[each].str.to_uppercase() for each in ("case", "payment") if each in cells]
        if "cites" in cells:
            texts.append(cells.select(tokens_in(pl.col("cites")).explode()).to_series())
    ids, table = pl.concat(texts).drop_nulls().unique(), schema.cases
    alike = pl.select(loose(pl.lit(ids))).to_series()
    query = select(table.c.key).where(*[table.c.verdict == HELD] * only_held)
    found = [
        work.connection.scalars(query.where(bulk.one_of(work.connection, *each))).all()
        for each in ((table.c.loose, alike), (table.c.payment, ids.filter(~ids.str.contains("\0"))))
    ]
    return [key for keys in found for key in keys]


def joined(
    raws: Sequence[RawTable],
    cases: pl.DataFrame,
    citable: pl.DataFrame,
    rulebook: Rulebook,
    spelling: Spelling,
) -> Loaded:
    """Refuses a row that names no case and points to none, since it could be any case's."""
    known = cases.with_row_index("case_no")
    typed = {"cases": known.select(*CASES, link="key"), "citable": citable.join(known, on="key")}
    loaded = assemble(raws, rulebook, spelling, typed)
    unplaced = loaded.problems.filter(pl.col("case_no").is_null(), severity="error")
    if (lost := unplaced.filter(pl.col("case").is_null())).height:
        way_out = "and no case can be held for it; give the row its case, or take it out"
        raise InputError(
            [
                Problem(source, row, f"{message}, {way_out}")
                for source, row, message in lost.select("source", "row", "message").rows()
            ]
        )
    return loaded


def cited_by_strays(work: Work, raws: Sequence[RawTable]) -> pl.DataFrame:
    """The `key` and `id` of the stored events and decisions that rows with no case cite.

    No index has those ids, so such a row has every case read.
    """
    cited = (each.cells.select(_cited(each).filter(_is_nameless(each))) for each in raws)
    ids = pl.concat([keys_of(), *(each.to_series() for each in cited)]).drop_nulls()
    found = [Dossiers({})["events"].select("key", "id")]
    if ids.len():
        for part in stored.every(work, schema.cases.c.origin == OWN, at_once=_SEARCHED_AT_ONCE):
            rows = pl.concat(part[each].select("key", "id") for each in ("events", "decisions"))
            found.append(rows.filter(among("id", ids)))
    return pl.concat(found)


def is_for_the_store(work: Work, raw: RawTable, group: Sequence[RawTable]) -> pl.Expr:
    """A row with no case that cites a stored one, or has no neighbour whose case could be held."""
    is_nameless = _is_nameless(raw)
    if raw.name == "cases" or not raw.cells.select(is_nameless.any()).item():
        return pl.lit(False)
    own = [e.cells[e.name[:-1]] for e in group if e.name in ("events", "decisions")]
    others = raw.cells.remove(_cited(raw).is_in(pl.concat([keys_of(), *own]).implode()))
    ids = cited_by_strays(work, [replace(raw, cells=others)])["id"]
    return is_nameless & (_cited(raw).is_in(ids.implode()).fill_null(False) | is_nameless.all())


def _is_nameless(raw: RawTable) -> pl.Expr:
    return pl.all_horizontal(pl.col(each for each in _NAMING if each in raw.cells).is_null())


def _cited(raw: RawTable) -> pl.Expr:
    column = {"decisions": "event", "postings": "ref"}.get(raw.name, "")
    return pl.col(column) if column in raw.cells else pl.repeat(None, pl.len(), dtype=pl.String)


def orphaned(raws: Sequence[RawTable], loaded: Loaded, spelling: Spelling) -> Iterator[RawTable]:
    """The sound rows whose case is not in the book."""
    return _taken(raws, loaded.orphans, spelling)


def unplaced(raws: Sequence[RawTable], loaded: Loaded, spelling: Spelling) -> Iterator[RawTable]:
    """The bad rows that hold no case. They wait too, and hold theirs when it comes."""
    rows = loaded.problems.filter(severity="error").join(
        loaded.book.problems, on=["source", "row"], how="anti"
    )
    return _taken([each for each in raws if each.name != "cases"], rows, spelling)


def _taken(raws: Sequence[RawTable], rows: pl.DataFrame, spelling: Spelling) -> Iterator[RawTable]:
    """A day is written out while its whole column is there to show how it is spelled."""
    for raw in raws if rows.height else ():
        own = rows.filter(table=raw.name) if "table" in rows else rows
        cells = raw.cells
        if cells.join(own, on=["source", "row"], how="semi").height:
            if "date" in cells:
                days = parse_dates(cells["date"], spelling.date_order)["value"].cast(pl.String)
                cells = cells.with_columns(date=pl.coalesce(days, "date"))
            cells = cells.join(own, on=["source", "row"], how="semi", maintain_order="left")
            yield replace(raw, cells=cells, above=())


def identities(raw: RawTable) -> pl.Series:
    """A row is known by its case and its id. A note, or a row that lost its id, by its cells."""
    cells = conform(raw.cells, dict.fromkeys((*_NAMING, *_TELLING, raw.name[:-1]), pl.String()))
    days = parse_dates(cells["date"])["value"].cast(pl.String)
    cells = cells.with_columns(date=pl.coalesce(days, "date"))
    own = pl.coalesce(raw.name[:-1], pl.concat_str(pl.col(_TELLING).fill_null(""), separator="\0"))
    whole = pl.concat_str("case", "payment", own, separator="\0", ignore_nulls=True)
    return cells.select(whole.str.to_uppercase()).to_series()


def superseded(old: RawTable, new: Sequence[RawTable]) -> RawTable:
    """An orphan less its rows that have come again."""
    again = [identities(each) for each in new if each.name == old.name]
    if not again:
        return old
    return replace(old, cells=old.cells.filter(~identities(old).is_in(pl.concat(again).implode())))
