"""The imports that stand, and what they leave for the next one."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from chargebook.book.tables import conform
from chargebook.desk.cases.keys import among
from chargebook.desk.intake import retained
from chargebook.desk.intake.retained import Retained
from chargebook.sources.processors import PROCESSORS
from chargebook.store.log import Event, Kind
from chargebook.store.work import Work

ORPHANS = "orphans"
DELIVERED = pl.Schema({"key": pl.String(), "as_at": pl.Date(), "by_payment": pl.Boolean()})
"""An import's cases. Where it shows them: the day that their export is as at, and whether one of
their postings names only the payment."""


def orphans_of(processor: str) -> str:
    """The name of the content that lists the rows of its own reports which have no case."""
    return f"{processor} {ORPHANS}"


def standing_imports(work: Work) -> list[Event]:
    undone = {each.body["import"] for each in work.events(Kind.UNDONE)}
    return [each for each in work.events(Kind.IMPORTED) if each.seq not in undone]


class Past:
    def __init__(self, work: Work) -> None:
        self._work, self._imports = work, standing_imports(work)
        self.sources: dict[str, dict[str, Any]] = {}
        """For each source, the `terms`, `as_at` and `spelling` that it goes by."""
        for each in sorted((*self._imports, *work.events(Kind.RULES_CHANGED)), key=lambda e: e.seq):
            self.sources |= each.body.get("sources", {})
            for source in self.sources.values():
                source["terms"] = each.body.get("terms", {}).get(source["terms"], source["terms"])
        found = [each.contents[ORPHANS] for each in self._imports if ORPHANS in each.contents]
        self.orphans_hash = found[-1] if found else None

    def files_of(self, processor: str) -> Iterator[tuple[int, list[Retained], bool]]:
        """Each import's number, its tables, and whether they were to replace others."""
        for each in self._imports:
            if processor in each.contents:
                tables = list(retained.restored(self._work, each.contents[processor]))
                yield each.seq, tables, each.body["sources"][processor].get("replaces", False)

    def last_shown(self, column: str, keys: pl.Series) -> pl.DataFrame:
        """The latest value of a column of `DELIVERED`, for those of the cases that have one."""
        found = pl.DataFrame(schema=DELIVERED).select("key", column)
        for each in reversed(self._imports):
            if keys.is_empty():
                break
            rows = conform(self._work.contents.frame(each, "delivered"), DELIVERED)
            rows = rows.select("key", column).drop_nulls()
            found = pl.concat([found, rows.filter(among("key", keys))])
            keys = keys.filter(~keys.is_in(found["key"].implode()))
        return found

    def processors_orphans(self, newer: Mapping[str, bytes]) -> list[Retained]:
        """`newer` are the contents of an import that is not yet recorded."""
        names = list(map(orphans_of, PROCESSORS))
        hashes = {n: e.contents[n] for e in self._imports for n in names if n in e.contents}
        lists = {name: self._work.contents.get(each) for name, each in hashes.items()}
        lists |= {name: newer[name] for name in names if name in newer}
        return [table for each in lists.values() for table in retained.described(self._work, each)]

    def orphans(self) -> list[Retained]:
        return list(retained.restored(self._work, self.orphans_hash)) if self.orphans_hash else []
