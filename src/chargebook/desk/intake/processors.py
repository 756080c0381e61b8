"""A processor's cases are made afresh from all its files, as `reconcile` would make them."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from datetime import date

import polars as pl

from chargebook.desk.cases.keys import among
from chargebook.desk.intake import batches, retained, superseding
from chargebook.desk.intake.parcel import Parcel
from chargebook.desk.intake.past import Past, orphans_of
from chargebook.desk.intake.superseding import Kept, is_copy, is_same
from chargebook.sources.assemble import Loaded
from chargebook.sources.cells import Spelling
from chargebook.sources.layout import TABLES, RawTable
from chargebook.store.work import Work


class Remaking:
    """Puts each processor's earlier tables before the parcel's."""

    def __init__(self, work: Work, past: Past, parcel: Parcel, *, replaces: bool) -> None:
        self._work, self._processors = work, parcel.found.processors
        self.as_at, self.spelling = parcel.settings.as_at or date.today(), parcel.spelling
        self.flags: list[str] = []
        self._earlier: list[Kept] = []
        self._new: dict[str, list[RawTable]] = {}
        repeats = parcel.sources_of(batches.seen(work, parcel.files, None))
        for name, raws in self._processors.items():
            kept = _standing(past, name)
            # A mapping may have changed, and a ledger may have come before its disputes did.
            self._new[name] = new = [
                each
                for each in raws
                if replaces
                or each.source not in repeats
                or (each.name == "postings" and not any(is_same(e.raw, each) for e in kept))
            ]
            if replaces:
                self.flags += _replaced(kept, new)
            kept = superseding.less_changed(superseding.beside(kept, new, replaces=replaces), new)
            self.flags += _doubled(kept, new)
            self._earlier += kept
            raws[:] = [*(superseding.unmarked(each.raw) for each in kept), *new]
            if last := past.sources.get(name):
                self.as_at = max(self.as_at, date.fromisoformat(last["as_at"]))
                self.spelling = overlaid(Spelling(**last["spelling"]), self.spelling)

    def contents(self, loaded: Loaded) -> dict[str, bytes]:
        """Each processor's new tables, and a list of its reports' rows that have no case."""
        errors, found = loaded.problems.filter(severity="error"), {}
        for name, new in self._new.items():
            if new:
                tables = ((superseding.marked(each, errors), self.spelling) for each in new)
                found[name] = retained.retain(self._work, tables)
            reports = [each.source for each in self._processors[name] if each.name not in TABLES]
            rows = loaded.orphans.filter(pl.col("source").is_in(reports))
            table = RawTable(TABLES["postings"], rows.rename({"id": "posting"}), True)
            listed = [(table, self.spelling)] * bool(rows.height)
            found[orphans_of(name)] = retained.retain(self._work, listed)
        return found

    def still_bad(self, loaded: Loaded) -> Iterator[str]:
        bad = set(loaded.problems.filter(severity="error")["source"])
        for source, number in {e.raw.source: e.number for e in self._earlier}.items():
            if source in bad:
                yield (
                    f"{source} has a bad row, whose hold stays. Import its corrected copy with "
                    f"--replace or, failing that, run `chargebook undo {number}`."
                )

    def own_part(self, loaded: Loaded) -> Loaded:
        """Less what the earlier files gave."""
        if not self._earlier:
            return loaded
        is_old = among("source", (each.raw.source for each in self._earlier))
        errors = loaded.problems.filter(is_old, severity="error")
        orphans = loaded.orphans.filter(is_old)
        counts = {each["table"]: each for each in loaded.row_counts.to_dicts()}
        for raw in (each.raw for each in self._earlier):
            if count := counts.get(_counted_as(raw)):
                orphaned, rejected = (
                    raw.cells.join(each, on=["source", "row"], how="semi").height
                    for each in (orphans.filter(table=count["table"]), errors)
                )
                count["read"] -= raw.cells.height
                count["used"] -= raw.cells.height - orphaned - rejected
                count["orphaned"] -= orphaned
                count["rejected"] -= rejected
        return replace(
            loaded.holding(replace(loaded.book, postings=loaded.book.postings.remove(is_old))),
            caseless=loaded.caseless.remove(is_old),
            problems=loaded.problems.remove(is_old),
            orphans=loaded.orphans.remove(is_old),
            row_counts=pl.DataFrame(list(counts.values()), loaded.row_counts.schema),
        )


def overlaid(spelling: Spelling, given: Spelling) -> Spelling:
    return replace(spelling, **{name: value for name, value in asdict(given).items() if value})


def _standing(past: Past, processor: str) -> list[Kept]:
    kept: list[Kept] = []
    for number, tables, did_replace in past.files_of(processor):
        given = [raw for raw, _ in tables]
        kept = superseding.beside(kept, given, replaces=did_replace)
        kept += [Kept(number, each) for each in given]
    return kept


def _counted_as(raw: RawTable) -> str:
    kinds = {"adyen disputes": "events", "disputes": "cases", "ledger": "postings"}
    return kinds.get(raw.name) or kinds.get(raw.name.partition(" ")[2], raw.name)


def _copies(kept: Sequence[Kept], new: Sequence[RawTable]) -> Iterator[tuple[RawTable, Kept]]:
    """Each new table that is an earlier one with some changes."""
    pairs = ((raw, old) for raw in new for old in kept if is_copy(old.raw, raw))
    return ((raw, old) for raw, old in pairs if not is_same(old.raw, raw))


def _replaced(kept: Sequence[Kept], new: Sequence[RawTable]) -> Iterator[str]:
    for raw, old in _copies(kept, [each for each in new if each.name not in TABLES]):
        yield f"{raw.source} takes the place of its copy in import {old.number}."


def _doubled(kept: Sequence[Kept], new: Sequence[RawTable]) -> Iterator[str]:
    for raw, old in _copies(kept, [each for each in new if _counted_as(each) == "postings"]):
        yield (
            f"{raw.source} looks like a changed copy of a file of import {old.number}, and "
            "both are read. If it is a correction, import it again with --replace."
        )
