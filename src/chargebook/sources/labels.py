"""A table of notes with what each really says: `text`, `effect`, and perhaps `subject`, `day`."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from chargebook.book.claims import Effect
from chargebook.book.errors import InputError, Problem, unreadable
from chargebook.book.limits import MOST_NOTE_CHARACTERS
from chargebook.notes.labelling import Labelled
from chargebook.sources.delimited import SEPARATORS, Record, records_of
from chargebook.sources.files import WORKBOOK_STARTS
from chargebook.sources.layout import HEADER_WITHIN_ROWS, squeezed
from chargebook.sources.text import legible, read_text

_COLUMNS = ("text", "effect", "subject", "day", "case")
_ALSO_CALLED = {"note": "text", "notetext": "text", "label": "effect", "effectiveday": "day"}
_EFFECTS = {squeezed(effect): effect for effect in Effect}
_NO_EFFECT = ("none", "nochange", "filler", *(f"not{name}" for name in _EFFECTS))


def read_labels(path: Path) -> list[Labelled] | None:
    """None for a file with no such header. Raises `InputError` with every bad row."""
    file = legible(path)
    try:
        with path.open("rb") as opened:
            is_workbook = opened.read(4) in WORKBOOK_STARTS
        if is_workbook:
            sheets = [each for each in _sheets(path, file) if each is not None]
            return [row for each in sheets for row in each] if sheets else None
        text = read_text(path)
    except OSError as error:
        raise InputError([unreadable(file, error)]) from error
    tables = (_table(file, records_of(text, separator)) for separator in SEPARATORS)
    return next((each for each in tables if each is not None), None)


def _sheets(path: Path, file: str) -> Iterator[list[Labelled] | None]:
    from chargebook.sources.workbook import grids_of

    grids = grids_of(path, file)
    for sheet, grid in grids.items():
        rows = grid.fill_null("").iter_rows()
        records = (([cell.removesuffix(" 00:00:00") for cell in row], None) for row in rows)
        yield _table(file if len(grids) == 1 else f"{file} [{sheet}]", records)


def _table(source: str, records: Iterator[Record]) -> list[Labelled] | None:
    numbered = enumerate(records, start=1)
    for row, (titles, _) in islice(numbered, HEADER_WITHIN_ROWS):
        names = [_ALSO_CALLED.get(squeezed(each), squeezed(each)) for each in titles]
        if {"text", "effect"} <= set(names):
            if twice := [name for name in _COLUMNS if names.count(name) > 1]:
                message = f"two columns could hold the {twice[0]}; rename one"
                raise InputError([Problem(source, row, message)])
            return _rows(source, names, list(numbered))
    return None


def _rows(source: str, names: list[str], records: list[tuple[int, Record]]) -> list[Labelled]:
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
