"""The guard's bounds, for each type of decision, and what an agent may do unsupervised."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from chargebook.book.errors import ChargebookError
from chargebook.rulebook.toml import parsed, read_toml, validated
from chargebook.sources.layout import squeezed

_Days = Annotated[int, Field(ge=-3650, le=36500)]


class Limits(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    min_lag_days: _Days = 0
    max_lag_days: _Days = 730
    min_explained: Annotated[float, Field(gt=0, le=1)] = 1.0
    min_sample: Annotated[int, Field(ge=0)] = 0
    min_overlap_days: Annotated[int, Field(ge=1)] = 1


class GuardSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    case_verdict: Limits = Limits()
    note_claim: Limits = Limits()
    root_cause: Limits = Limits(max_lag_days=365, min_explained=0.5, min_sample=20)


class Policy(BaseModel):
    """Verified is not authorised: an action also needs to be listed here."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    unsupervised: tuple[str, ...] = ()

    def allows(self, action: str) -> bool:
        return squeezed(action) in map(squeezed, self.unsupervised)


def load_settings(path: Path | None) -> GuardSettings:
    """A file says only what differs from the defaults."""
    if path is None:
        return GuardSettings()
    defaults = GuardSettings().model_dump()
    merged = {
        name: defaults.get(name, {}) | each if isinstance(each, dict) else each
        for name, each in parsed(path, ChargebookError).items()
    }
    return validated(merged, path, GuardSettings, ChargebookError)


def load_policy(path: Path | None) -> Policy:
    return read_toml(path, Policy, ChargebookError) if path else Policy()
