"""Why breaks rose."""

from datetime import date, timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from chargebook.book.errors import ChargebookError
from chargebook.desk import diagnosing
from chargebook.guard.checks import Declared
from chargebook.web.asked import Day, Word
from chargebook.web.callers import Here, Reading
from chargebook.web.rendering import page
from chargebook.web.screens.forms import Filled

router = APIRouter()


class Question(Filled):
    start: Day | None = None
    end: Day | None = None
    change: Word | None = None
    changed_on: Day | None = None


@router.get("/diagnosis")
def show(
    request: Request, desk: Reading, site: Here, asked: Annotated[Question, Query()]
) -> Response:
    options, end = site.options, asked.end or date.today()
    window, found = (asked.start or end - timedelta(29), end), None
    if bool(asked.change) != bool(asked.changed_on):
        raise ChargebookError("A known change needs both its description and its first day.")
    more = [Declared(asked.changed_on, date.max, asked.change or "")] if asked.changed_on else []
    if asked.start:
        declared = [*options.declared, *more]
        found = diagnosing.why(desk, window, declared, options.settings.guard, options.policy)
    return page(request, "diagnosis", asked=asked, window=window, found=found)
