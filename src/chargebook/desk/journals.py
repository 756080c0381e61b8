"""Exports each approved journal once. Nothing is ever posted."""

import io
from datetime import date
from pathlib import Path

from sqlalchemy import select

from chargebook.book.errors import ChargebookError, OutputError
from chargebook.book.money import to_decimal
from chargebook.desk import access
from chargebook.desk.access import Desk, Permission
from chargebook.reports import files, journals
from chargebook.reports.journals import Journal, Layout
from chargebook.store import schema, standing
from chargebook.store.contents import digest
from chargebook.store.log import Kind
from chargebook.store.work import Work


def export(
    desk: Desk, output: Path, format_: str, layout: Layout, again: int | None = None
) -> tuple[int, int]:
    """Returns the export's number and how many it holds. `again` repeats an earlier one."""
    if output.is_file():
        raise OutputError(f"{output} exists, and may hold an earlier export; choose another name.")
    table = schema.proposals.c
    wanted = table.status == standing.APPROVED if again is None else table.exported_by == again
    # The file takes its name only after the commit, so none exists that the log does not know.
    with files.replacing(output) as file, desk.writing(Permission.EXPORT) as work:
        query = select(table.seq, table.checker).where(table.kind == standing.JOURNAL, wanted)
        rows = work.connection.execute(query.order_by(table.seq)).all()
        if not rows:
            raise ChargebookError(
                "No approved journal is waiting."
                if again is None
                else f"There is no export {again}."
            )
        names, prefix = access.names(work), f"CBJ-{work.log_id()[:8].upper()}"
        found = [
            _journal(work, seq, f"{prefix}-{seq}", names[checker], names) for seq, checker in rows
        ]
        journals.write(found, format_, layout, written := io.BytesIO())
        file.write(written.getvalue())
        file.flush()
        body = {
            "journals": [seq for seq, _ in rows if again is None],
            "again": again,
            "format": format_,
            "layout_sha256": layout.sha256,
            "file_sha256": digest(written.getvalue()),
        }
        number = work.append(Kind.EXPORTED, body).seq
    return again or number, len(rows)


def _journal(
    work: Work, seq: int, id_: str, checker: str | None, names: dict[str | None, str | None]
) -> Journal:
    if not (event := work.event(seq)):
        raise ChargebookError(f"The log lacks proposal {seq}; run `chargebook log verify`.")
    body, text = event.body, work.vault.text
    lines = [
        (str(text(account)), to_decimal(minor, body["currency"]))
        for account, minor in body["lines"]
    ]
    people = names[event.actor] or "", checker or ""
    day = date.fromisoformat(body["day"])
    return Journal(
        id_, day, body["case"], body["currency"], str(text(body["text"])), lines, *people
    )
