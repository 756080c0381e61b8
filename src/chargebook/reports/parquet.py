"""Streams results to Parquet.

Polars encodes on a thread of its own. Batches are made, and bytes written, on the caller's, which
has the progress bars and hears Ctrl-C. So a run that fails never gets the footer of a whole file.
"""

import io
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, Full, Queue
from typing import Any, BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from chargebook.book.results import RESULTS
from chargebook.reports.report import Report

_PAUSE_SECONDS = 0.01


class _Encoder(io.BytesIO):
    """Takes `batches` until it `is_over`, and stands in for the file."""

    def __init__(self) -> None:
        self.batches: Queue[pl.DataFrame] = Queue(maxsize=1)
        self.is_over = False
        self._encoded: deque[bytes] = deque()

    def run(self) -> None:
        source = register_io_source(self._given, schema=RESULTS)
        source.sink_parquet(self, compression_level=1, statistics=False)

    def _given(self, *_: object) -> Iterator[pl.DataFrame]:
        while not (self.is_over and self.batches.empty()):
            with suppress(Empty):
                yield self.batches.get(timeout=_PAUSE_SECONDS)

    def write(self, data: Any) -> int:
        self._encoded.append(bytes(data))
        return len(data)

    def pour_into(self, file: BinaryIO) -> None:
        while self._encoded:
            file.write(self._encoded.popleft())


def write_parquet(report: Report, file: BinaryIO) -> None:
    encoder = _Encoder()
    with ThreadPoolExecutor(1) as pool:
        try:
            encoding = pool.submit(encoder.run)
            for results in report.results():
                while not encoding.done():
                    with suppress(Full):
                        encoder.batches.put(results.select(*RESULTS), timeout=_PAUSE_SECONDS)
                        break
                encoder.pour_into(file)
        finally:
            # No call, which a second interruption could break off and leave the encoder waiting.
            encoder.is_over = True
        encoding.result()
    encoder.pour_into(file)
