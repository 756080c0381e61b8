"""The report in a terminal: a book's totals, its breaks and what else needs attention."""

from collections.abc import Iterable
from typing import Any

import polars as pl
from rich.console import Console
from rich.table import Table

from chargebook.reports import refusals
from chargebook.reports.one_case import show_case
from chargebook.reports.plain import counted, days_left, grouped, money
from chargebook.reports.report import AMOUNTS, COUNTS, SECTIONS, Report, by_urgency, responses_due
from chargebook.reports.widgets import filled, flag, table, text

IN_FULL = 3
"""Up to this many cases are each shown in full."""


def show(report: Report, console: Console, limit: int | None = None) -> None:
    """`limit` is the most cases listed in each section; the rest are counted."""
    if report.case_count <= IN_FULL:
        results = pl.concat(report.results())
        if report.case_count > 1:
            show_totals(report, console)
        for case in results.iter_rows(named=True):
            show_case(case, console)
    else:
        _show_book(report, console, limit)
    if report.ignored_notes:
        unread = counted(report.ignored_notes, "note")
        console.print(text(f"{unread} went unread, so this rests on the columns alone.", "yellow"))
    if report.orphans.height:
        title = f"Orphan rows, whose case is not in the book ({report.orphans.height:,})"
        console.print()
        console.print(text(title, "bold"))
        amount = pl.concat_str("side", "amount", "currency", separator=" ", ignore_nulls=True)
        first = report.orphans.head(limit or report.orphans.height)
        rows = first.select("source", "row", "case", "id", "type", amount).rows()
        console.print(filled(("Source", ">Row", "Case", "Id", "Type", ">Amount"), rows))
    if report.general_ledger is not None:
        _show_differences(report.general_ledger, console, limit)
    console.print(text(_accounted(report), "dim"))


def _show_differences(differences: pl.DataFrame, console: Console, limit: int | None) -> None:
    if differences.is_empty():
        console.print("", text("The general ledger agrees with what was posted.", "green"))
    for (title,), rows in differences.group_by("difference", maintain_order=True):
        shown = table("Case", "Date", ">Amount", "*What", "*Where")
        for row in rows.head(limit or rows.height).iter_rows(named=True):
            what = ", ".join(filter(None, map(row.get, ("type", "account", "entry", "remark"))))
            amount = f"{grouped(row['amount'])} {row['currency'] or ''}".strip()
            cells = row["case"], row["date"], amount, what, f"{row['source']}, row {row['row']}"
            shown.add_row(*map(text, cells))
        console.print()
        _section(str(title).capitalize(), shown, rows.height, console)


def _section(title: str, shown: Table, count: int, console: Console, rest: str = "more") -> None:
    console.print(text(f"{title} ({count:,})", "bold"))
    console.print(shown)
    if more := count - shown.row_count:
        advice = f"…and {more:,} {rest}. Pass --limit 0, or --output FILE, for all."
        console.print(text(advice, "dim"))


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
    kept, due, counts = [], [], [0] * len(SECTIONS)
    for results in report.results():
        ordered = by_urgency(results.select(*columns, "gap_minor", "credit_owed_minor"))
        for section, count in ordered["section"].value_counts().iter_rows():
            counts[section] += count
        kept.append(ordered.filter(is_listed))
        due.append(results.select("case", "respond_by", "days_left").drop_nulls())
    show_totals(report, console)
    listed = by_urgency(pl.concat(kept)).filter(is_listed)
    for section, title in enumerate(SECTIONS[:-1]):
        cases = listed.filter(section=section)
        if cases.height:
            shown = _listing(cases.iter_rows(named=True), owed=section == 0)
            _section(title, shown, counts[section], console, "smaller")
            console.print()
    if report.refusals.height:
        refusals.show_counts(report.refusals, console, report.case_count)
        console.print()
    if (waiting := responses_due(pl.concat(due))).height:
        shown = table("Case", "Respond by", "*")
        for case, day, days in waiting.head(limit or waiting.height).iter_rows():
            shown.add_row(text(case), text(day), days_left(days))
        _section("Responses due", shown, waiting.height, console)
        console.print()
    console.print(
        text("A positive gap is in the merchant's favour. See one case with --case ID.", "dim")
    )


def _listing(cases: Iterable[dict[str, Any]], *, owed: bool) -> Table:
    shown = table("Case", "Verdict", ">Owed" if owed else ">Gap", "*Why")
    for case in cases:
        amount = f"{grouped(case['credit_owed' if owed else 'gap_amount'])} {case['currency']}"
        verdict = flag(case["verdict"])
        if case["review"] and case["candidate"]:
            verdict.append(f"\n{case['candidate']}?", "dim")
        shown.add_row(
            text(case["case"]), verdict, amount, text(" ".join(case["review"]) or case["why"])
        )
    return shown


def _accounted(report: Report) -> str:
    read, used, orphaned, rejected = report.row_counts.drop("table").sum().row(0)
    return (
        f"{counted(read, 'row')} read: {used:,} used, {orphaned:,} orphaned, {rejected:,} rejected."
    )
