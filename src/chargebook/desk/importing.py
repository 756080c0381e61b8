"""Adds files to a store as one event, and reconciles the cases that they touch."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from typing import Any

import polars as pl
from sqlalchemy import func, select

from chargebook.book.errors import InputError, Problem
from chargebook.book.money import NO_CURRENCY, to_decimal
from chargebook.book.tables import ORPHANS, ROW_COUNTS
from chargebook.desk.access import Desk, Permission
from chargebook.desk.cases.keys import among, keys_of
from chargebook.desk.cases.revising import Revision
from chargebook.desk.cases.terms import Shelf
from chargebook.desk.intake import batches
from chargebook.desk.intake.parcel import Parcel
from chargebook.desk.intake.receiving import Received, receive
from chargebook.desk.intake.touching import revised
from chargebook.notes.reader import Progress, no_progress
from chargebook.pipeline.settings import Settings
from chargebook.sources.assemble import STRANDED, as_problems, problem_frame
from chargebook.sources.load import COUNTED_TWICE
from chargebook.store import bulk, schema, standing
from chargebook.store.log import Kind
from chargebook.store.work import Work


class BadRowsError(InputError):
    """Some rows cannot be read, and the user has not asked for their cases to be held."""


@dataclass(frozen=True, slots=True)
class Imported:
    summary: dict[str, Any]
    """Its `import` is null where nothing was new, and so nothing was recorded."""
    problems: pl.DataFrame
    remarks: list[str]


def import_files(
    desk: Desk,
    parcel: Parcel,
    *,
    replaces: bool = False,
    holds_bad_rows: bool = False,
    progress: Progress = no_progress,
) -> Imported:
    with desk.writing(Permission.IMPORT) as work:
        shelf = Shelf(work)
        repeats = batches.seen(work, parcel.files, parcel.reading)
        seen = [] if replaces else parcel.sources_of(repeats)
        received = receive(work, shelf, parcel, seen, replaces=replaces)
        problems = _problems(received, seen)
        if problems.filter(severity="error").height and not holds_bad_rows:
            raise BadRowsError([Problem(**each) for each in problems.to_dicts()])
        revision, reader = revised(work, shelf, received, parcel.settings, progress)
        new = [each for each in parcel.files if each.source not in repeats]
        files = batches.recorded(work, new, parcel.reading)
        flags = [
            *batches.flags(work, files),
            *_flags(received, revision, parcel.settings, bool(new)),
        ]
        keys = revision.outcomes["key"] if revision.outcomes.height else keys_of()
        was = received.gathering.known
        body = _totals(received) | {
            "sources": received.sources,
            **reader,
            "files": len(new),
            "repeats_of": sorted(set(repeats.values())),
            "new_cases": sum(not was.get(each, {}).get("page") for each in keys),
            "checked": keys.len(),
            "orphans": received.orphans,
        }
        number = None
        if new or keys.len():
            contents: dict[str, bytes | pl.DataFrame] = {
                "files": files,
                "delivered": received.gathering.record(keys),
                **received.contents,
                **shelf.new,
            }
            sealed = body | {"flags": [work.vault.seal(each) for each in flags]}
            number = work.append(Kind.IMPORTED, sealed, contents | revision.contents).seq
        del body["sources"], body["reader_is"]
        flags = [*batches.repeated(repeats), *flags, *received.flags]
        summary = {"import": number} | body | {"flags": flags, "breaks": _breaks(work, was, keys)}
    return Imported(summary, problems, [e for part in received.parts for e in part.remarks])


def _problems(received: Received, seen: list[str]) -> pl.DataFrame:
    """Only those of the files that are new. The others were reported when they came."""
    orphans = pl.concat([pl.DataFrame(schema=ORPHANS), *(each.orphans for each in received.parts)])
    frames = [problem_frame(received.problems), *(each.problems for each in received.parts)]
    found = pl.concat([*frames, as_problems(orphans)], how="diagonal").drop("case_no")
    is_old = among("source", seen)
    message, key = pl.col("message"), pl.col("case").str.to_uppercase()
    has_events = key.is_in(received.gathering.after["events"]["key"].implode())
    return found.remove(is_old | (message == COUNTED_TWICE) | (message == STRANDED) & has_events)


def _flags(
    received: Received, revision: Revision, settings: Settings, has_new_files: bool
) -> list[str]:
    gathering = received.gathering
    flags = ["Repeated: the new files change no case."] * (
        has_new_files and not (revision.outcomes.height or received.contents)
    )
    later = [
        e
        for k, e in gathering.known.items()
        if k in gathering.delivered and e["as_at"] > str(settings.as_at or date.max)
    ]
    if later:
        flags.append(f"{len(later):,} of the cases stay as at a later day than {settings.as_at}.")
    if gathering.overtaken:
        flags.append(
            f"For {len(gathering.overtaken):,} of the cases, a later export is stored, "
            "and these files only filled gaps. If they are corrections, pass --replace."
        )
    both = gathering.before["cases"].join(gathering.after["cases"], on="key")
    if (taken := both.filter(pl.col("origin") != pl.col("origin_right"))).height:
        flags.append(
            f"{taken.height:,} of the cases have the id of one from another source, and take its "
            "place. If they are other disputes, undo this import."
        )
    return flags


def _totals(received: Received) -> dict[str, Any]:
    """Control totals: the rows of each table, and the postings' sums for each currency.

    A posting whose currency is not known is counted, and is in no sum.
    """
    counts = pl.concat([pl.DataFrame(schema=ROW_COUNTS), *(e.row_counts for e in received.parts)])
    sums: Counter[tuple[str, str]] = Counter()
    for part in received.parts:
        postings = pl.concat([part.book.postings, part.caseless], how="diagonal")
        postings = postings.filter(pl.col("currency") != NO_CURRENCY)
        found = postings.group_by("currency", "side").agg(
            pl.col("amount_minor").cast(pl.Int128).sum()
        )
        sums.update({(currency, side): minor for currency, side, minor in found.iter_rows()})
    return {
        "row_counts": counts.group_by("table", maintain_order=True).sum().to_dicts(),
        "control_totals": [
            {"currency": currency}
            | {
                name: str(to_decimal(sums[currency, side], currency))
                for name, side in (("debits", "DR"), ("credits", "CR"))
            }
            for currency in sorted({currency for currency, _ in sums})
        ],
    }


def _breaks(work: Work, was: dict[str, standing.Case], keys: pl.Series) -> dict[str, int]:
    table, is_open = schema.cases, schema.cases.c.status == standing.OPEN
    query = select(table.c.key).where(is_open, bulk.one_of(work.connection, table.c.key, keys))
    now = set(work.connection.scalars(query))
    before = {key: was[key]["status"] for key in keys if key in was}
    return {
        "new": sum(not before.get(each) for each in now),
        "reopened": sum(before.get(each) not in (None, standing.OPEN) for each in now),
        "cleared": sum(each == standing.OPEN and key not in now for key, each in before.items()),
        "open": work.connection.scalar(select(func.count()).where(is_open)) or 0,
    }
