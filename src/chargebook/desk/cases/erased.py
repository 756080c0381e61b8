"""What an erasure leaves of a text, and how the text is known when it comes again."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import polars as pl

from chargebook.desk.cases.keys import among
from chargebook.notes.privacy import blank_contacts
from chargebook.store.log import Kind
from chargebook.store.vault import Vault
from chargebook.store.work import Work

_BLOCK = "x"
_Row = dict[str, Any]


def pseudonym(seq: int) -> str:
    return f"erased-{seq}"


def blanked(note: str, name: re.Pattern[str] | None = None) -> str:
    """A note keeps only its length, and the digits that its claims are checked against."""
    note = blank_contacts(pl.Series([note]))[0]
    if name:
        note = name.sub(lambda found: _BLOCK * len(found[0]), note)
    return re.sub(r"[^\W\d_]", _BLOCK, note)


def references(work: Work) -> set[str]:
    events = work.events(Kind.ERASED)
    return {ref for each in events for ref in work.contents.frame(each, "erased")["ref"]}


def may_be(vault: Vault, old: str | None, new: str | None) -> bool:
    """Whether the references are the same, or the old one could be the new one erased."""
    entries = vault.entries([old, new])
    if old not in entries or new not in entries or not entries[old].erased_by:
        return old == new
    left, text = entries[old].data.decode(), entries[new].data.decode()
    if entries[old].kind == "note":
        return len(left) == len(text) and all(
            was in (_BLOCK, now) for was, now in zip(left, blanked(text), strict=True)
        )
    pattern = ".+".join(map(re.escape, re.split(r"erased-[0-9]+", left)))
    return bool(re.fullmatch(pattern, text, re.DOTALL))


def kept_erased(
    new: pl.DataFrame,
    stored: pl.DataFrame,
    columns: Sequence[str],
    erased: Collection[str],
    vault: Vault,
) -> pl.DataFrame:
    """A row that comes again takes the stored one's erased texts, and so is no change."""
    is_erased = pl.any_horizontal(among(each, erased) for each in columns)
    olds: dict[str, list[_Row]] = {}
    for row in stored.filter(is_erased).to_dicts():
        olds.setdefault(row["key"], []).append(row)
    numbered = new.with_row_index("place")
    rows = numbered.filter(among("key", olds))
    # A note that is stored in full is itself, however like an erased one it looks.
    if "text" in columns:
        whole = stored.remove(is_erased)
        rows = rows.join(whole, on=["key", "desk", "text"], how="anti", nulls_equal=True)
    changed = []
    for row in rows.sort("place").to_dicts():
        if old := next((e for e in olds[row["key"]] if _is_same_row(e, row, vault)), None):
            olds[row["key"]].remove(old)
            changed.append(row | {e: old[e] for e in columns if may_be(vault, old[e], row[e])})
    return numbered.update(pl.DataFrame(changed, numbered.schema), on="place").drop("place")


def _is_same_row(old: _Row, new: _Row, vault: Vault) -> bool:
    if "text" not in old:
        return bool(old.get("id", "").upper() == new.get("id", "").upper())
    return old["date"] == new["date"] and all(
        may_be(vault, old[each], new[each]) for each in ("desk", "text")
    )
