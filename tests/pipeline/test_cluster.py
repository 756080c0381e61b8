import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import dask
import fsspec
import polars as pl
import pytest
from distributed import Client

from chargebook.evaluation import books
from chargebook.pipeline.run import start
from chargebook.pipeline.settings import Settings
from tests.helpers import append


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler and two workers, each a process on loopback."""
    folder = tmp_path_factory.mktemp("cluster")
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    common += ["--scheduler-file", "scheduler.json"]
    with ExitStack() as stack:

        def started(*words):
            process = subprocess.Popen(
                [sys.executable, "-m", *words, *common], cwd=folder, stderr=subprocess.DEVNULL
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        started("distributed.cli.dask_scheduler", "--port", "0")
        workers = [
            started("distributed.cli.dask_worker", "--no-nanny", "--nthreads", "1")
            for _ in range(2)
        ]
        with Client(scheduler_file=folder / "scheduler.json", timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, workers


def test_a_cluster_reads_notes_as_one_machine_does(cluster, cli, book, model):
    append(book / "postings.csv", "CB-1004,P-9,someday,CB-FEE,DR,1.00,")
    (shared := Path("shared").resolve()).mkdir()
    words = "reconcile", book, "--format", "json", "--no-cache"
    alone = cli(*words)
    spread = cli(*words, "--cluster", cluster[0].scheduler.address, "--scratch", shared.as_uri())
    assert (spread.exit_code, spread.output) == (alone.exit_code, alone.output)
    assert json.loads(spread.stdout)["cases"][1]["rests_on"]
    assert list(shared.iterdir()) == []


def test_a_scratch_that_workers_cannot_reach_is_named(cluster, cli, book):
    address = cluster[0].scheduler.address
    done = cli("reconcile", book, "--cluster", address, "--scratch", "memory://own", "-o", "a.csv")
    assert done.exit_code == 2 and "every machine can reach" in done.stderr
    assert not Path("a.csv").exists() and not fsspec.filesystem("memory").find("/own")


def test_a_worker_killed_mid_run_changes_no_result(cluster):
    client, workers = cluster
    books.write(Path("book"), Path("key.jsonl"), 400, None)

    def batches(**more):
        return start([Path("book")], Settings(reader="none", **more)).results()

    def doom():
        from chargebook.pipeline import cluster

        cluster._write = lambda *_: os.kill(os.getpid(), 9)

    # This worker dies with its first batch reconciled and not yet written.
    doomed = next(k for k, pid in client.run(os.getpid).items() if pid == workers[0].pid)
    client.run(doom, workers=[doomed])
    spread = list(batches(cluster=client.scheduler.address))
    assert workers[0].wait(60) == -9
    assert len(spread) == 8 and pl.concat(spread).equals(pl.concat(batches()))


def test_a_cluster_that_cannot_serve_is_refused(cli, book):
    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "1s"}):
        silent.bind(("127.0.0.1", 0))
        words = "reconcile", book, "--cluster", f"127.0.0.1:{silent.getsockname()[1]}"
        assert "No Dask scheduler answers" in cli(*words).stderr
        assert "budget" in cli(*words, "--reader", "llm").stderr
        assert "nowhere cannot be written" in cli(*words, "--scratch", "nowhere").stderr
