"""The three readings: events that stand, decisions that count, postings that are reversed."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from chargebook.book.claims import Effect, Kind
from chargebook.book.lookup import places_in
from chargebook.book.tables import Book
from chargebook.rulebook.by_case import copy_for, of_case, of_cases_with
from chargebook.rulebook.model import Rulebook

_MAKES_TRUE = {
    Effect.IN_ERROR.value: False,
    Effect.WITHDRAWN.value: False,
    Effect.FINAL.value: True,
    Effect.SET_ASIDE.value: False,
    Effect.REVERSED.value: True,
}
SUBJECT = ["case_no", "kind", "row_no"]
_UNNOTED = {"noted": pl.lit(None, pl.Boolean), "noted_on": pl.lit(None, pl.Date)}
_ROW = pl.col("case_no").cast(pl.Int64) * 2**32 + pl.col("row_no")


@dataclass(frozen=True, slots=True)
class Rows:
    """Cases, and the rows that had happened by each case's date."""

    cases: pl.DataFrame
    events: pl.DataFrame
    decisions: pl.DataFrame
    postings: pl.DataFrame

    @classmethod
    def happened(cls, book: Book) -> Self:
        def until_as_at(rows: pl.DataFrame) -> pl.DataFrame:
            return rows.filter(rows["date"] <= of_case(book.cases, rows, "as_at"))

        return cls(book.cases, *map(until_as_at, (book.events, book.decisions, book.postings)))

    def of(self, claims: pl.DataFrame) -> Self:
        """Only the rows of cases that have claims."""
        tables = (self.events, self.decisions, self.postings)
        return type(self)(
            self.cases, *(table.filter(of_cases_with(table, claims)) for table in tables)
        )

    def copied(self, trials: pl.DataFrame) -> Self:
        """One copy of a case for each trial on it, numbered as the trial is."""
        tables = (self.cases, self.events, self.decisions, self.postings)
        return type(self)(*(copy_for(trials, table) for table in tables))


def direction(effect: pl.Expr) -> pl.Expr:
    """What an effect makes of its subject's reading; null for an undoing."""
    return effect.replace_strict(_MAKES_TRUE, default=None, return_dtype=pl.Boolean)


def cited(id_column: str) -> pl.Expr:
    """An id as another row cites it, in whatever letter case."""
    return pl.col(id_column).str.to_uppercase().alias("cited")


def place_cited(rows: pl.DataFrame, column: str, table: pl.DataFrame) -> pl.Series:
    """For each row, the place in `table` of the row of its case that it cites, or null."""
    places = places_in(table["case_no", "id"], rows["case_no", column])
    # Most are cited to the letter, and capitals cost more than the search.
    if len(missed := places.is_null().arg_true()):
        rows = rows[missed, ["case_no", column]]
        near = of_cases_with(table, rows).arg_true()
        ids = table[near, ["case_no", "id"]].select("case_no", cited("id"))
        places.scatter(missed, near.gather(places_in(ids, rows.select("case_no", cited(column)))))
    return places


def take(rows: Rows, claims: pl.DataFrame | None, rulebook: Rulebook) -> Rows:
    """Adds `stands`, `counts` and `reversed`. Every claim given is authorised and in time."""
    changes = None if claims is None or claims.is_empty() else _changes(claims)

    def noted(table: pl.DataFrame, kind: Kind) -> pl.DataFrame:
        if changes is None or (mine := changes.filter(kind=kind.value)).is_empty():
            return table.with_columns(**_UNNOTED)
        places = places_in(mine.select(_ROW), table.select(_ROW))
        return table.with_columns(mine[each].gather(places) for each in ("noted", "noted_on"))

    events = noted(rows.events, Kind.EVENT).with_columns(
        stands=pl.coalesce("noted", pl.col("status").is_in(rulebook.events.stand))
    )
    ruled_on = place_cited(rows.decisions, "event", events)
    decisions = noted(rows.decisions, Kind.DECISION).with_columns(
        cited("event"),
        found=events["stands"].gather(ruled_on).fill_null(False),
        event_on=events["date"].gather(ruled_on),
    )
    is_final = pl.coalesce("noted", pl.col("notice").is_in(rulebook.decisions.count))
    decisions = decisions.with_columns(is_final=is_final)
    is_reversal = pl.col("type") == rulebook.postings.reversal
    postings = noted(rows.postings, Kind.POSTING).with_columns(
        found=_is_cited(
            rows.postings, rows.postings.select("case_no", "ref", "type").filter(is_reversal)
        )
    )
    is_reversed = pl.col("found") | pl.col("noted").fill_null(False)
    return Rows(
        rows.cases,
        events,
        decisions.with_columns(counts=(is_final | _counts_early(rulebook)) & pl.col("found")),
        postings.with_columns(reversed=is_reversed & ~is_reversal),
    )


def _is_cited(postings: pl.DataFrame, reversals: pl.DataFrame) -> pl.Series:
    is_cited = pl.Series([False]).new_from_index(0, postings.height)
    if reversals.is_empty():
        return is_cited
    near = of_cases_with(postings, reversals).arg_true()
    places = place_cited(reversals, "ref", postings[near, ["case_no", "id"]]).drop_nulls()
    return is_cited.scatter(near.gather(places), True)


def _counts_early(rulebook: Rulebook) -> pl.Expr:
    """A provisional decision that earns something, until a final one on its event replaces it."""
    earns = [
        (pl.col("stage") == rule.stage) & (pl.col("for") == rule.decided_for)
        for rule in rulebook.entitlements
        if rule.due_at != "final"
    ]
    if not earns:
        return pl.lit(False)
    is_replaced = pl.col("is_final").any().over("case_no", "cited")
    return pl.any_horizontal(earns) & pl.col("noted").is_null() & ~is_replaced


def _changes(claims: pl.DataFrame) -> pl.DataFrame:
    """The last word on each subject. The later effective day wins, and then the later note."""
    is_undoing = pl.col("effect") == Effect.RESTORED.value
    ordered = claims.sort("day", "note_no", is_undoing, "claim_no").with_row_index("turn")
    made = ordered.filter(~is_undoing)
    # An undoing cancels the latest change before it that its desk could have made, however many
    # notes reported that change.
    undone = (
        ordered.filter(is_undoing)
        .select(*SUBJECT, "may", undone_at="turn")
        .join(made.select(*SUBJECT, "effect", "turn"), on=SUBJECT)
        .filter(pl.col("turn") < pl.col("undone_at"), pl.col("may").list.contains(pl.col("effect")))
        .group_by(*SUBJECT, "undone_at")
        .agg(pl.col("effect").sort_by("turn").last())
        .group_by(*SUBJECT, "effect")
        .agg(pl.col("undone_at").max())
    )
    return (
        made.join(undone, on=[*SUBJECT, "effect"], how="left", maintain_order="left")
        .filter(pl.col("undone_at").is_null() | (pl.col("turn") > pl.col("undone_at")))
        .unique(SUBJECT, keep="last")
        .select(*SUBJECT, noted=direction(pl.col("effect")), noted_on="day")
    )
