from pathlib import Path

import pytest

from chargebook.notes import wordings
from tests.helpers import write_rows

TEXT = '"Final", says Zoë of {ND}'


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("quoting", [0, 1], ids=["quoted where needed", "all quoted"])
def test_wordings_are_read_as_a_spreadsheet_saves_them(encoding, quoting):
    rows = [["final", "plain", TEXT, ""]]
    write_rows(Path("own.tsv"), rows, encoding, delimiter="\t", quoting=quoting)
    label = wordings.Label("final", "ND", None)
    assert wordings.load(Path("own.tsv")) == [wordings.Wording("final", "plain", TEXT, (label,))]
