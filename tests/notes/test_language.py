from pathlib import Path

import pytest

from chargebook.notes import weights
from chargebook.notes.language import is_foreign
from chargebook.notes.masking import HOLE
from chargebook.notes.wordings import SLOT

VOCABULARY = set((weights.SHIPPED / weights.VOCABULARY).read_text(encoding="utf-8").split())


def foreign(text):
    return is_foreign(SLOT.sub(HOLE, text), VOCABULARY)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{ND} ist seit {DATE} rechtskräftig. Ticket remains open.", True),
        ("Update from the network, as discussed today: {ND} wurde am {DATE} aufgehoben.", True),
        ("{PST} AM {DATE} ZURÜCKGEBUCHT", True),
        ("Nothing to report. Regards, Oluwaseun Adeyemi-Kowalczyk", False),
        ("FYI merchant is Zaragoza Velocipedes GmbH", False),
        ("iss w/d prearb {DATE}, nfa", False),
        ("{EV} {DATE}", False),
    ],
)
def test_a_clause_is_enough_and_a_name_is_not(text, expected):
    assert foreign(text) is expected


def test_most_notes_in_twenty_languages_are_known():
    lines = Path(__file__).with_name("languages.tsv").read_text(encoding="utf-8").splitlines()
    assert sum(foreign(line.split("\t")[1]) for line in lines) >= 0.9 * len(lines)
