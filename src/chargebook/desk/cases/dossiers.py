"""A dossier is one version of a case: its rows, its notes' claims, and how it is judged.

Dossiers are worked on as flat tables joined by `key`, the case's id in capitals. They are stored as
pages of JSON lines. In both forms, names and free texts are references to the vault.
"""

import io
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import polars as pl
from sqlalchemy import ColumnElement, select

from chargebook.book import tables
from chargebook.book.claims import CLAIMS
from chargebook.book.tables import ATTRIBUTE, Book
from chargebook.desk.cases import erased
from chargebook.desk.cases.keys import among
from chargebook.notes.privacy import mask_cards
from chargebook.rulebook.by_case import gather
from chargebook.store import schema, standing
from chargebook.store.vault import MARK, Vault
from chargebook.store.work import Work

_PAGE_CASES, _CASES_AT_ONCE = 32, 100_000
_TEXT = pl.String()


def _keyed(columns: Mapping[str, pl.DataType], **more: pl.DataType) -> pl.Schema:
    kept = {name: dtype for name, dtype in columns.items() if name not in ("case_no", "row_no")}
    return pl.Schema({"key": _TEXT} | kept | more)


CLAIM = pl.Struct({k: v for k, v in CLAIMS.items() if k not in ("case_no", "note_no")})
SCHEMAS = {
    # `terms` is the hash of its rulebook and guard. It `is_pinned` if its register dates it.
    "cases": _keyed(
        tables.CASES, attributes=_TEXT, terms=_TEXT, origin=_TEXT, is_pinned=pl.Boolean()
    ),
    "events": _keyed(tables.EVENTS),
    "decisions": _keyed(tables.DECISIONS),
    "postings": _keyed(tables.POSTINGS),
    "notes": _keyed(tables.NOTES, read_by=_TEXT, claims=pl.List(CLAIM)),
    # `table` and `id` say which row a problem is about, so that a sound copy of it can settle it.
    "problems": _keyed(tables.PROBLEMS, check=_TEXT, table=_TEXT, id=_TEXT),
}
ROWS = [name for name in SCHEMAS if name != "cases"]
CONFIRMED, CORRECTED, UNSECONDED = REVIEWED = ("confirmed", "corrected", "corrected by one")
"""In `read_by`, in place of a reader's name and version. The last is a correction in a store with
accounts. Its note also keeps the claims that it displaced, which have no `claim_no`."""

_NESTED = pl.Schema(
    SCHEMAS["cases"]
    | {name: pl.List(pl.Struct(dict([*SCHEMAS[name].items()][1:]))) for name in ROWS}
)
_PRIVATE = {
    *("merchant", "file", "source", "rulebook", "attributes"),
    *("action", "desk", "text", "author", "message"),
}
_PRIVATE_IF_WORDS = {"ref", "payment", "reason_code", "matcher_status"}
TEXTS = _PRIVATE | _PRIVATE_IF_WORDS
_WHERE_FROM = {"file", "source", "rulebook"}


def _conformed(frame: pl.DataFrame, columns: pl.Schema) -> pl.DataFrame:
    return frame if frame.schema == columns else tables.conform(frame, columns).select(*columns)


class Dossiers:
    def __init__(self, frames: Mapping[str, pl.DataFrame]) -> None:
        self._frames = {
            name: _conformed(frames.get(name, pl.DataFrame()), each)
            for name, each in SCHEMAS.items()
        }

    def __getitem__(self, name: str) -> pl.DataFrame:
        return self._frames[name]

    @property
    def keys(self) -> pl.Series:
        return self["cases"]["key"]

    def each(self, change: Callable[[pl.DataFrame], pl.DataFrame]) -> "Dossiers":
        return Dossiers({name: change(frame) for name, frame in self._frames.items()})

    def but(self, **frames: pl.DataFrame) -> "Dossiers":
        return Dossiers(self._frames | frames)

    def only(self, keys: Iterable[str]) -> "Dossiers":
        is_wanted = among("key", keys)
        return self.each(lambda frame: frame.filter(is_wanted))

    def __add__(self, other: "Dossiers") -> "Dossiers":
        return Dossiers({name: pl.concat([self[name], other[name]]) for name in SCHEMAS})

    def nested(self) -> pl.DataFrame:
        """One row a case."""
        own = pl.struct(pl.exclude("key", "case_no", "row_no"))
        rows = {name: numbered(self, name).select("case_no", own) for name in ROWS}
        return gather(self["cases"].with_row_index("case_no"), **rows).drop("case_no")

    def references(self) -> Iterator[str]:
        for frame in self._frames.values():
            for name in TEXTS.intersection(frame.columns):
                yield from frame[name].filter(frame[name].str.starts_with(MARK)).unique()


