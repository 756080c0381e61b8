"""Reconciles changed dossiers, and makes the contents of the event that records them."""

from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from chargebook.desk.cases import dossiers as stored
from chargebook.desk.cases import judging, positions
from chargebook.desk.cases.dossiers import Dossiers
from chargebook.desk.cases.keys import among
from chargebook.desk.cases.terms import Shelf
from chargebook.store import standing
from chargebook.store.work import Work

_FIGURES = ("verdict", "exposure", "wakes_on", "respond_by", "is_won", "net_minor")
_LOST_ON_REMOVAL = (
    *("page", "slot", "gap_minor", "owed_minor", "loose", "payment", "merchant", "why"),
    *("reason", "refused"),
)
_KEPT_ON_REMOVAL = ("key", "name", "currency", "as_at", "origin")


@dataclass(frozen=True, slots=True)
class Revision:
    outcomes: pl.DataFrame
    positions: pl.DataFrame

    @property
    def contents(self) -> dict[str, pl.DataFrame]:
        return (
            {"outcomes": self.outcomes, "positions": self.positions} if self.outcomes.height else {}
        )


def revise(
    work: Work,
    shelf: Shelf,
    dossiers: Dossiers,
    *,
    changed: Collection[str],
    woken: Collection[str] = (),
    removed: Collection[str] = (),
) -> Revision:
    """Approvals lapse on the `changed`. The `woken` get a version only if their result differs."""
    results, entries = [], [pl.DataFrame(schema=positions.ENTRIES)]
    for batch, terms in judging.batches(dossiers, shelf):
        judged, released = judging.judge(batch, terms, work.vault)
        results.append(judging.outcomes(batch, judged, released))
        entries.append(positions.entries(batch["cases"], judged))
    wanted, parts = pl.concat(entries), []
    if results:
        outcomes = pl.concat(results)
        is_wanted = ~among("key", _as_before(work, outcomes.filter(among("key", woken)), wanted))
        outcomes, wanted = outcomes.filter(is_wanted), wanted.filter(is_wanted)
        pages = stored.write(work, dossiers.only(outcomes["key"]))
        parts.append(outcomes.join(pages, on="key", maintain_order="left"))
    if removed:
        gone = standing.cases_of(work.connection, removed).values()
        blank = dict.fromkeys((*_LOST_ON_REMOVAL, *_FIGURES))
        rows = [blank | {name: each[name] for name in _KEPT_ON_REMOVAL} for each in gone]
        parts.append(pl.DataFrame(rows).sort("key").with_columns(page=pl.lit(None, pl.String)))
    if not parts:
        return Revision(pl.DataFrame(), wanted)
    outcomes = pl.concat(parts, how="diagonal_relaxed").with_columns(
        is_changed=among("key", changed)
    )
    return Revision(outcomes, positions.changes(work, wanted, outcomes))


def _as_before(work: Work, outcomes: pl.DataFrame, wanted: pl.DataFrame) -> set[str]:
    known = standing.cases_of(work.connection, outcomes["key"])
    moved = positions.changes(work, wanted.filter(among("key", known)), outcomes)["key"]
    return {
        each["key"]
        for each in outcomes.iter_rows(named=True)
        if all(each[name] == known[each["key"]][name] for name in _FIGURES)
    } - set(moved)
