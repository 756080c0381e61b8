"""Knows the sound copy of a bad row, which lifts that row's hold.

A problem's `id` is its row's own. Where that cannot be relied on, it goes on to a likeness: the
columns that were bad, and a digest of the others.
"""

from collections.abc import Iterator, Sequence

import polars as pl

from chargebook.book.tables import conform
from chargebook.desk.cases.dossiers import ROWS, Dossiers
from chargebook.desk.cases.keys import among
from chargebook.desk.intake.rows import ROW, named
from chargebook.sources.assemble import REPEATED, STRANDED
from chargebook.sources.dates import parse_dates
from chargebook.sources.layout import REQUIRED, RawTable, digests
from chargebook.store.vault import Vault

_WHERE = ["source", "row"]
_ABOUT = [*_WHERE, "key", "message"]
_PART = "\x1f"
_ASTRAY = "case"
"""Among the bad columns of a row that has an id, and holds a case which may not be its own."""
_PARTS = pl.col("id").str.split(_PART)
_BAD, _LIKENESS = (_PARTS.list.get(each, null_on_oob=True) for each in (1, 2))
OWN_ID = _PARTS.list.first()
"""Of a problem."""


def about(problems: pl.DataFrame, raws: Sequence[RawTable]) -> pl.DataFrame:
    """The `table` and `id` of each of a book's problems, which have their `key`."""
    found = [problems.clear().select(*_ABOUT, table="key", id="key")]
    for raw in sorted(raws if problems.height else (), key=lambda each: each.name != "cases"):
        own = problems.join(raw.cells, on=_WHERE, how="semi")
        if raw.name == "cases" and "outcome" in raw.cells:
            # A mapped dispute's bad row is one of its steps, which another step does not mend.
            own = own.remove(pl.col("severity") == "error", pl.col("message") != STRANDED)
        if raw.name == "cases":
            own = own.select(*_ABOUT, id=pl.lit(None, pl.String))
        elif own.height:
            own = own.join(_identified(own, raw), on=[*_WHERE, "key"])
        if own.height:
            found.append(own.with_columns(table=pl.lit(raw.name)).select(found[0].columns))
    rows = pl.concat(found).unique(_ABOUT, keep="first")
    return problems.join(rows, on=_ABOUT, how="left", maintain_order="left").select(
        pl.col("table").fill_null("cases"), "id"
    )


def _identified(problems: pl.DataFrame, raw: RawTable) -> pl.DataFrame:
    """A message starts with the name of the column that it is about.

    A mapped row's side may have been taken from its bad amount.
    """
    label, message = raw.name[:-1], pl.col("message")
    is_repeat = message.str.contains(REPEATED, literal=True)
    column = pl.when(is_repeat).then(pl.lit(label)).otherwise(message.str.extract(r"^(\w+)"))
    is_named = (pl.col("case").str.to_uppercase() == pl.col("key")).fill_null(False).all()
    bad = column.filter(column.is_in(_compared(raw.name))).unique().sort().str.join(" ")
    rows = problems.group_by(*_WHERE, "key", maintain_order=True).agg(
        bad=bad.str.replace("amount", "amount side") if "place" in raw.cells else bad,
        is_named=is_named,
        is_trusted=is_named & ~is_repeat.any(),
    )
    is_astray = ~pl.col("is_named") & pl.col(label).is_not_null()
    cells = _cells(raw, rows).with_columns(
        bad=pl.when(is_astray).then(pl.col("bad") + f" {_ASTRAY}").otherwise("bad")
    )
    own = pl.when("is_trusted").then(pl.coalesce(label, "made_id").str.to_uppercase())
    is_enough = own.is_not_null() & pl.col(label).is_not_null()
    return pl.concat(
        part.with_columns(likeness=_likeness(part, raw.name, str(bad))).with_columns(
            id=pl.when(is_enough)
            .then(own)
            .otherwise(pl.concat_str(own.fill_null(""), "bad", "likeness", separator=_PART))
        )
        for (bad,), part in cells.group_by("bad")
    )


def unsettled(
    stored: Dossiers, new: Dossiers, raws: Sequence[RawTable], vault: Vault
) -> pl.DataFrame:
    """The stored problems, less those that the sound rows settle."""
    problems = stored["problems"].join(
        new["cases"].select("key", table=pl.lit("cases")), on=["key", "table"], how="anti"
    )
    for name in set(ROWS[:-1]).intersection(problems["table"]):
        own = problems.filter(table=name)
        sound = named(name, new[name])
        settled = [own.join(sound, left_on=["key", OWN_ID], right_on=ROW, how="semi")]
        # A row that was there beside the bad one is not its copy.
        added = sound.join(named(name, stored[name]), on=ROW, how="anti")
        if not own.select(_BAD.str.ends_with(_ASTRAY).any()).item():
            added = added.filter(among("key", own["key"]))
        added = added.select("key", "row", vault.opened(added["source"]))
        settled += _alike(own, added, [each for each in raws if each.name == name])
        problems = problems.join(
            pl.concat(settled), on=["key", "table", "id"], how="anti", maintain_order="left"
        )
    return problems


def _alike(
    problems: pl.DataFrame, added: pl.DataFrame, raws: Sequence[RawTable]
) -> Iterator[pl.DataFrame]:
    if not (raws and added.height):
        return
    cells = pl.concat(_cells(each, added) for each in raws)
    for (columns,), own in problems.filter(_BAD.is_not_null()).group_by(_BAD):
        sound = cells.select("key", likeness=_likeness(cells, raws[0].name, str(columns)))
        same = ["key"] * (_ASTRAY not in str(columns).split())
        yield own.join(sound, left_on=[*same, _LIKENESS], right_on=[*same, "likeness"], how="semi")


def _compared(table: str) -> list[str]:
    return list(dict.fromkeys([*REQUIRED[table][1:], "date"]))


def _cells(raw: RawTable, rows: pl.DataFrame) -> pl.DataFrame:
    """Adds their cells to some rows. An id that a mapping made changes when its row is mended."""
    label = raw.name[:-1]
    texts = dict.fromkeys((*_compared(raw.name), label, "place", "source"), pl.String())
    cells = conform(raw.cells, texts | {"row": pl.UInt32()})
    is_made = pl.col(label).str.starts_with(pl.col("place")).fill_null(False)
    days = parse_dates(cells["date"])["value"].cast(pl.String)
    cells = cells.with_columns(
        pl.when(~is_made).then(label),
        made_id=pl.when(is_made).then(label),
        date=pl.coalesce(days, "date"),
    )
    return rows.unique([*_WHERE, "key"], maintain_order=True).join(
        cells.unique(_WHERE, keep="first"), on=_WHERE, maintain_order="left"
    )


def _likeness(cells: pl.DataFrame, table: str, bad: str) -> pl.Series:
    """Twins are numbered, so that each needs a copy of its own."""
    columns = [each for each in _compared(table) if each not in bad.split()]
    texts = [pl.lit(table), *(pl.col(each).fill_null("") for each in columns)]
    rows = cells.select("key", text=pl.concat_str(texts, separator="\0").str.to_uppercase())
    turn = pl.int_range(pl.len()).over("key", "text")
    return digests(rows.select(pl.format("{} {}", "text", turn)).to_series())
