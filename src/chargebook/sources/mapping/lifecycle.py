"""Fills in the lifecycle that an export implies and does not spell out."""

from dataclasses import replace

import polars as pl

from chargebook.rulebook import schedules
from chargebook.rulebook.model import Rulebook
from chargebook.sources.dates import parse_dates
from chargebook.sources.layout import TABLES, RawTable, squeezed
from chargebook.sources.mapping.model import OPEN, SAME
from chargebook.sources.signs import is_zero, unsigned

_STEP = ("case", "date", "stage", "event", "amount", "currency", "fault", "source", "row", "place")


def from_disputes(cells: pl.DataFrame, rulebook: Rulebook) -> dict[str, pl.DataFrame]:
    """A later stage implies the chargeback, and a chargeback that was won implies its defence."""
    stages = list(rulebook.stages)
    ranks = {stage: number for number, stage in enumerate(stages)}
    first = rulebook.entitlements[0].stage
    stage, outcome = pl.col("stage"), pl.col("outcome")
    cells = _oldest_first(cells)
    rows = cells.with_columns(
        key=pl.col("case").str.to_uppercase(),
        stage=_as_declared(cells["stage"], stages) if cells["stage"].count() else pl.lit(first),
        outcome=_as_declared(cells["outcome"], [*rulebook.decisions.parties, OPEN]).replace(
            OPEN, None
        ),
        disputed_amount=unsigned("disputed_amount"),
        amount=unsigned("disputed_amount"),
        event="place",
    )
    earlier = pl.when(stage != SAME).then(stage).forward_fill().over("key").fill_null(first)
    rows = rows.with_columns(
        stage=pl.when(stage == SAME).then(earlier).otherwise(stage)
    ).with_columns(
        rank=stage.replace_strict(ranks, default=None),
    )
    is_past_first = pl.col("rank") > stages.index(first)
    implied_first = (
        rows.filter(is_past_first & ~(stage == first).any().over("key"))
        .unique("key", keep="first", maintain_order=True)
        .with_columns(stage=pl.lit(first), event=pl.format("{}-{}", "event", pl.lit(first.lower())))
    )
    decided = _defended(rows.filter(outcome.is_not_null()), rulebook)
    events = [implied_first, rows, decided.filter("is_implied")]
    decisions = decided.with_columns(
        decision=pl.format("{}-outcome", "place"),
        date=pl.coalesce("decided_on", "date"),
        amount=pl.coalesce(
            pl.when("is_won", ~is_zero(each)).then(unsigned(each))
            for each in ("won_amount", "amount")
        ),
    )
    return {
        "cases": _cases(rows, _defence(rows, rulebook).replace_strict(ranks)),
        "events": pl.concat(each.select(_STEP) for each in events),
        "decisions": decisions.select(*_STEP, "decision", outcome.alias("for")),
    }


def _oldest_first(cells: pl.DataFrame) -> pl.DataFrame:
    """Within a day, rows keep the direction that the file runs in."""
    days = parse_dates(cells["date"])["value"]
    steps = days.drop_nulls().cast(pl.Int32).diff().sign().sum()
    dated = cells.with_columns(day=days)
    return (dated.reverse() if steps < 0 else dated).sort(
        "day", nulls_last=True, maintain_order=True
    )


def _cases(rows: pl.DataFrame, defence: pl.Expr) -> pl.DataFrame:
    rank, outcome = pl.col("rank"), pl.col("outcome")
    is_defence_told = ((rank <= defence) & outcome.is_not_null()).any().over("key")
    disagrees = (outcome.drop_nulls().n_unique().over("key", "stage") > 1).any().over("key")
    review = (
        pl.when((rank > defence).any().over("key") & ~is_defence_told)
        .then(pl.lit("it is past its first defence, and no row says how that ended"))
        .when(disagrees)
        .then(pl.lit("its rows give two outcomes at one stage"))
    )
    return (
        rows.with_columns(review=review, respond_by=pl.col("respond_by").last().over("key"))
        .filter(pl.col("key").is_first_distinct() | pl.col("key").is_null())
        .drop("date", "stage", "event", "amount")
        .sort("source", "row")
    )


def _as_declared(texts: pl.Series, words: list[str]) -> pl.Series:
    known = {squeezed(each): each for each in words}
    return texts.replace(
        {text: known.get(squeezed(text), text) for text in texts.drop_nulls().unique()}
    )


def cites_no_events(raw: RawTable) -> bool:
    return raw.name == "decisions" and "place" in raw.cells and not raw.cells["event"].count()


def with_events_cited(tables: list[RawTable], rulebook: Rulebook) -> list[RawTable]:
    """A decision that names no event rules on its case's last event of that stage.

    One with no stage either rules on the last of all, or on the defence that a win implies.
    """
    found = [
        _oldest_first(each.cells).select("case", "stage", "event")
        for each in tables
        if each.name == "events"
    ]
    if not found:
        return tables
    events = pl.concat(found).select(key=_key("case"), own_stage="stage", own_event="event")
    completed = []
    for raw in tables:
        if not cites_no_events(raw):
            completed.append(raw)
        elif raw.cells["stage"].count():
            own = events.with_columns(key=pl.concat_str("key", _key("own_stage")))
            cells = _beside(raw.cells.with_columns(key=_key("case") + _key("stage")), own)
            completed.append(replace(raw, cells=cells.with_columns(event="own_event")))
        else:
            cells = _beside(raw.cells.with_columns(key=_key("case")), events)
            cells = cells.with_columns(stage="own_stage", event="own_event", outcome="for")
            cells = _defended(cells, rulebook)
            implied = cells.filter("is_implied").select(
                *_STEP, status=pl.lit(rulebook.events.stand[0])
            )
            completed += [
                replace(raw, cells=cells),
                replace(raw, layout=TABLES["events"], cells=implied),
            ]
    return completed


def _key(column: str) -> pl.Expr:
    return pl.col(column).str.to_uppercase().str.replace_all(r"[\s_]", "")


def _beside(cells: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    last = events.unique("key", keep="last")
    cells = cells.drop("own_stage", "own_event", strict=False)
    return cells.join(last, on="key", how="left", maintain_order="left")


def _defence(cells: pl.DataFrame, rulebook: Rulebook) -> pl.Expr:
    """The stage that earns the first credit in each row's flow."""
    flow = schedules.flow(rulebook) if "reason_code" in cells else pl.lit(rulebook.default_flow)
    credits = [each for each in rulebook.entitlements if each.side == "CR"]
    return pl.coalesce(
        *(
            pl.when(not e.flow or flow.eq_missing(e.flow) | flow.is_null()).then(pl.lit(e.stage))
            for e in credits
        ),
        pl.lit(rulebook.entitlements[0].stage),
    )


def _defended(decided: pl.DataFrame, rulebook: Rulebook) -> pl.DataFrame:
    """Moves a win at the first stage on to its defence, whose event `is_implied`."""
    is_won = pl.col("outcome").eq_missing(pl.lit(rulebook.winner, pl.String))
    is_implied = is_won & pl.col("stage").eq_missing(rulebook.entitlements[0].stage)
    return decided.with_columns(
        is_won=is_won,
        is_implied=is_implied,
        stage=pl.when(is_implied).then(_defence(decided, rulebook)).otherwise("stage"),
        event=pl.when(is_implied).then(pl.format("{}-defence", "place")).otherwise("event"),
    )
