"""Scores the shipped reader on a set of wordings: `python -m training.score [SET]`."""

import json
import sys
import tempfile
from pathlib import Path
from random import Random

import numpy as np
import polars as pl
from platformdirs import user_cache_path

import chargebook
from chargebook.notes import base_model, weights
from chargebook.notes.encoding import Encoder
from chargebook.notes.network import Exit
from chargebook.rulebook import engine
from chargebook.rulebook.model import load_rulebook
from chargebook.sources.cells import Spelling
from chargebook.sources.load import load
from training import books, wordings
from training.calibrate import answers, is_right
from training.examples import examples
from training.wordings import Wording

SIX_FIELDS = ("events", "decisions", "reversed", "gap_amount", "exceptions", "candidate")
TIERS = ("plain", "desk", "hard")
_CASES = 1280


def score_book(found: list[Wording], cases: int) -> dict[str, int]:
    """Counts of cases, against a key that the engine derives from the notes' labels."""
    generated, rulebook = books.generate(cases, found), load_rulebook("CLR-2026")
    with tempfile.TemporaryDirectory() as folder:
        generated.write(Path(folder))
        key = engine.apply(
            rulebook, load([Path(folder)], rulebook, Spelling()).book, generated.claims
        )
        read, unread = (
            chargebook.reconcile(folder, reader=name).cases for name in ("local", "none")
        )

    def right(results: pl.DataFrame) -> pl.Series:
        return pl.DataFrame([results[name] == key[name] for name in SIX_FIELDS]).min_horizontal()

    is_held, is_owed = read["verdict"] == "HELD", key["credit_owed_minor"] > 0
    counts = {
        "right": right(read),
        "right by columns alone": right(unread),
        "held": is_held,
        "released wrong": ~is_held & ~right(read),
        "credits owed": is_owed,
        "of those released as RECONCILED": is_owed & (read["verdict"] == "RECONCILED"),
    }
    return {"cases": cases} | {name: int(rows.sum()) for name, rows in counts.items()}


def main(sets: list[str]) -> None:
    folder = weights.prepared(weights.SHIPPED, user_cache_path("chargebook"), None)
    settings = json.loads((weights.SHIPPED / weights.SETTINGS).read_bytes())
    exits = [Exit(**each) for each in settings["exits"]]
    for tier in TIERS:
        found = [each for each in wordings.unseen(*sets) if each.tier == tier]
        known = examples(found, Encoder(folder / base_model.TOKENIZER), Random(0))
        for name, used in (("all exits", exits), ("last exit alone", exits[-1:])):
            read = answers(weights.SHIPPED, folder, used, known)
            right, depth = sum(map(is_right, read, known)), np.mean([each.layer for each in read])
            print(f"{tier}, {name}: {right} of {len(known)} notes right, {depth:.1f} layers a note")
        print(f"{tier}: {score_book(found, _CASES)}")


if __name__ == "__main__":
    main(sys.argv[1:] or list(wordings.TEST_SETS))
