"""Faults that stop a run. A break is a result and a bad row is a problem; neither is raised."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


class ChargebookError(Exception):
    """Base of every error that chargebook raises on purpose. Its text says what to do next."""


@dataclass(frozen=True, slots=True)
class Problem:
    """Something wrong with the input, and where. An error holds its case; a warning does not."""

    source: str
    row: int | None
    message: str
    severity: Literal["error", "warning"] = "error"
    case: str | None = None

    def __str__(self) -> str:
        row = f", row {self.row}" if self.row else ""
        case = f" (case {self.case})" if self.case else ""
        return f"{self.source}{row}: {self.message}{case}"


def unreadable(source: str, error: OSError) -> Problem:
    return Problem(source, None, f"cannot be read: {error.strerror or error}")


class InputError(ChargebookError):
    """No case could be read. `problems` holds every fault that was found."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = tuple(problems)


class RulebookError(ChargebookError):
    """The rulebook is unknown or has mistakes."""


class ModelUnavailableError(ChargebookError):
    """The note reader's model could not be fetched, found or reached."""


class OutputError(ChargebookError):
    """The report cannot be written as asked."""


class StoreError(ChargebookError):
    """The store cannot be opened, read or written. Nothing was changed."""


class NotAllowedError(ChargebookError):
    """This person may not do this."""


class NotSignedInError(NotAllowedError):
    """There is no good token, or the password is wrong."""


class NotFoundError(ChargebookError):
    """The store has no such case or proposal."""


class StaleError(ChargebookError):
    """What was acted on has changed since it was seen."""
