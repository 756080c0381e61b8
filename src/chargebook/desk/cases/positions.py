"""Mirrors each case's postings as events on its merchant's held and spendable value."""

import polars as pl
from sqlalchemy import select

from chargebook.rulebook.engine import Judgement
from chargebook.rulebook.matching import signed
from chargebook.rulebook.readings import cited
from chargebook.store import bulk, schema, standing
from chargebook.store.work import Work

GRANT_HELD, RELEASE, SPEND, REVERSE, ADJUST = "GRANT_HELD", "RELEASE", "SPEND", "REVERSE", "ADJUST"
_IDENTITY = ["key", "entry", "account", "currency"]
_AMOUNTS = ["held_minor", "spendable_minor"]
ENTRIES = pl.Schema(
    dict.fromkeys((*_IDENTITY, "kind", "cause", "day"), pl.String())
    | dict.fromkeys(_AMOUNTS, pl.Int64())
)


def entries(cases: pl.DataFrame, judged: Judgement) -> pl.DataFrame:
    """All the events that the cases' rows give, as they now stand."""
    rows, amount, zero = _postings(judged), pl.col("amount"), pl.lit(0)
    is_own = pl.col("type") != judged.rulebook.postings.reversal
    is_credit = is_own & (pl.col("side") == "CR")

    def of(
        kind: str, found: pl.DataFrame, held: pl.Expr, spendable: pl.Expr, day: str = "date"
    ) -> pl.DataFrame:
        return found.select(
            *("case_no", "currency"),
            entry=f"{kind} " + pl.col("id").str.to_uppercase(),
            kind=pl.lit(kind),
            cause=pl.col("type") + " " + pl.col("id"),
            day=pl.max_horizontal("date", day).cast(pl.String),
            held_minor=held.cast(pl.Int64),
            spendable_minor=spendable.cast(pl.Int64),
        )

    held, free = amount * pl.col("is_held"), amount * ~pl.col("is_held")
    found = pl.concat(
        [
            of(SPEND, rows.filter(is_own, ~is_credit), zero, amount),
            of(GRANT_HELD, rows.filter(is_credit), amount, zero),
            of(RELEASE, rows.filter(is_credit, ~pl.col("is_held")), -amount, amount, "final_on"),
            of(REVERSE, rows.filter(~is_own), held, free),
            # A manual journal reverses a posting and leaves no row.
            of(REVERSE, rows.filter("reversed", ~pl.col("found")), -held, -free, "noted_on"),
        ]
    )
    owners = cases.select("key", account=pl.col("merchant").fill_null("")).with_row_index("case_no")
    return found.join(owners, on="case_no", maintain_order="left").select(*ENTRIES)


def _postings(judged: Judgement) -> pl.DataFrame:
    """A credit `is_held` until its stage, or a later one, has a final decision."""
    read, rulebook = judged.outcome.read, judged.rulebook
    ranks = {stage: rank for rank, stage in enumerate(rulebook.stages)}
    awaits = {
        e.type: ranks[e.stage]
        for e in rulebook.entitlements
        if e.form == "credit" and e.decided_for
    }
    rows = judged.written.postings.with_columns(
        read.postings.select("reversed", "found", "noted_on"),
    ).with_columns(
        amount=signed(pl.col("amount_minor"), pl.col("side")),
        awaits=pl.col("type").replace_strict(awaits, default=None, return_dtype=pl.Int64),
    )
    finals = read.decisions.filter("is_final", "found").select(
        "case_no",
        rank=pl.col("stage").replace_strict(ranks, default=None, return_dtype=pl.Int64),
        final_on=pl.coalesce("noted_on", "date"),
    )
    released = (
        rows.select("case_no", "row_no", "awaits")
        .join(finals, on="case_no")
        .filter(pl.col("rank") >= pl.col("awaits"))
        .group_by("row_no")
        .agg(pl.col("final_on").min())
    )
    rows = rows.join(released, on="row_no", how="left", maintain_order="left").with_columns(
        is_held=pl.col("awaits").is_not_null()
        & pl.col("final_on").is_null()
        & (pl.col("side") == "CR")
    )
    held = rows.filter("is_held").select("case_no", cited("id"), of_held=True).unique()
    reverses_held = (pl.col("type") == rulebook.postings.reversal) & pl.col("of_held").is_not_null()
    return (
        rows.with_columns(cited("ref"))
        .join(held, on=["case_no", "cited"], how="left", maintain_order="left")
        .with_columns(is_held=pl.col("is_held") | reverses_held)
    )


def changes(work: Work, wanted: pl.DataFrame, days: pl.DataFrame) -> pl.DataFrame:
    """The events that bring the recorded ones to `wanted`, for each `key` with its `as_at`.

    One that is dated in a closed period counts on the first open day.
    """
    table = schema.positions
    query = select(*(table.c[each] for each in ENTRIES)).where(
        bulk.one_of(work.connection, table.c.key, days["key"])
    )
    recorded = pl.DataFrame(list(map(tuple, work.connection.execute(query))), ENTRIES, orient="row")
    new = wanted.join(recorded, on=["key", "entry"], how="anti", maintain_order="left")
    both = [
        wanted.join(recorded, on=["key", "entry"], how="semi"),
        recorded.with_columns(-pl.col(_AMOUNTS)),
    ]
    adjusted = (
        pl.concat(both)
        .group_by(_IDENTITY)
        .agg(pl.col(_AMOUNTS).sum(), pl.col("cause").min())
        .filter(pl.any_horizontal(pl.col(_AMOUNTS) != 0))
        .join(days.select("key", day="as_at"), on="key")
        .with_columns(kind=pl.lit(ADJUST))
    )
    found = pl.concat([new, adjusted.select(*ENTRIES).sort(_IDENTITY)])
    first_open = pl.lit(standing.first_open_day(work.connection))
    return found.with_columns(day=pl.max_horizontal("day", first_open))
