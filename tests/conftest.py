import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

from chargebook import ModelUnavailableError
from chargebook.cli.commands import app
from chargebook.cli.running import DEMO
from chargebook.notes import weights

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("CHARGEBOOK_TEST_EXAMPLES", "25")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

SHARED = Path(__file__).parents[2] / "shared"
NEED_MODEL = bool(os.environ.get("CHARGEBOOK_TESTS_NEED_MODEL"))


@pytest.fixture(scope="session")
def cache_dir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch, cache_dir, tmp_path):
    """No test sees the developer's settings or cache."""
    for name in os.environ:
        if name.startswith("CHARGEBOOK_") and name != "CHARGEBOOK_MODEL_DIR":
            monkeypatch.delenv(name)
    monkeypatch.setenv("CHARGEBOOK_CACHE_DIR", str(cache_dir))
    monkeypatch.setenv("CHARGEBOOK_HISTORY", str(tmp_path / "history.jsonl"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def model(cache_dir):
    folder = os.environ.get("CHARGEBOOK_MODEL_DIR")
    try:
        return weights.prepared(weights.SHIPPED, cache_dir, folder and Path(folder))
    except ModelUnavailableError as error:
        if NEED_MODEL:
            raise
        pytest.skip(str(error))


@pytest.fixture
def shared_books():
    if not (SHARED / "books").is_dir():
        pytest.skip("the keyed books are not beside this checkout")
    return SHARED / "books"


@pytest.fixture
def book(tmp_path):
    """A copy of the demo's tables, to edit."""
    return Path(shutil.copytree(DEMO, tmp_path / "book"))


@pytest.fixture
def cli():
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
