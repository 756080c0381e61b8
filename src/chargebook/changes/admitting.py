"""Which of a change's evidence is admissible, and whether that holds."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

import jsonschema
from pydantic import BaseModel
from referencing import Registry
from referencing.exceptions import Unresolvable

from chargebook.changes import scenarios
from chargebook.changes.folder import METRICS, MOST_BYTES, Folder, patches_in
from chargebook.changes.scenarios import Facts, UnboundError

_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".svg", ".pdf", ".mp4")
_FAILED = "(?i)fail|error|den[yi]|reject|block|false"
_LOGGED = {"before": {"rule", "exit_code", "event"}, "after": {"result", "exit_code", "diff_hash"}}


class Item(BaseModel):
    file: str
    kind: str
    admitted: bool
    fails: bool = False
    detail: str
    data: str | None = None


def admit(folder: Folder, facts_of: Callable[[str], Facts | None]) -> list[Item]:
    """A file is known by what is in it. The data of a schema is part of that schema's item."""
    items = [_item(folder, name, facts_of) for name in folder.under("evidence")]
    data = {each.data for each in items}
    return [each for each in items if each.admitted or each.file not in data]


def _item(folder: Folder, name: str, facts_of: Callable[[str], Facts | None]) -> Item:
    if name.lower().endswith(_PICTURES) or (folder.path / name).stat().st_size > MOST_BYTES:
        return Item(file=name, kind="screenshot", admitted=False, detail="it cannot be checked")
    text, kind, data = folder.text(name), "text", None
    values = _values(text)
    try:
        if values and all(isinstance(e, dict) and _LOGGED.keys() <= e.keys() for e in values):
            kind = "hook log"
            faults = _of_hooks(values, folder)
        elif len(values) == 1 and _is_schema(name, values[0]):
            kind = "schema"
            faults = _of_a_schema(values[0], folder, data := _data_for(name, values[0], folder))
        elif patches_in(text):
            kind, faults = "diff", []
        elif scenarios.is_scenario(text):
            kind = "scenario"
            faults = scenarios.failures(text, facts_of)
        else:
            raise UnboundError("it is no diff, hook log, schema or scenario, and cannot be checked")
    except UnboundError as error:
        return Item(file=name, kind=kind, admitted=False, detail=str(error))
    detail = f"this does not hold: {faults[0][:300]}" if faults else "it holds"
    return Item(file=name, kind=kind, admitted=True, fails=bool(faults), detail=detail, data=data)


def _values(text: str) -> list[Any]:
    """Those of JSON, of its array, or of JSON lines."""
    with suppress(ValueError, RecursionError):
        return whole if isinstance(whole := json.loads(text), list) else [whole]
    with suppress(ValueError, RecursionError):
        return [json.loads(each) for each in text.split("\n") if each.strip()]
    return []


def _of_hooks(entries: list[dict[str, Any]], folder: Folder) -> list[str]:
    for side, names in _LOGGED.items():
        if not all(isinstance(e[side], dict) and names <= e[side].keys() for e in entries):
            raise UnboundError(f"its {side} needs {', '.join(sorted(names))}")
    hashes = (str(each["after"]["diff_hash"]).lower().removeprefix("sha256:") for each in entries)
    own = [
        e
        for e, h in zip(entries, hashes, strict=True)
        if len(h) >= 7 and folder.diff_hash.startswith(h)
    ]
    if not own:
        raise UnboundError(f"it is of another diff than this one, {folder.diff_hash[:12]}")
    return [
        f"the hook {each['before']['rule']} ended with {each['after']['result']}"
        for each in own
        if each["after"]["exit_code"] not in (0, "0")
        or re.match(_FAILED, str(each["after"]["result"]))
    ]


def _is_schema(name: str, value: Any) -> bool:
    return isinstance(value, dict) and (
        "schema" in name.lower() or "$schema" in value or {"type", "properties"} <= value.keys()
    )


def _data_for(name: str, schema: dict[str, Any], folder: Folder) -> str:
    """The file that it names, one of its own name, or the metrics if it speaks of them."""
    path = PurePosixPath(name)
    own = path.name.replace(".schema", "").replace("_schema", "").replace("-schema", "")
    places = [str(path.with_name(own)), f"cases/{own}", f"metrics/{own}"]
    metrics, named = (
        folder.json(METRICS) or {},
        str([schema.get(e) for e in ("properties", "required")]),
    )
    places += [METRICS] * (
        "metrics" in own.lower() or any(f"'{each}'" in named for each in metrics)
    )
    for each in [str(schema["x-data"])] if "x-data" in schema else places:
        if each != name and folder.has(each):
            return each
    raise UnboundError('it is applied to no data; name a file of the folder in "x-data"')


def _of_a_schema(schema: dict[str, Any], folder: Folder, data: str) -> list[str]:
    validator = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    try:
        validator.check_schema(schema)
        if not (validator.VALIDATORS.keys() - {"type", "format"}) & schema.keys():
            raise UnboundError("it demands nothing, and so cannot fail")
        folder.json(data)
        # With an empty registry, no reference is fetched.
        errors = validator(schema, registry=Registry()).iter_errors(json.loads(folder.text(data)))
        return sorted(f"{data}, at {each.json_path}: {each.message}" for each in errors)
    except (jsonschema.SchemaError, Unresolvable, RecursionError) as error:
        raise UnboundError("it is no valid schema, or refers to what is not in it") from error
