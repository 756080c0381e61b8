"""A diagnosis in a terminal, and its chart as a picture."""

from datetime import date, timedelta
from typing import Any, BinaryIO

from rich.console import Console
from rich.text import Text

from chargebook.reports.plain import counted
from chargebook.reports.widgets import filled, table, text

_WEEKS_BEFORE = 12
_BAR = 40
_TIERS = {1: "known causes", 2: "segments", 3: "hypotheses"}


def show(found: dict[str, Any], console: Console) -> None:
    is_verified = found["status"] == "VERIFIED"
    window, before = found["window"], found["before"]
    status = Text(found["status"], "bold green" if is_verified else "bold yellow")
    failed = f", on {found['failed_check']}" * (not is_verified)
    console.print(status + text(f"  at tier {found['tier']} ({_TIERS[found['tier']]}){failed}"))
    console.print(text(found["statement"]), "", sep="\n")
    console.print(
        text(f"From {window['from']} to {window['to']}: {_rate(window)}. Before: {_rate(before)}.")
    )
    if awaited := found["not_yet_posted"]:
        console.print(f"Not counted: {counted(awaited, 'credit')} too recent to be posted yet.")
    _show_weeks(found["weeks"], console)
    if own := found["attribution"]:
        low, high = own["interval"]
        shown = table("Attribution", "*")
        shown.add_row("Cause", text(f"{found['cause']['dimension']} {found['cause']['value']}"))
        shown.add_row("Its cases", f"{_rate(own)}, against {own['rate_before']:.1%} before")
        shown.add_row(
            "Extra breaks",
            f"{own['explained']} ({low} to {high}, at 95% over {own['tried']:,} tried)",
        )
        fell = "; the other cases broke less than before" * (own["residual"] < 0)
        shown.add_row("Residual", f"{own['residual']} of a rise of {own['rise']}{fell}")
        shown.add_row("Wrong if", text(own["test"]))
        console.print("", shown)
    if found["hypotheses"]:
        ranked = [(n, e["statement"], e["test"]) for n, e in enumerate(found["hypotheses"], 1)]
        console.print("", filled((">#", "*Hypothesis, not a cause", "*Wrong if"), ranked))
    if found["refusals"]:
        rows = [(e["tier"], e["check"], e["reason"], e["test"]) for e in found["refusals"]]
        console.print("", filled((">Tier", "Refused on", "*Why", "*What would settle it"), rows))
    if action := found["action"]:
        console.print(
            "",
            text(f"Action {action['name']}: {action['status']}. {action['reason']}", "bold"),
            sep="\n",
        )


def _rate(rate: dict[str, Any]) -> str:
    breaks, cases = counted(rate["breaks"], "break"), counted(rate["cases"], "case")
    return f"{breaks} in {cases} ({rate['rate']:.1%})"


def _show_weeks(weeks: list[dict[str, Any]], console: Console) -> None:
    earlier = sum(not each["in_window"] for each in weeks)
    weeks = weeks[max(0, earlier - _WEEKS_BEFORE) :]
    highest = max((each["breaks"] / each["cases"] for each in weeks), default=0) or 1
    shown = table("Week of", ">Cases", ">Breaks", "*Solid bars are in the window")
    for week in weeks:
        rate = week["breaks"] / week["cases"]
        block, style = ("\N{FULL BLOCK}", "red") if week["in_window"] else ("\N{LIGHT SHADE}", "")
        bar = Text(block * round(_BAR * rate / highest), style)
        shown.add_row(week["start"], f"{week['cases']:,}", f"{rate:.1%}", bar)
    if weeks:
        console.print("", shown)


def write_chart(found: dict[str, Any], file: BinaryIO, format_: str) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure(figsize=(9, 4), layout="constrained")
    axes = figure.subplots()
    for is_inside, colour, label in ((False, "#9aa5b1", "Before"), (True, "#a3261c", "Window")):
        weeks = [each for each in found["weeks"] if each["in_window"] == is_inside]
        starts: Any = [date.fromisoformat(each["start"]) + timedelta(3) for each in weeks]
        rates = [each["breaks"] / each["cases"] for each in weeks]
        axes.bar(starts, rates, width=6, color=colour, label=label)
    axes.axhline(found["before"]["rate"], color="#24344d", linestyle="--", label="Rate before")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_ylabel("Break rate, by week of chargeback")
    axes.set_title(
        text(f"{found['status']}: {found['statement']}").plain,
        fontsize=10,
        wrap=True,
        parse_math=False,
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper left")
    figure.savefig(file, format=format_, dpi=130)
