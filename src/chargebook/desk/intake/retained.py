"""Source rows that a later import needs again: a processor's, and those whose case has not come."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict

import polars as pl

from chargebook.sources.cells import Spelling
from chargebook.sources.layout import Layout, RawTable
from chargebook.store.contents import packed
from chargebook.store.work import Work

Retained = tuple[RawTable, Spelling]


def retain(work: Work, tables: Iterable[Retained]) -> bytes:
    """The cells go to the vault, and what is returned describes them."""
    found = [
        {
            "layout": asdict(raw.layout),
            "cells": work.vault.seal(packed(raw.cells.rechunk()), "table"),
            "leans_to_point": raw.leans_to_point,
            "source": work.vault.seal(raw.source),
            "above": work.vault.seal(json.dumps([list(e) for e in raw.above], ensure_ascii=False)),
            "is_json": raw.is_json,
            "spelling": asdict(spelling),
        }
        for raw, spelling in tables
    ]
    return json.dumps(found).encode()


def restored(work: Work, hash_: str) -> Iterator[Retained]:
    return described(work, work.contents.get(hash_))


def described(work: Work, description: bytes) -> Iterator[Retained]:
    for each in json.loads(description):
        layout = {k: tuple(v) if isinstance(v, list) else v for k, v in each["layout"].items()}
        raw = RawTable(
            Layout(**layout),  # type: ignore[arg-type]
            pl.read_parquet(work.vault.data(each["cells"])),
            each["leans_to_point"],
            work.vault.data(each["source"]).decode(),
            json.loads(work.vault.data(each["above"])),
            each["is_json"],
        )
        yield raw, Spelling(**each["spelling"])
