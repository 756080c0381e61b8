import json
from pathlib import Path

import pytest


@pytest.fixture
def made(cli):
    """A generated book of 64 cases, and its key's entries."""
    assert cli("generate", "made").exit_code == 0
    return list(map(json.loads, Path("made.key.jsonl").read_text().splitlines()))


@pytest.fixture
def evaluate(cli, made):
    def run(*options, key=None, status=0, book="made"):
        if key is not None:
            Path("made.key.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in key))
        result = cli("evaluate", book, "--key", "made.key.jsonl", "--format", "json", *options)
        assert result.exit_code == status, result.stderr
        result.rows = result.stdout.startswith("[") and {
            row["reader"]: row for row in json.loads(result.stdout)
        }
        return result

    return run
