import csv
import re
from datetime import date

import polars as pl
import pytest
from openpyxl import Workbook

from chargebook import InputError
from chargebook.sources.cells import Spelling
from chargebook.sources.load import load
from tests.helpers import append, by_case, by_columns, edit, read_rows, write_rows
from tests.rulebook.cases import STANDARD


def each_cell(change):
    return lambda rows: [rows[0], *([change(cell) for cell in row] for row in rows[1:])]


def dates_as(spelling):
    return each_cell(lambda cell: re.sub(r"^(\d{4})-(\d\d)-(\d\d)$", spelling, cell))


def amounts_as(change):
    return each_cell(lambda cell: change(cell) if re.fullmatch(r"\d+\.\d\d", cell) else cell)


def german(amount):
    return re.sub(r"(\d)(\d{3},)", r"\1.\2", amount.replace(".", ","))


WAYS = {
    "semicolons and decimal commas": (amounts_as(german), {"delimiter": ";"}),
    "tabs in UTF-16": (list, {"delimiter": "\t", "encoding": "utf-16"}),
    "a byte-order mark and quotes": (list, {"encoding": "utf-8-sig", "quoting": csv.QUOTE_ALL}),
    "old Mac line ends": (list, {"lineterminator": "\r"}),
    "trimmed zeros": (amounts_as(lambda cell: cell.rstrip("0").rstrip(".")), {}),
    "day first": (dates_as(r"\3/\2/\1"), {}),
    "month first": (dates_as(r"\2/\3/\1"), {}),
    "padded cells": (each_cell(lambda cell: f" {cell} "), {}),
    "columns reversed": (lambda rows: [row[::-1] for row in rows], {}),
    "a title in Windows-1252": (
        lambda rows: [["Café; «export»"], [], *rows],
        {"encoding": "cp1252"},
    ),
    "blank rows": (lambda rows: [[], *rows[:2], [], [""] * 3, *rows[2:], []], {}),
    "the header again": (lambda rows: [*rows[:3], rows[0], *rows[3:]], {}),
    "fancy titles": (lambda rows: [[t.replace("_", " ").title() for t in rows[0]], *rows[1:]], {}),
    "values in other case": (
        each_cell(
            lambda cell: (
                cell.replace("-", " ").title()
                if re.fullmatch("[A-Z-]+", cell) and not cell.startswith("M-")
                else cell
            )
        ),
        {},
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_tables_as_people_save_them(book, way):
    clean = by_columns(book)
    change, dialect = WAYS[way]
    for path in book.iterdir():
        write_rows(path, change(read_rows(path)), **dialect)
    found = by_columns(book)
    assert found.problems == ()
    assert found.cases.equals(clean.cases)
    assert found.row_counts.equals(clean.row_counts)


def typed(cell):
    if re.fullmatch(r"\d{4}-\d\d-\d\d", cell):
        return date.fromisoformat(cell)
    return float(cell) if re.fullmatch(r"[\d.]+", cell) else cell


def as_workbook(book, path):
    workbook = Workbook()
    for number, table in enumerate(book.iterdir()):
        sheet = workbook.create_sheet(table.stem if table.stem == "postings" else f"Tab {number}")
        for row in [[], ["Dispute export"], *read_rows(table)]:
            sheet.append([None, *map(typed, row)])
    workbook.save(path)
    return path


def test_one_workbook_with_typed_cells_and_titles(book, tmp_path):
    assert by_columns(as_workbook(book, tmp_path / "b.xlsx")).cases.equals(by_columns(book).cases)


def test_a_workbook_problem_has_its_sheet_and_row(book, tmp_path):
    edit(book / "postings.csv", "DR,451.00", "DR,lots")
    (problem,) = by_columns(as_workbook(book, tmp_path / "b.xlsx")).problems
    assert (problem.source.rpartition("/")[2], problem.row) == ("b.xlsx [postings]", 15)


@pytest.mark.parametrize("money", [pl.Float64, pl.Float32, pl.Decimal(18, 3), pl.String])
def test_parquet_under_any_name_and_type(book, money):
    clean = by_columns(book).cases
    for number, path in enumerate(sorted(book.iterdir())):
        table = pl.read_csv(path, try_parse_dates=True).cast({pl.Float64: money})
        table.with_columns(blob=b"\xff").write_parquet(book / f"part[{number}].parquet")
        path.unlink()
    assert by_columns(book).cases.equals(clean)


def test_tables_may_be_named_one_by_one_and_twice(book):
    assert by_columns(*book.iterdir(), book).cases.equals(by_columns(book).cases)


def test_every_problem_is_reported_and_only_its_case_is_held(book):
    clean = by_case(by_columns(book))
    edit(book / "postings.csv", "DR,451.00", "DR,45l.00")
    edit(book / "postings.csv", "2026-04-07,CB-FEE", "2026-04-31,CB-FEES")
    edit(book / "events.csv", "CHARGEBACK,VOIDED", "CHARGEBACK,")
    edit(book / "cases.csv", "EUR,389.00", "EUR,")
    edit(book / "cases.csv", "JPY", "YEN")
    found = by_columns(book)
    assert [(p.source.rpartition("/")[2], p.row, p.message.split()[0]) for p in found.problems] == [
        ("cases.csv", 8, "disputed_amount"),
        ("cases.csv", 11, "currency"),
        ("events.csv", 8, "status"),
        ("postings.csv", 3, "date"),
        ("postings.csv", 3, "type"),
        ("postings.csv", 13, "amount"),
    ]
    held = {"CB-1001", "CB-1003", "CB-1005", "CB-1007", "CB-1010"}
    for case, result in by_case(found).items():
        assert result["verdict"] == "HELD" if case in held else result == clean[case]


@pytest.mark.parametrize(
    ("table", "line", "message"),
    [
        ("postings", "CB-1001,PST-9,2026-05-06,CB-FEE,DR,1,249.00,EV-2001", "more cells"),
        ("postings", "CB-1001,pst-4001,2026-05-06,CB-FEE,DR,15.00,", "already given"),
        ("postings", "CB-1001,PST-9,2026-05-06,CB-FEE,DR,-15.00,", "negative"),
        ("postings", "CB-1001,PST-9,2026-05-06,CB-FEE,DR,2,340.50,", "more cells"),
        ("postings", ",PST-9,2026-05-06,CB-FEE,DR,15.00,", "case is empty"),
        ("postings", "CB-1001;PST-9;2026-05-06;CB-FEE;DR;15.00;", "out of line"),
        ("postings", "cb1001,PST-9,2026-05-06,CB-FEE,DR,15.00,", "mistyped"),
        ("postings", "1001,PST-9,2026-05-06,CB-FEE,DR,15.00,", "mistyped"),
        ("decisions", "CB-1O01,ND-9,2026-05-05,REPRESENTMENT,EV-2002,ISSUER,FINAL", "mistyped"),
        ("notes", "the card is 4111 1111 1111 1111, we think, today", "**** 1111"),
        ("postings", ",PST-9,2026-05-06,CB-FEE,DR,15.00,EV-2001", "case is empty"),
        ("cases", "CB-1001,M-1,USD,1.00,15.00,400.00,2026-05-31,", "already given"),
        ("notes", "CB-1001,Disputes desk,not ours, moved on 3 May", "more cells"),
        ("notes", 'CB-1001,Disputes desk,"never closed', "quotation mark"),
        ("notes", "CB-1001,Disputes desk," + "word " * 5000, "limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_row_holds_its_case_and_spares_the_rows_after_it(book, table, line, message):
    clean, path = by_columns(book), book / f"{table}.csv"
    header, first, *rest = path.read_text().splitlines()
    path.write_text("\n".join([header, first, line, *rest]))
    found = by_columns(book)
    assert [(each.row, message in each.message) for each in found.problems] == [(3, True)]
    assert found.cases["verdict"].to_list() == ["HELD", *clean.cases["verdict"][1:]]
    assert found.row_counts["used"].equals(clean.row_counts["used"])
    assert found.row_counts["rejected"].sum() == 1


def test_ditto_marks_swallow_no_rows(book):
    edit(book / "postings.csv", "EV-2008", '"')
    edit(book / "notes.csv", "The merchant's new statement layout starts in July.", '"')
    append(book / "notes.csv", 'CB-1010,Disputes desk,"')
    found = by_columns(book)
    assert [each.row for each in found.problems] == [4, 12, 10, 11, 12]
    assert found.row_counts["read"].to_list() == [10, 18, 5, 28, 11]


def test_a_merchant_called_total_is_no_line_of_totals(book):
    edit(book / "cases.csv", "M-FITNESS,USD", "Total,")
    assert by_case(by_columns(book))["CB-1004"]["verdict"] == "HELD"


def test_a_broken_table_in_a_subfolder_stops_the_run(book):
    (book / "late").mkdir()
    (book / "late/more.csv").write_text("case,posting,date,type,side,value")
    with pytest.raises(InputError, match="lacks the column 'amount'"):
        by_columns(book)


def test_a_signed_desk_keeps_its_authority_and_loses_its_name(book):
    desks = ["Network liaison (Jane Doe)", "Jane Doe, jane@example.com", "Collections desk"]
    write_rows(
        book / "notes.csv", [["case", "desk", "text"], *(["CB-1001", x, "-"] for x in desks)]
    )
    found = load([book], STANDARD, Spelling()).book.notes["desk"].to_list()
    assert found == ["Network liaison", "[name]", "Collections desk"]


def test_a_quote_inside_a_cell_is_text(book):
    append(
        book / "notes.csv", 'CB-1001,Disputes desk,a 27" screen', 'CB-1002,Disputes desk,a 5" one'
    )
    found = by_columns(book)
    assert (found.problems, found.row_counts.row(-1)) == ((), ("notes", 12, 12, 0, 0))


def test_orphans_are_listed_and_every_row_is_accounted_for(book):
    append(
        book / "postings.csv",
        "CB-9,PST-9,2026-05-06,CB-FEE,DR,15.00,",
        "CB-1001,PST-8,,,,,",
        "Total,,,,,99.00,",
    )
    append(book / "events.csv", "CB-9,EV-9,2026-05-06,CHARGEBACK,RECORDED")
    found = by_columns(book)
    assert found.orphans.select("table", "row", "case", "id", "amount").rows() == [
        ("events", 20, "CB-9", "EV-9", None),
        ("postings", 30, "CB-9", "PST-9", "15.00"),
    ]
    assert found.row_counts.filter(table="postings").row(0) == ("postings", 31, 28, 1, 2)


def test_a_case_parted_from_its_rows_by_a_mistyped_id_is_held(book):
    edit(book / "cases.csv", "CB-1007", "CB-1O07")
    assert by_case(by_columns(book))["CB-1O07"]["verdict"] == "HELD"


@pytest.mark.parametrize(("name", "encoding"), [("醇尽氟练", "utf-8"), ("Café €", "cp1252")])
def test_text_keeps_its_letters(book, name, encoding):
    path = book / "cases.csv"
    path.write_text(path.read_text().replace("M-BICYCLES", name), encoding=encoding)
    assert by_columns(book).cases["merchant"][0] == name


def test_a_ledger_may_sign_its_debits(book):
    clean = by_columns(book).cases
    edit(book / "postings.csv", ",DR,", ",Debit,-")
    assert by_columns(book).cases.equals(clean)


def test_ledger_order_is_row_order_within_a_case(book):
    header, *rows = read_rows(book / "postings.csv")
    write_rows(book / "postings.csv", [header, *reversed(rows)])
    lines = by_case(by_columns(book))["CB-1003"]["lines"]
    assert [line["posting"] for line in lines if line["flag"] == "DUPLICATE"] == ["PST-4006"]


def test_tables_with_no_rows_are_no_fault(book):
    for name in ("events", "decisions", "postings", "notes"):
        write_rows(book / f"{name}.csv", read_rows(book / f"{name}.csv")[:1])
    assert set(by_columns(book).cases["gap_minor"]) == {0}


def test_a_case_with_no_date_is_taken_as_at_today(book, caplog):
    write_rows(book / "cases.csv", [row[:6] for row in read_rows(book / "cases.csv")])
    assert set(by_columns(book).cases["as_at"]) == {date.today()}
    assert "as at today" in caplog.text


def test_an_unusable_table_stops_the_run_with_every_fault_named(book):
    edit(book / "notes.csv", "case,desk,text", "case,desk,remark")
    edit(book / "events.csv", "CHARGEBACK,VOIDED", "CHARGEBACK,GONE")
    (book / "decisions.csv").unlink()
    with pytest.raises(InputError) as raised:
        by_columns(book)
    for fault in ("lacks the column 'text'", "no usable decisions table", "events.csv, row 8"):
        assert fault in str(raised.value)


@pytest.mark.parametrize(
    "content", [b"", b"PK\x03\x04junk", b"PAR1junk", bytes(range(256)), b"a,b"]
)
def test_a_damaged_table_is_named(book, content):
    (book / "notes.csv").write_bytes(content)
    with pytest.raises(InputError, match=r"notes\.csv"):
        by_columns(book)


def test_other_files_in_the_folder_are_skipped(book):
    clean = by_columns(book)
    for name in ("cases-2.csv", "out.xlsx", "out.parquet", "out.html"):
        clean.write(book / name)
    (book / "meeting notes.txt").touch()
    (book / "postings.bak").touch()
    found = by_columns(book)
    assert found.cases.equals(clean.cases)
    assert [each.severity for each in found.problems] == ["warning"] * 5
