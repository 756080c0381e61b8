"""Between cases and their rows. Cases are numbered without gaps, so none of this needs a join."""

import numpy as np
import polars as pl


def _places(cases: pl.DataFrame, rows: pl.DataFrame) -> pl.Series:
    first = cases["case_no"][0] if cases.height else 0
    return rows["case_no"] - first if first else rows["case_no"]


def of_case(cases: pl.DataFrame, rows: pl.DataFrame, column: str) -> pl.Series:
    """A case's column beside each of its rows."""
    return cases[column][_places(cases, rows)]


def totals(cases: pl.DataFrame, rows: pl.DataFrame, **values: pl.Expr) -> list[pl.Series]:
    """Each case's sum of each integer, in which a null counts for nothing."""
    places, found = _places(cases, rows).to_numpy().astype(np.intp), []
    for column in rows.select(**values).iter_columns():
        sums = np.zeros(cases.height, np.int64)
        np.add.at(sums, places, column.cast(pl.Int64).fill_null(0).to_numpy())
        found.append(pl.Series(column.name, sums))
    return found


def spread(cases: pl.DataFrame, rows: pl.DataFrame, column: str) -> pl.Series:
    """For each case, the column of its only row, or null."""
    return rows[column].extend_constant(None, 1).rechunk()[_row_of_each(cases, rows)]


def _row_of_each(cases: pl.DataFrame, rows: pl.DataFrame) -> pl.Series:
    """For a case with none, the place after the last."""
    found = np.full(cases.height, rows.height, np.uint32)
    found[_places(cases, rows).to_numpy()] = np.arange(rows.height)
    return pl.Series(found)


def gather(cases: pl.DataFrame, **members: pl.DataFrame) -> pl.DataFrame:
    """Gives each case a list, in row order, from each frame of `case_no` and one value."""
    columns = []
    for name, rows in members.items():
        if rows["case_no"].is_sorted():
            rows = rows.set_sorted("case_no")
        lists = rows.group_by("case_no").agg(pl.exclude("case_no").alias(name))
        if lists.height == cases.height and lists["case_no"].is_sorted():
            columns.append(lists[name])
        else:
            none = rows.drop("case_no").to_series().clear().implode()
            with_none = pl.concat([lists[name], none]).rechunk()
            columns.append(with_none[_row_of_each(cases, lists)])
    return cases.with_columns(columns)


def copy_for(trials: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Its case's rows for each trial, with the trial's number as their `case_no`."""
    if not rows["case_no"].is_sorted():
        rows = rows.sort("case_no", maintain_order=True)
    numbers, wanted = rows["case_no"].to_numpy(), trials["case_no"].to_numpy()
    starts, ends = numbers.searchsorted(wanted, "left"), numbers.searchsorted(wanted, "right")
    counts = ends - starts
    places = np.arange(counts.sum()) + np.repeat(ends - counts.cumsum(), counts)
    trial_numbers = pl.Series(np.repeat(trials["trial_no"].to_numpy(), counts))
    return rows[pl.Series(places)].with_columns(case_no=trial_numbers)


def opening(numbers: pl.Series) -> pl.Series:
    """Whether each number differs from the one before it."""
    return pl.Series(np.diff(numbers.to_numpy(), prepend=-1) != 0)


def of_cases_with(rows: pl.DataFrame, others: pl.DataFrame) -> pl.Series:
    """Whether each row's case has one of the `others`."""
    return pl.Series(
        np.isin(rows["case_no"].to_numpy(), others["case_no"].to_numpy(), kind="table")
    )
