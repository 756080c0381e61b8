"""What the API answers with. Members may be added to these, and none is taken away."""

from datetime import date
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

Item = TypeVar("Item")


class _Open(BaseModel):
    model_config = ConfigDict(extra="allow")


class Problem(BaseModel):
    source: str
    row: int | None
    message: str
    severity: str
    case: str | None


class Error(BaseModel):
    status: int
    title: str
    detail: str
    problems: list[Problem] = Field(description="The first bad rows, if a file was refused.")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: int | None


class Break(_Open):
    case: str
    verdict: str
    gap_amount: str | None
    credit_owed: str | None
    currency: str
    merchant: str | None
    status: str | None
    owner: str | None
    opened_on: date | None
    age_days: int | None
    respond_by: date | None
    why: str | None


class Breaks(BaseModel):
    items: list[Break]
    previous: str | None
    next: str | None
    count: int | None = Field(description="Null where there are over 2,000.")
    seen: int = Field(description="For a bulk action on this filter.")


class Evidence(_Open):
    """It has every member of `chargebook evidence verify`."""

    evidence: int
    verdict: str
    rule: str
    bindings: dict[str, dict[str, str | None]]
    limits_exceeded: list[str]
    warnings: list[dict[str, str]]
    charge_from: dict[str, Literal["records", "stated", "assumed"]]


class Case(_Open):
    """It has every member of `chargebook case --format json`."""

    case: str
    verdict: str
    overridden_from: str | None
    gap_amount: str | None
    currency: str
    as_at: date
    why: str
    lines: list[dict[str, Any]]
    timeline: list[dict[str, Any]]
    refusals: list[dict[str, Any]]
    notes: list[dict[str, Any]]
    evidence: list[Evidence]
    history: list[dict[str, Any]]


class Result(_Open):
    verdict: str
    gap_amount: str | None
    currency: str


class Reviewed(BaseModel):
    case: str
    saved: bool
    before: Result
    after: Result


class ToReview(BaseModel):
    case: str
    verdict: str
    notes: int
    because: str


class Changed(BaseModel):
    cases: int


class Proposed(BaseModel):
    proposals: list[int]


class Decided(BaseModel):
    proposal: int
    status: Literal["approved", "rejected"]


class Proposal(_Open):
    proposal: int
    kind: str
    case: str | None
    status: str
    what: str
    reason: str | None
    proposed_by: str | None
    decided_by: str | None


class Statement(_Open):
    status: str
    until: date
    lines: list[dict[str, str | int]]


class Imported(_Open):
    number: int | None = Field(alias="import", description="Null if nothing was new.")
    new_cases: int
    checked: int
    control_totals: list[dict[str, str]]
    flags: list[str]


class Position(_Open):
    merchant: str | None
    currency: str
    held: str
    spendable: str


class Diagnosis(_Open):
    """It has every member of `chargebook diagnose --format json`."""

    status: Literal["VERIFIED", "REFUSED"]
    tier: int
    statement: str
    cause: dict[str, str] | None
    failed_check: str | None
    hypotheses: list[dict[str, str]]


class Verification(_Open):
    status: Literal["anchored", "unanchored", "broken"]
    size: int
    first_broken_row: int | None
    reason: str | None


class Token(BaseModel):
    token: str


class Account(BaseModel):
    name: str | None
    role: str | None
    permissions: list[str]
