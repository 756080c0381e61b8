"""Conflicts that recur, and how each is settled."""

import os
import re
from datetime import date
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from chargebook.book.errors import ChargebookError
from chargebook.changes.folder import text_of
from chargebook.changes.thresholds import Metrics, comparisons
from chargebook.reports import files
from chargebook.reports.plain import inert
from chargebook.rulebook.toml import mistakes

NAME = "precedents.md"


class Precedent(BaseModel, extra="forbid"):
    case_id: str = Field(min_length=1)
    verdict: Literal["APPROVE", "DENY", "DEFERRED"]
    evidence_ref: str = Field(min_length=1)
    applies_to: str = Field(min_length=1)
    next_check: str = Field(min_length=1)

    def is_sound(self, path: Path) -> bool:
        """To approve, it needs evidence that is there, and a next check that can come true."""
        can_end = re.search("[0-9]{4}-[0-9]{2}-[0-9]{2}|[<>=]", self.next_check)
        return bool(can_end) and os.path.isfile(path.parent / self.evidence_ref.partition("#")[0])  # noqa: PTH113

    def settles(self, conflict: str, today: date, metrics: Metrics) -> bool:
        """`next_check` comes true on its day, or when the new change's metrics meet it."""
        days = re.findall("[0-9]{4}-[0-9]{2}-[0-9]{2}", self.next_check)
        tests = comparisons(self.next_check, f"{NAME}#{self.case_id}", metrics)
        is_due = any(each <= str(today) for each in days) or any(e.holds(metrics) for e in tests)
        return not is_due and self.applies_to.casefold().split() == conflict.casefold().split()


def read(path: Path) -> list[Precedent]:
    records: list[dict[str, str]] = []
    lines = re.findall(
        r"(?m)^[ \t*-]*`?([A-Za-z_]+)[`*]*:\**[ \t]*(.*)", text_of(path) if path.is_file() else ""
    )
    for name, value in lines:
        if name.lower() == "case_id":
            records.append({})
        if records:
            value = value.strip(" \t`\"'")
            records[-1][name.lower()] = value.upper() if name.lower() == "verdict" else value
    try:
        return list(map(Precedent.model_validate, records))
    except ValidationError as error:
        raise ChargebookError(f"{path}: {mistakes(error)[0]}") from error


def add(path: Path, precedent: Precedent) -> None:
    earlier = text_of(path) if path.is_file() else "# Precedents\n"
    lines = "".join(f"- {name}: {inert(value)}\n" for name, value in precedent)
    with files.replacing(path) as file:
        file.write(f"{earlier.rstrip()}\n\n{lines}".encode(errors="replace"))
