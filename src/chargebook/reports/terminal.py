"""The report in a terminal: a book's totals and breaks, or one case in full."""

from collections.abc import Iterable
from typing import Any

import polars as pl
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from chargebook.book import results as words
from chargebook.reports.plain import counted, grouped, money
from chargebook.reports.report import AMOUNTS, COUNTS, SECTIONS, Report, by_urgency
from chargebook.reports.widgets import table, text

_STYLES = {
    **dict.fromkeys((words.RECONCILED, words.SUPPORTED), "green"),
    **dict.fromkeys((words.HELD, words.UNPOSTED), "yellow"),
    **dict.fromkeys((words.REVERSED, words.REVERSAL), "dim"),
}
IN_FULL = 3
"""Up to this many cases are each shown in full."""


def show(report: Report, console: Console, limit: int | None = None) -> None:
    """`limit` is the most cases listed in each section; the rest are counted."""
    if report.case_count <= IN_FULL:
        results = pl.concat(report.results())
        if report.case_count > 1:
            show_totals(report, console)
        for case in results.iter_rows(named=True):
            _show_case(case, console)
    else:
        _show_book(report, console, limit)
    if report.ignored_notes:
        unread = counted(report.ignored_notes, "note")
        console.print(text(f"{unread} went unread, so this rests on the columns alone.", "yellow"))
    if report.orphans.height:
        title = f"Orphan rows, whose case is not in the book ({report.orphans.height:,})"
        console.print()
        console.print(text(title, "bold"))
        orphans = table("Source", ">Row", "Case", "Id", "Type", ">Amount")
        for row in report.orphans.head(limit or report.orphans.height).iter_rows(named=True):
            amount = " ".join(filter(None, (row["side"], row["amount"], row["currency"])))
            orphans.add_row(
                *map(
                    text,
                    (*(row[each] for each in ("source", "row", "case", "id", "type")), amount),
                )
            )
        console.print(orphans)
    console.print(text(_accounted(report), "dim"))


