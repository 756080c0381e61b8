"""Works on several pieces at once. Polars lets go of the interpreter while it computes."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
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
    pool = ThreadPoolExecutor(threads)
    try:
        for item in items:
            waiting.append(pool.submit(work, item))
            while waiting and (len(waiting) > threads or waiting[0].done()):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        # A generator that is dropped may be closed on any thread, even one of its own.
        pool.shutdown(wait=False, cancel_futures=True)
