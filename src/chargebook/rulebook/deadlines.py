"""The day by which the merchant must answer, for a case whose latest step awaits an answer."""

import polars as pl

from chargebook.rulebook import schedules
from chargebook.rulebook.by_case import of_case
from chargebook.rulebook.model import Rulebook
from chargebook.rulebook.readings import Rows


def respond_by(read: Rows, rulebook: Rulebook) -> pl.Expr:
    """For `read.cases`. A deadline that the case states wins over the rulebook's days."""
    if not rulebook.deadlines:
        return pl.lit(None, pl.Date)
    latest = _latest_steps(read, rulebook)
    values = pl.DataFrame(
        [(each.stage, each.decided_for, each.flow, each.days) for each in rulebook.deadlines],
        {"stage": pl.String, "for": pl.String, "flow": pl.String, "days": pl.Int64},
        orient="row",
    )
    found = schedules.in_force(
        latest, read.cases, rulebook.deadlines, values.with_row_index("entry")
    )
    flows = read.cases.select("case_no", flow=schedules.flow(rulebook))
    due = (
        found.filter(
            *(
                pl.col(each).eq_missing(latest[each].gather(found["place"]))
                for each in ("stage", "for")
            ),
            pl.col("flow").is_null() | (pl.col("flow") == of_case(flows, found, "flow")),
        )
        .unique("case_no", keep="first")
        .select("case_no", "date", "days")
    )
    # A stated deadline from before the step belongs to an earlier one.
    stated, day = pl.col("respond_by"), pl.col("date")
    deadline = pl.coalesce(pl.when(stated >= day).then(stated), day + pl.duration(days="days"))
    cases = read.cases.select("case_no", "respond_by")
    return pl.lit(
        cases.join(due, on="case_no", how="left", maintain_order="left")
        .select(deadline)
        .to_series()
    )


def _latest_steps(read: Rows, rulebook: Rulebook) -> pl.DataFrame:
    steps = [
        read.events.filter("stands").select("case_no", "date", "stage"),
        read.decisions.filter("found", pl.col("noted").fill_null(True)).select(
            "case_no", "date", "stage", "for"
        ),
    ]
    stage = pl.col("stage").cast(pl.Enum(list(rulebook.stages)))
    return (
        pl.concat(steps, how="diagonal")
        .sort("date", stage, pl.col("for").is_not_null(), maintain_order=True)
        .unique("case_no", keep="last")
    )
