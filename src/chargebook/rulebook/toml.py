"""TOML files that users edit, checked against a model."""

import tomllib
from decimal import Decimal
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from chargebook.book.errors import ChargebookError

_Model = TypeVar("_Model", bound=BaseModel)


def read_toml(path: Path, model: type[_Model], failure: type[ChargebookError]) -> _Model:
    try:
        text = path.read_text(encoding="utf-8-sig")
        return model.model_validate(tomllib.loads(text, parse_float=Decimal))
    except ValidationError as error:
        raise failure("\n".join(f"{path}: {each}" for each in mistakes(error))) from error
    except (OSError, ValueError) as error:
        raise failure(f"{path} cannot be read as UTF-8 TOML: {error}") from error


def mistakes(error: ValidationError) -> list[str]:
    return [
        ": ".join(filter(None, (".".join(map(str, each["loc"])), each["msg"]))).replace(
            "Value error, ", ""
        )
        for each in error.errors()
    ]
