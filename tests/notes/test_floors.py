"""The word-list readers, and the date check that is built like them."""

from pathlib import Path

import pytest

import chargebook
from chargebook.notes.floors import Floor
from chargebook.notes.local import LocalReader
from chargebook.notes.reader import NoReader
from chargebook.rulebook import model
from tests.helpers import edit, with_note


@pytest.mark.parametrize(
    ("text", "believed_by"),
    [
        ("MJ-77 reversed PST-4008 on 20 May.", {"vocab", "vocab_neg", "vocab_date"}),
        ("Asked on 2 May. MJ-77 reversed PST-4008 on 20 June.", {"vocab", "vocab_neg"}),
        ("PST-4008 was not reversed on 20 May.", {"vocab"}),
        ("PST-4008 has had no effect since 20 May.", set()),
        ("The meeting was cancelled on 20 May.", set()),
    ],
)
def test_each_floor_heeds_one_thing_more(book, text, believed_by):
    readers = ("modal", "vocab", "vocab_neg", "vocab_date")
    assert {
        name for name in readers if with_note(book, text, reader=name)["reversed"]
    } == believed_by


@pytest.fixture
def missed(book, monkeypatch):
    """The provisional win CB-1002, with a note that the model makes nothing of."""
    monkeypatch.setattr(LocalReader, "read", NoReader.read)
    return lambda text, desk="Network liaison", **more: with_note(
        book, text, desk, "CB-1002", **more
    )


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("ND-3002 hardened on 22 May; we heard on 2 June.", "HELD"),
        ("The ruling hardened on 22 May.", "HELD"),
        ("ND-3002 hardened.", "HELD"),
        ("The win is locked in as of 22 May.", "HELD"),
        ("ND-3002 hardened on 22 May; the credit is still pending.", "HELD"),
        ("ND-3002 was not final on 18 May but became final on 22 May.", "HELD"),
        ("ND-3002 hardened on 2 June.", "RECONCILED"),
        ("On 22 May ND-3002 was still provisional.", "RECONCILED"),
        ("The statement went out on 22 May.", "RECONCILED"),
    ],
)
def test_the_date_check_needs_no_model(missed, text, verdict):
    found = missed(text)
    assert (found["verdict"], found["candidate"]) == (verdict, "RECONCILED")
    assert all(each.startswith("The date check") for each in found["review"])


def test_it_looks_past_what_the_model_made_of_the_same_note(missed, monkeypatch):
    monkeypatch.setattr(LocalReader, "read", lambda _, book: Floor(False, True).read(book))
    found = missed("ND-3002 hardened on 20 May, the appeal being withdrawn.")
    assert (found["verdict"], found["candidate"]) == ("HELD", "RECONCILED")
    found = missed("ND-3002 hardened on 20 May. The appeal was withdrawn on 22 May.")
    assert (found["verdict"], found["candidate"]) == ("HELD", "RECONCILED")


def test_it_holds_only_where_a_credit_could_be_lost(missed, book):
    text = "ND-3002 hardened on 22 May."
    assert missed(text, "Merchant services")["verdict"] == "RECONCILED"
    edit(book / "decisions.csv", "MERCHANT,PROVISIONAL", "ISSUER,PROVISIONAL")
    assert missed(text)["verdict"] == "RECONCILED"


def test_a_rulebook_can_turn_it_off(missed):
    own = Path("own.toml")
    own.write_text(Path(model.__file__).with_name("builtin").joinpath("clr-2026.toml").read_text())
    edit(own, "date_check = true", "date_check = false")
    assert missed("ND-3002 hardened on 22 May.", rulebook=own)["verdict"] == "RECONCILED"


def test_an_unknown_reader_is_refused_with_the_choices(book):
    with pytest.raises(chargebook.ChargebookError, match="vocab_date"):
        chargebook.reconcile(book, reader="clever")
    with pytest.raises(chargebook.ModelUnavailableError, match="is not a reader"):
        chargebook.reconcile(book, reader=book)
