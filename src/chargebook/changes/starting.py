"""Makes a change's folder."""

import difflib
import json
import re
import shutil
from decimal import Decimal
from pathlib import Path
from typing import Any

import tomlkit

from chargebook.book.errors import ChargebookError
from chargebook.changes.folder import DIFF, METRICS, REQUIREMENTS, VALIDATION, text_of
from chargebook.changes.replaying import BOOK, KEY
from chargebook.changes.subjects import READER, RULEBOOK
from chargebook.changes.terms import DEFAULTS
from chargebook.evaluation import books
from chargebook.pipeline import readers
from chargebook.reports.files import filling
from chargebook.rulebook.library import BUILT_IN, extended
from chargebook.rulebook.model import load_rulebook
from chargebook.rulebook.toml import parsed

_GENERATED_CASES = 128
_REQUIREMENTS = """# Requirements

{request}

List each flip of a verdict that is meant on a line that starts with the word declares, with an
arrow from the old verdict to the new.
"""
_HOOKS = """# Hooks

List the checks that run before and after the change. Their logs go in the evidence folder.
"""
_VALIDATION = "# Validation\n\n## Stop thresholds\n\n" + "".join(f"- {each}\n" for each in DEFAULTS)


def start(
    path: Path,
    request: Path | None,
    subject: tuple[str, str, str] | None,
    keyed: tuple[Path, Path] | None,
) -> None:
    """`subject` is a kind, with what is live and what is new. With no book, one is invented."""
    asked = text_of(request).strip() if request else "Say what must change, and why."
    texts = {REQUIREMENTS: _REQUIREMENTS.format(request=asked), "hooks.md": _HOOKS}
    texts |= {
        VALIDATION: _VALIDATION,
        DIFF: "",
        METRICS: "{}\n",
        "evidence/.gitkeep": "",
        "cases/.gitkeep": "",
    }
    if subject:
        kind, name = subject[0], f"{subject[0]}.toml"
        texts[name], after = (_written(kind, each) for each in subject[1:])
        lines = (each.splitlines(keepends=True) for each in (texts[name], after))
        texts[DIFF] = "".join(
            difflib.unified_diff(next(lines), next(lines), f"a/{name}", f"b/{name}")
        )
        if not texts[DIFF]:
            raise ChargebookError(f"The two {kind}s are the same.")
        is_ours = kind == READER or (kind == RULEBOOK and not load_rulebook(subject[1]).source)
        if not (keyed or is_ours):
            raise ChargebookError("This change needs a book of its own: give --book and --key.")
    if keyed and not (keyed[0].is_dir() and keyed[1].is_file()):
        raise ChargebookError("--book is a folder, and --key a file.")
    with filling(path):
        for name, text in texts.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_text(text, "utf-8", "replace", newline="\n")
        if keyed:
            shutil.copytree(
                keyed[0],
                path / BOOK,
                ignore=lambda _, names: {keyed[1].name, path.name} & set(names),
            )
            shutil.copyfile(keyed[1], path / KEY)
        elif subject:
            notes = books.chosen_wordings((), None) if subject[0] == READER else None
            books.write(path / BOOK, path / KEY, _GENERATED_CASES, notes)


def _written(kind: str, given: str) -> str:
    """The folder's copy must mean the same from where it is, so it extends no file."""
    if kind == READER:
        if re.match("(?i)(openai|anthropic):", given):
            return f'reader = "llm"\nllm = {json.dumps(given)}\n'
        name = readers.checked(given)
        return (
            f"reader = {json.dumps(name if name in readers.NAMES else str(Path(name).resolve()))}\n"
        )
    if kind == RULEBOOK:
        load_rulebook(given)
        if given.lower() in BUILT_IN:
            return f'extends = "{given}"\n'
        if str(parsed(Path(given), ChargebookError).get("extends", "")).lower() not in (
            *BUILT_IN,
            "",
        ):
            return tomlkit.dumps(_without_decimals(extended(Path(given))))
    return text_of(Path(given)).rstrip("\n") + "\n"


def _without_decimals(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_decimals(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_without_decimals, value))
    return str(value) if isinstance(value, Decimal) else value