def show_totals(report: Report, console: Console) -> None:
    console.print(text(f"{counted(report.case_count, 'case')} under {report.rulebook}", "bold"))
    console.print()
    across = max(1, (console.width - 32) // 16)
    for part in report.totals.iter_slices(across):
        totals = part.to_dicts()
        shown = table("Totals", *(f">{each['currency']}" for each in totals))
        for name, label in AMOUNTS.items():
            if name == "credit_owed" or part[f"{name}_minor"].ne(0).any():
                amounts = (money(each[f"{name}_minor"], each["currency"]) for each in totals)
                shown.add_row(label, *amounts, style="bold" if name == "credit_owed" else None)
        shown.add_section()
        for name in COUNTS:
            shown.add_row(name.capitalize(), *(f"{each[name]:,}" for each in totals))
        console.print(shown, "")


def _show_book(report: Report, console: Console, limit: int | None) -> None:
    is_listed = pl.int_range(pl.len()).over("section", "currency") < (limit or report.case_count)

    columns = (
        "case",
        "currency",
        "verdict",
        "candidate",
        "why",
        "review",
        "gap_amount",
        "credit_owed",
    )
    kept, counts = [], [0] * len(SECTIONS)
    for results in report.results():
        ordered = by_urgency(results.select(*columns, "gap_minor", "credit_owed_minor"))
        for section, count in ordered["section"].value_counts().iter_rows():
            counts[section] += count
        kept.append(ordered.filter(is_listed))
    show_totals(report, console)
    listed = by_urgency(pl.concat(kept)).filter(is_listed)
    for section, title in enumerate(SECTIONS[:-1]):
        cases = listed.filter(section=section)
        if cases.height:
            console.print(text(f"{title} ({counts[section]:,})", "bold"))
            console.print(_listing(cases.iter_rows(named=True), owed=section == 0))
            if more := counts[section] - cases.height:
                console.print(
                    text(
                        f"…and {more:,} smaller. Pass --limit 0, or --output FILE, for all.", "dim"
                    )
                )
            console.print()
    console.print(
        text("A positive gap is in the merchant's favour. See one case with --case ID.", "dim")
    )


def _listing(cases: Iterable[dict[str, Any]], *, owed: bool) -> Table:
    shown = table("Case", "Verdict", ">Owed" if owed else ">Gap", "*Why")
    for case in cases:
        amount = f"{grouped(case['credit_owed' if owed else 'gap_amount'])} {case['currency']}"
        verdict = _flag(case["verdict"])
        if case["review"] and case["candidate"]:
            verdict.append(f"\n{case['candidate']}?", "dim")
        shown.add_row(
            text(case["case"]), verdict, amount, text(" ".join(case["review"]) or case["why"])
        )
    return shown


def _show_case(case: dict[str, Any], console: Console) -> None:
    def paragraph(title: str, *entries: Text) -> None:
        if entries:
            console.print()
            console.print(text(title, "bold"))
        for entry in entries:
            console.print(Padding(entry, (0, 0, 0, 2), expand=False))

    currency = case["currency"]
    likely = f" (likely {case['candidate']})" if case["review"] and case["candidate"] else ""
    console.print(text(f"{case['case']}  ", "bold") + _flag(case["verdict"]) + likely)
    facts = (
        case["file"],
        case["merchant"] and f"merchant {case['merchant']}",
        f"as at {case['as_at']}",
        case["exported_on"] and f"statuses as of {case['exported_on']}",
    )
    console.print(text(" · ".join(filter(None, facts)), "dim"))
    console.print(text(case["why"]))
    console.print()
    console.print(_lines(case))
    gap, owed = grouped(case["gap_amount"]), grouped(case["credit_owed"])
    console.print(text(f"Gap {gap} {currency} · credit owed {owed} {currency}", "bold"))
    paragraph("For review", *(text(reason, "yellow") for reason in case["review"]))
    paragraph(
        "Rests on",
        *(
            _quoted(
                note,
                f"{note['desk']}, {note['rule']}. Without it: {note['verdict_without']}, "
                f"gap {grouped(note['gap_without'])} {currency}",
            )
            for note in case["rests_on"]
        ),
    )
    paragraph("Disregarded", *(_quoted(note, note["reason"]) for note in case["disregarded"]))
    paragraph("Warnings", *map(text, case["warnings"]))
    if lifecycle := [step for step in case.get("timeline", ()) if step["kind"] != "posting"]:
        shown = table("Lifecycle", "Id", "*What", "*Reading")
        for step in lifecycle:
            cells = (text(step[each]) for each in ("date", "id", "what", "state"))
            shown.add_row(*cells, style=None if step["in_force"] else "dim")
        console.print("", table)
    if case["matcher_status"]:
        console.print(
            text(
                f"The settlement matcher says {case['matcher_status']}; that plays no part here.",
                "dim",
            )
        )
    console.print()


def _lines(case: dict[str, Any]) -> Table:
    shown = table("Posting", "Type", ">Expected", ">Posted", ">Gap", "Flag", "Rule")
    for line in case["lines"]:
        is_out = line["flag"] in (words.REVERSED, words.REVERSAL)
        foreign = "" if line["currency"] == case["currency"] else f" {line['currency']}"
        shown.add_row(
            text(line["posting"] or "none"),
            text(line["type"] + foreign),
            grouped(line["expected"]),
            text(f"({grouped(line['amount'])})", "dim") if is_out else grouped(line["posted"]),
            grouped(line["gap"]),
            _flag(line["flag"]),
            text(line["rule"]),
        )
    return shown


def _accounted(report: Report) -> str:
    read, used, orphaned, rejected = report.row_counts.drop("table").sum().row(0)
    return (
        f"{counted(read, 'row')} read: {used:,} used, {orphaned:,} orphaned, {rejected:,} rejected."
    )


def _quoted(note: dict[str, Any], remark: str) -> Text:
    return Text("\n").join([text(f"“{note['note']}”", "cyan"), text(remark, "dim")])


def _flag(word: str) -> Text:
    return Text(word, _STYLES.get(word, "red"))
