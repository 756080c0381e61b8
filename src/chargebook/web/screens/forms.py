"""What a browser's forms send, where a field left empty is one not given."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator


class Filled(BaseModel):
    model_config = ConfigDict(extra="ignore", str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        kept = {
            k: [e for e in v if e != ""] if isinstance(v, list) else v for k, v in given.items()
        }
        return {k: v for k, v in kept.items() if not isinstance(v, str) or v.strip()}
