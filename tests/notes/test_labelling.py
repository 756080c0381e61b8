"""A desk's own labelled notes, as `chargebook train` takes them."""

from pathlib import Path

import pytest

from chargebook import InputError
from chargebook.notes.wordings import Label
from chargebook.pipeline.settings import Settings
from chargebook.pipeline.training import labelled_notes
from tests.helpers import write_rows

HEADER = ["text", "effect", "subject", "day"]


def wordings(*rows, **dialect):
    write_rows(Path("labels.csv"), rows, **dialect)
    return [(each.text, *each.labels) for each in labelled_notes([Path("labels.csv")], Settings())]


def test_ids_days_and_amounts_become_slots():
    text = "Asked 2 May. JV-77 undid L-501 {sic} and L-502 for 64.90 on 20 May, not L-503."
    assert wordings(
        HEADER, [text, "reversed", "L-501", "2026-05-20"], [text, "reversed", "l-502", "20 May"]
    ) == [
        (
            "Asked {DATE}. {MJ} undid {PST} (sic) and {PST_} for {AMOUNT} on {DATE_}, not {PST__}.",
            Label("reversed", "PST", "DATE_"),
            Label("reversed", "PST_", "DATE_"),
        )
    ]


@pytest.mark.parametrize(
    ("row", "labels"),
    [
        (["ND-1 fell on 3 May", "Set aside"], [Label("set_aside", "ND", "DATE")]),
        (["ND-1 fell, we heard 3 May", "set_aside", "", "-"], [Label("set_aside", "ND", None)]),
        (["the ruling fell", "set_aside"], [Label("set_aside", "decision", None)]),
        (
            ["2nd fee gone", "reversed", "Posting/Fee/Last"],
            [Label("reversed", "posting/fee/last", None)],
        ),
        (["EV-1 is back", "restored", "EV-1"], [Label("restored", "EV", None)]),
        (["ND-1 may fall", "none"], []),
    ],
)
def test_what_is_obvious_may_be_left_blank(row, labels):
    ((_, *found),) = wordings(HEADER, row)
    assert found == labels


def test_a_file_as_a_spreadsheet_saves_it():
    row = ["ND-1 fell; café, 3 May", "set_aside"]
    saved = wordings(
        ["Our labels"], [], ["Note", " EFFECT"], [], row, delimiter=";", encoding="utf-16"
    )
    assert saved == wordings(HEADER, row)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["ND-1 fell", "won"], "'won' is not one of"),
        (["ND-1 fell", "set_aside", "ND-2"], "does not name ND-2"),
        (["ND-1 and ND-2 fell", "set_aside"], "give the subject"),
        (["ND-1 fell 3 May, heard 5 May", "set_aside"], "several dates"),
        (["ND-1 fell 3 May", "set_aside", "", "4 May"], "no date that is 4 May"),
        (["it fell", "set_aside", "posting"], "not something that can be set_aside"),
        (["ND-1 fell", ""], "'' is not one of"),
        (["ND-1 fell", "reversed", "ND-1"], "ids like ND-1 are decisions"),
        (["TX-1 is back", "restored", "TX-1"], "what kind of id TX-1 is"),
        (["", "final"], "the text is blank"),
    ],
)
def test_a_label_that_does_not_fit_is_refused_with_its_row(row, message):
    with pytest.raises(InputError, match=f"labels.csv, row 2: .*{message}"):
        wordings(HEADER, row)


def test_too_few_notes_are_refused(cli):
    wordings(HEADER, *([f"ND-{n} fell on {n} May", "set_aside"] for n in range(1, 20)))
    result = cli("train", "labels.csv", "--output", "own")
    assert (result.exit_code, Path("own").exists()) == (2, False)
    assert "differently worded notes, not 1" in result.stderr
