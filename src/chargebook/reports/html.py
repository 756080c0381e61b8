"""One self-contained page: totals, and each case with its timeline."""

import base64
import hashlib
from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

import polars as pl
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from chargebook.book.results import OUT_OF_MATCH, TONES
from chargebook.reports import plain
from chargebook.reports.report import AMOUNTS, SECTIONS, Report, by_urgency, responses_due

_TEMPLATES = Path(__file__).with_name("templates")


def templates(folder: Path, inert: Callable[[object], str]) -> Environment:
    """Every value that is not `Markup` is made inert, and then escaped."""
    environment = Environment(
        loader=FileSystemLoader(folder),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else inert(value),
        auto_reload=False,
    )
    for each in (plain.grouped, plain.money, plain.counted, plain.days_left):
        environment.filters[each.__name__] = each
    return environment


def write_html(report: Report, file: BinaryIO) -> None:
    results = by_urgency(pl.concat(report.results()))
    script = (_TEMPLATES / "report.js").read_text(encoding="utf-8")
    cases = groupby(results.iter_rows(named=True), key=lambda case: SECTIONS[case["section"]])
    page = (
        templates(_TEMPLATES, plain.inert)
        .get_template("report.html")
        .generate(
            report=report,
            amounts=AMOUNTS,
            tones=TONES,
            out_of_match=OUT_OF_MATCH,
            due=responses_due(results).select("case", "merchant", "respond_by", "days_left"),
            sections=[(title, list(found)) for title, found in cases],
            style=Markup((_TEMPLATES / "report.css").read_text(encoding="utf-8")),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )
    file.writelines(part.encode() for part in page)
