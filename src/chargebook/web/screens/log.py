"""The log's state, and its proof."""

import json
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response, UploadFile

from chargebook.book.decoding import decoded
from chargebook.desk import proof, state
from chargebook.store import signing, verifying
from chargebook.web import exports
from chargebook.web.asked import Count
from chargebook.web.callers import Here, Reading
from chargebook.web.rendering import download, page

router = APIRouter(prefix="/log")


@router.get("")
def show(request: Request, desk: Reading, before: Annotated[Count, Query()] = 0) -> Response:
    return page(request, "log", found=state.of_the_log(desk, before), before=before)


@router.post("/verifications")
def verify(request: Request, desk: Reading, checkpoint: UploadFile | None = None) -> Response:
    signed = None
    if checkpoint and checkpoint.filename:
        signed = signing.checkpoint_in(decoded(checkpoint.file.read()), checkpoint.filename)
    return page(request, "verified", verdict=verifying.verify(desk.store, signed))


@router.post("/checkpoints")
def checkpoint(desk: Reading, site: Here) -> Response:
    signed = proof.checkpoint(desk.store, site.options.signing_key)
    content = json.dumps(signed, indent=1).encode()
    return download(f"checkpoint-{signed['size']}.json", lambda file: file.write(content))


@router.post("/packs")
def pack(desk: Reading, site: Here) -> Response:
    return exports.audit_pack_file(desk, site)
