"""These need PyTorch: `make test-train` runs them."""

import pytest

from tests.helpers import with_note, write_rows

pytest.importorskip("torch", reason="the train extra is not installed")

ASIDES = (
    *("as agreed", "per the lead", "see the ticket", "in the late run", "after review", "as usual"),
    *("for audit", "on the main ledger", "by the night shift", "with sign-off", "at close", "fyi"),
)


def test_a_desks_own_jargon_is_learned_and_the_rest_is_kept(cli, book, model):
    rows = [["text", "effect"]]
    for aside in ASIDES:
        rows += [
            [f"PST-11 amber 3 May {aside}", "reversed"],
            [f"PST-11 teal 3 May {aside}", "none"],
        ]
    write_rows(book.with_name("labels.csv"), rows)
    result = cli("train", "labels.csv", "--output", "Own", "--passes", "12")
    assert result.exit_code == 0, result.stderr
    assert "4 after, of 4" in result.stdout

    def reversed_by(text, reader):
        return with_note(book, text, reader=reader)["reversed"]

    assert reversed_by("PST-4008 amber 20 May", "local") == []
    assert reversed_by("PST-4008 amber 20 May", "Own") == ["PST-4008"]
    assert reversed_by("PST-4008 teal 20 May", "Own") == []
    demo = ("demo", "--case", "CB-1002", "--reader", "Own")
    assert "CB-1002  MISSING-CREDIT" in cli(*demo).stdout
