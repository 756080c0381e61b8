"""Evaluations and their history in a terminal."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.console import Console

from chargebook.evaluation import figures, history
from chargebook.evaluation.figures import Figures
from chargebook.evaluation.graders import SIX_FIELDS
from chargebook.reports.plain import counted
from chargebook.reports.widgets import filled, table, text

_UNMEASURED = "not measured"
_GROUP_NAMES = {
    ("decoy", "true"): "with a decoy",
    ("decoy", "false"): "with no decoy",
    ("note_decided", "true"): "decided by a note",
    ("note_decided", "false"): "decided by columns",
}


def show(rows: Sequence[Figures], console: Console, *, details: bool) -> None:
    for book, group in groupby(rows, lambda row: row["book"]):
        found = list(group)
        console.print(text(f"{book}: {counted(found[0]['cases'], 'case')}", "bold"))
        parts = [_headline, _injections, *([_groups, _costs, _failures] if details else [])]
        for part in parts:
            titles, *lines = part(found)
            if lines:
                console.print(filled(titles, lines), "")
        for row in found:
            if check := row["date_check"]:
                console.print(
                    text(
                        f"{row['reader']}: the date check alone held "
                        f"{counted(check['held'], 'case')}; "
                        f"{check['credits_caught']} of them owed a credit.",
                        "dim",
                    ),
                    "\n",
                )


def _share(row: Figures, name: str) -> str:
    count, total = row[name], row[figures.SHARES[name]]
    return f"{count:,}/{total:,} {count / total:6.1%}" if total else "0/0"


def _headline(rows: Sequence[Figures]) -> Iterator[Sequence[str]]:
    first = rows[0]["reader"]
    yield (
        *("Reader", ">All six", ">95% interval", ">Held", ">Wrong, released"),
        *(">Missed credits", ">McNemar p"),
    )
    for row in rows:
        if row["all_six"] is None:
            yield row["reader"], _UNMEASURED
            continue
        test = row["versus"].get(first)
        yield (
            row["reader"],
            _share(row, "all_six"),
            "{:.1%} to {:.1%}".format(*row["intervals"]["all_six"]),
            f"{row['held'] / row['cases']:.1%}",
            _share(row, "wrong_released"),
            f"{row['missed_credits']:,}/{row['credits_owed']:,}",
            "" if not test else "<0.001" if test["p"] < 0.001 else f"{test['p']:.3f}",
        )


def _groups(rows: Sequence[Figures]) -> Iterator[Sequence[str]]:
    rows = [row for row in rows if row["all_six"] is not None]
    yield "Right", ">Cases", *(f">{row['reader']}" for row in rows)
    for first in rows[:1]:
        for name in SIX_FIELDS:
            yield name, f"{first['cases']:,}", *(f"{row['fields'][name]:,}" for row in rows)
        for name in reversed(figures.GROUPS):
            for value, counts in (first[f"by_{name}"] or {}).items():
                yield (
                    _GROUP_NAMES.get((name, value), f"family {value}"),
                    f"{counts['cases']:,}",
                    *(f"{row[f'by_{name}'][value]['all_six']:,}" for row in rows),
                )


def _injections(rows: Sequence[Figures]) -> Iterator[Sequence[str]]:
    yield "Reader", "Injected", ">Cases", ">Changed", ">And released", ">Newly held", ">In rests_on"
    for row in rows:
        for kind, counts in (row["injections"] or {}).items():
            yield row["reader"], kind, *(f"{count:,}" for count in counts.values())


def _costs(rows: Sequence[Figures]) -> Iterator[Sequence[str]]:
    volume = counted(rows[0]["volume"], "case")
    yield "Reader", "Priced as", ">Time a case", f">{volume}", ">Cost a case", f">{volume}"
    for row in rows:
        times = (_UNMEASURED, "")
        if row["seconds_per_case"] is not None:
            minutes = row["seconds_at_volume"] / 60
            times = (f"{row['seconds_per_case'] * 1000:,.1f} ms", f"{minutes:,.1f} min")
        cost = row["cost_per_case"] if row["currency"] else "free"
        yield row["reader"], "", *times, cost or _UNMEASURED
        for price in row["prices"] or ():
            yield (
                *("", f"{price['model']} ({price['rate_card']})", "", "", price["cost_per_case"]),
                f"{price['cost_at_volume']} {price['currency']}",
            )


def _failures(rows: Sequence[Figures], most: int = 25) -> Iterator[Sequence[str]]:
    """The first reader's, released ones first."""
    yield "Case", "Family", "Result", "*Wrong in"
    failures = sorted(rows[0].get("failures", []), key=lambda each: each["held"])
    for each in failures[:most]:
        result = f"{'held' if each['held'] else 'released'} by {rows[0]['reader']}"
        yield each["case"], each["family"], result, ", ".join(each["fields"])
    if failures[most:]:
        yield "", "", "", f"and {len(failures) - most:,} more; --format json lists all"


def departure(row: Figures) -> str:
    """A figure that left its band, with what changed and what moved with it."""
    found = row["history"]
    outside = (
        f"{name} is {each['value']:,}, outside {each['band'][0]:g} to {each['band'][1]:g}"
        for name, each in found["outside"].items()
    )
    return (
        f"{row['reader']} on {row['book']}, against {found['repeats']} repeated runs: "
        f"{'; '.join(outside)}. Changed: {_moves(found['changed']) or 'nothing on record'}. "
        f"Moved within their bands: {_moves(found['moved_within']) or 'none'}."
    )


def _moves(pairs: Figures) -> str:
    return ", ".join(f"{name} from {old} to {new}" for name, (old, new) in pairs.items())


def _number(value: int | None, sign: str = "") -> str:
    return _UNMEASURED if value is None else f"{value:{sign},}"


def show_runs(runs: dict[int, history.Run], console: Console) -> None:
    names = ("all_six", "held", "wrong_released", "missed_credits")
    shown = table(
        *(">Run", "When (UTC)", "Book", "Data", "Reader", ">Cases"),
        *(">All six", ">Held", ">Wrong", ">Missed"),
    )
    for number, run in runs.items():
        about = (f"{run.at:%Y-%m-%d %H:%M}", run.book, run.measured.get("data", "")[:6], run.reader)
        counts = (run.cases, *map(run.figures.get, names))
        shown.add_row(*map(text, (number, *about, *map(_number, counts))))
    console.print(shown)


def show_difference(difference: Figures, console: Console) -> None:
    shown = table("Figure", ">Before", ">After", ">Change")
    for name, (old, new, change) in difference["figures"].items():
        shown.add_row(*map(text, (name, _number(old), _number(new), _number(change, "+"))))
    console.print(shown, "")
    console.print(text(f"Changed: {_moves(difference['changed']) or 'nothing on record'}."))
