"""Gives a book's batches to Dask's workers.

A task holds only the place of its batch, and depends on no other task. So the scheduler can give
a lost worker's task to another, and carries no case's records.
"""

import logging
import tempfile
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

import polars as pl

import chargebook
from chargebook.book.errors import ChargebookError
from chargebook.book.tables import ATTRIBUTE, SCHEMAS, Book
from chargebook.book.volumes import Volumes
from chargebook.pipeline import readers, remote
from chargebook.pipeline.settings import Settings

Work = Callable[[Book], pl.DataFrame]
_BATCHES_A_THREAD = 4
_WAITING_A_THREAD = 2
_log = logging.getLogger(__name__)


def spread(work: Work, book: Volumes, settings: Settings) -> Iterator[pl.DataFrame]:
    """The results of `work` on each batch, in the book's order."""
    if settings.reader in readers.LANGUAGE_MODELS:
        raise ChargebookError("Workers cannot share a language model's budget; use another reader.")
    with _scratch(settings.scratch) as folder, _connected(str(settings.cluster)) as client:
        threads = sum(client.nthreads().values()) or 1
        size = min(settings.batch_cases, -(-book.case_count // (_BATCHES_A_THREAD * threads)))
        waiting: deque[Any] = deque()
        for number, batch in enumerate(book.batches(size)):
            place = f"{folder}/{number}"
            for name in SCHEMAS:
                # No rule reads a case's open columns, and nothing has masked them.
                table = getattr(batch, name).select(pl.exclude(f"^{ATTRIBUTE}(?s:.*)$"))
                _write(table, f"{place}.{name}")
            waiting.append(client.submit(_task, work, place, chargebook.__version__))
            if len(waiting) > _WAITING_A_THREAD * threads:
                yield _read(waiting.popleft().result())
        while waiting:
            yield _read(waiting.popleft().result())


def _task(work: Work, place: str, version: str) -> str:
    """Runs on a worker, and gives the place of its results."""
    if version != chargebook.__version__:
        raise ChargebookError(f"A worker has chargebook {chargebook.__version__}, not {version}.")
    try:
        batch = Book(**{name: _read(f"{place}.{name}") for name in SCHEMAS})
    except ChargebookError as error:
        raise ChargebookError(
            f"On a worker, {error}\nGive --scratch a folder or URL that every machine can reach."
        ) from error
    # A worker that was taken for dead may still be writing its own attempt.
    attempt = f"{place}.{uuid.uuid4().hex}"
    _write(work(batch), attempt)
    return attempt


def _write(table: pl.DataFrame, url: str) -> None:
    with remote.failing_as(ChargebookError, url, "written"):
        system, path = remote.located(url)
        system.pipe_file(path, table.write_ipc(None, compression="lz4").getvalue())


def _read(url: str) -> pl.DataFrame:
    with remote.failing_as(ChargebookError, url, "read"):
        system, path = remote.located(url)
        return pl.read_ipc(system.cat_file(path))


@contextmanager
def _scratch(place: str | None) -> Iterator[str]:
    """A folder for one run, which is then removed."""
    if not (place and remote.is_url(place)):
        with ExitStack() as stack:
            with remote.failing_as(ChargebookError, place or "A scratch folder", "written"):
                folder = stack.enter_context(
                    tempfile.TemporaryDirectory(dir=place, ignore_cleanup_errors=True)
                )
            yield remote.located(folder)[1]
        return
    url = f"{place.rstrip('/')}/chargebook-{uuid.uuid4().hex}"
    with remote.failing_as(ChargebookError, place, "written"):
        system, path = remote.located(url)
        system.makedirs(path, exist_ok=True)
    try:
        yield url
    finally:
        try:
            system.rm(path, recursive=True)
        except OSError:
            _log.warning("%s could not be removed, and may hold records.", remote.shown(url))


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    try:
        import distributed
    except ModuleNotFoundError as error:
        raise ChargebookError(
            "--cluster needs the cluster extra: pip install '.[cluster]' in a clone."
        ) from error
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise ChargebookError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        try:
            if not client.nthreads():
                _log.warning("The cluster has no workers yet; waiting for one.")
            yield client
        except distributed.KilledWorker as error:
            raise ChargebookError(
                "One batch stopped several workers in turn. They may lack memory, or chargebook."
            ) from error
        except (OSError, CancelledError) as error:
            raise ChargebookError(f"The cluster at {address} was lost: {error}") from error
