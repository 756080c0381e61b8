"""Works on several pieces at once. Polars lets go of the interpreter while it computes."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from threading import get_ident
from typing import TypeVar

import polars as pl

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_MOST_THREADS = 4
"""Each holds a piece in memory, and Polars spreads each one's work over any further cores."""


def in_order(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """As `map`. Items are drawn on the caller's thread, and only a few ahead of their results."""
    threads = min(pl.thread_pool_size(), _MOST_THREADS)
    waiting: deque[Future[_Result]] = deque()
    pool, caller = ThreadPoolExecutor(threads), get_ident()
    try:
        for item in items:
            waiting.append(pool.submit(work, item))
            while waiting and (len(waiting) > threads or waiting[0].done()):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        # No work is left running, unless the collector closes this on another thread.
        pool.shutdown(wait=get_ident() == caller, cancel_futures=True)
        if isinstance(items, Generator):
            items.close()
