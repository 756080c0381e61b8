"""Past a limit, a file is refused by name before it can fill the memory."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import openpyxl
import polars as pl
import pytest

from chargebook.book import limits
from tests.helpers import append, by_case, by_columns, edit, read_rows

PACK = Path(__file__).with_name("pack.txt")
TITLES = ["case", "desk", "text"]
HEADER = ",".join(TITLES)
FAR_CELLS = "a stray cell far from the table can cause this, and CSV has no such limit"
CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
from chargebook.cli import main
main()
"""


def workbook(path, *far_cells):
    made = openpyxl.Workbook()
    made.active.append(TITLES)
    for each in far_cells:
        made.active[each] = "x"
    made.active["XFC1048575"].number_format = "0.00"
    made.save(path)


def ods(path, text, rows, columns):
    """One cell, repeated, under the header and above the blank rows that fill out a sheet."""

    def cell(text, times=1):
        repeated = f'table:number-columns-repeated="{times}" office:value-type="string"'
        return f"<table:table-cell {repeated}><text:p>{text}</text:p></table:table-cell>"

    def row(cells, times=1):
        return f'<table:table-row table:number-rows-repeated="{times}">{cells}</table:table-row>'

    blank = row('<table:table-cell table:number-columns-repeated="16384"/>', 2**20 - rows - 1)
    sheet = row("".join(map(cell, TITLES))) + row(cell(text, columns), rows) + blank
    with zipfile.ZipFile(path, "w") as made:
        made.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        made.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        made.writestr("content.xml", f'<table:table table:name="notes">{sheet}</table:table>')


def refusal(cli, *words):
    done = cli(*words)
    assert done.exit_code == 2, done.output
    return done.stderr


def reconciling(cli, *words):
    return refusal(cli, "reconcile", *words, "--reader", "none")


