"""A rulebook, a reader or a mapping, as it is and as the diff would leave it."""

import json
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import whatthepatch
from pydantic import BaseModel
from whatthepatch.exceptions import WhatThePatchException

from chargebook.book.errors import ChargebookError
from chargebook.changes.folder import DIFF, Folder
from chargebook.pipeline import readers
from chargebook.pipeline.settings import Settings
from chargebook.rulebook.library import BUILT_IN
from chargebook.rulebook.toml import read_toml

RULEBOOK, READER, MAPPING = KINDS = ("rulebook", "reader", "mapping")
_BESIDE = re.compile(r"""(?m)^(\s*(?:extends|rulebook)\s*=\s*)["']([^"'\n]+)["']""")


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
        for patch in (each for each in folder.patches if each.is_of(name)):
            (parsed,) = whatthepatch.parse_patch(patch.text)
            text = "\n".join(whatthepatch.apply_diff(parsed, text)) + "\n"
    except (WhatThePatchException, ValueError, TypeError, IndexError) as error:
        raise ChargebookError(
            f"{DIFF} does not apply to {name}. Make it again with diff -u."
        ) from error
    return text


def beside(text: str, place: Path) -> str:
    """With the full path of any rulebook file that it names, so that it can be kept elsewhere."""

    def in_full(found: re.Match[str]) -> str:
        path = json.dumps(str((place / found[2]).resolve()), ensure_ascii=False)
        return found[0] if found[2].lower() in BUILT_IN else found[1] + path

    return _BESIDE.sub(in_full, text)


def _settled(folder: Folder, texts: dict[str, str], settings: Settings, place: Path) -> Settings:
    place.mkdir()
    paths = {kind: place / f"{kind}.toml" for kind in texts}
    for kind, text in texts.items():
        paths[kind].write_text(beside(text, folder.path), "utf-8", "replace")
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
