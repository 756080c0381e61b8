"""Reads a packed file in a child process, under a cap on memory and time.

A small workbook or Parquet file can stand for a vast table, and the libraries that unpack them
abort, or print a panic, where Python cannot step in. The child is measured from outside, since
`setrlimit` is absent on Windows and not enforced on macOS.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import psutil

from chargebook.book import limits

T = TypeVar("T")

# `multiprocessing` would run the caller's script again, and a cluster's workers may not use it.
_START = "; ".join(
    ("import sys", "sys.path[:] = sys.argv[1:]", f"from {__name__} import serve", "serve()")
)
_READY = b"chargebook is ready\n"
_AS_CSV = "save it as CSV"
_LOOKS_A_SECOND = 100
_MOST_IDLE_BYTES = 256 * limits.MB
_OUT_OF_MEMORY = "memory allocation of"
"""How Rust starts its last words."""


class DamagedError(Exception):
    """The library could not read the file. The text is its reason."""


def confined(
    read: Callable[[Path], list[T]], path: Path, source: str, advice: str = _AS_CSV
) -> list[T]:
    """`read` is a module's function. Raises `InputError` past a cap, or else `DamagedError`."""
    size = path.stat().st_size
    with _borrowed() as child:
        try:
            return child.run(read, path.resolve(), size)
        except MemoryError as error:
            most = limits.most_unpacking_bytes(size)
            what = "the memory that unpacking takes"
            raise limits.past(source, what, most, "bytes", advice=advice) from error
        except TimeoutError as error:
            most = limits.most_unpacking_seconds(size)
            what = "the time that unpacking takes"
            raise limits.past(source, what, most, "seconds", advice=advice) from error


def _import_path() -> list[str]:
    """Without the working folder, whose files are the user's data."""
    return [*filter(os.path.isabs, map(str, sys.path)), str(Path(limits.__file__).parents[2])]


class _Child:
    def __init__(self) -> None:
        with ExitStack() as held:
            self._said = held.enter_context(tempfile.TemporaryFile())
            command = [sys.executable, "-c", _START, *_import_path()]
            started = held.enter_context(
                subprocess.Popen(
                    command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._said
                )
            )
            held.callback(started.kill)
            self._started = started
            self._requests = cast(IO[bytes], started.stdin)
            self._replies = cast(IO[bytes], started.stdout)
            try:
                # Python's own start-up may have printed something first.
                while self._replies.readline() not in (_READY, b""):
                    pass
                # In a virtual environment on Windows, what was started is only a launcher.
                self._process = psutil.Process(pickle.load(self._replies))
            except (EOFError, pickle.UnpicklingError) as error:
                reason = self._last_words().strip().rpartition("\n")[2]
                raise OSError(f"{sys.executable} did not start: {reason}") from error
            self._held = held.pop_all()

    def run(self, read: Callable[[Path], list[T]], path: Path, size: int) -> list[T]:
        # This thread only watches: one that waits on a pipe may not hear Ctrl-C.
        with ThreadPoolExecutor(1) as thread, ExitStack() as unless_answered:
            unless_answered.callback(self._started.kill)
            answer = thread.submit(self._ask, read, path)
            # Counted, since a clock would run on while the machine sleeps.
            for _ in range(limits.most_unpacking_seconds(size) * _LOOKS_A_SECOND):
                if wait([answer], 1 / _LOOKS_A_SECOND).done:
                    unless_answered.pop_all()
                    return answer.result()
                if self._memory_bytes() > limits.most_unpacking_bytes(size):
                    raise MemoryError
            raise TimeoutError

    def _ask(self, read: Callable[[Path], list[T]], path: Path) -> list[T]:
        try:
            _send((read, path), self._requests)
            reply = pickle.load(self._replies)
            if isinstance(reply, Exception):
                raise reply
            return [pickle.load(self._replies) for _ in range(reply)]
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            if _OUT_OF_MEMORY in self._last_words():
                raise MemoryError from error
            raise DamagedError("its reader crashed, or was killed") from error

    def _memory_bytes(self) -> int:
        with suppress(psutil.NoSuchProcess):
            return int(self._process.memory_info().rss)
        return 0

    def _last_words(self) -> str:
        self._said.seek(0)
        return self._said.read().decode(errors="replace")

    def is_worth_keeping(self) -> bool:
        return self._started.poll() is None and self._memory_bytes() < _MOST_IDLE_BYTES

    def close(self) -> None:
        with suppress(OSError):
            self._held.close()


_IDLE: defaultdict[int, list[_Child]] = defaultdict(list)
"""Starting a child takes longer than reading a day's report. By process: a fork may not share."""


@contextmanager
def _borrowed() -> Iterator[_Child]:
    child = _idle_child() or _Child()
    is_kept = False
    try:
        yield child
        is_kept = child.is_worth_keeping()
    finally:
        if is_kept:
            _IDLE[os.getpid()].append(child)
        else:
            child.close()


def _idle_child() -> _Child | None:
    with suppress(IndexError):
        while not (child := _IDLE[os.getpid()].pop()).is_worth_keeping():
            child.close()
        return child
    return None


@atexit.register
def _close_idle() -> None:
    while child := _idle_child():
        child.close()


def serve() -> None:
    """The child's whole life, which ends when its parent closes the pipe."""
    # Ctrl-C reaches both processes, and must not look like a damaged file.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout.flush()
    sys.stdout.buffer.write(b"\n" + _READY)
    _send(os.getpid(), sys.stdout.buffer)
    while True:
        read, path = pickle.load(sys.stdin.buffer)
        try:
            parts = read(path)
        except MemoryError:
            _send(MemoryError(), sys.stdout.buffer)
        except BaseException as error:  # A panic in Rust is no `Exception`.
            _send(DamagedError(str(error)), sys.stdout.buffer)
        else:
            _send(len(parts), sys.stdout.buffer)
            # One at a time, so that neither process holds the whole twice.
            while parts:
                _send(parts.pop(0), sys.stdout.buffer)


def _send(value: Any, pipe: IO[bytes]) -> None:
    pickle.dump(value, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()
