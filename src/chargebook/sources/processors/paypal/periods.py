"""The days that PayPal's ledgers cover: as they state them, or else as their rows show."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

import polars as pl

from chargebook.book.errors import Problem
from chargebook.sources.dates import parse_dates
from chargebook.sources.layout import RawTable
from chargebook.sources.processors.coverage import Coverage, Hole, holes, usual_quiet, whole
from chargebook.sources.processors.draft import Draft
from chargebook.sources.processors.paypal import formats
from chargebook.sources.processors.rows import Dated, Span, word

_FOOTERS = ["sf", "sc", "rf", "rc", "ff"]


def coverage(
    ledgers: Sequence[tuple[RawTable, pl.Series]], raws: Sequence[RawTable], draft: Draft
) -> Coverage:
    """`ledgers` are the files, each with its rows' days in order."""
    stated, missing, searched = _searches(raws, draft)
    unstated = []
    has_footers = any(_has_footer(raw) for raw, _ in ledgers)
    for raw, days in ledgers:
        stated += (periods := _sections(raw, draft))
        if periods and not _has_footer(raw):
            message = "this report has no footer, so it may have been cut short"
            draft.problems.append(Problem(raw.source, None, message, "warning"))
            missing += [(periods[-1][1], f"the end of {raw.source}")] * has_footers
        if days.len() and not periods and raw.source not in searched:
            unstated.append(days)
    spans = stated + [(days[0], days[-1]) for days in unstated]
    quiet = usual_quiet(unstated) if unstated else timedelta(1)
    span = whole(spans)
    is_stated = any(span and end == span[1] for _, end in stated)
    return Coverage(formats.GET_LEDGER, span, [*holes(spans, quiet), *missing], is_stated)


def _has_footer(raw: RawTable) -> bool:
    return "first" in raw.cells and raw.cells.select(word("first").is_in(_FOOTERS).any()).item()


def _sections(raw: RawTable, draft: Draft) -> list[Span]:
    """Each section of a Settlement report opens with a line that states its period."""
    if "first" not in raw.cells:
        return []
    later = raw.cells.filter(word("first") == "sh").select("first", "second", "third").rows()
    lines = [e for e in (*raw.above, *later) if len(e) > 2 and (e[0] or "").strip().upper() == "SH"]
    texts = pl.Series([text for each in lines for text in each[1:3]], dtype=pl.String)
    days = parse_dates(texts, draft.spelling.date_order)["value"].to_list()
    return [(start, end) for start, end in zip(days[::2], days[1::2], strict=True) if start and end]


def _searches(raws: Sequence[RawTable], draft: Draft) -> tuple[list[Span], list[Hole], set[str]]:
    """The periods of Transaction Search responses, those that lack a page, and their files."""
    pages: dict[tuple[Span, str | None], set[str]] = defaultdict(set)
    sources = set()
    for raw in (each for each in raws if each.name == formats.PERIOD.name):
        for row in Dated.of(raw, draft.spelling).take():
            pages[(row.start, row.end), row.pages].add(row.page)
            sources |= {raw.source} if row.start and row.end else set()
    missing = [
        (span[1] or draft.as_at, f"some of the {total} pages of a transaction search")
        for (span, total), found in pages.items()
        if total and total.removesuffix(".0") not in ("0", str(len(found)))
    ]
    return [span for span, _ in pages if all(span)], missing, sources
