"""A book that is read in many pieces, and kept on disk, is the book that is read whole."""

import errno
import random
import shutil
import tempfile
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chargebook import ChargebookError, InputError
from chargebook.book import volumes
from chargebook.cli.running import DEMO
from chargebook.sources import spool, text
from chargebook.sources.cells import Spelling
from chargebook.sources.load import load
from tests.helpers import append, by_case, by_columns, edit, read_rows, write_rows
from tests.sources.test_fuzz import damage
from tests.sources.test_tables import WAYS


@contextmanager
def in_pieces():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "STRETCH_BYTES", 400)
        patch.setattr(volumes, "CASES", 3)
        patch.setattr(spool, "MEMORY_BYTES", 1000)
        yield


def read(book):
    try:
        loaded = load([book], None, Spelling())
    except InputError as error:
        return error.problems
    tables = [getattr(loaded.book, each.name) for each in fields(loaded.book)]
    tables += [loaded.problems, loaded.orphans, loaded.row_counts]
    return [each.drop("row_no", strict=False).rows() for each in tables]


def require_same(book):
    whole = read(book)
    with in_pieces():
        assert read(book) == whole


def test_the_pieces_are_many_and_the_results_the_same(book):
    whole = by_columns(book).cases
    with in_pieces():
        assert len(load([book], None, Spelling()).volumes.each) > 2
        assert by_columns(book).cases.equals(whole)


@pytest.mark.parametrize("way", WAYS)
def test_tables_as_people_save_them(book, way):
    change, dialect = WAYS[way]
    for path in book.iterdir():
        write_rows(path, change(read_rows(path)), **dialect)
    require_same(book)


def test_rows_in_any_order_with_repeats_and_strays(book):
    for name in ("cases", "events", "postings"):
        titles, *rows = read_rows(book / f"{name}.csv")
        rows += [rows[0], [rows[1][0].replace("-", ""), *rows[1][1:]], ["", *rows[2][1:]]]
        random.Random(1).shuffle(rows)
        write_rows(book / f"{name}.csv", [titles, *rows])
    append(book / "postings.csv", "CB-77,PST-77,2026-03-01,CB-FEE,DR,15.00,")
    found = by_columns(book)
    assert found.orphans.height and sum("already given" in e.message for e in found.problems) == 6
    require_same(book)


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        ("03/04/2026,CB-FEE,DR,15.00", "13/04/2026,CB-FEE,DR,15.00", ("2026-04-03", 1500)),
        ("03/04/2026,CB-FEE,DR,15.00", "04/13/2026,CB-FEE,DR,15.00", ("2026-03-04", 1500)),
        ("2026-04-03,CB-FEE,DR,1.250", '2026-04-03,CB-FEE,DR,"2,50"', ("2026-04-03", 125000)),
        ("2026-04-03,CB-FEE,DR,-15", "2026-04-03,CB-FEE,DR,-15", ("2026-04-03", 1500)),
        ("2026-04-03,CB-FEE,DR,-15", "2026-04-03,CB-FEE,DR,15", None),
    ],
)
def test_the_last_row_settles_what_the_first_means(book, first, last, expected):
    cells = [first, *["2026-04-03,REP-CREDIT,CR,15"] * 60, last]
    rows = (f"CB-1001,P-{number},{each}\n" for number, each in enumerate(cells))
    (book / "postings.csv").write_text("case,posting,date,type,side,amount\n" + "".join(rows))
    with in_pieces():
        postings = load([book], None, Spelling()).book.postings.filter(id="P-0")
    found = postings.select(pl.col("date").cast(pl.String), "amount_minor").rows()
    assert found == [expected] * bool(expected)


@pytest.mark.parametrize("stray", ["", 'CB-1002,Disputes desk,"a quote left open'])
def test_no_cut_falls_inside_a_note(book, stray):
    texts = [f'Note {n}, with a "quote"\n' + "and a further line\n" * n + "." for n in range(20)]
    write_rows(book / "notes.csv", [["case", "desk", "text"], *(["CB-1001", "", e] for e in texts)])
    edit(book / "notes.csv", 'CB-1001,,"Note 9,', f'{stray}\nCB-1001,,"Note 9,')
    with in_pieces():
        loaded = load([book], None, Spelling())
    assert loaded.book.notes["text"].to_list() == texts
    assert loaded.problems["row"].to_list() == [11] * bool(stray)


@given(st.randoms(use_true_random=False))
def test_damaged_tables(random):
    book = Path(shutil.copytree(DEMO, "damaged", dirs_exist_ok=True))
    for path in random.sample(sorted(book.iterdir()), 3):
        damage(path, random)
        # One byte that is not UTF-8 decides the encoding of only its own stretch.
        path.write_bytes(path.read_bytes().replace(b"\xff", b"?").replace(b"\xfe", b"?"))
    require_same(book)


def test_a_case_is_found_in_any_volume(book, cli):
    whole = by_case(by_columns(book))
    with in_pieces():
        said = cli(
            "reconcile", book, "--reader", "none", "--format", "jsonl",
            *("--case", list(whole)[-1], "--case", "cb-1001"),
        )  # fmt: skip
    found = pl.read_ndjson(said.stdout.encode()).select("case", "why").rows()
    assert found == [(name, whole[name]["why"]) for name in ("CB-1001", list(whole)[-1])]


def test_a_full_disk_is_named(book, monkeypatch):
    def full():
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    with in_pieces(), pytest.raises(ChargebookError, match=r"No space left on device\. Set TMPDIR"):
        by_columns(book)


def test_a_mark_that_is_settled_late_can_unsettle_the_signs(book):
    filler = ["CR,15"] * 30
    cells = ["DR,-100", *filler, "DR,1.250", *filler, 'CR,"2,50"']
    rows = (
        f"CB-1001;P-{n};2026-04-03;CB-FEE;{e.replace(',', ';', 1)}\n" for n, e in enumerate(cells)
    )
    (book / "postings.csv").write_text("case;posting;date;type;side;amount\n" + "".join(rows))
    with in_pieces():
        (problem,) = by_columns(book).problems
    assert problem.row == 2 and "is negative" in problem.message


@pytest.mark.parametrize("row", ['CB-1002,Desk,"two\nlines",a,b,c,d', "x^,Desk,Called."])
def test_a_piece_may_start_with_any_row(book, row):
    first = f"CB-1001,Desk,{'Called. ' * 60}"
    (book / "notes.csv").write_text(f"case,desk,text\n{first}\n{row}\n")
    require_same(book)


@pytest.mark.parametrize("name", ["cases", "postings"])
def test_a_file_that_changes_meanwhile_is_refused(book, name):
    def rewrite(task, done, total):
        if (task, done) == ("Checking tables", 0):
            write_rows(book / f"{name}.csv", read_rows(book / f"{name}.csv")[:1])

    with pytest.raises(InputError, match=rf"{name}\.csv: the file changed while it was being read"):
        load([book], None, Spelling(), rewrite)


@pytest.mark.parametrize(("separator", "amount"), [(",", ".5,00"), (";", "101;50"), (",", "1,820")])
def test_an_amount_that_its_separator_splits_holds_its_case(book, separator, amount):
    lines = ["case,posting,date,type,side,amount,ref", "CB-1001,P-1,2026-04-07,CB-DEBIT,DR,{},"]
    (book / "postings.csv").write_text("\n".join(lines).replace(",", separator).format(amount))
    assert by_case(by_columns(book))["CB-1001"]["verdict"] == "HELD"
