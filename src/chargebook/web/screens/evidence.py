"""Evidence of an agent's purchase."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from chargebook.desk import evidence
from chargebook.evidence import wording
from chargebook.evidence.verdict import Verdict
from chargebook.reports import evidence as worded
from chargebook.web import exports
from chargebook.web.asked import Attachment, EvidenceFile, Number
from chargebook.web.callers import Here, Reading, Working
from chargebook.web.rendering import page, redirect
from chargebook.web.screens.forms import Filled

router, uploading = APIRouter(), APIRouter()


class Attached(Attachment, Filled):
    pass


@uploading.post("/cases/{case:path}/evidence")
def attach(
    request: Request, desk: Working, site: Here, case: str, asked: Annotated[Attached, Form()]
) -> Response:
    found = evidence.attach(desk, asked.checked(desk, case, site.options.pins))
    return redirect(request, f"/evidence/{found['evidence']}", "The bundle is on the record.")


@router.get("/evidence/{number}")
def show(request: Request, desk: Reading, number: Number) -> Response:
    found = evidence.shown(desk, number)
    verdict = Verdict.model_validate(found)
    return page(
        request,
        "evidence",
        found=found,
        sections=worded.findings(verdict),
        failures=worded.failures(verdict),
        meanings=wording.BINDINGS,
        not_shown=wording.NOT_SHOWN,
    )


@router.get("/evidence/{number}/{name}")
def download(desk: Reading, number: Number, name: EvidenceFile) -> Response:
    return exports.evidence_file(desk, number, name)
