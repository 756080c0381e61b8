"""Lays delivered rows over stored ones. A row that is not delivered again is kept."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from chargebook.desk.cases.dossiers import ROWS, SCHEMAS, Dossiers
from chargebook.desk.cases.keys import among, keys_of
from chargebook.desk.intake import completing, mending, steps
from chargebook.desk.intake.rows import ROW, among_rows, named
from chargebook.rulebook.model import Rulebook
from chargebook.sources.layout import RawTable
from chargebook.sources.load import OWN
from chargebook.store.vault import Vault

_WHERE_FROM = ("source", "row")
_NO_FACTS = {
    *(*_WHERE_FROM, "file", "as_at", "exported_on", "ledger_until", "is_pinned"),
    *("terms", "rulebook", "read_by", "claims", "table"),
}


@dataclass(frozen=True, slots=True)
class Delivery:
    rows: Dossiers
    """With no row in `cases` for a case that only gets further rows."""
    raws: Sequence[RawTable]
    whole: Mapping[str, pl.Series]
    """For each table, the cases whose rows of it are all here."""
    older: pl.Series
    """The cases for which its rows only fill gaps."""
    seen: pl.Series = field(default_factory=keys_of)
    """The sources that were imported before."""


def merged(stored: Dossiers, delivery: Delivery, rulebook: Rulebook, vault: Vault) -> Dossiers:
    if stored.keys.is_empty():
        return delivery.rows
    days = delivery.rows["cases"].select("key", wanted="as_at")
    new, yields = _less_repeats(stored, delivery), among("key", delivery.older)
    sound = new.each(lambda frame: frame.remove(yields))
    problems = mending.unsettled(stored, sound, delivery.raws, vault)
    if (stepped := new["events"].filter(steps.IS_STEP)["key"]).len():
        problems = steps.with_doubts(problems, stored, delivery.rows.only(stepped), rulebook, vault)
    if delivery.older.len():
        new = steps.less_restated(new, stored.only(delivery.older))
    frames = {"cases": _cases(stored["cases"], sound["cases"], days)}
    stored = steps.less_restated(stored, sound)
    for name in ROWS[:-1]:
        whole = delivery.whole.get(name, keys_of())
        if new["cases"].height:
            whole = sound.keys.filter(sound.keys.is_in(whole.implode()))
        frames[name] = _rows(name, stored[name], new[name], yields, whole)
        problems = problems.remove((pl.col("table") == name) & among("key", whole))
    frames["problems"] = pl.concat([problems, new["problems"]]).unique(
        ["key", "severity", "message", "table", "id"], keep="first", maintain_order=True
    )
    return completing.in_their_currency(Dossiers(frames))


def _less_repeats(stored: Dossiers, delivery: Delivery) -> Dossiers:
    """A file that came before changes no stored case, unless it has the sound copy of a bad row
    or the case is made afresh from all a processor's files."""
    rows = delivery.rows
    if delivery.seen.is_empty():
        return rows
    remade = rows["cases"].filter(pl.col("origin") != OWN)["key"]
    is_repeat = among("source", delivery.seen) & among("key", stored.keys) & ~among("key", remade)
    held, still_bad = (each["problems"].filter(severity="error") for each in (stored, rows))
    held = held.join(still_bad, on=["key", "table"], how="anti").with_columns(name=mending.OWN_ID)
    # A pack, or a mapped row, gives several rows of its case, and they come or stay together.
    origins = rows["cases"].filter(among("key", held.filter(table="cases")["key"]))
    is_new = ~is_repeat | among_rows(["key", "source"], origins)
    for name in set(ROWS[:-1]).intersection(held["table"]):
        own = named(name, rows[name]).join(held.filter(table=name), on=ROW, how="semi")
        is_new |= among_rows(["key", *_WHERE_FROM], own)
    # A mapped dispute's case is made from all its rows, though it cites only the first.
    is_stepped = among("key", rows["events"].filter(is_new, steps.IS_STEP)["key"])
    return rows.each(lambda frame: frame.filter(is_new)).but(
        cases=rows["cases"].filter(is_new | is_stepped),
        problems=rows["problems"].filter(is_new | is_stepped & (pl.col("severity") == "review")),
    )


def _cases(stored: pl.DataFrame, new: pl.DataFrame, days: pl.DataFrame) -> pl.DataFrame:
    """A case keeps its terms, and its as-at date never goes back."""
    rows = pl.concat([stored, new]).join(days, on="key", how="left", maintain_order="left")
    return rows.with_columns(
        as_at=pl.max_horizontal("as_at", "wanted").max().over("key"),
        terms=pl.col("terms").first().over("key"),
    ).unique("key", keep="last", maintain_order=True)


def _rows(
    name: str, stored: pl.DataFrame, new: pl.DataFrame, yields: pl.Expr, whole: pl.Series
) -> pl.DataFrame:
    stored, new = named(name, stored), named(name, new)
    left = stored.join(new, on=ROW, how="anti").remove(among("key", whole))
    stored = stored.filter(among_rows(ROW, pl.concat([left, new])))
    rows = pl.concat(
        [stored.with_columns(yields=False), new.with_columns(yields=yields)]
    ).with_row_index("place")
    place = pl.col("place")
    places = rows.group_by(ROW).agg(first=place.min(), last=place.max())
    facts = [each for each in SCHEMAS[name] if each not in _NO_FACTS]
    # Order matters in a ledger, and is the delivery's if that has every row.
    is_partial = among("key", left["key"])
    rows = (
        rows.remove(pl.col("yields") & ~pl.struct(ROW).is_first_distinct())
        .unique([*facts, "name"], keep="first", maintain_order=True)
        .unique(ROW, keep="last", maintain_order=True)
        .join(places, on=ROW)
        .sort(pl.when(is_partial).then("first").otherwise("last"))
    )
    if name == "notes" or left.is_empty():
        return rows
    # Otherwise the stored rows and the added ones each keep their order, and interleave by day.
    is_added = pl.col("first") >= stored.height
    reached = pl.col("date").cum_max().over("key", is_added)
    return rows.sort(pl.when(is_partial).then(reached), maintain_order=True)


def differing(one: Dossiers, other: Dossiers) -> pl.Series:
    """The keys of `one` whose facts are not those in `other`."""
    both = one.keys.filter(one.keys.is_in(other.keys.implode()))
    same = _facts(one.only(both)).join(_facts(other.only(both)), on=["key", "facts"])["key"]
    return one.keys.filter(~one.keys.is_in(same.implode()))


def _facts(dossiers: Dossiers) -> pl.DataFrame:
    holding = dossiers.but(problems=dossiers["problems"].filter(pl.col("severity") != "warning"))
    bare = holding.each(lambda frame: frame.drop(_NO_FACTS, strict=False))
    return bare.nested().select("key", facts=pl.struct(pl.all()).struct.json_encode())