def sealed(book: Book, vault: Vault) -> Dossiers:
    """The book's cases have distinct ids. Their texts are only offered to the vault."""
    keys = book.cases["case"].str.to_uppercase()
    frames = {name: getattr(book, name) for name in SCHEMAS}
    if names := sorted(each for each in book.cases.columns if each.startswith(ATTRIBUTE)):
        known = pl.when(
            pl.any_horizontal(pl.nth([*map(book.cases.columns.index, names)]).is_not_null())
        )
        own = pl.struct(book.cases[each].alias(each.removeprefix(ATTRIBUTE)) for each in names)
        written = book.cases.select(known.then(own.struct.json_encode())).to_series()
        frames["cases"] = book.cases.with_columns(attributes=mask_cards(written))
    found = Dossiers({k: v.with_columns(key=keys.gather(v["case_no"])) for k, v in frames.items()})
    return _kept_erased(found.each(lambda frame: frame.with_columns(_sealed(frame, vault))), vault)


def _kept_erased(new: Dossiers, vault: Vault) -> Dossiers:
    work = Work(vault.connection)
    if not (refs := erased.references(work)):
        return new
    old, frames = read(work, standing.cases_of(work.connection, new.keys).values()), {}
    for name in ("cases", "events", "postings", "notes"):
        columns = sorted(TEXTS.intersection(SCHEMAS[name]) - _WHERE_FROM)
        frames[name] = erased.kept_erased(new[name], old[name], columns, refs, vault)
    return new.but(**frames)


def _sealed(frame: pl.DataFrame, vault: Vault) -> Iterator[pl.Series]:
    for name in sorted(TEXTS.intersection(frame.columns)):
        texts = frame[name].drop_nulls().unique()
        if name in _PRIVATE_IF_WORDS:
            texts = texts.filter(texts.str.contains(rf"[\s@]|^{MARK}"))
        if texts.len():
            refs = vault.offer([e.encode() for e in texts], "note" if name == "text" else "text")
            yield frame[name].replace(texts, refs)


def opened(frame: pl.DataFrame, vault: Vault) -> pl.DataFrame:
    names = TEXTS.intersection(frame.columns) - {"attributes"}
    return frame.with_columns(vault.opened(frame[each]) for each in names)


def numbered(dossiers: Dossiers, name: str) -> pl.DataFrame:
    """A table with the `case_no` and `row_no` that it has in the book."""
    numbers = dossiers["cases"].select("key").with_row_index("case_no")
    rows = dossiers[name].with_row_index("row_no")
    return rows.join(numbers, on="key", maintain_order="left")


def as_book(dossiers: Dossiers, vault: Vault) -> Book:
    return Book.of(**{name: opened(numbered(dossiers, name), vault) for name in SCHEMAS})


def claims_in(notes: pl.DataFrame, *, uncorrected: bool = False) -> pl.DataFrame:
    """Of numbered notes. `uncorrected` puts back those that one person's correction displaced."""
    listed = notes.filter(pl.col("claims").list.len() > 0).select(
        "case_no", "claims", "read_by", note_no="row_no"
    )
    claims, number = listed.explode("claims").unnest("claims"), pl.col("claim_no")
    claims = claims.filter(
        number.is_null() == (pl.col("read_by").eq_missing(UNSECONDED) & uncorrected)
    )
    return tables.conform(claims.with_columns(number.fill_null(pl.int_range(pl.len()))), CLAIMS)


def write(work: Work, dossiers: Dossiers) -> pl.DataFrame:
    """Returns each `key` with its `page`, and its `slot` in that."""
    work.vault.keep(dossiers.references())
    parts = dossiers.nested().iter_slices(_PAGE_CASES * 512)
    pages = []
    for part in parts:
        lines = part.write_ndjson().encode().split(b"\n")[:-1]
        starts = range(0, len(lines), _PAGE_CASES)
        pages += [zlib.compress(b"\n".join(lines[n : n + _PAGE_CASES]), 3) for n in starts]
    hashes = pl.Series(work.contents.put_all(pages), dtype=pl.String)
    places = pl.int_range(dossiers.keys.len(), eager=True)
    return pl.DataFrame(
        {
            "key": dossiers.keys,
            "page": hashes.gather(places // _PAGE_CASES),
            "slot": places % _PAGE_CASES,
        }
    )


def read(work: Work, versions: Iterable[Mapping[str, Any]]) -> Dossiers:
    """Each version has its `page` and `slot`."""
    slots: dict[str, list[int]] = {}
    for each in versions:
        if each["page"]:
            slots.setdefault(each["page"], []).append(each["slot"])
    lines = io.BytesIO()
    for page, data in work.contents.get_all(slots):
        whole = zlib.decompress(data).split(b"\n")
        lines.writelines(whole[slot] + b"\n" for slot in slots[page])
    if not slots:
        return Dossiers({})
    nested = pl.read_ndjson(lines.getvalue(), schema=_NESTED)
    rows = {
        name: nested.select("key", name)
        .filter(pl.col(name).list.len() > 0)
        .explode(name)
        .unnest(name)
        for name in ROWS
    }
    return Dossiers({"cases": nested.drop(ROWS), **rows})


def every(
    work: Work, *where: ColumnElement[bool], at_once: int = _CASES_AT_ONCE
) -> Iterator[Dossiers]:
    """The store's cases as they are now, many at a time."""
    table = schema.cases.c
    query = (
        select(table.page, table.slot).where(table.page.is_not(None), *where).order_by(table.page)
    )
    versions = list(map(dict, work.connection.execute(query).mappings()))
    for start in range(0, len(versions), at_once):
        yield read(work, versions[start : start + at_once])
