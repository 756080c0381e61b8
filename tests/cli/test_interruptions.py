"""A run that is stopped leaves what was there before, and nothing else."""

import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from chargebook.notes.cache import Cache
from tests.office import Office

STOPPED_MIDWAY = """
import signal
from chargebook.cli import main
from chargebook.reports import data
data.write_csv = lambda report, file: (file.write(b"half"), signal.raise_signal(signal.SIGTERM))
main()
"""


def test_sigterm_leaves_the_earlier_report():
    Path("out.csv").write_text("earlier")
    words = ["demo", "--reader", "none", "--output", "out.csv"]
    command = [sys.executable, "-c", STOPPED_MIDWAY, *words]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (130, "")
    assert {each.name: each.read_text() for each in Path().iterdir()} == {"out.csv": "earlier"}


def stop_at(monkeypatch, target):
    def stop(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(target, stop)


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize(
    ("command", "step"),
    [
        ("generate out --key key.jsonl --cases 8", "shutil.copyfileobj"),
        ("evidence build out", "pathlib.Path.write_bytes"),
        ("change new out", "pathlib.Path.write_text"),
    ],
)
def test_a_folder_is_left_as_it_was(cli, monkeypatch, command, step, exists):
    if exists:
        Path("out").mkdir()
    stop_at(monkeypatch, step)
    assert cli(*command.split()).exit_code == 130
    assert list(Path().rglob("*")) == [Path("out")] * exists


def test_no_part_of_a_backup_is_left(book, monkeypatch):
    office = Office("store.db")
    office.load(book)
    stop_at(monkeypatch, "chargebook.store.projections.rebuild")
    assert office.attempt("store", "backup", "-o", "backup.db").exit_code == 130
    assert list(Path().glob("*backup*")) == []


def test_no_part_of_the_cache_is_left(monkeypatch):
    cache = Cache(Path("cache"), pl.Schema({"key": pl.String()}))
    stop_at(monkeypatch, "pathlib.Path.rename")
    with pytest.raises(KeyboardInterrupt):
        cache.add(pl.DataFrame({"key": ["a"]}))
    assert list(Path("cache").iterdir()) == []