def test_files_that_would_fill_the_memory_are_refused_under_a_cap(monkeypatch):
    for name, size in (("line.csv", 2**30), ("vast.csv", 2**35)):
        with Path(name).open("wb") as file:
            file.write(f"{HEADER}\n1,a,b\n".encode())
            file.truncate(size)
    workbook("far.xlsx", "XFD1048576")
    ods("far.ods", "x", rows=10**6, columns=16_000)
    workbook("bomb.xlsx")
    with zipfile.ZipFile("bomb.xlsx", "a", zipfile.ZIP_DEFLATED) as bomb:
        bomb.writestr("xl/more.xml", b" " * 65 * limits.MB, compresslevel=9)
    Path("short.csv").write_text(HEADER + "".join(f",c{n}" for n in range(1500)) + "\n1" * 10**6)
    Path("wide.csv").write_text(HEADER + "".join(f",c{n}" for n in range(3000)))
    Path("deep.jsonl").write_text('{"object": "dispute"}\n' + "[" * 10**6)
    expected = {
        "line.csv": ", row 3: the line is past the limit of 16 MB",
        "vast.csv": ": the file is past the limit of 16,384 MB",
        "far.xlsx": f": the memory that unpacking takes is past the limit of 2,050 MB; {FAR_CELLS}",
        "far.ods": f": a sheet's range is past the limit of 100,000,000 cells; {FAR_CELLS}",
        "bomb.xlsx": ": the workbook's unpacked size is past the limit of 64 MB",
        "short.csv": ": what its short rows leave out is past the limit of 100,000,000 cells",
        "wide.csv": ", row 1: the header is past the limit of 2,000 columns",
        "deep.jsonl": ", row 2: the nesting is past the limit of 100 levels",
    }
    for name in ("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"):
        monkeypatch.setenv(name, "1")
    command = [sys.executable, "-c", CAPPED, "reconcile", *expected, "--reader", "none"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 2, done.stderr
    assert done.stderr.splitlines() == [f"error: {name}{said}" for name, said in expected.items()]


def test_a_far_cell_with_only_a_format_takes_no_room(book):
    (book / "notes.csv").unlink()
    workbook(book / "notes.xlsx")
    assert by_columns(book).problems == ()


def test_a_repeated_cell_is_read_until_it_would_fill_the_memory(cli, book, monkeypatch):
    monkeypatch.setattr(limits, "SPARE_UNPACKING_BYTES", 256 * limits.MB)
    ods(book / "notes.ods", "x" * 1000, rows=10**6, columns=3)
    assert "notes.ods: the memory that unpacking takes is past the limit of 257 MB" in reconciling(
        cli, book
    )
    ods(book / "notes.ods", "CB-9", rows=2, columns=3)
    assert by_columns(book).orphans["row"].to_list() == [2, 3]


def test_a_text_that_parquet_cells_share_counts_for_each(cli, monkeypatch):
    monkeypatch.setattr(limits, "SPARE_UNPACKING_BYTES", 256 * limits.MB)
    shared = pl.Series(["x" * 100_000]).gather([0] * 1000)
    pl.DataFrame(dict.fromkeys(TITLES, shared)).write_parquet("a.parquet", statistics=False)
    assert "a.parquet: the text of its cells is past the limit" in reconciling(cli, "a.parquet")


def test_parquet_is_measured_by_what_it_declares(cli, monkeypatch):
    monkeypatch.setattr(limits, "MOST_PARQUET_CELLS", 29)
    pl.DataFrame({each: ["x"] * 10 for each in TITLES}).write_parquet("a.parquet")
    assert "a.parquet: the table is past the limit of 29 cells" in reconciling(cli, "a.parquet")


@pytest.mark.parametrize("end", ["\n", "\r"])
def test_the_limit_is_on_a_line_and_not_on_its_file(book, monkeypatch, end):
    monkeypatch.setattr(limits, "MB", 64)
    monkeypatch.setattr(limits, "MOST_LINE_BYTES", 200)
    edit(book / "postings.csv", "\n", end)
    assert by_columns(book).problems == ()


@pytest.mark.parametrize("depth", [101, 50_000])
@pytest.mark.parametrize(
    ("name", "form", "command"),
    [
        ("a.json", '[{"object": "dispute", "a": %s}]', ["reconcile", "a.json"]),
        ("a.json", '{"refusals": %s}', ["refusals", "a.json"]),
        ("cases.json", "%s", ["reconcile", "pack.txt"]),
        ("a.jsonl", '{"case": %s}', ["evaluate", "book", "--key", "a.jsonl"]),
        ("a.toml", "a = %s", ["reconcile", "book", "--rulebook", "a.toml"]),
        ("a.toml", "a = %s", ["reconcile", "book", "--mapping", "a.toml"]),
        ("a.toml", "a = %s", ["reconcile", "book", "--guard", "a.toml"]),
        ("chargebook.toml", "a = %s", ["reconcile", "book"]),
    ],
)
def test_deep_nesting_is_refused(cli, book, name, form, command, depth):
    Path("pack.txt").write_bytes(PACK.read_bytes())
    Path(name).write_text(form % ("[" * depth + "]" * depth))
    said = refusal(cli, *command, "--reader", "none").replace(", row 1", "")
    assert f"{name}: the nesting is past the limit of 100 levels" in said


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("\na" + ".a" * 200_000 + " = 1", ", row 2: the nesting is past the limit of 100 levels"),
        ("#" * 2**20 + "\n", ": the file is past the limit of 1 MB"),
        ("a = 1e99999999999999999999", " cannot be read as UTF-8 TOML: 1e99999999999999999999 is"),
    ],
    ids=["dotted", "large", "exponent"],
)
def test_toml_that_would_take_too_long_is_refused(cli, book, text, said):
    Path("a.toml").write_text(text)
    assert f"a.toml{said}" in reconciling(cli, book, "--guard", "a.toml")


@pytest.mark.parametrize(
    ("stray", "limit"), [("", "20,000 characters"), ('"', "131,072 characters")]
)
def test_a_huge_note_holds_its_case_alone(book, stray, limit):
    row = len(read_rows(book / "notes.csv")) + 1
    append(book / "notes.csv", f"CB-1003,Disputes desk,{'word ' * 40_000}{stray}")
    found = by_columns(book)
    problem = found.problems[0]
    assert (problem.row, problem.case) == (row, "CB-1003")
    assert problem.message.endswith(f"is past the limit of {limit}")
    assert [k for k, v in by_case(found).items() if v["verdict"] == "HELD"] == ["CB-1003"]


def test_a_note_that_runs_on_for_many_lines_holds_its_pack():
    Path("pack.txt").write_text(PACK.read_text("utf-8") + "NOTE: a\n" + "word\n" * 10_000, "utf-8")
    (problem,) = by_columns("pack.txt").problems
    assert problem.message == "the note is past the limit of 20,000 characters"


def test_a_checkpoint_is_read_as_powershell_saves_it_and_only_if_small(cli, book):
    assert cli("import", book, "--reader", "none", "--store", "s.db").exit_code == 0
    assert cli("log", "checkpoint", "-o", "c.json", "--store", "s.db").exit_code == 0
    verify = ("log", "verify", "--store", "s.db", "--checkpoint", "c.json", "--format", "json")
    Path("c.json").write_text(Path("c.json").read_text(), "utf-16", newline="\r\n")
    assert json.loads(cli(*verify).stdout)["status"] == "anchored"
    Path("c.json").write_text(" " * 2**21)
    assert "c.json: the file is past the limit of 1 MB" in refusal(cli, *verify)
