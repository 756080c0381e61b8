"""The first screen."""

from datetime import date

from fastapi import APIRouter, Request, Response

from chargebook.desk import overview
from chargebook.web.callers import Reading
from chargebook.web.rendering import page

router = APIRouter()


@router.get("/")
def show(request: Request, desk: Reading, currency: str = "") -> Response:
    found = overview.figures(desk, date.today())
    ranked = sorted(found["currencies"], key=lambda each: each["currency"] != currency.upper())
    return page(request, "overview", found=found, chosen=next(iter(ranked), None))
