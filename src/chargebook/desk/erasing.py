"""Takes a name out of the vault. The chain and every figure stay as they were."""

import re
import unicodedata
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace

import polars as pl
from sqlalchemy import select

from chargebook.book.errors import ChargebookError
from chargebook.desk import access, people
from chargebook.desk.access import Desk, Permission
from chargebook.desk.cases import erased, invariance
from chargebook.evidence.bundle import texts_in
from chargebook.evidence.verdict import Verdict
from chargebook.store import log, schema
from chargebook.store.contents import packed
from chargebook.store.log import Kind
from chargebook.store.vault import Entry
from chargebook.store.work import Work

_IN_A_WORD = r"(?:[^\W_]|[\u0300-\u036f])"
_SHORTEST = 3
_VOCABULARY = re.compile("(?:currency|status|type|kind|stage|side|outcome|notice|for)$")
"""Columns whose words are a source's own. Somebody may be called Won."""


@dataclass(frozen=True, slots=True)
class Erased:
    texts: int
    pseudonym: str
    left_in: int
    """The places where the name is part of an id or of a desk's name: evidence, which stays."""
    is_scrubbed: bool = False


def erase(desk: Desk, name: str, *, saves: bool) -> Erased:
    """Raises `ChargebookError`, and erases nothing, if a result would change."""
    pattern = _pattern(name)
    with (desk.writing if saves else desk.reading)(Permission.ADMIN) as work:
        last = log.head(work.connection)
        seq = last.seq + 1 if last else 1
        eraser = _Eraser(pattern, erased.pseudonym(seq), invariance.meaning_in_rulebooks(work))
        found, table = {}, schema.vault
        for row in work.connection.execute(select(table).where(table.c.kind != "secret")).all():
            if (data := eraser.without(Entry(*row))) != row.data:
                found[row.ref] = Entry.of(row.kind, data)
        result = Erased(len(found), eraser.pseudonym, eraser.spared + _pages_with(work, pattern))
        _require_same_results(work, found)
        if not (saves and found):
            return result
        for ref, new in found.items():
            values = {"lookup": new.lookup, "salt": new.salt, "data": new.data, "erased_by": seq}
            work.connection.execute(table.update().where(table.c.ref == ref).values(values))
        left = pl.DataFrame({"ref": list(found), "digest": [each.ref for each in found.values()]})
        work.append(Kind.ERASED, {"texts": len(found)}, {"erased": left})
        for account in access.accounts(work).values():
            if account.name in found:
                people.set_account(work, account, is_disabled=True)
    return replace(result, is_scrubbed=desk.store.scrub())


def _require_same_results(work: Work, found: dict[str, Entry]) -> None:
    if not found:
        return
    after, cases = Work(work.connection), invariance.cases_with(work, found)
    after.vault.suppose(found)
    changed = invariance.results(work, cases) ^ invariance.results(after, cases)
    if any(each.kind == "table" for each in found.values()):
        changed |= invariance.processors_rows(work) ^ invariance.processors_rows(after)
    if changed:
        raise ChargebookError(
            f"That cannot be erased: the result of {min(str(each[0]) for each in changed)} rests "
            "on those words. Give the name in full, or first correct the note that has it."
        )


def _pattern(name: str) -> re.Pattern[str]:
    """Its words in any letter case, however they are joined, and not within other words."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", name))
    if len(name.strip()) < _SHORTEST or not words:
        raise ChargebookError(f"A name to erase has at least {_SHORTEST} characters.")
    joined = r"(?:[^\w\"\\]|_|\\[nt]){0,3}".join("".join(map(_spellings, e)) for e in words)
    return re.compile(rf"(?:(?<!{_IN_A_WORD})|(?<=\\[nt])){joined}(?!{_IN_A_WORD})", re.IGNORECASE)


def _spellings(letter: str) -> str:
    """A letter may be one character, or be followed by some or all of its accents."""
    apart = unicodedata.normalize("NFD", letter)
    forms = (unicodedata.normalize("NFC", apart[:n]) + apart[n:] for n in range(len(apart) + 1))
    return f"(?:{'|'.join(map(re.escape, dict.fromkeys(forms)))})"


@dataclass(slots=True)
class _Eraser:
    pattern: re.Pattern[str]
    pseudonym: str
    meaning: Callable[[str], object]
    spared: int = 0
    """The texts in which the name stays, because a rulebook knows them by it."""

    def without(self, entry: Entry) -> bytes:
        if entry.kind == "bundle":
            # It is signed, so no part of it can be changed.
            has_it = entry.data and any(map(self.pattern.search, texts_in(entry.data)))
            return b"" if has_it else entry.data
        if entry.kind == "verdict":
            found = Verdict.model_validate_json(entry.data)
            new = found.reworded(lambda text: self.pattern.sub(self.pseudonym, text))
            return entry.data if new == found else new.model_dump_json().encode()
        if entry.kind == "table":
            before = pl.read_parquet(entry.data)
            after = before.with_columns(
                self._column(column)
                for column in before.select(pl.col(pl.String))
                if not _VOCABULARY.search(column.name)
            )
            return entry.data if after.equals(before) else packed(after)
        if not self.pattern.search(text := entry.data.decode()):
            return entry.data
        is_note = entry.kind == "note"
        return (erased.blanked(text, self.pattern) if is_note else self._text(text)).encode()

    def _column(self, column: pl.Series) -> pl.Series:
        found = [each for each in column.drop_nulls().unique() if self.pattern.search(each)]
        return column.replace(found, list(map(self._text, found))) if found else column

    def _text(self, text: str) -> str:
        new = self.pattern.sub(self.pseudonym, text)
        is_spared = self.meaning(new) != self.meaning(text)
        self.spared += is_spared
        return text if is_spared else new


def _pages_with(work: Work, pattern: re.Pattern[str]) -> int:
    pages = work.connection.scalars(select(schema.versions.c.page).distinct()).all()
    found = (
        zlib.decompress(data).decode() for _, data in work.contents.get_all(filter(None, pages))
    )
    return sum(bool(pattern.search(each)) for each in found)
