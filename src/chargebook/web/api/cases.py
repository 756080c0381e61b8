"""Breaks and cases."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field

from chargebook.book.claims import Effect
from chargebook.book.errors import ChargebookError
from chargebook.desk import breaks, proposals, queue, remote, reviews, sampling, showing
from chargebook.desk.access import Permission
from chargebook.desk.breaks import Filter
from chargebook.web.api import answers
from chargebook.web.api.common import PREFIX, Cursor, IfMatch, Limit, Write, as_seen, paged
from chargebook.web.asked import Count, Day, Place, Sort, Strict, Text, Wanted, Word
from chargebook.web.callers import Proposing, Reading, Working

router = APIRouter(prefix=PREFIX, tags=["cases"])
_WORK, _PROPOSE = Permission.WORK, Permission.PROPOSE


class Listing(Wanted):
    sort: Sort = "urgency"
    cursor: Place | None = Field(None, description="A page's `next` or `previous`.")
    limit: int = Field(50, ge=1, le=500)


class Owner(Strict):
    owner: Word = Field(description="An account, `me` or `nobody`.")


class Comment(Strict):
    text: Text


class WriteOff(Strict):
    code: proposals.Code
    reason: Text | None = None
    date: Day | None = None


class Bulk(Strict):
    filter: Wanted | Literal["all"]
    seen: Count = Field(description="From the list. A case that has changed since refuses it all.")

    def as_seen(self) -> remote.Seen:
        wanted = Filter() if self.filter == "all" else self.filter.filter()
        if self.filter != "all" and wanted == Filter():
            raise ChargebookError('The filter is empty. For every open break, give "all".')
        return remote.Seen(wanted, self.seen)


class BulkOwner(Bulk, Owner):
    pass


class BulkComment(Bulk, Comment):
    pass


class BulkWriteOff(Bulk, WriteOff):
    pass


class Claim(Strict):
    effect: Effect
    subject: Word
    day: Day | None = None


class Review(Strict):
    note: int | None = Field(None, ge=1, le=10**6, description="All, to confirm every note.")
    claims: list[Claim] | None = Field(None, max_length=20, description="Null confirms.")
    dry_run: bool = False


class Reason(Strict):
    reason: Text
    date: Day | None = None


class Override(Reason):
    verdict: Word


class Line(Strict):
    account: Word
    amount: Word


class Journal(Strict):
    debits: list[Line] = Field(max_length=100)
    credits: list[Line] = Field(max_length=100)
    memo: Text
    currency: Word | None = None
    date: Day | None = None


@router.get("/breaks", response_model=answers.Breaks)
def list_breaks(desk: Reading, asked: Annotated[Listing, Query()]) -> Any:
    return queue.page(desk, asked.filter(), asked.sort, asked.cursor, asked.limit)


@router.post("/breaks/assignments", response_model=answers.Changed)
def assign_breaks(_: Working, write: Write, asked: BulkOwner) -> Any:
    return _assign(write, asked, asked.as_seen())


@router.post("/breaks/comments", response_model=answers.Changed)
def comment_on_breaks(_: Working, write: Write, asked: BulkComment) -> Any:
    seen = asked.as_seen()
    return write(
        _WORK, asked, lambda e: {"cases": breaks.comment(e, seen.wanted, asked.text)}, seen
    )


@router.post("/breaks/write-offs", status_code=201, response_model=answers.Proposed)
def propose_write_offs(_: Proposing, write: Write, asked: BulkWriteOff) -> Any:
    return _write_off(write, asked, asked.as_seen())


@router.get("/reviews", response_model=answers.Page[answers.ToReview])
def list_reviews(desk: Reading, cursor: Cursor = 0, limit: Limit = 50) -> Any:
    return paged(sampling.queue(desk), cursor, limit)


@router.get("/cases/{case:path}", response_model=answers.Case)
def show_case(
    desk: Reading,
    case: str,
    response: Response,
    as_at: Day | None = None,
    known_on: Day | None = None,
) -> Any:
    found = showing.show(desk, case, as_at, known_on)
    response.headers["ETag"] = f'"{found["seen"]}"'
    return found


@router.put("/cases/{case:path}/owner", response_model=answers.Changed)
def assign_case(_: Working, write: Write, case: str, asked: Owner, if_match: IfMatch = None) -> Any:
    return _assign(write, asked, as_seen(case, if_match))


@router.post("/cases/{case:path}/comments", status_code=201, response_model=answers.Changed)
def comment_on_case(_: Working, write: Write, case: str, asked: Comment) -> Any:
    return write(_WORK, asked, lambda e: {"cases": breaks.comment(e, Filter([case]), asked.text)})


@router.post("/cases/{case:path}/reviews", response_model=answers.Reviewed)
def review_case(
    desk: Working, write: Write, case: str, asked: Review, if_match: IfMatch = None
) -> Any:
    """Confirms a note, or corrects it to just these claims. A dry run needs no If-Match."""
    notes = [asked.note] if asked.note else []
    said = None if asked.claims is None else [reviews.Said(**dict(e)) for e in asked.claims]
    if asked.dry_run:
        return reviews.review(desk, case, notes, said, saves=False)
    seen = as_seen(case, if_match)
    return write(_WORK, asked, lambda each: reviews.review(each, case, notes, said), seen)


@router.post("/cases/{case:path}/write-offs", status_code=201, response_model=answers.Proposed)
def propose_write_off(
    _: Proposing, write: Write, case: str, asked: WriteOff, if_match: IfMatch = None
) -> Any:
    return _write_off(write, asked, as_seen(case, if_match))


@router.post("/cases/{case:path}/reversals", status_code=201, response_model=answers.Proposed)
def propose_reversal(
    _: Proposing, write: Write, case: str, asked: Reason, if_match: IfMatch = None
) -> Any:
    """Of the case's write-off."""
    return write(
        _PROPOSE,
        asked,
        lambda desk: {"proposals": [proposals.reversal(desk, case, asked.reason, asked.date)]},
        as_seen(case, if_match),
    )


@router.post("/cases/{case:path}/overrides", status_code=201, response_model=answers.Proposed)
def propose_override(
    _: Proposing, write: Write, case: str, asked: Override, if_match: IfMatch = None
) -> Any:
    given = case, asked.verdict, asked.reason, asked.date
    seen = as_seen(case, if_match)
    return write(_PROPOSE, asked, lambda e: {"proposals": [proposals.override(e, *given)]}, seen)


@router.post("/cases/{case:path}/journals", status_code=201, response_model=answers.Proposed)
def propose_journal(
    _: Proposing, write: Write, case: str, asked: Journal, if_match: IfMatch = None
) -> Any:
    debits, credits = ([(e.account, e.amount) for e in s] for s in (asked.debits, asked.credits))
    given = case, debits, credits, asked.memo, asked.currency, asked.date
    seen = as_seen(case, if_match)
    return write(_PROPOSE, asked, lambda e: {"proposals": [proposals.journal(e, *given)]}, seen)


def _assign(write: Write, asked: Owner, seen: remote.Seen) -> Any:
    return write(
        _WORK, asked, lambda e: {"cases": breaks.assign(e, seen.wanted, asked.owner)}, seen
    )


def _write_off(write: Write, asked: WriteOff, seen: remote.Seen) -> Any:
    given = seen.wanted, asked.code, asked.reason, asked.date
    return write(_PROPOSE, asked, lambda e: {"proposals": proposals.write_off(e, *given)}, seen)
