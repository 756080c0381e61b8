"""A rulebook, a reader or a mapping, as it is and as the diff would leave it."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import whatthepatch
from pydantic import BaseModel
from whatthepatch.exceptions import WhatThePatchException

from chargebook.book.errors import ChargebookError
from chargebook.changes.folder import DIFF, SUBJECTS, Folder
from chargebook.pipeline import readers
from chargebook.pipeline.settings import Settings
from chargebook.rulebook.library import BUILT_IN
from chargebook.rulebook.toml import parsed, read_toml

RULEBOOK, READER, MAPPING = KINDS = ("rulebook", "reader", "mapping")


class ReaderChoice(BaseModel, extra="forbid"):
    reader: str
    llm: str | None = None

    def applied(self, settings: Settings) -> Settings:
        return replace(settings, reader=readers.checked(self.reader), llm=self.llm or settings.llm)


@dataclass(frozen=True, slots=True)
class Sides:
    kind: str
    before: Settings
    after: Settings


def kind_of(folder: Folder) -> str | None:
    """None for a change that has nothing to do with a book."""
    kinds = [
        k
        for k in KINDS
        if folder.has(f"{k}.toml") and any(e.is_of(f"{k}.toml") for e in folder.patches)
    ]
    if folder.patches and not kinds and (own := next(filter(folder.has, SUBJECTS), None)):
        raise ChargebookError(f"The folder has {own}, and {DIFF} does not patch it. Name it there.")
    if kinds[1:]:
        raise ChargebookError(f"{DIFF} changes the {' and the '.join(kinds)}; judge one at a time.")
    return next(iter(kinds), None)


@contextmanager
def sides(folder: Folder, settings: Settings) -> Iterator[Sides]:
    """The folder's other files of these three kinds apply to both sides."""
    if not (kind := kind_of(folder)):
        raise ChargebookError(
            f"{folder.path} changes no rulebook.toml, reader.toml or mapping.toml."
        )
    texts = {each: folder.text(f"{each}.toml") for each in KINDS if folder.has(f"{each}.toml")}
    with tempfile.TemporaryDirectory() as scratch:
        try:
            yield Sides(
                kind,
                _settled(folder, texts, settings, Path(scratch, "before")),
                _settled(
                    folder, texts | {kind: _patched(folder, kind)}, settings, Path(scratch, "after")
                ),
            )
        except ChargebookError as error:
            if scratch not in str(error):
                raise
            said = str(error).replace(f"{Path(scratch, 'before')}", str(folder.path))
            raise ChargebookError(
                said.replace(f"{Path(scratch, 'after')}", "the changed ")
            ) from error


def _patched(folder: Folder, kind: str) -> str:
    text = folder.text(name := f"{kind}.toml")
    try:
        for patch in (each for each in folder.patches if each.is_of(name) and each.text):
            (hunks,) = whatthepatch.parse_patch(patch.text)
            text = "\n".join(whatthepatch.apply_diff(hunks, text)) + "\n"
    except (WhatThePatchException, ValueError, TypeError, IndexError) as error:
        raise ChargebookError(
            f"{DIFF} does not apply to {name}. Make it again with diff -u."
        ) from error
    return text


def _settled(folder: Folder, texts: dict[str, str], settings: Settings, place: Path) -> Settings:
    place.mkdir()
    paths = {kind: place / f"{kind}.toml" for kind in texts}
    for kind, text in texts.items():
        paths[kind].write_text(text, "utf-8", "replace")
        own = parsed(paths[kind], ChargebookError)
        if (named := own.get("extends", own.get("rulebook"))) and str(
            named
        ).lower() not in BUILT_IN:
            raise ChargebookError(
                f"{kind}.toml names {named}, which could change unjudged. Put all of it in "
                "rulebook.toml, as `chargebook change new` does."
            )
    if READER in paths:
        choice = read_toml(paths[READER], ReaderChoice, ChargebookError)
        if choice.reader.lower() not in readers.NAMES:
            choice.reader = str((folder.path / choice.reader).resolve())
        settings = choice.applied(settings)
    return replace(
        settings,
        rulebook=paths.get(RULEBOOK, settings.rulebook),
        mapping=paths.get(MAPPING, settings.mapping),
    )
