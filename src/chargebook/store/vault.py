"""Names and free texts. All else holds only a reference to one: its salted hash."""

import hashlib
import secrets
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

import polars as pl
from sqlalchemy import Connection, select

from chargebook.book.errors import StoreError
from chargebook.store import bulk, schema

MARK = "\N{SECTION SIGN}"
"""How a reference starts."""
Kind = Literal["text", "note", "table", "secret", "bundle", "verdict"]


class Entry(NamedTuple):
    ref: str
    kind: str
    lookup: str
    """Finds a text that is there already. It is replaced on erasure, with the text and the salt."""
    salt: str
    data: bytes
    erased_by: int | None = None

    @classmethod
    def of(cls, kind: str, data: bytes) -> "Entry":
        salt = secrets.token_hex(16)
        return cls(reference(salt, data), kind, lookup(kind, data), salt, data)


def reference(salt: str, data: bytes) -> str:
    return MARK + hashlib.sha256(salt.encode() + data).hexdigest()[:32]


def lookup(kind: str, data: bytes) -> str:
    return hashlib.sha256(kind.encode() + data).hexdigest()[:32]


class Vault:
    """New entries wait here until an event binds them."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._entries: dict[str, Entry] = {}
        self._refs: dict[str, str] = {}
        self._unsaved: set[str] = set()
        self._wanted: set[str] = set()

    def offer(self, items: Sequence[bytes], kind: Kind) -> list[str]:
        """References, of which the new ones are stored only if they are then kept."""
        lookups = [lookup(kind, each) for each in items]
        self._fetch("lookup", set(lookups) - self._refs.keys())
        for key, data in zip(lookups, items, strict=True):
            if key not in self._refs:
                entry = Entry.of(kind, data)
                self._entries[entry.ref], self._refs[key] = entry, entry.ref
                self._unsaved.add(entry.ref)
        return [self._refs[each] for each in lookups]

    def keep(self, refs: Iterable[str]) -> None:
        self._wanted.update(refs)

    def seal(self, item: str | bytes, kind: Kind = "text") -> str:
        refs = self.offer([item.encode(errors="replace") if isinstance(item, str) else item], kind)
        self.keep(refs)
        return refs[0]

    def suppose(self, entries: Mapping[str, Entry]) -> None:
        """Gives these in place of what is stored under their references. Nothing is written."""
        self._entries.update(entries)

    def entries(self, refs: Iterable[str | None]) -> dict[str, Entry]:
        """Values that are no references are passed over."""
        wanted = {each for each in refs if each and each.startswith(MARK)}
        self._fetch("ref", wanted - self._entries.keys())
        if lost := wanted - self._entries.keys():
            raise StoreError(f"The vault lacks {min(lost)}; run `chargebook log verify`.")
        return {each: self._entries[each] for each in wanted}

    def data(self, ref: str) -> bytes:
        return self.entries([ref])[ref].data

    def text(self, ref: str | None) -> str | None:
        return ref and self.data(ref).decode()

    def shown(self, value: str | None) -> str | None:
        """For what is sealed only where it could be a name."""
        return self.text(value) if value and value.startswith(MARK) else value

    def opened(self, column: pl.Series) -> pl.Series:
        entries = self.entries(column.filter(column.str.starts_with(MARK)).unique())
        texts = [each.data.decode() for each in entries.values()]
        return column.replace(list(entries), texts) if entries else column

    def save(self) -> pl.DataFrame:
        """Stores what was kept, and returns its references for an event to bind."""
        refs = sorted(self._unsaved & self._wanted)
        bulk.insert(self.connection, schema.vault, (self._entries[each] for each in refs))
        self._unsaved.difference_update(refs)
        return pl.DataFrame({"ref": refs}, {"ref": pl.String})

    def _fetch(self, column: str, values: set[str]) -> None:
        if values:
            table = schema.vault
            query = select(table).where(bulk.one_of(self.connection, table.c[column], values))
            for row in self.connection.execute(query.order_by(table.c.ref)):
                self._entries[row.ref] = Entry(*row)
                self._refs.setdefault(row.lookup, row.ref)
