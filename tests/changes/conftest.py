import json
import shutil
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def change(cli, tmp_path):
    """Runs `chargebook change` in a copy of the examples, and gives its JSON."""
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)

    def run(*words):
        done = cli("change", *words, "--format", "json")
        assert done.exit_code < 2, done.output
        return json.loads(done.stdout)

    return run
