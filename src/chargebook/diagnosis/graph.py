"""Tier 2: a graph with an edge from each segment that raises the break rate, given those before it.

The strongest edge is fitted first. Its cases are then set aside, so that a segment which only
shares them gets no edge of its own.
"""

from collections.abc import Iterator

import polars as pl

from chargebook.diagnosis import statistics
from chargebook.diagnosis.cohort import POSTING_DAY, Cohort, Rate
from chargebook.diagnosis.suspects import Suspect

_MOST_EDGES = 3
_SEGMENT = ["order", "dimension", "value", "sense"]
_FEWEST_BEFORE = 10
"""A segment with a shorter history is compared with the whole book's."""
_STANDS_OUT = 0.0005
"""Strict, since the segment was chosen for looking the most unlike the rest."""
_LAGS = [2, 9, 20, 40]


def edges(cohort: Cohort) -> Iterator[Suspect]:
    """The best segment, significant or not, and then each further one that is."""
    members = pl.concat([cohort.segments(), _posting_days(cohort)], how="diagonal")
    cases, tried = cohort.cases, 0
    for number in range(_MOST_EDGES):
        table = _scored(members.join(cases, on="case_no", how="semi"), cases)
        tried = tried or table.height
        if table.is_empty() or not table["evidence"][0]:
            return
        best = table.row(0, named=True)
        own = members.filter(**{name: best[name] for name in _SEGMENT})
        suspect = _suspect(best, cases, own, tried)
        if number and not (suspect.is_significant and suspect.stands_out):
            return
        yield suspect
        cases = cases.join(own, on="case_no", how="anti")


def grown(cohort: Cohort) -> str | None:
    """The segment whose growth alone, at its earlier rate, would give half of the rise."""
    members = cohort.segments().with_columns(base=pl.lit(None, pl.Float64))
    usual = pl.col("cases_before") * cohort.now.cases / cohort.before.cases
    excess = pl.col("breaks_before") / pl.col("cases_before") - cohort.before.share
    table = _scored(members, cohort.cases).with_columns(effect=(pl.col("cases") - usual) * excess)
    found = table.filter(excess > 0, pl.col("effect") > max(cohort.rise / 2, _FEWEST_BEFORE))
    return _words(found.sort("effect").row(-1, named=True)) if found.height else None


def _words(segment: dict[str, object]) -> str:
    dimension, value = str(segment["dimension"]).replace("_", " "), str(segment["value"])
    quoted = value.replace('"', "'")
    return f'cases {segment["sense"]} {dimension} "{quoted}"'


def _posting_days(cohort: Cohort) -> pl.DataFrame:
    """A day has no past of its own. Its `base` is that of cases posted to as late in life."""
    rows = cohort.lines.select("case_no", "date").unique().join(cohort.cases, on="case_no")
    lag = (pl.col("date") - pl.col("day")).dt.total_days()
    age = pl.sum_horizontal(lag > each for each in _LAGS)
    base = pl.col("is_break").filter(~pl.col("in_window")).mean().over(age)
    return (
        rows.with_columns(base=base.fill_null(cohort.before.share))
        .filter("in_window")
        .with_columns(
            dimension=pl.lit(POSTING_DAY),
            value=pl.col("date").cast(pl.String),
            sense=pl.lit("with the"),
            order=99,
        )
        .drop("date")
    )


def _scored(members: pl.DataFrame, cases: pl.DataFrame) -> pl.DataFrame:
    inside, is_break = pl.col("in_window"), pl.col("is_break")
    whole = Rate.of(cases.filter(~inside))
    has_past = pl.col("cases_before") >= _FEWEST_BEFORE
    table = (
        members.group_by(_SEGMENT)
        .agg(
            pl.col("base").mean(),
            cases=inside.sum(),
            breaks=(inside & is_break).sum(),
            cases_before=(~inside).sum(),
            breaks_before=(~inside & is_break).sum(),
        )
        .filter(pl.col("cases").is_between(1, cases["in_window"].sum() - 1))
        .with_columns(
            cases_before=pl.when(has_past).then("cases_before").otherwise(whole.cases),
            breaks_before=pl.when(has_past)
            .then("breaks_before")
            .otherwise(
                (pl.col("base").fill_null(whole.share) * whole.cases).round().cast(pl.UInt32)
            ),
        )
    )
    # Half a break keeps a spotless past from making one break infinitely surprising.
    base = (table["breaks_before"] + 0.5) / (table["cases_before"] + 1)
    gain = statistics.evidence(table["breaks"], table["cases"], base)
    # A short past is itself uncertain, which takes from the evidence.
    weight = table["cases_before"] / (table["cases_before"] + table["cases"])
    return table.with_columns(evidence=(gain * weight.sqrt()).round(6)).sort(
        -pl.col("evidence"), *_SEGMENT
    )


def _suspect(
    best: dict[str, object], cases: pl.DataFrame, own: pl.DataFrame, tried: int
) -> Suspect:
    inside = cases.filter("in_window").join(own, on="case_no", how="semi")
    rest = cases.join(own, on="case_no", how="anti")
    before = Rate(int(str(best["breaks_before"])), int(str(best["cases_before"])))
    others = Rate.of(rest.filter("in_window")), Rate.of(rest.filter(~pl.col("in_window")))
    dimension, value = str(best["dimension"]), str(best["value"])
    words = _words(best)
    return Suspect(
        *(2, dimension, value, f"a change among {words}"),
        f"In a later window, {words} break no more often than they did before.",
        *(inside, before, tried),
        stands_out=statistics.chance_of_standing_out((Rate.of(inside), before), others)
        < _STANDS_OUT,
    )
