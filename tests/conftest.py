import os
import shutil
from functools import cache
from pathlib import Path

import pytest
import typer.testing
from argon2 import PasswordHasher
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

from chargebook import ModelUnavailableError
from chargebook.cli.commands import app
from chargebook.cli.running import DEMO
from chargebook.desk import people
from chargebook.notes import weights
from tests import postgres
from tests.office import Office, new_database

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("CHARGEBOOK_TEST_EXAMPLES", "25")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Building the tree of commands for each call would be half the time of a desk's tests.
typer.testing._get_command = cache(typer.testing._get_command)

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
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / ".config"))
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


@pytest.fixture(scope="session")
def server():
    with postgres.running() as running:
        yield running


@pytest.fixture(params=["sqlite", "postgresql"])
def office(request, tmp_path, monkeypatch):
    """An empty store on each database. On PostgreSQL, work is done as the runtime role."""
    monkeypatch.setattr(people, "HASHER", PasswordHasher(1, 8, 1))
    if request.param == "sqlite":
        yield Office(tmp_path / "store.db")
        return
    server = request.getfixturevalue("server")
    runtime, owner = new_database(server)
    yield Office(runtime, owner)
    Office(f"{server.url}/postgres").sql(f"DROP DATABASE {owner.rpartition('/')[2]} WITH (FORCE)")


@pytest.fixture
def desk(office, book):
    """The demo's columns, and an account for each role."""
    office.load(book)
    return office.staff()
