from datetime import date

import polars as pl
import pytest

from chargebook.book.claims import Kind
from chargebook.book.tables import Book
from chargebook.notes import identifying, masking
from chargebook.notes.days import days
from chargebook.notes.sentences import sentences

NAMES = {masking.DATE: "<date>", masking.AMOUNT: "<amount>", masking.REFERENCE: "<ref>"}
NAMES |= {masking.THIS_CASE: "<case>", masking.OTHER_CASE: "<other>"}
NAMES |= {masking.subject_placeholder(kind, n): f"<{kind}{n}>" for kind in Kind for n in range(3)}


def masked(text):
    def rows(**columns):
        return pl.DataFrame(columns).with_row_index("row_no").with_columns(case_no=0)

    book = Book.of(
        cases=rows(case=["CB-560140"]),
        events=rows(id=["EV-40320", "EV-40321"]),
        decisions=rows(id=["du_1Nv0Xy"]),
        postings=rows(id=["300484", "PST-CB-A"]),
        notes=rows(text=[text]),
    )
    skeleton, placeholders = masking.mask(book).notes.select("skeleton", "placeholders").row(0)
    return masking.fill(skeleton, placeholders).translate(str.maketrans(NAMES))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("EV-40321 not EV-40320, ev40321!", "<event0> not <event1>, <event0>!"),
        ("EV 40321 and #300484 per du_1Nv0Xy", "EV <event0> and #<posting0> per <decision0>"),
        ("EV-40321/EV-40320 from CB-560140 to CB-7", "<event0>/<event1> from <case> to <other>"),
        ("MJ-5620 for $1,249.00, the 2nd fee", "<ref> for $<amount>, the 2nd fee"),
        ("EV-40321-B is not EV-40321-related", "<event0> is not <event1>-related"),
        ("EV-99999 is another's", "<event0> is another's"),
        ("\ue400 poses", "<ref> poses"),
        ("EV-9, du_9, EV-8, ev9", "<event0>, <decision0>, <event1>, <event0>"),
        ("ND-40321 is no event", "<ref> is no event"),
        ("it may be final", "it may be final"),
        ("10 June\u201312 June, Jun 3-14", "<date>\u2013<date>, <date>-14"),
        ("the second may stand", "the second may stand"),
    ],
)
def test_figures_become_placeholders(text, expected):
    assert masked(text) == expected


def test_a_key_stays_with_its_id_whatever_the_ids_hold():
    for ids, expected in [
        (["ev-1", "\u2014", "\u00df 2"], ["EV1", "", "SS2"]),
        (["a\0b", "c"], ["AB", "C"]),
        (["a\0b", None], ["AB", None]),
    ]:
        assert identifying.keys(pl.Series(ids)).to_list() == expected


def meanings(text, written_on=None, earliest=date(2026, 3, 20), order=None):
    assert masked(f"on {text}, ok".replace("on on", "on")) in ("on <date>, ok", "<date>, ok")
    situation = {"text": text, "earliest": earliest, "latest": date(2026, 4, 20)}
    frame = pl.DataFrame([situation | {"written_on": written_on}]).cast({"written_on": pl.Date})
    return days(frame, order)["day"].to_list()


@pytest.mark.parametrize(
    "text",
    [
        *(
            "2026-04-07",
            "7 April 2026",
            "Apr 7, 2026",
            "07-Apr-2026",
            "7 Apr",
            "April 7th",
            "7APR26",
        ),
        *("on the 7th of April", "Tuesday 7 April", "Apr. 7", "7 Apr '26", "7 Apr 26", "20260407"),
        *("2026-04-07T09:30", "07-Apr-26", "2026/4/7", "7th Apr. 2026"),
        *(
            "the seventh of April",
            "7 Apr 25",
            "Apr-07-26",
            "7\u00a0Apr",
            "7  April  2026",
            "7\u2013Apr\u20132026",
        ),
    ],
)
def test_spellings_of_a_day_in_a_note(text):
    assert meanings(text) == [date(2026, 4, 7)]


def test_a_missing_year_comes_from_the_case():
    assert meanings("3 Jan", earliest=date(2025, 12, 10)) == [date(2026, 1, 3)]
    assert meanings("28 Dec", earliest=date(2026, 1, 2)) == [date(2025, 12, 28)]


def test_a_day_in_figures_keeps_every_meaning_that_the_case_allows():
    assert sorted(meanings("04/05/2026")) == [date(2026, 4, 5), date(2026, 5, 4)]
    assert meanings("04/05/2026", order="dmy") == [date(2026, 5, 4)]
    assert meanings("02/04") == [date(2026, 4, 2)]


@pytest.mark.parametrize(
    ("text", "day"),
    [("today", 10), ("yesterday", 9), ("last Friday", 3), ("Monday", 6), ("on the 4th", 4)],
)
def test_a_relative_day_needs_the_notes_own_date(text, day):
    assert meanings(text, written_on=date(2026, 4, 10)) == [date(2026, 4, day)]
    assert meanings(text) == [None]


def test_the_meaning_nearest_the_note_has_the_larger_share():
    situations = pl.DataFrame({"text": ["04/05", "04/05", "04/04"]}).with_columns(
        earliest=date(2026, 3, 20),
        latest=date(2026, 4, 10),
        written_on=pl.Series([None, date(2026, 5, 6), None]),
        note=pl.int_range(3),
    )
    found = days(situations, None).sort("note", "day")
    assert found["share"].to_list() == pytest.approx([6 / 11, 5 / 11, 5 / 11, 6 / 11, 1])


def test_29_february_waits_for_a_leap_year():
    assert meanings("29 Feb", earliest=date(2027, 4, 1)) == [date(2028, 2, 29)]
    assert meanings("29 Feb", earliest=date(2026, 2, 1)) == [None]


def test_a_day_that_its_month_lacks_means_nothing():
    assert meanings("on the 31st of June", written_on=date(2026, 7, 2)) == [None]
    assert meanings("on the 31st of April 2026", written_on=date(2026, 5, 2)) == [None]


def test_sentences_do_not_end_at_abbreviations():
    text = 'Mr. Lee asked. "Final?" Yes, eff. today\nthanks'
    assert [text[start:end] for start, end in sentences(text)] == [
        *("Mr. Lee asked.", '"Final?"', "Yes, eff. today", "thanks"),
    ]


@pytest.mark.parametrize("gap", ["-", " ", "\u2011", "-\n"])
def test_a_day_in_words_is_read_whole(gap):
    assert meanings(f"twenty{gap}first of April") == [date(2026, 4, 21)]
