"""The queue, whose whole state is in its address."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import PlainTextResponse

from chargebook.book.errors import ChargebookError, StoreError
from chargebook.book.results import HELD, RANKED, RECONCILED
from chargebook.desk import breaks, people, proposals, queue, remote, views
from chargebook.desk.access import Desk, Permission
from chargebook.desk.breaks import Filter
from chargebook.reports.plain import counted
from chargebook.web.asked import Count, Place, Sort, Text, Wanted, Word
from chargebook.web.callers import Reading, Working
from chargebook.web.rendering import download, link, page, redirect
from chargebook.web.screens.forms import Filled

router = APIRouter(prefix="/queue")


class View(Wanted, Filled):
    sort: Sort = "urgency"
    cursor: Place | None = None


class Selection(View):
    """The cases that are ticked or, if none is, the whole filter."""

    action: Literal["assign", "comment", "write-off"]
    case: list[Word] = []  # noqa: RUF012
    seen: Count

    def chosen(self) -> Filter:
        return Filter(self.case) if self.case else self.filter()


class Act(Selection):
    to: Word = "nobody"
    text: Text | None = None
    code: Word = proposals.REASONS[0]


class Named(View):
    name: Word
    remove: bool = False


@router.get("")
def show(request: Request, desk: Reading, view: Annotated[View, Query()]) -> Response:
    found, fault = None, None
    try:
        found = queue.page(desk, view.filter(), view.sort, view.cursor)
    except StoreError:
        raise
    except ChargebookError as error:
        fault = str(error)
    return page(
        request,
        "queue",
        view=view,
        given=view.given(),
        found=found,
        fault=fault,
        verdicts=(*RANKED, HELD, RECONCILED),
        views=views.listed(desk),
        owners=people.workers(desk),
        most_counted=queue.MOST_COUNTED,
    )


@router.get("/count")
def count(desk: Reading, view: Annotated[View, Query()]) -> Response:
    return PlainTextResponse(f"{queue.count(desk, view.filter()):,}")


@router.get("/export")
def export(desk: Reading, view: Annotated[View, Query()]) -> Response:
    return download("breaks.csv", lambda file: queue.export(desk, view.filter(), view.sort, file))


@router.get("/bulk")
def ask(request: Request, desk: Working, asked: Annotated[Selection, Query()]) -> Response:
    wanted = asked.chosen()
    if asked.action == "write-off":
        wanted = proposals.to_write_off(wanted)
    return page(
        request,
        "bulk",
        asked=asked,
        count=len(asked.case) or queue.count(desk, wanted),
        owners=people.workers(desk),
        codes=proposals.REASONS,
    )


@router.post("/bulk")
def act(request: Request, desk: Working, asked: Annotated[Act, Form()]) -> Response:
    wanted = asked.chosen()

    def done(desk: Desk) -> str:
        if asked.action == "assign":
            return f"Assigned {counted(breaks.assign(desk, wanted, asked.to), 'case')}."
        if asked.action == "comment":
            return (
                f"Commented on {counted(breaks.comment(desk, wanted, asked.text or ''), 'case')}."
            )
        numbers = proposals.write_off(desk, wanted, asked.code, asked.text)
        return f"Proposed {counted(len(numbers), 'write-off')}, for a second person to approve."

    notice, _ = remote.perform(desk, Permission.WORK, done, remote.Seen(wanted, asked.seen))
    return redirect(request, link("/queue", asked.given()), notice)


@router.post("/views")
def save(request: Request, desk: Working, asked: Annotated[Named, Form()]) -> Response:
    views.save(desk, asked.name, None if asked.remove else asked.given())
    notice = f"{'Removed' if asked.remove else 'Saved'} the view “{asked.name}”."
    return redirect(request, link("/queue", asked.given()), notice)
