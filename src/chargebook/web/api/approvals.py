"""Proposals, periods and journals."""

from typing import Any, Literal

from fastapi import APIRouter, Response
from pydantic import Field

from chargebook.desk import approving, proposals, statements
from chargebook.desk.access import Desk, Permission
from chargebook.web import exports
from chargebook.web.api import answers
from chargebook.web.api.common import PREFIX, Cursor, Limit, Write, paged
from chargebook.web.asked import Count, JournalFormat, Number, Strict, Text, Word
from chargebook.web.callers import Approving, Deciding, Exporting, Here, Proposing, Reading

router = APIRouter(prefix=PREFIX, tags=["approvals"])
_Status = Literal["pending", "approved", "rejected", "lapsed", "exported", "reversed", "all"]


class Why(Strict):
    reason: Text


class Closing(Strict):
    period: Word = Field(examples=["2026-05"], description="A month, or its last day.")


class Export(Strict):
    format: JournalFormat = "csv"
    again: Count | None = Field(None, description="An earlier export's number.")


@router.get("/proposals", response_model=answers.Page[answers.Proposal])
def list_proposals(
    desk: Reading, status: _Status = "pending", cursor: Cursor = 0, limit: Limit = 50
) -> Any:
    return paged(proposals.listed(desk, status), cursor, limit)


@router.post("/proposals/{number}/approval", response_model=answers.Decided)
def approve(_: Approving, write: Write, site: Here, number: Number) -> Any:
    def act(desk: Desk) -> dict[str, Any]:
        approving.approve(desk, [number], site.options.signing_key, site.options.settings)
        return {"proposal": number, "status": "approved"}

    return write(Permission.APPROVE, None, act)


@router.post("/proposals/{number}/rejection", response_model=answers.Decided)
def reject(_: Deciding, write: Write, number: Number, asked: Why) -> Any:
    """An approver rejects a proposal, or its maker takes it back."""

    def act(desk: Desk) -> dict[str, Any]:
        approving.reject(desk, [number], asked.reason)
        return {"proposal": number, "status": "rejected"}

    return write(None, asked, act)


@router.get("/statement", response_model=answers.Statement)
def show_statement(desk: Reading, period: Word | None = None) -> Any:
    """Of a month such as 2026-05. With none, of the open period up to today."""
    return statements.show(desk, period)


@router.post("/closings", status_code=201, response_model=answers.Proposed)
def propose_closing(_: Proposing, write: Write, asked: Closing) -> Any:
    return write(
        Permission.PROPOSE, asked, lambda desk: {"proposals": [proposals.close(desk, asked.period)]}
    )


@router.post("/reopenings", status_code=201, response_model=answers.Proposed)
def propose_reopening(_: Proposing, write: Write, asked: Why) -> Any:
    """Of the last period that was closed."""
    return write(
        Permission.PROPOSE,
        asked,
        lambda desk: {"proposals": [proposals.reopen(desk, asked.reason)]},
    )


@router.post("/journal-exports", response_class=Response)
def export_journals(desk: Exporting, write: Write, site: Here, asked: Export) -> Response:
    """A file of the approved journals that no export has held. `Export-Number` names it."""
    made: list[exports.Exported] = []

    def act(joined: Desk) -> int:
        made.append(exports.journals_file(joined, site, asked.format, asked.again))
        return made[0].number

    number = write(Permission.EXPORT, asked, act)
    response = (made or [exports.journals_file(desk, site, asked.format, number)])[0].response()
    response.headers.update(write.response.headers)
    return response
