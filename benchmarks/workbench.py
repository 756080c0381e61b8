"""Times the queue and case pages under 20 clients, over a small store and a large one.

python -m benchmarks.workbench [--cases N] [--requests N] [--server ADMIN_URL] [--keep FOLDER]

With --keep, the books and SQLite stores are made once in that folder and used again.
"""

import argparse
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode

import httpx2
import polars as pl

from benchmarks.columns import write_book
from benchmarks.store import new_store, seconds
from chargebook.book.errors import ChargebookError
from chargebook.desk import people
from chargebook.desk.access import Desk
from chargebook.store import database

CLIENTS, SMALL, ROUNDS = 20, 10_000, 3
PASSWORD = "only for the benchmark"


def store_of(folder: Path, cases: int, server: str | None) -> tuple[Path, str]:
    book, path = folder / f"book-{cases}", str(folder / f"store-{cases}.db")
    if not book.exists():
        write_book(book, cases)
    location, owner = new_store(folder, server) if server else (path, path)
    if server or not Path(path).exists():
        seconds("import", book, "--store", location)
    with database.opened(owner) as store, suppress(ChargebookError):
        if server:
            # Autovacuum would have done this by the next day.
            with store.connected() as connection:
                connection.exec_driver_sql("VACUUM ANALYZE")
        people.add(Desk(store), "admin", "admin", PASSWORD)
    return book, location


@contextmanager
def serving(location: str) -> Iterator[httpx2.Client]:
    words = [sys.executable, "-m", "chargebook", "serve", "--store", location, "--port", "0"]
    with tempfile.NamedTemporaryFile("r") as log, subprocess.Popen(words, stderr=log) as server:
        try:
            while not (said := Path(log.name).read_text()) and server.poll() is None:
                time.sleep(0.2)
            with httpx2.Client(base_url=said.split()[-1], timeout=600, trust_env=False) as client:
                issued = client.post("/api/v1/tokens", json={"name": "admin", "password": PASSWORD})
                token, (cookie,) = issued.json()["token"], client.get("/sign-in").cookies
                client.headers["Cookie"] = f"{cookie}={token}"
                client.headers["Authorization"] = f"Bearer {token}"
                yield client
        finally:
            server.terminate()


def pages(book: Path, client: httpx2.Client, count: int) -> dict[str, list[str]]:
    chance = random.Random(0)
    cases = pl.read_csv(book / "cases.csv", infer_schema=False).sample(count, seed=0)

    def from_anywhere(merchant: str) -> dict[str, str]:
        """One merchant's cursor is also a place somewhere in the whole queue."""
        asked = {"merchant": merchant, "limit": chance.randint(1, 20)}
        return {"cursor": client.get("/api/v1/breaks", params=asked).json()["next"] or ""}

    views = [
        chance.choice(
            [
                {},
                {"sort": chance.choice(["gap", "-gap", "age", "case"])},
                {"verdict": chance.choice(["MISSING-CREDIT", "DUPLICATE", "HELD"])},
                {"owner": chance.choice(["me", "nobody"])},
                {"currency": currency},
                {"merchant": merchant},
                {"search": case, "status": "any"},
                from_anywhere(merchant),
            ]
        )
        for case, merchant, currency in cases.select("case", "merchant", "currency").iter_rows()
    ]
    return {
        "queue": [f"/queue?{urlencode(each)}" for each in views],
        "case": [f"/cases/{each}" for each in cases["case"]],
        "queue, searching for part of an id": [
            f"/queue?search={each[-4:]}" for each in cases["case"].head(CLIENTS)
        ],
    }


def timed(client: httpx2.Client, paths: list[str]) -> list[float]:
    def one(path: str) -> float:
        began = time.perf_counter()
        client.get(path).raise_for_status()
        return time.perf_counter() - began

    with ThreadPoolExecutor(CLIENTS) as clients:
        return list(clients.map(one, paths))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1_000_000)
    parser.add_argument("--requests", type=int, default=200)
    parser.add_argument("--server")
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = options.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        sites = []
        for cases in (SMALL, options.cases):
            book, location = store_of(folder, cases, options.server)
            client = stack.enter_context(serving(location))
            sites.append((client, pages(book, client, options.requests)))
        for name in sites[0][1]:
            rounds = [[timed(e, paths[name]) for e, paths in sites] for _ in range(ROUNDS)]
            times = [[each for one in side for each in one] for side in zip(*rounds, strict=True)]
            for title, figure in (
                ("median", statistics.median),
                ("95th percentile", lambda each: statistics.quantiles(each, n=20)[-1]),
            ):
                small, large = map(figure, times)
                print(f"{name}, {title}: {small:.3f} s and {large:.3f} s ({large / small:.2f}x)")


if __name__ == "__main__":
    main()
