"""From a user's labelled notes to a reader of their own."""

import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from chargebook.book.errors import ChargebookError, InputError, OutputError, Problem
from chargebook.notes import wordings
from chargebook.notes.labelling import as_wordings
from chargebook.notes.reader import Progress
from chargebook.pipeline.settings import Settings
from chargebook.sources.labels import read_labels

if TYPE_CHECKING:
    from chargebook.notes.trainer.adapt import Check

FEWEST_NOTES = 10


def labelled_notes(files: Sequence[Path], settings: Settings) -> list[wordings.Wording]:
    found, rows = [], []
    for file in files:
        if (table := read_labels(file)) is not None:
            rows += table
        elif file.suffix.lower() == ".tsv":
            found += wordings.load(file)
        else:
            raise InputError([Problem(str(file), None, "no header row has text and effect")])
    found += as_wordings(rows, settings.date_order) if rows else []
    # Notes that differ only in their figures are one wording, not to be both taught and tested.
    return list(dict.fromkeys(found))


def train(
    files: Sequence[Path], folder: Path, passes: int, settings: Settings, progress: Progress
) -> "list[Check]":
    own = labelled_notes(files, settings)
    if len(own) < FEWEST_NOTES:
        raise ChargebookError(
            f"Training needs at least {FEWEST_NOTES} differently worded notes, not {len(own)}."
        )
    if folder.exists():
        raise OutputError(f"{folder} exists already; choose another name.")
    if not find_spec("torch"):
        raise ChargebookError("Training needs the train extra: pip install '.[train]' in a clone.")
    from chargebook.notes.trainer.adapt import adapt

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
            unfinished = Path(scratch, "reader")
            unfinished.mkdir()
            checks = adapt(
                own, unfinished, passes, settings.cache_folder, settings.model_dir, progress
            )
            unfinished.rename(folder)
    except OSError as error:
        raise OutputError(f"{folder} cannot be written: {error.strerror or error}.") from error
    return checks
