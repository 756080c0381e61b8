"""The formats that programs read. Each streams, so a large book is never held whole."""

import json
import re
from typing import BinaryIO

import polars as pl

from chargebook.book.money import to_decimal
from chargebook.book.refusals import counted_by_check
from chargebook.book.results import RESULTS
from chargebook.reports import flat
from chargebook.reports.plain import inert_cell
from chargebook.reports.report import AMOUNTS, COUNTS, Report

# JSON escapes the other controls itself. These are legal in it, but not harmless on a terminal.
_UNESCAPED = re.compile("[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def write_jsonl(report: Report, file: BinaryIO) -> None:
    for results in report.results():
        file.write(jsonl_bytes(results.select(*RESULTS)))


def write_json(report: Report, file: BinaryIO) -> None:
    file.write(b'{"cases": [\n')
    for number, results in enumerate(report.results()):
        objects = jsonl_bytes(results.select(*RESULTS)).rstrip()
        file.write(b",\n" * bool(number) + objects.replace(b"\n", b",\n"))
    totals = [
        {name: row[name] for name in ("currency", *COUNTS)}
        | {name: str(to_decimal(row[f"{name}_minor"], row["currency"])) for name in AMOUNTS}
        for row in report.totals.to_dicts()
    ]
    differences = report.general_ledger
    rest = {
        "rulebook": report.rulebook,
        "reader": report.reader,
        "totals": totals,
        "problems": report.problems.to_dicts(),
        "orphans": report.orphans.to_dicts(),
        "row_counts": report.row_counts.to_dicts(),
        "refusal_counts": counted_by_check(report.refusals).to_dicts(),
        "remarks": report.remarks,
        "general_ledger": None if differences is None else differences.to_dicts(),
    }
    file.write(b"\n]," + json.dumps(rest, indent=1, default=str)[1:].encode() + b"\n")


def write_csv(report: Report, file: BinaryIO) -> None:
    for number, results in enumerate(report.results()):
        file.write(csv_bytes(flat.cases(results), flat.AMOUNT_COLUMNS, header=not number))


def csv_bytes(table: pl.DataFrame, amounts: tuple[str, ...] = (), *, header: bool = True) -> bytes:
    texts = [
        name for name, dtype in table.schema.items() if dtype == pl.String and name not in amounts
    ]
    return table.with_columns(inert_cell(pl.col(texts))).write_csv(include_header=header).encode()


def jsonl_bytes(table: pl.DataFrame) -> bytes:
    text = table.write_ndjson()
    if not text.isascii() or "\x7f" in text:
        text = _UNESCAPED.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
    return text.encode()
