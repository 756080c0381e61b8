"""One note at a time: confirm or correct its reading, with the result shown before it is saved."""

from datetime import date
from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import Field

from chargebook.book.claims import EFFECTS_ON
from chargebook.book.errors import ChargebookError
from chargebook.desk import remote, reviews, sampling, showing
from chargebook.desk.access import Permission
from chargebook.desk.breaks import Filter
from chargebook.reports.plain import counted
from chargebook.web.asked import Count, Day, Word
from chargebook.web.callers import Reading, Working
from chargebook.web.rendering import link, page, redirect
from chargebook.web.screens.forms import Filled

router = APIRouter(prefix="/review")
_MOST_LISTED = 15


class Place(Filled):
    case: Word | None = None
    note: Count = 0


class Choice(Filled):
    case: Word
    note: Count
    seen: Count
    reading: Word = Field(description="`as-read`, `nothing`, `own`, or a rival's number.")
    claim: list[Word] = []  # noqa: RUF012
    """Each is an effect and its subject."""
    day: list[Day] = []  # noqa: RUF012

    def said(self, note: dict[str, Any]) -> list[reviews.Said] | None:
        rivals = {str(n): each for n, each in enumerate(note["other_readings"])}
        if self.reading in rivals:
            return [reviews.Said(**each) for each in rivals[self.reading]]
        if self.reading != "own":
            return None if self.reading == "as-read" else []
        if not self.claim or len(self.day) not in (0, len(self.claim)):
            raise ChargebookError("Choose what the note says, and the day on which it took effect.")
        days: list[date | None] = [*self.day] or [None] * len(self.claim)
        return [
            reviews.Said(*each.partition(" ")[::2], day)
            for each, day in zip(self.claim, days, strict=True)
        ]


def _note(case: dict[str, Any], number: int) -> dict[str, Any]:
    """With no number, the one that most needs a person."""
    notes: list[dict[str, Any]] = [e for e in case["notes"] if number in (0, e["note"])]
    if not notes:
        raise ChargebookError(f"{case['case']} has no such note.")
    return min(
        notes, key=lambda e: (e["is_reviewed"], not e["has_other_reading"], not e["without"])
    )


@router.get("")
def show(request: Request, desk: Reading, place: Annotated[Place, Query()]) -> Response:
    waiting = sampling.queue(desk)
    names = [each["case"] for each in waiting]
    name = place.case or next(iter(names), None)
    case = showing.show(desk, name) if name else None
    at = names.index(case["case"]) if case and case["case"] in names else -1
    start = max(at - 3, 0)
    return page(
        request,
        "review",
        case=case,
        note=case and _note(case, place.note),
        waiting=waiting[start : start + _MOST_LISTED],
        count=len(waiting),
        earlier=names[at - 1] if at > 0 else None,
        later=names[at + 1] if at + 1 < len(names) else None,
        effects=EFFECTS_ON,
    )


@router.post("/preview")
def preview(request: Request, desk: Working, asked: Annotated[Choice, Form()]) -> Response:
    try:
        said = asked.said(_note(showing.show(desk, asked.case), asked.note))
        found = reviews.review(desk, asked.case, [asked.note], said, saves=False)
    except ChargebookError as error:
        return page(request, "preview", found=None, fault=str(error))
    return page(request, "preview", found=found)


@router.post("")
def save(request: Request, desk: Working, asked: Annotated[Choice, Form()]) -> Response:
    """Then on to the case's next note while it still awaits review, or else to the next case."""
    case = showing.show(desk, asked.case)
    given = asked.case, [asked.note], asked.said(_note(case, asked.note))
    seen = remote.Seen(Filter([asked.case]), asked.seen)
    found, _ = remote.perform(desk, Permission.WORK, lambda e: reviews.review(e, *given), seen)
    names, name = [each["case"] for each in sampling.queue(desk)], found["case"]
    has_more = any(not e["is_reviewed"] and e["note"] != asked.note for e in case["notes"])
    following = (e for e in names if e > name or (e == name and has_more))
    notice = f"Saved. {name} is {found['after']['verdict']}."
    return redirect(request, link("/review", case=next(following, None)), notice)


@router.post("/samples")
def sample(
    request: Request, desk: Working, size: Annotated[int, Form(ge=1, le=10_000)]
) -> Response:
    drawn = sampling.draw(desk, size)
    return redirect(request, "/review", f"Drew {counted(len(drawn), 'released case')} to review.")
