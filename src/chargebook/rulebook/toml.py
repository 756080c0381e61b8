"""TOML files that users edit, checked against a model."""

import re
import tomllib
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from chargebook.book import limits
from chargebook.book.errors import ChargebookError, InputError

_Model = TypeVar("_Model", bound=BaseModel)
# The parser's time and memory grow with the square of a dotted key's length.
_DEEP_KEY = re.compile(rf"""(?:\. *+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+') *+){{{limits.MOST_DEPTH}}}""")


def read_toml(path: Path, model: type[_Model], failure: type[ChargebookError]) -> _Model:
    return validated(parsed(path, failure), path, model, failure)


def parsed(path: Path, failure: type[ChargebookError]) -> dict[str, Any]:
    source = str(path)
    try:
        size = path.stat().st_size
        limits.require_within(source, "the file", size, limits.MOST_TOML_BYTES, "bytes")
        text = path.read_text(encoding="utf-8-sig")
        if key := _DEEP_KEY.search(text):
            raise limits.too_deep(source, text.count("\n", 0, key.start()) + 1)
        with limits.parsing(source):
            return dict(limits.shallow(tomllib.loads(text, parse_float=_number), source))
    except InputError as error:
        raise failure(str(error)) from error
    except (OSError, ValueError) as error:
        raise failure(f"{path} cannot be read as UTF-8 TOML: {error}") from error


def _number(written: str) -> Decimal:
    """Exact arithmetic on `1e999999999` would never end."""
    if len(written.lower().partition("e")[2].lstrip("+-0")) > 2:
        raise ValueError(f"{written} is out of range")
    return Decimal(written)


def validated(
    written: dict[str, Any], path: Path, model: type[_Model], failure: type[ChargebookError]
) -> _Model:
    try:
        return model.model_validate(written)
    except ValidationError as error:
        raise failure("\n".join(f"{path}: {each}" for each in mistakes(error))) from error


def mistakes(error: ValidationError) -> list[str]:
    return [
        ": ".join(filter(None, (".".join(map(str, each["loc"])), _plainly(each)))).replace(
            "Value error, ", ""
        )
        for each in error.errors()
    ]


def _plainly(mistake: ErrorDetails) -> str:
    return "is not a known setting" if mistake["type"] == "extra_forbidden" else mistake["msg"]
