"""Whatever befalls the child that reads a file, its parent says so and can read the next."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import psutil
import pytest

from chargebook import InputError
from chargebook.book import limits
from chargebook.sources import confined as children
from chargebook.sources.confined import DamagedError, confined


def named(path):
    return [os.getpid(), path.read_text()]


def hang(_):
    Event().wait()


def crash(_):
    os._exit(1)


def interrupt(path):
    path.write_text(str(os.getpid()))
    os.kill(os.getppid(), signal.SIGINT)
    hang(path)


@pytest.fixture
def path():
    Path("a").write_text("first")
    return Path("a")


def test_one_child_serves_file_after_file_and_is_replaced_if_it_dies(path, monkeypatch):
    child, _ = confined(named, path, "a")
    Path("other").mkdir()
    monkeypatch.chdir("other")
    path.write_text("second")
    assert confined(named, path, "a") == [child, "second"]
    psutil.Process(child).kill()
    os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
    assert confined(named, path, "a")[1] == "second"


def test_threads_each_get_their_own_file():
    names = list(map(str, range(20)))
    for each in names:
        Path(each).write_text(each)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda each: confined(named, Path(each), each)[1], names)) == names


def test_a_read_that_never_ends_is_refused(path, monkeypatch):
    monkeypatch.setattr(limits, "SPARE_UNPACKING_SECONDS", 1)
    with pytest.raises(
        InputError, match="a: the time that unpacking takes is past the limit of 1 second"
    ):
        confined(hang, path, "a")


def test_a_crash_is_damage(path):
    with pytest.raises(DamagedError, match="its reader crashed"):
        confined(crash, path, "a")


def test_an_interruption_leaves_no_child(path):
    with pytest.raises(KeyboardInterrupt):
        confined(interrupt, path, "a")
    assert not psutil.pid_exists(int(path.read_text()))


def test_a_child_that_cannot_start_is_not_blamed_on_the_file(path, monkeypatch):
    monkeypatch.setattr(children, "_idle_child", lambda: None)
    monkeypatch.setattr(children, "_START", "import absent")
    with pytest.raises(OSError, match=f"{sys.executable} did not start: .*'absent'"):
        confined(named, path, "a")


def test_the_child_runs_nothing_from_the_users_folder_and_ignores_start_up_noise(path, monkeypatch):
    Path("signal.py").write_text("raise SystemExit")
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text("print('Welcome', end='', flush=True)")
    monkeypatch.setenv("PYTHONPATH", str(Path("site").resolve()))
    monkeypatch.setattr(sys, "path", ["", *sys.path])
    children._close_idle()
    assert confined(named, path, "a")[1] == "first"
