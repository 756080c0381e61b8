from dataclasses import replace
from datetime import date

import polars as pl
import pytest

from chargebook.book.tables import Book
from chargebook.notes import date_check, unmasking
from chargebook.notes.floors import Floor
from chargebook.notes.masking import mask
from chargebook.notes.privacy import with_quotes

READER = Floor(heeds_negation=True, heeds_dates=True)


def book_of(*texts):
    """A case for each text. The first has a final decision, and the others provisional ones."""
    number = pl.col("case_no")
    rows = (
        pl.DataFrame({"text": texts})
        .with_row_index("case_no")
        .with_columns(row_no=90 - 7 * number, date=date(2026, 4, 1))
    )
    notice = pl.when(number == 0).then(pl.lit("FINAL")).otherwise(pl.lit("PROVISIONAL"))
    return Book.of(
        cases=rows.with_columns(case=pl.format("CB-{}", number), as_at=date(2026, 6, 1)),
        decisions=rows.with_columns(id=pl.format("ND-{}", number), notice=notice),
        notes=rows,
    )


def test_each_note_gets_its_own_figures_back():
    first = "Paid 1,200.00. nd0 became final on 3 May. Filed."
    book = book_of(first, "No figures.", "Paid 5.00. ND-2 became final on 14 April 2026. Filed.")
    found = with_quotes(READER.read(book), book.notes)
    assert found.select("note_no", "subject", "day", "quote").rows() == [
        (90, "ND-0", date(2026, 5, 3), "nd0 became final on 3 May."),
        (76, "ND-2", date(2026, 4, 14), "ND-2 became final on 14 April 2026."),
    ]


@pytest.mark.parametrize("about", ["ND-1", "ruling", "outcome", "dec\u0130sion"])
def test_the_date_check_tries_notes_on_provisional_decisions_only(about):
    book = book_of("ND-0 2 May", f"{about}: 3 May", "Posted on 4 May")
    found = date_check.suspicions(book, ["PROVISIONAL"], None)
    assert found.select("case_no", "day").rows() == [(1, date(2026, 5, 3))]


def test_a_masking_is_shared_only_for_one_book_and_while_asked(monkeypatch):
    masked = []
    monkeypatch.setattr(unmasking, "mask", lambda book: masked.append(book) or mask(book))
    book = book_of("ND-0 is final", "ND-1 is final")
    with unmasking.masking_once():
        READER.read(book)
        date_check.suspicions(book, ["PROVISIONAL"], None)
        assert len(masked) == 1
        assert READER.read(replace(book, notes=book.notes.tail(1)))["subject"].to_list() == ["ND-1"]
    READER.read(book)
    assert len(masked) == 3
