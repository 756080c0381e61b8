"""Proposals awaiting a second person, and the journals' exports."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response

from chargebook.book.errors import ChargebookError
from chargebook.desk import approving, limits, proposals, state
from chargebook.reports.plain import counted
from chargebook.store import standing
from chargebook.web import exports
from chargebook.web.asked import Count, JournalFormat, Text
from chargebook.web.callers import Approving, Deciding, Exporting, Here, Reading
from chargebook.web.rendering import page, redirect
from chargebook.web.screens.forms import Filled

router = APIRouter(prefix="/approvals")
_PAGE = 50


class Ticked(Filled):
    proposal: list[Count] = []  # noqa: RUF012
    reason: Text | None = None

    def numbers(self) -> list[int]:
        if not self.proposal:
            raise ChargebookError("Tick a proposal first.")
        return self.proposal


class Export(Filled):
    format: JournalFormat
    again: Count | None = None


@router.get("")
def show(
    request: Request,
    desk: Reading,
    status: str = standing.PENDING,
    start: Annotated[Count, Query()] = 0,
) -> Response:
    found = proposals.listed(desk, status)[:: 1 if status == standing.PENDING else -1]
    return page(
        request,
        "approvals",
        status=status,
        statuses=proposals.STATUSES,
        found=found[start : start + _PAGE],
        count=len(found),
        start=start,
        size=_PAGE,
        to_export=state.journals_waiting(desk),
        exports=state.journal_exports(desk)[:10],
        limits=limits.listed(desk),
    )


@router.post("/approve")
def approve(
    request: Request, desk: Approving, site: Here, asked: Annotated[Ticked, Form()]
) -> Response:
    done = approving.approve(desk, asked.numbers(), site.options.signing_key, site.options.settings)
    return redirect(request, "/approvals", f"Approved {counted(len(done), 'proposal')}.")


@router.post("/reject")
def reject(request: Request, desk: Deciding, asked: Annotated[Ticked, Form()]) -> Response:
    approving.reject(desk, asked.numbers(), asked.reason or "")
    return redirect(request, "/approvals", f"Rejected {counted(len(asked.proposal), 'proposal')}.")


@router.post("/exports")
def export(desk: Exporting, site: Here, asked: Annotated[Export, Form()]) -> Response:
    return exports.journals_file(desk, site, asked.format, asked.again).response()
