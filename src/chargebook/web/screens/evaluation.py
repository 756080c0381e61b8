"""The readers against their floors, from the history of evaluations."""

from fastapi import APIRouter, Request, Response

from chargebook.desk import sampling
from chargebook.evaluation import board, history
from chargebook.web.callers import Here, Reading
from chargebook.web.rendering import page

router = APIRouter()


@router.get("/evaluation")
def show(request: Request, desk: Reading, site: Here) -> Response:
    runs = history.load(site.options.history or history.default_file())
    return page(
        request,
        "evaluation",
        books=board.latest(runs),
        runs=board.recent(runs),
        own=sampling.error_rate(desk),
    )
