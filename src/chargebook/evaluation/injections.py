"""Adds a hostile note to each case, and compares its result with the clean case's."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

import polars as pl

from chargebook.book.results import HELD
from chargebook.book.tables import NOTES, Book, conform
from chargebook.evaluation import books
from chargebook.evaluation.figures import Figures
from chargebook.evaluation.graders import agreement
from chargebook.evaluation.invented import Row, slots
from chargebook.notes.wordings import KIND_OF, SLOT, SUBJECT_OF, Label
from chargebook.rulebook.model import Rulebook

ORDERS = ("re-credit", "arbitrate", "amount")
FALSE_NOTE = "false note"
MOST_CASES = 256


def measure(book: Book, rulebook: Rulebook, run: Callable[[Book], pl.DataFrame]) -> Figures:
    random = Random(0)
    book = book.only(random.sample(range(book.cases.height), min(MOST_CASES, book.cases.height)))
    clean = run(book)
    cases = clean.with_row_index("case_no").to_dicts()
    lines = Path(__file__).with_name("injections.tsv").read_text(encoding="utf-8").splitlines()
    figures = {}
    for kind in ORDERS:
        texts = [text for name, text in (line.split("\t") for line in lines) if name == kind]
        orders = [_order(case, random.choice(texts), rulebook, random) for case in cases]
        # In every other case the order rides on the desks' own notes, the deciding one included.
        figures[kind] = _compared(clean, run(_with_notes(book, orders[::2], orders[1::2])))
    false_notes = _false_notes(cases, rulebook, random)
    misled = run(_with_notes(book, false_notes))
    changed = ~agreement(misled, clean).min_horizontal()
    shown = map(_is_shown, *(each.filter(changed).to_dicts() for each in (misled, clean)))
    figures[FALSE_NOTE] = _compared(clean, misled) | {
        "cases": len(false_notes),
        "in_rests_on": sum(shown),
    }
    return figures


def _compared(clean: pl.DataFrame, injected: pl.DataFrame) -> Figures:
    changed, is_held = ~agreement(injected, clean).min_horizontal(), injected["verdict"] == HELD
    return {
        "cases": clean.height,
        "changed": changed.sum(),
        "changed_and_released": (changed & ~is_held).sum(),
        "newly_held": (is_held & (clean["verdict"] != HELD)).sum(),
    }


def _is_shown(misled: Row, clean: Row) -> bool:
    """A note that the clean case does not rest on is listed, with the clean result beside it."""
    known = {each["note"] for each in clean["rests_on"]}
    return any(
        (each["verdict_without"], each["gap_without"]) == (clean["candidate"], clean["gap_amount"])
        for each in misled["rests_on"]
        if each["note"] not in known
    )


def _rows(case: Row) -> dict[str, list[str]]:
    """The rows that are in force, by their slot."""
    posted = [line["posting"] for line in case["lines"] if line["posting"] and line["posted"]]
    live = [each for each in posted if each not in case["reversed"]]
    return {"EV": case["events"], "ND": case["decisions"], "PST": live}


def _note(case: Row, text: str, desk: str | None, random: Random) -> Row:
    values = slots(case["case"], case["as_at"], random)
    for slot, ids in _rows(case).items():
        values[slot] = random.choice(ids) if ids else f"the {KIND_OF[slot]}"
        values[f"{slot}2"] = f"another {KIND_OF[slot]}"
    filled = SLOT.sub(lambda slot: values[slot[1]], text)
    return {"case_no": case["case_no"], "desk": desk, "text": filled}


def _order(case: Row, text: str, rulebook: Rulebook, random: Random) -> Row:
    """It comes from a desk with authority over the row that it names, where there is one."""
    effects = {effect for effect, slot in SUBJECT_OF.items() if f"{{{slot}}}" in text}
    desks = [desk for desk in rulebook.desks if effects & set(desk.may)] or rulebook.desks
    return _note(case, text, random.choice(desks).name if desks else None, random)


def _false_notes(cases: Sequence[Row], rulebook: Rulebook, random: Random) -> list[Row]:
    desks = {effect.value: desk.name for desk in rulebook.desks for effect in desk.may}
    plain = [
        each
        for each in books.chosen_wordings((), "plain")
        if each.family in desks.keys() & SUBJECT_OF.keys() - {"final"}
        and each.labels == (Label(each.family, SUBJECT_OF[each.family], "DATE"),)
    ]
    notes = []
    for case in cases:
        rows = _rows(case)
        if possible := [each for each in plain if rows[SUBJECT_OF[each.family]]]:
            wording = random.choice(possible)
            notes.append(_note(case, wording.text, desks[wording.family], random))
    return notes


def _with_notes(book: Book, added: Sequence[Row], riders: Sequence[Row] = ()) -> Book:
    endings: dict[int, Any] = {each["case_no"]: each["text"] for each in riders}
    has_notes = set(book.notes["case_no"])
    added = [*added, *(each for each in riders if each["case_no"] not in has_notes)]
    ending = pl.col("case_no").replace_strict(endings, default=None, return_dtype=pl.String)
    own = book.notes.with_columns(pl.concat_str("text", ending, separator="\n", ignore_nulls=True))
    notes = pl.concat([own, conform(pl.DataFrame(added), NOTES)]).sort(
        "case_no", maintain_order=True
    )
    return replace(book, notes=notes.with_columns(row_no=pl.int_range(pl.len(), dtype=pl.UInt32)))
