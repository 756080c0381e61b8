"""Labels, as a desk keeps them in a spreadsheet."""

from datetime import date
from pathlib import Path

import pytest
from openpyxl import Workbook

from chargebook import InputError
from chargebook.sources.labels import read_labels
from tests.records import table


def test_labels_are_read_from_each_sheet_that_has_them():
    workbook = Workbook()
    workbook.active.append(["How to label"])
    for name, day in (("May", date(2026, 5, 22)), ("June", None)):
        sheet = workbook.create_sheet(name)
        for row in (["Our labels"], ["Note", "Label", "Day"], ["ND-1 hardened", "Final", day]):
            sheet.append(row)
    workbook.save("a.xlsx")
    assert [(e.source, e.row, e.effect, e.day) for e in read_labels(Path("a.xlsx"))] == [
        ("a.xlsx [May]", 3, "final", "2026-05-22"),
        ("a.xlsx [June]", 3, "final", ""),
    ]


def test_a_column_of_remarks_is_not_taken_for_the_text():
    path = table("a.csv", "text,effect,note", "ND-1 hardened,final,ask Sam")
    with pytest.raises(InputError, match="row 1: two columns could hold the text"):
        read_labels(Path(path))
