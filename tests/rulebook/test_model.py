import shutil
from pathlib import Path

import pytest

from chargebook import RulebookError
from chargebook.rulebook import model
from tests.helpers import by_columns, edit


@pytest.fixture
def own(tmp_path):
    return Path(shutil.copy(Path(model.__file__).parent / "builtin/clr-2026.toml", tmp_path))


def test_the_engine_names_no_stage_or_posting_type(own, book):
    before = by_columns(book).cases.select("verdict", "gap_amount")
    for old, new in [("CHARGEBACK", "CLAIM"), ("REP-CREDIT", "WIN"), ("REVERSAL", "CONTRA")]:
        for path in [own, *book.iterdir()]:
            path.write_text(path.read_text().replace(old, new))
    assert by_columns(book, rulebook=own).cases.select("verdict", "gap_amount").equals(before)


def test_a_rulebook_file_decides_the_result(own, book):
    edit(own, 'count = ["FINAL"]', 'count = ["FINAL", "PROVISIONAL"]')
    assert by_columns(book, rulebook=own).cases["verdict"][1] == "MISSING-CREDIT"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('needs = ["CB-DEBIT"]', 'needs = ["ARB-FEE"]', "not declared above"),
        ('stage = "PRE-ARBITRATION"', 'stage = "APPEAL"', "not among the stages"),
        ('decided_for = "ISSUER"', 'decided_for = "BANK"', "not among the parties"),
        ('type = "CB-FEE"', 'type = "CB-DEBIT"', "declared twice"),
        ("fee = true", "fees = true", "entitlements.1.fees"),
        ("[stages]", "[stages", "line 5"),
    ],
)
def test_a_mistake_is_named(own, old, new, message):
    edit(own, old, new)
    with pytest.raises(RulebookError, match=message):
        model.load_rulebook(own)
