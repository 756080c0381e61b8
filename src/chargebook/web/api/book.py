"""The book as a whole: imports, figures, diagnosis and the log."""

import hashlib
from dataclasses import asdict, replace
from datetime import date
from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, UploadFile
from pydantic import Field

from chargebook.book.calendar import DateOrder
from chargebook.desk import balances, diagnosing, imports, overview, proof, state, undoing
from chargebook.desk.access import Desk, Permission
from chargebook.guard.checks import Declared
from chargebook.sources.amounts import DecimalMark
from chargebook.store import verifying
from chargebook.web.api import answers
from chargebook.web.api.approvals import Why
from chargebook.web.api.common import PREFIX, Cursor, Limit, Write, paged
from chargebook.web.asked import Day, Number, Strict, Word
from chargebook.web.callers import Administering, Here, Importing, Reading
from chargebook.web.errors import MOST_PROBLEMS
from chargebook.web.intake.uploads import MOST_FILES, built_in

router = APIRouter(prefix=PREFIX, tags=["book"])
uploading = APIRouter(prefix=PREFIX, tags=["book"])


class Import(Strict):
    files: list[UploadFile] = Field(description="A .toml among them is the mapping.")
    as_at: Day | None = None
    rulebook: Word | None = Field(None, description="A built-in one.")
    date_order: DateOrder | None = None
    decimal_mark: DecimalMark | None = None
    hold_bad_rows: bool = False
    replace: bool = False


class Change(Strict):
    start: Day = Field(alias="from")
    to: Day | None = None
    description: Word


class Question(Strict):
    start: Day = Field(alias="from")
    to: Day
    declared: list[Change] = Field([], max_length=100)
    action: Word | None = None


class Anchor(Strict):
    checkpoint: dict[str, str | int] | None = None


@uploading.post("/imports", response_model=answers.Imported, form_limits={"max_files": MOST_FILES})
def import_files(
    _: Importing,
    write: Write,
    site: Here,
    asked: Annotated[Import, Form(media_type="multipart/form-data")],
) -> Any:
    """All of the files, or none. It answers once they are reconciled."""
    given = asked.model_dump(exclude={"files", "hold_bad_rows", "replace"}, exclude_none=True)
    request = [asked.model_dump_json(exclude={"files"})]
    with site.uploads.passing() as upload:
        if asked.rulebook:
            built_in(asked.rulebook)
        upload.settings = replace(upload.settings, **given)
        upload.replaces, upload.holds_bad_rows = asked.replace, asked.hold_bad_rows
        for each in asked.files:
            upload.add(each.filename or "", each.file)
        for path in sorted(upload.folder.iterdir()):
            with path.open("rb") as file:
                request.append(hashlib.file_digest(file, "sha256").hexdigest())

        def act(desk: Desk) -> dict[str, Any]:
            done = site.take(upload, desk)
            return done.summary | {"problems": done.problems.head(MOST_PROBLEMS).to_dicts()}

        return write(Permission.IMPORT, request, act)


@router.get("/imports", response_model=answers.Page[answers.Imported])
def list_imports(desk: Reading, cursor: Cursor = 0, limit: Limit = 50) -> Any:
    return paged(imports.listed(desk), cursor, limit)


@router.post("/imports/{number}/undo", response_model=answers.Changed)
def undo_import(_: Administering, write: Write, number: Number, asked: Why) -> Any:
    return write(
        Permission.ADMIN, asked, lambda e: {"cases": undoing.undo(e, number, asked.reason)}
    )


@router.get("/overview")
def show_overview(desk: Reading) -> dict[str, Any]:
    return overview.figures(desk, date.today())


@router.get("/positions", response_model=answers.Page[answers.Position])
def list_positions(
    desk: Reading,
    merchant: Word | None = None,
    as_at: Day | None = None,
    cursor: Cursor = 0,
    limit: Limit = 50,
) -> Any:
    return paged(balances.balances(desk, merchant, as_at), cursor, limit)


@router.post("/diagnoses", response_model=answers.Diagnosis)
def diagnose(desk: Reading, site: Here, asked: Question) -> Any:
    """Why breaks rose among the cases charged back in a window. It changes nothing."""
    options = site.options
    more = [Declared(each.start, each.to or date.max, each.description) for each in asked.declared]
    window, declared = (asked.start, asked.to), [*options.declared, *more]
    return diagnosing.why(
        desk, window, declared, options.settings.guard, options.policy, asked.action
    )


@router.get("/log")
def show_log(
    desk: Reading,
    cursor: Annotated[int | None, Query(ge=1, le=2**31 - 1)] = None,
    limit: Limit = 50,
) -> dict[str, Any]:
    """Its size and head, and its events from the newest. `next` is the cursor to older ones."""
    return state.of_the_log(desk, cursor, limit)


@router.post("/log/checkpoints", status_code=201)
def create_checkpoint(desk: Reading, site: Here) -> dict[str, Any]:
    return proof.checkpoint(desk.store, site.options.signing_key)


@router.post("/log/verifications", response_model=answers.Verification)
def verify_log(desk: Reading, asked: Anchor) -> Any:
    return asdict(verifying.verify(desk.store, asked.checkpoint))
