"""Dropping files, checking how they are read, and watching them go in."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response, UploadFile

from chargebook.book.calendar import DateOrder
from chargebook.book.errors import ChargebookError, InputError
from chargebook.desk import imports, undoing
from chargebook.desk.importing import BadRowsError
from chargebook.reports.data import csv_bytes
from chargebook.reports.plain import counted
from chargebook.rulebook.library import BUILT_IN
from chargebook.sources.amounts import DecimalMark
from chargebook.sources.assemble import problem_frame
from chargebook.sources.mapping.model import FIELDS
from chargebook.web.asked import Count, Day, Number, Text, Word
from chargebook.web.callers import Administering, Here, Importing, Reading
from chargebook.web.errors import MOST_PROBLEMS
from chargebook.web.intake.uploads import MOST_FILES, Upload, built_in
from chargebook.web.rendering import download, page, redirect
from chargebook.web.screens.forms import Filled

router, uploading = APIRouter(), APIRouter()
_MOST_LISTED = 25


def _upload(request: Request, _: Importing, site: Here, upload: str) -> Upload:
    return site.uploads.get(upload, request.state.caller.id)


_Own = Annotated[Upload, Depends(_upload)]


def _idle(own: _Own) -> Upload:
    if own.is_running or own.result:
        raise ChargebookError("These files are being imported, or have been.")
    own.error = None
    return own


_Idle = Annotated[Upload, Depends(_idle)]


class How(Filled):
    as_at: Day | None = None
    rulebook: Word | None = None
    date_order: DateOrder | None = None
    decimal_mark: DecimalMark | None = None


class Choice(Filled):
    table: Count
    part: Word
    field: Word = ""
    value: Word = ""


@router.get("/imports")
def show(request: Request, desk: Reading, site: Here) -> Response:
    waiting = imports.orphans(desk)
    return page(
        request,
        "imports",
        found=imports.listed(desk)[: -_MOST_LISTED - 1 : -1],
        orphans=waiting[:_MOST_LISTED],
        orphan_count=len(waiting),
        most_bytes=site.options.most_upload_bytes,
    )


@router.post("/imports/{number}/undo")
def undo(
    request: Request, desk: Administering, number: Number, reason: Annotated[Text, Form()]
) -> Response:
    count = counted(undoing.undo(desk, number, reason), "case")
    return redirect(request, "/imports", f"Import {number} is undone, and {count} put back.")


@uploading.post("/uploads", form_limits={"max_files": MOST_FILES})
def receive(request: Request, _: Importing, site: Here, files: list[UploadFile]) -> Response:
    return add(request, site.uploads.new(request.state.caller.id), files)


@uploading.post("/uploads/{upload}/files", form_limits={"max_files": MOST_FILES})
def add(request: Request, own: _Idle, files: list[UploadFile]) -> Response:
    for each in files:
        own.add(each.filename or "", each.file)
    return redirect(request, f"/uploads/{own.id}")


@router.post("/uploads/{upload}/removals")
def remove(request: Request, own: _Idle, name: Annotated[Word, Form()]) -> Response:
    own.remove(name)
    return redirect(request, f"/uploads/{own.id}")


@router.get("/uploads/{upload}")
def look(request: Request, own: _Own, site: Here) -> Response:
    if own.is_running or own.result:
        problems = own.result.problems.head(MOST_PROBLEMS).to_dicts() if own.result else []
        return page(request, "imported", upload=own, problems=problems)
    with own.lock, own.named_alone():
        draft = own.drafted()
        trial, tables = draft.trial(own.settings), list(draft.shown(own.settings))
    return page(
        request,
        "upload",
        upload=own,
        draft=draft,
        tables=tables,
        trial=trial,
        kinds=[each for each in FIELDS if each != "general_ledger"],
        rulebooks=BUILT_IN,
        problems=own.error.problems if isinstance(own.error, InputError) else (),
        most_problems=MOST_PROBLEMS,
        can_hold=isinstance(own.error, BadRowsError),
        most_bytes=site.options.most_upload_bytes,
    )


@router.post("/uploads/{upload}/reading")
def set_reading(own: _Idle, site: Here, asked: Annotated[How, Form()]) -> Response:
    if asked.rulebook:
        built_in(asked.rulebook)
    started = replace(site.options.settings, mapping=own.settings.mapping)
    own.settings = replace(started, **asked.model_dump(exclude_none=True))
    return _chosen()


@router.post("/uploads/{upload}/choices")
def choose(own: _Idle, asked: Annotated[Choice, Form()]) -> Response:
    with own.lock:
        own.drafted().choose(asked.table, asked.part, asked.field, asked.value, own.settings)
    return _chosen()


def _chosen() -> Response:
    """The page is drawn again by a request of its own, so that no choice waits on a preview."""
    return Response(status_code=204, headers={"HX-Trigger": '{"chosen": {"target": "body"}}'})


@router.get("/uploads/{upload}/mapping")
def mapping(own: _Own) -> Response:
    return download("mapping.toml", lambda e: e.write(own.drafted().as_toml(own.settings).encode()))


@router.get("/uploads/{upload}/problems")
def problems(own: _Own) -> Response:
    refused = own.error.problems if isinstance(own.error, InputError) else ()
    table = own.result.problems if own.result else problem_frame(refused).drop("case_no")
    return download("problems.csv", lambda file: file.write(csv_bytes(table)))


@router.post("/uploads/{upload}/start")
def start(
    request: Request,
    desk: Importing,
    own: _Idle,
    site: Here,
    replaces: Annotated[bool, Form()] = False,
    holds_bad_rows: Annotated[bool, Form()] = False,
) -> Response:
    if not own.drafted().is_whole:
        raise ChargebookError("Remove the files that cannot be read, and finish the mapping.")
    own.replaces, own.holds_bad_rows = replaces, holds_bad_rows
    own.start(lambda: site.take(own, desk))
    return redirect(request, f"/uploads/{own.id}")
