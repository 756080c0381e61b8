"""Evidence of an agent's purchase."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Response

from chargebook.desk import evidence
from chargebook.desk.access import Permission
from chargebook.store.contents import digest
from chargebook.web import exports
from chargebook.web.api import answers
from chargebook.web.api.common import PREFIX, Write
from chargebook.web.asked import Attachment, EvidenceFile, Number
from chargebook.web.callers import Here, Reading, Working

router = APIRouter(prefix=PREFIX, tags=["evidence"])
uploading = APIRouter(prefix=PREFIX, tags=["evidence"])


@uploading.post("/cases/{case:path}/evidence", status_code=201, response_model=answers.Evidence)
def attach_evidence(
    desk: Working,
    write: Write,
    site: Here,
    case: str,
    asked: Annotated[Attachment, Form(media_type="multipart/form-data")],
) -> Any:
    """The charge comes from the case's records. Give only what they lack."""
    checked = asked.checked(desk, case, site.options.pins)
    request = [digest(checked.bundle), asked.model_dump(exclude={"bundle"})]
    return write(Permission.WORK, request, lambda each: evidence.attach(each, checked))


@router.get("/evidence/{number}", response_model=answers.Evidence)
def show_evidence(desk: Reading, number: Number) -> Any:
    return evidence.shown(desk, number)


@router.get("/evidence/{number}/{name}", response_class=Response)
def download_evidence(desk: Reading, number: Number, name: EvidenceFile) -> Response:
    return exports.evidence_file(desk, number, name)
