"""A table of notes with what each really says: `text`, `effect`, and perhaps `subject`, `day`."""

from itertools import islice
from pathlib import Path

from chargebook.book.claims import Effect
from chargebook.book.errors import InputError, Problem
from chargebook.book.limits import MOST_NOTE_CHARACTERS
from chargebook.notes.labelling import Labelled
from chargebook.sources.delimited import SEPARATORS, records_of
from chargebook.sources.layout import HEADER_WITHIN_ROWS, squeezed
from chargebook.sources.text import legible, read_text

_COLUMNS = ("text", "effect", "subject", "day", "case")
_ALSO_CALLED = {"note": "text", "notetext": "text", "label": "effect", "effectiveday": "day"}
_EFFECTS = {squeezed(effect): effect for effect in Effect}
_NO_EFFECT = ("none", "nochange", "filler", *(f"not{name}" for name in _EFFECTS))


def read_labels(path: Path) -> list[Labelled] | None:
    """None for a file with no such header. Raises `InputError` with every bad row."""
    source = legible(path)
    try:
        text = read_text(path)
    except OSError as error:
        raise InputError([Problem(source, None, f"cannot be read: {error.strerror}")]) from error
    for separator in SEPARATORS:
        records = enumerate(records_of(text, separator), start=1)
        for _, (titles, _) in islice(records, HEADER_WITHIN_ROWS):
            names = [_ALSO_CALLED.get(squeezed(each), squeezed(each)) for each in titles]
            if {"text", "effect"} <= set(names):
                return _rows(source, names, list(records))
    return None


def _rows(
    source: str, names: list[str], records: list[tuple[int, tuple[list[str], str | None]]]
) -> list[Labelled]:
    rows, problems = [], []
    for row, (cells, fault) in records:
        given = dict(zip(names, map(str.strip, cells), strict=False))
        text, effect, subject, day, case = (given.get(name, "") for name in _COLUMNS)
        if not "".join(cells).strip() or squeezed(effect) in ("effect", "label"):
            continue
        if "".join(cells[len(names) :]).strip():
            fault = "the row has more cells than the header; put quotes around the text"
        elif not text:
            fault = "the text is blank"
        elif len(text) > MOST_NOTE_CHARACTERS:
            fault = f"the note is past the limit of {MOST_NOTE_CHARACTERS:,} characters"
        elif squeezed(effect) not in (*_EFFECTS, *_NO_EFFECT):
            fault = f"{effect!r} is not one of {', '.join(Effect)} or none"
        if fault:
            problems.append(Problem(source, row, fault))
        rows.append(Labelled(source, row, text, _EFFECTS.get(squeezed(effect)), subject, day, case))
    if problems:
        raise InputError(problems)
    return rows
