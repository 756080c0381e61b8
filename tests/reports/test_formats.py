import csv
import json
from datetime import datetime
from html.parser import HTMLParser

import polars as pl
import pytest
from openpyxl import load_workbook

from chargebook import OutputError
from chargebook.pipeline.run import Settings, start
from chargebook.reports import files
from tests.helpers import append, by_columns

HOSTILE = '=1+1 <script>alert(1)</script> [red]x[/red] \x1b[2J \x9b2J \u202e "q"'
ACTIVE = ("\x1b", "\x9b", "\u202e")


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def hostile(book, model):
    """The text as a deciding note, a desk, a case id, a merchant, an orphan and a bad cell."""

    def line(*cells):
        return ",".join('"' + cell.replace('"', '""') + '"' for cell in cells)

    said = f"{HOSTILE} MJ-1 reversed PST-4008 on 2026-05-20."
    append(
        book / "notes.csv", line("CB-1003", "Settlement desk", said), line("CB-1003", HOSTILE, said)
    )
    append(book / "cases.csv", line(HOSTILE, HOSTILE, "USD", "1", "1", "1", "2026-05-31", HOSTILE))
    append(
        book / "postings.csv",
        line(HOSTILE + "2", HOSTILE, "2026-05-01", HOSTILE, "DR", HOSTILE, ""),
    )
    return book


@pytest.mark.parametrize(
    "words", [(), ("--case", "CB-1003"), ("--format", "json"), ("--format", "jsonl")]
)
def test_users_text_does_nothing_to_a_terminal(cli, hostile, words):
    run = cli("reconcile", hostile, *words)
    assert "[red]x[/red]" in run.stdout
    assert not any(each in run.output for each in ACTIVE)


def test_users_text_is_no_formula_in_csv(cli, hostile, tmp_path):
    cli("reconcile", hostile, "--output", "out.csv", "--problems", "problems.csv")
    for name in ("out.csv", "problems.csv"):
        with (tmp_path / name).open(newline="") as file:
            cells = [cell for row in csv.reader(file) for cell in row]
        assert any(cell.startswith("'=1+1") for cell in cells)
        assert not any(cell.startswith("=") or "\x1b" in cell for cell in cells)


def test_users_text_is_no_formula_in_a_workbook(cli, hostile, tmp_path):
    cli("reconcile", hostile, "--output", "out.xlsx")
    workbook = load_workbook(tmp_path / "out.xlsx")
    for name in ("Cases", "Notes", "Orphans"):
        cells = [cell for row in workbook[name] for cell in row if "=1+1" in str(cell.value)]
        assert {cell.data_type for cell in cells} == {"s"}


def test_users_text_is_no_markup_in_html(cli, hostile):
    page = Page(cli("reconcile", hostile, "--format", "html").stdout)
    assert [tag for tag, _ in page.tags].count("script") == 1
    assert "“=1+1 <script>alert(1)</script>" in page.text


def test_the_page_is_self_contained_with_a_timeline_for_each_case(cli, book):
    page = Page(cli("reconcile", book, "--reader", "none", "--format", "html").stdout)
    assert sum(attributes.get("class") == "timeline" for _, attributes in page.tags) == 10
    assert not any("src" in attributes or tag == "link" for tag, attributes in page.tags)
    assert page.text.index("Credits owed") < page.text.index("CB-1007") < page.text.index("CB-1003")


def test_the_workbook_has_real_numbers_and_dates(book, tmp_path):
    by_columns(book).write(tmp_path / "out.xlsx")
    sheet = load_workbook(tmp_path / "out.xlsx")["Cases"]
    first = {title.value: cell for title, cell in zip(sheet[1], sheet[2], strict=True)}
    assert [first[name].value for name in ("Case", "Credit owed", "As at")] == [
        *("CB-1007", 389, datetime(2026, 5, 31)),
    ]
    assert first["Credit owed"].number_format == "#,##0.00"


def test_totals_are_kept_per_currency(cli, book):
    report = json.loads(cli("reconcile", book, "--reader", "none", "--format", "json").stdout)
    names = ("currency", "cases", "breaks", "credit_owed", "gap_for_merchant")
    assert [[each[name] for name in names] for each in report["totals"]] == [
        ["EUR", 3, 1, "389.00", "389.00"],
        ["JPY", 1, 0, "0", "0"],
        ["USD", 6, 4, "0.00", "8880.90"],
    ]


@pytest.mark.parametrize("format_", ["jsonl", "json", "csv", "parquet", "html"])
def test_a_streamed_file_is_the_same_as_one_written_whole(book, tmp_path, format_):
    for size in (3, 100):
        report = start([book], Settings(reader="none", batch_cases=size, timeline=True))
        with files.replacing(tmp_path / str(size)) as file:
            files.write(report, format_, file)
    if format_ == "parquet":
        assert pl.read_parquet(tmp_path / "3").equals(by_columns(book).cases)
    else:
        assert (tmp_path / "3").read_bytes() == (tmp_path / "100").read_bytes()


def test_a_refused_report_leaves_the_earlier_file_alone(book, tmp_path, monkeypatch):
    monkeypatch.setitem(files.MOST_CASES, "html", 9)
    (tmp_path / "out.html").write_text("earlier")
    with pytest.raises(OutputError, match="at most 9 cases"):
        by_columns(book).write(tmp_path / "out.html")
    assert [(each.name, each.read_text()) for each in tmp_path.glob("*out*")] == [
        ("out.html", "earlier")
    ]
