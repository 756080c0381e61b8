"""Approved journals as files for a ledger to import."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO, Literal

import polars as pl
from pydantic import BaseModel, ConfigDict

from chargebook.book.errors import OutputError
from chargebook.reports.data import csv_bytes
from chargebook.reports.plain import inert
from chargebook.rulebook.toml import read_toml

Field = Literal[
    "id", "line", "date", "account", "debit", "credit", "amount", "currency", "memo", "case",
    "proposed_by", "approved_by",
]  # fmt: skip
_AMOUNTS = ("debit", "credit", "amount")
_PLAIN: dict[str, Field] = {
    "id": "id", "date": "date", "account": "account", "debit": "debit", "credit": "credit",
    "currency": "currency", "memo": "memo", "case": "case",
    "proposed_by": "proposed_by", "approved_by": "approved_by",
}  # fmt: skip
_NETSUITE: dict[str, Field] = {
    "External ID": "id", "Date": "date", "Currency": "currency", "Memo": "memo",
    "Account": "account", "Debit": "debit", "Credit": "credit",
}  # fmt: skip
_BEANCOUNT_ROOTS = ("Assets", "Liabilities", "Equity", "Income", "Expenses")
_BY_EXTENSION = {".csv": "csv", ".xlsx": "xlsx", ".beancount": "beancount", ".bean": "beancount"}


@dataclass(frozen=True, slots=True)
class Journal:
    id: str
    day: date
    case: str
    currency: str
    memo: str
    lines: Sequence[tuple[str, Decimal]]
    """Each account and its amount. Debits are positive."""
    proposed_by: str
    approved_by: str


class Layout(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    columns: dict[str, Field] = {}
    fixed: dict[str, str] = {}
    accounts: dict[str, str] = {}
    date_format: str | None = None
    _file: bytes | None = None

    @property
    def sha256(self) -> str:
        """Of its file or, where it has none, of its JSON."""
        data = self.model_dump_json().encode() if self._file is None else self._file
        return hashlib.sha256(data).hexdigest()


def load_layout(path: Path | None) -> Layout:
    layout = read_toml(path, Layout, OutputError) if path else Layout()
    fields = set(layout.columns.values())
    if fields and not (
        {"id", "account"} <= fields and ("amount" in fields or {"debit", "credit"} <= fields)
    ):
        raise OutputError(f"{path}: columns must give id, account, and amount or debit and credit")
    if layout.date_format and not _gives_the_day(layout.date_format):
        raise OutputError(f"{path}: date_format must give a day, month and year, as %d/%m/%Y does")
    layout._file = path.read_bytes() if path else None
    return layout


def _gives_the_day(pattern: str) -> bool:
    day = datetime(2031, 11, 23)
    with suppress(ValueError, re.error):
        return datetime.strptime(day.strftime(pattern), pattern) == day
    return False


def format_of(output: Path, named: str | None) -> str:
    if not (found := named or _BY_EXTENSION.get(output.suffix.lower())):
        raise OutputError(f"{output} must end in {', '.join(_BY_EXTENSION)}, or pass --format.")
    return found


def write(journals: Sequence[Journal], format_: str, layout: Layout, file: BinaryIO) -> None:
    if format_ == "beancount":
        entries = (_beancount(each, layout) for each in journals)
        file.write("\n".join(['plugin "beancount.plugins.auto_accounts"\n', *entries]).encode())
        return
    is_netsuite = format_ == "netsuite"
    columns = layout.columns or (_NETSUITE if is_netsuite else _PLAIN)
    _require_no_clash(columns, layout)
    rows = [
        {title: line[field] for title, field in columns.items()} | layout.fixed
        for each in journals
        for line in _lines(each, layout, is_netsuite)
    ]
    if format_ == "xlsx":
        _write_xlsx(rows, file)
        return
    days = layout.date_format or ("%m/%d/%Y" if is_netsuite else "%Y-%m-%d")
    texts = [
        {k: v.strftime(days) if isinstance(v, date) else v and str(v) for k, v in row.items()}
        for row in rows
    ]
    amounts = tuple(title for title, field in columns.items() if field in _AMOUNTS)
    file.write(csv_bytes(pl.DataFrame(texts, dict.fromkeys(rows[0], pl.String)), amounts))


def _require_no_clash(columns: dict[str, Field], layout: Layout) -> None:
    """A ledger may match titles loosely, and then take a fixed value for an approved one."""

    def loose(title: str) -> str:
        return re.sub(r"[\W_]", "", title).casefold() or title

    taken = set(map(loose, (*columns, *_AMOUNTS, "id", "account")))
    if clashes := [each for each in layout.fixed if loose(each) in taken]:
        raise OutputError(
            f"The layout has {clashes[0]!r} under [fixed], and that is for each journal to give."
        )


def _lines(journal: Journal, layout: Layout, is_netsuite: bool) -> Iterator[dict[str, Any]]:
    for number, (account, amount) in enumerate(journal.lines, start=1):
        if is_netsuite and (abs(amount) >= 10**10 or amount != round(amount, 2)):
            raise OutputError(
                f"NetSuite takes 10 digits and 2 decimals, and {journal.id} has {abs(amount)}."
            )
        amount = (
            min(amount, round(amount, 2), key=lambda each: len(str(each)))
            if is_netsuite
            else amount
        )
        yield {
            **{
                name: getattr(journal, name)
                for name in ("id", "currency", "case", "proposed_by", "approved_by")
            },
            "line": number,
            "date": journal.day,
            "account": layout.accounts.get(account, account),
            "memo": f"{journal.case}: {journal.memo}" if is_netsuite else journal.memo,
            "amount": amount,
            "debit": amount if amount > 0 else None,
            "credit": -amount if amount < 0 else None,
        }


def _write_xlsx(rows: Sequence[dict[str, Any]], file: BinaryIO) -> None:
    from xlsxwriter import Workbook

    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    with Workbook(file, options | {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet("Journals")
        sheet.set_column(0, len(rows[0]) - 1, 20)
        for number, cells in enumerate([list(rows[0]), *(each.values() for each in rows)]):
            for column, value in enumerate(cells):
                if isinstance(value, str):
                    sheet.write_string(number, column, inert(value))
                else:
                    sheet.write(number, column, value)


def _beancount(journal: Journal, layout: Layout) -> str:
    def quoted(text: str) -> str:
        return '"' + inert(text).replace("\\", "\\\\").replace('"', '\\"') + '"'

    lines = [f"{journal.day} * {quoted(journal.memo)} ^{journal.id}"]
    lines += [
        f"  {e}: {quoted(getattr(journal, e))}"
        for e in ("id", "case", "proposed_by", "approved_by")
    ]
    for written, amount in journal.lines:
        root, *parts = (account := layout.accounts.get(written, written)).split(":")
        is_sound = all(
            re.fullmatch(r"(?:[^\W_]|-)+", e) and (e[0].isupper() or e[0].isdigit()) for e in parts
        )
        if not (root in _BEANCOUNT_ROOTS and parts and is_sound):
            raise OutputError(
                f"{account!r} is not a Beancount account, such as Expenses:Disputes. "
                "Give its name under [accounts] in a --layout file."
            )
        lines.append(f"  {account}  {amount} {journal.currency}")
    return "\n".join(lines) + "\n"
