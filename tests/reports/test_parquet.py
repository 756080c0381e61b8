import errno
import io

import polars as pl
import pytest

from chargebook.pipeline.run import start
from chargebook.pipeline.settings import Settings
from chargebook.reports.parquet import write_parquet


@pytest.mark.parametrize("error", [KeyboardInterrupt, ValueError])
def test_a_run_that_fails_leaves_nothing_that_reads_as_a_whole_file(book, error):
    report, pipe = start([book], Settings(reader="none", batch_cases=5)), io.BytesIO()
    first, _ = report.batches

    def failing():
        yield first
        raise error

    report.batches = failing()
    with pytest.raises(error):
        write_parquet(report, pipe)
    with pytest.raises(pl.exceptions.ComputeError):
        pl.read_parquet(pipe.getvalue())


def test_a_full_disk_is_the_systems_own_error(book):
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        write_parquet(start([book], Settings(reader="none")), Full())
