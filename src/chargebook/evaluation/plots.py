"""Two plots for each book: is confidence honest, and what does review buy?"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import polars as pl
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from chargebook.evaluation.figures import interval
from chargebook.evaluation.run import Score
from chargebook.reports.files import replacing
from chargebook.reports.plain import inert

_BINS = (0.5, 0.8, 0.95, 0.99)
_MOST_HELD = 0.3
# Names are users' text, and a fixed salt makes the same figures give the same file.
_STYLE = {"text.parse_math": False, "svg.hashsalt": "chargebook", "svg.fonttype": "none"}


def save(scores: Sequence[Score], path: Path) -> None:
    by_book = defaultdict(list)
    for score in scores:
        if score.graded is not None:
            by_book[score.row["book"]].append((inert(score.row["reader"]), score.graded))
    with rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(11, 4 * len(by_book) or 4), layout="constrained")
        rows = figure.subplots(len(by_book) or 1, 2, squeeze=False)
        for (left, right), (book, graded) in zip(rows, by_book.items(), strict=False):
            # A word list has no confidence to plot, unless it is all that there is.
            unsure = [each for each in graded if each[1]["confidence"].n_unique() > 10] or graded
            for name, cases in unsure:
                _calibration(left, name, cases)
                _review(right, name, cases)
            left.axline((0, 0), (1, 1), color="grey", linestyle=":", label="exact")
            _label(left, f"{book}: calibration", "Stated confidence", "Right on all six")
            _label(right, f"{book}: review", "Cases held, least sure first", "Wrong among released")
            right.set_ylim(bottom=0)
        with replacing(path) as file:
            figure.savefig(file, format=path.suffix.lower()[1:], dpi=120)


def _calibration(axes: Axes, name: str, cases: pl.DataFrame) -> None:
    bins = (
        cases.group_by(bin=pl.sum_horizontal(pl.col("confidence") > edge for edge in _BINS))
        .agg(pl.col("confidence").mean(), right=pl.col("all_six").sum(), cases=pl.len())
        .sort("bin")
    )
    shares = bins["right"] / bins["cases"]
    (line,) = axes.plot(bins["confidence"], shares, marker="o", label=f"{name}, with 95% intervals")
    for _, confidence, right, count in bins.iter_rows():
        axes.vlines(
            confidence, *interval(right, count) or (0, 1), color=line.get_color(), alpha=0.4
        )


def _review(axes: Axes, name: str, cases: pl.DataFrame) -> None:
    is_wrong = ~pl.col("all_six")
    held = pl.int_range(pl.len())
    curve = (
        cases.sort("confidence", maintain_order=True)
        .select(held=held / pl.len(), wrong=is_wrong.cum_sum(reverse=True) / (pl.len() - held))
        .filter(pl.col("held") <= _MOST_HELD)
    )
    (line,) = axes.plot(curve["held"], curve["wrong"], label=name)
    point = cases.select(pl.col("held").mean(), is_wrong.filter(~pl.col("held")).mean()).row(0)
    axes.plot(*point, "D", color=line.get_color(), label=f"{name}, as the rulebook holds them")


def _label(axes: Axes, title: str, across: str, up: str) -> None:
    axes.set(title=inert(title), xlabel=across, ylabel=up)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)
