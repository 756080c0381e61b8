"""One case, and what a person can do about it."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import BaseModel, StringConstraints

from chargebook.book.results import OUT_OF_MATCH, RANKED, RECONCILED
from chargebook.desk import breaks, people, proposals, remote, showing
from chargebook.desk.access import Desk, Permission
from chargebook.desk.breaks import Filter
from chargebook.web.asked import Count, Day, Text, Word
from chargebook.web.callers import Here, Proposing, Reading, Working
from chargebook.web.rendering import case_path, page, redirect
from chargebook.web.screens.forms import Filled

router = APIRouter(prefix="/cases/{case:path}")
_Cell = Annotated[str, StringConstraints(strip_whitespace=True, max_length=500)]


class Days(Filled):
    as_at: Day | None = None
    known_on: Day | None = None


class Proposal(Filled):
    seen: Count
    reason: Text | None = None
    date: Day | None = None
    code: Word = ""
    verdict: Word = ""


class Lines(BaseModel):
    seen: Count
    memo: Text
    account: list[_Cell]
    debit: list[_Cell]
    credit: list[_Cell]

    def side(self, amounts: list[str]) -> list[proposals.Line]:
        return [each for each in zip(self.account, amounts, strict=False) if each[1]]


@router.get("")
def show(
    request: Request, desk: Reading, site: Here, case: str, days: Annotated[Days, Query()]
) -> Response:
    return page(
        request,
        "case",
        case=showing.show(desk, case, days.as_at, days.known_on),
        days=days,
        has_witness=bool(site.options.pins.witness),
        proposals=proposals.listed(desk, "all", case),
        owners=people.workers(desk),
        out_of_match=OUT_OF_MATCH,
        codes=proposals.REASONS,
        verdicts=(RECONCILED, *RANKED),
    )


@router.post("/owner")
def assign(
    request: Request,
    desk: Working,
    case: str,
    to: Annotated[Word, Form()],
    seen: Annotated[Count, Form()],
) -> Response:
    saw = remote.Seen(Filter([case]), seen)
    remote.perform(desk, Permission.WORK, lambda each: breaks.assign(each, saw.wanted, to), saw)
    return redirect(request, case_path(case), f"Assigned to {'you' if to == 'me' else to}.")


@router.post("/comments")
def comment(request: Request, desk: Working, case: str, text: Annotated[Text, Form()]) -> Response:
    breaks.comment(desk, Filter([case]), text)
    return redirect(request, case_path(case), "Your comment is on the record.")


@router.post("/write-offs")
def write_off(
    request: Request, desk: Proposing, case: str, asked: Annotated[Proposal, Form()]
) -> Response:
    given = Filter([case]), asked.code, asked.reason, asked.date
    return _propose(request, desk, case, asked.seen, lambda e: proposals.write_off(e, *given)[0])


@router.post("/reversals")
def reversal(
    request: Request, desk: Proposing, case: str, asked: Annotated[Proposal, Form()]
) -> Response:
    given = case, asked.reason or "", asked.date
    return _propose(request, desk, case, asked.seen, lambda each: proposals.reversal(each, *given))


@router.post("/overrides")
def override(
    request: Request, desk: Proposing, case: str, asked: Annotated[Proposal, Form()]
) -> Response:
    given = case, asked.verdict, asked.reason or "", asked.date
    return _propose(request, desk, case, asked.seen, lambda each: proposals.override(each, *given))


@router.post("/journals")
def journal(
    request: Request, desk: Proposing, case: str, asked: Annotated[Lines, Form()]
) -> Response:
    given = case, asked.side(asked.debit), asked.side(asked.credit), asked.memo
    return _propose(request, desk, case, asked.seen, lambda each: proposals.journal(each, *given))


def _propose(
    request: Request, desk: Desk, case: str, seen: int, act: Callable[[Desk], int]
) -> Response:
    number, _ = remote.perform(desk, Permission.PROPOSE, act, remote.Seen(Filter([case]), seen))
    return redirect(request, case_path(case), f"Proposal {number} awaits a second person.")
