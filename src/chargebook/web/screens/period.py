"""A period's statement, and closing it."""

from datetime import date, timedelta
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from chargebook.desk import proposals, state, statements
from chargebook.web.asked import Text, Word
from chargebook.web.callers import Proposing, Reading
from chargebook.web.rendering import link, page, redirect

router = APIRouter(prefix="/period")


@router.get("")
def show(request: Request, desk: Reading, period: str = "") -> Response:
    """Last month is the one to close, unless it is closed already."""
    closed, month_end = state.closed_periods(desk), date.today().replace(day=1) - timedelta(1)
    if not period and not (closed and closed[0]["until"] >= str(month_end)):
        period = str(month_end)
    found = statements.show(desk, period)
    return page(
        request,
        "period",
        found=found,
        closed=closed,
        has_ended=found["until"] <= str(date.today()),
        pending=[each for each in proposals.listed(desk) if each["until"]],
    )


@router.post("/closings")
def close(request: Request, desk: Proposing, period: Annotated[Word, Form()]) -> Response:
    notice = f"Proposal {proposals.close(desk, period)} awaits a second person."
    return redirect(request, link("/period", period=period), notice)


@router.post("/reopenings")
def reopen(request: Request, desk: Proposing, reason: Annotated[Text, Form()]) -> Response:
    notice = f"Proposal {proposals.reopen(desk, reason)} awaits a second person."
    return redirect(request, "/period", notice)
