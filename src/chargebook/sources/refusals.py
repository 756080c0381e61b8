"""The refusals in a report that chargebook wrote earlier."""

import json
from pathlib import Path
from typing import Any

import polars as pl

from chargebook.book import limits
from chargebook.book.errors import InputError, Problem
from chargebook.book.refusals import RECORDS, of_results
from chargebook.sources.parquet import titles_of, unpacked
from chargebook.sources.text import JSON, legible, read_text


def saved_refusals(path: Path) -> pl.DataFrame | None:
    """None for a path that is no report, list of refusals or diagnosis."""
    try:
        if path.suffix.lower() == ".parquet" and "refusals" in titles_of(path, legible(path)):
            return of_results(*unpacked(_results, path, legible(path)))
        if path.suffix.lower() not in JSON:
            return None
        text = read_text(path)
        if text.strip() and '"refusals"' not in text and '"decision_type"' not in text:
            return None
        is_whole = path.suffix.lower() == ".json"
        with limits.parsing(legible(path)):
            parts = filter(str.strip, [text] if is_whole else text.split("\n"))
            values = [limits.shallow(json.loads(each), legible(path)) for each in parts]
        return pl.DataFrame(_records(values), RECORDS)
    except (
        OSError,
        ValueError,
        TypeError,
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
    ) as error:
        raise InputError(
            [Problem(legible(path), None, f"cannot be read as a report: {error}")]
        ) from error


def _results(path: Path) -> list[pl.DataFrame]:
    return [pl.read_parquet(path, columns=["case", "refusals"], glob=False)]


def _records(value: Any, case: str | None = None) -> list[dict[str, Any]]:
    if isinstance(value, list):
        return [record for each in value for record in _records(each, case)]
    if not isinstance(value, dict):
        return []
    if "check" in value and "reason" in value:
        return [{"case": case} | value]
    return _records(value.get("refusals", value.get("cases")), value.get("case"))
