"""A change's folder, its diff, and references to places in it."""

import hashlib
import json
import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from chargebook.book import limits
from chargebook.book.errors import ChargebookError
from chargebook.reports import files
from chargebook.sources import small
from chargebook.sources.text import legible

REQUIREMENTS, VALIDATION, DIFF = "requirements.md", "validation.md", "change.diff"
METRICS, JUDGMENT = "metrics/validation_metrics.json", "judgment.md"
RECORD = "rounds.json"
SUBJECTS = ("rulebook.toml", "reader.toml", "mapping.toml")
MOST_BYTES = 16 * 2**20
_LINK = re.compile(r"^(Requirement|Evidence): *(\S+)", re.MULTILINE | re.IGNORECASE)
_RENAME = re.compile(r"^rename from (.+)\nrename to (.+)", re.MULTILINE)
_HEADER = re.compile(r"^--- +([^\t\n]+).*\n\+\+\+ +([^\t\n]+).*\n", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Patch:
    """What a diff does to one file."""

    paths: tuple[PurePosixPath, PurePosixPath]
    text: str
    removed: list[str]
    added: list[str]

    def is_of(self, name: str) -> bool:
        return any(name in each.parts for each in self.paths)


def patches_in(diff: str) -> list[Patch]:
    """Only those that change a line or a name."""
    headers, found = list(_HEADER.finditer(diff)), []
    for header, end in zip(headers, [*(e.start() for e in headers[1:]), len(diff)], strict=False):
        # An email from git ends with a line "-- ".
        lines = diff[header.end() : end].partition("\n-- \n")[0].split("\n")
        removed, added = (
            [e[1:] for e in lines if e[:1] == sign and e[1:].strip()] for sign in "-+"
        )
        if removed or added:
            old, new = (PurePosixPath(each.strip().strip('"').lower()) for each in header.groups())
            found.append(Patch((old, new), diff[header.start() : end], removed, added))
    for old, new in (map(PurePosixPath, each) for each in _RENAME.findall(diff.lower())):
        found.append(Patch((old, new), "", [], []))
    return found


def digest(text: str) -> str:
    """Of text whose line ends have been made alike, so that a checkout on Windows agrees."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def text_of(path: Path) -> str:
    return small.read_text(path, MOST_BYTES)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("it has a name twice")
    return found


@dataclass(frozen=True)
class Folder:
    path: Path

    def __post_init__(self) -> None:
        if not (self.path / VALIDATION).is_file():
            raise ChargebookError(
                f"{self.path} has no {VALIDATION}, so it is no change; see `chargebook change new`."
            )

    def has(self, name: str) -> bool:
        """A link that leads out of the folder leads to nothing."""
        try:
            path = (self.path / name).resolve()
            return path.is_relative_to(self.path.resolve()) and path.is_file()
        except (OSError, ValueError, RuntimeError):
            return False

    def text(self, name: str) -> str:
        return text_of(self.path / name) if self.has(name) else ""

    def json(self, name: str) -> Any:
        """None if there is no such file. No figure passes through a float."""
        if not self.has(name):
            return None
        text, source = self.text(name), legible(self.path / name)
        try:
            with limits.parsing(source):
                value = json.loads(
                    text, parse_float=Decimal, parse_constant=str, object_pairs_hook=_unique
                )
        except ValueError as error:
            raise ChargebookError(f"{source} is not JSON: {error}.") from error
        except ArithmeticError as error:
            raise ChargebookError(f"{source} has a number that is too large.") from error
        return limits.shallow(value, source)

    def under(self, name: str) -> list[str]:
        found = (each.relative_to(self.path) for each in (self.path / name).rglob("*"))
        shown = (e.as_posix() for e in found if not any(p.startswith(".") for p in e.parts))
        return sorted(filter(self.has, shown))

    def write(self, name: str, text: str) -> None:
        try:
            (self.path / name).parent.mkdir(exist_ok=True)
        except OSError as error:
            raise ChargebookError(f"{self.path} cannot be written: {error.strerror}.") from error
        with files.replacing(self.path / name) as file:
            file.write(text.encode(errors="replace"))

    def resolves(self, reference: str) -> bool:
        """A file, perhaps with a line as `#L3`, or with a heading or other words that it has."""
        name, _, anchor = reference.strip().partition("#")
        if not self.has(name):
            return False
        if line := re.fullmatch("L([0-9]{1,9})", anchor):
            return 0 < int(line[1]) <= self.text(name).count("\n") + 1
        return re.sub(r"[\W_]", "", anchor).lower() in re.sub(r"[\W_]", "", self.text(name)).lower()

    @cached_property
    def diff(self) -> str:
        return self.text(DIFF)

    @cached_property
    def patches(self) -> list[Patch]:
        return patches_in(self.diff)

    @property
    def links(self) -> list[tuple[str, str]]:
        """Each `Requirement` and `Evidence` that the diff's opening words give."""
        found = _LINK.findall(self.diff.partition("\n--- ")[0])
        return [(label.capitalize(), link) for label, link in found]

    @property
    def diff_hash(self) -> str:
        return digest(self.diff)

    @property
    def proposal_hash(self) -> str:
        """Of what the diff changes, and what it applies to. Other words make no new diff."""
        changes = [
            (e.paths, *([*map(str.rstrip, s)] for s in (e.removed, e.added))) for e in self.patches
        ]
        return digest(json.dumps([changes, *map(self.text, SUBJECTS)], default=str))
