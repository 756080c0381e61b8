"""A change's checks, impact and judgment in a terminal."""

from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console

from chargebook.reports.plain import counted, grouped
from chargebook.reports.widgets import filled, text

_STYLES = {"APPROVE": "bold green", "DENY": "bold red", "DEFERRED": "bold yellow"}
Members = dict[str, Any]


def _table(console: Console, titles: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    if (table := filled(titles, rows)).row_count:
        console.print("", table, sep="\n")


def show_judgment(found: Members, console: Console) -> None:
    place = (
        f"by the precedent {found['precedent']}"
        if found["precedent"]
        else f"in round {found['round']}"
    )
    console.print(text(f"{found['verdict']} {place}", _STYLES[found["verdict"]]))
    for line in (
        found["reason"],
        f"Evidence: {found['evidence_ref']}",
        f"Next: {found['next_step']}",
    ):
        console.print(text(line))
    votes = ((e["role"], e["by"], e["vote"] or "none", e["reason"]) for e in found["votes"])
    _table(console, ("Role", "Held by", "Vote", "*Reason"), votes)
    show_findings(found, console)


def show_findings(found: Members, console: Console) -> None:
    values = ((e["threshold"], (e["value"] or "")[:10], e["state"]) for e in found["thresholds"])
    _table(console, ("*Stop threshold", ">Measured", "State"), values)
    items = (
        (e["file"], e["kind"], "admitted" if e["admitted"] else "excluded", e["detail"])
        for e in found["evidence"]
    )
    _table(console, ("Evidence", "Kind", "Standing", "*Why"), items)
    if found["impact"]:
        console.print()
        show_impact(found["impact"], console)
    if found["counterexample"]:
        console.print()
        show_counterexample(found["counterexample"], console)


def show_counterexample(case: Members, console: Console) -> None:
    console.print(text(f"The smallest case found, from {case['case']}. {case['reason']}", "bold"))
    sides = [f"{name.capitalize()}: {case[name]}" for name in ("before", "after") if case[name]]
    for line in (*(f"  {each}" for each in case["rows"]), *sides):
        console.print(text(line))


def show_impact(found: Members, console: Console) -> None:
    queue = f"Their breaks go from {found['queue_before']:,} to {found['queue_after']:,}."
    tried = counted(found["cases"], "case")
    console.print(text(f"Of {tried} tried, {found['flipped']:,} flip. {queue}"))
    amounts = ("gap_before", "gap_after", "credit_owed_before", "credit_owed_after")
    rows = (
        (
            e["before"],
            e["after"],
            f"{e['cases']:,}",
            e["currency"],
            *(grouped(e[k]) for k in amounts),
            ", ".join(e["largest"][:3]),
        )
        for e in found["moves"]
    )
    _table(
        console,
        ("From", "To", ">Cases", "In", ">Gap", ">Gap after", ">Owed", ">Owed after", "*Largest"),
        rows,
    )


def show_matrix(found: Members, console: Console) -> None:
    console.print(text(found["signal"] or "The verdict is the same at every tier.", "bold"))
    if found["next_step"]:
        console.print(text(found["next_step"]))
    _table(
        console,
        ("Cell", "Implementor", "Verifier", "Verdict", "*Reason"),
        (list(e.values()) for e in found["cells"]),
    )
