"""A key: the right answer for each case, and whether the rulebook could have given it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

import polars as pl
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from chargebook.book import limits
from chargebook.book.claims import CLAIMS, Effect, Kind
from chargebook.book.errors import InputError, Problem, unreadable
from chargebook.book.money import currency_digits
from chargebook.book.results import EXCEPTIONS, HELD, RANKED, RECONCILED
from chargebook.book.tables import Book, conform
from chargebook.evaluation.graders import LISTS, agreement
from chargebook.rulebook.model import Rulebook
from chargebook.rulebook.outcome import decide
from chargebook.rulebook.readings import Rows
from chargebook.rulebook.toml import mistakes
from chargebook.sources.text import legible, read_text

_SCHEMA = pl.Schema(
    {"case_no": pl.UInt32(), "row": pl.UInt32(), "gap_minor": pl.Int64(), "decoy": pl.Boolean()}
    | dict.fromkeys(("case", "family", "candidate"), pl.String())
    | dict.fromkeys(LISTS, pl.List(pl.String))
)
# For each kind: its reading, the column that holds it, and the effects that turn it on and off.
_READINGS = {
    Kind.EVENT: ("events", "stands", None, Effect.IN_ERROR),
    Kind.DECISION: ("decisions", "counts", Effect.FINAL, Effect.SET_ASIDE),
    Kind.POSTING: ("reversed", "reversed", Effect.REVERSED, None),
}


class _Entry(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True)
    case: str | None = None
    file: str | None = None
    family: str | None = None
    decoy: bool | None = None
    events: list[str]
    decisions: list[str]
    reversed: list[str]
    gap_amount: Annotated[Decimal, Field(max_digits=15)]
    exceptions: list[str]
    verdict: str
    candidate: str | None = None


@dataclass(frozen=True, slots=True)
class Keyed:
    book: Book
    """Only the cases that the key has."""
    key: pl.DataFrame
    """In the book's order."""
    disagreements: list[Problem]


def keyed(book: Book, path: Path, rulebook: Rulebook) -> Keyed:
    """Raises `InputError` where the key cannot be read or is for another book."""
    key = _read(path, book).sort("case_no")
    book = book.only(key["case_no"].to_list())
    key = key.with_columns(case_no=book.cases["case_no"])
    rows = Rows.happened(book)
    by_columns = decide(rows, pl.DataFrame(), rulebook)
    implied = decide(rows, _claims_of(key, by_columns.read), rulebook).cases
    disagreements = [
        Problem(legible(path), row["row"], _disagreement(row, fields, ours), "warning", row["case"])
        for row, fields, ours in _differing(key, implied)
    ]
    readings = agreement(by_columns.cases, key).select("events", "decisions", "reversed")
    key = key.with_columns(
        note_decided=~readings.min_horizontal(),
        is_owed=(implied["credit_owed_minor"] > 0).fill_null(False),
    )
    return Keyed(book, key, disagreements)


def _claims_of(key: pl.DataFrame, read: Rows) -> pl.DataFrame:
    """The claims that would take the columns' readings to the key's, as far as any note can."""
    parts = []
    tables = (read.events, read.decisions, read.postings)
    for table, (kind, (name, is_on, turn_on, turn_off)) in zip(
        tables, _READINGS.items(), strict=True
    ):
        listed = pl.col("listed").list.eval(pl.element().str.to_uppercase())
        is_listed = listed.list.contains(pl.col("id").str.to_uppercase())
        effect = pl.when(is_listed).then(pl.lit(turn_on)).otherwise(pl.lit(turn_off))
        parts.append(
            table.join(key.select("case_no", listed=name), on="case_no")
            .filter(is_listed != pl.col(is_on))
            .select("case_no", "row_no", kind=pl.lit(kind.value), effect=effect.cast(pl.String))
        )
    claims = pl.concat(parts).drop_nulls("effect")
    return conform(claims, {**CLAIMS, "row_no": pl.UInt32(), "may": pl.List(pl.String)})


def _differing(key: pl.DataFrame, implied: pl.DataFrame) -> Iterator[tuple[Any, Any, Any]]:
    agreed = agreement(implied, key)
    differs = ~agreed.min_horizontal()
    return zip(*(each.filter(differs).to_dicts() for each in (key, agreed, implied)), strict=True)


def _disagreement(row: dict[str, Any], agreed: dict[str, bool], ours: dict[str, Any]) -> str:
    for name in ("events", "decisions", "reversed"):
        if not agreed[name]:
            ids = ", ".join(sorted({*row[name]} ^ {*ours[name]}))
            return f"no note could make the rulebook give these {name}: see {ids}"
    shown = {
        "gap_amount": f"a gap of {ours['gap_minor']} minor units, not {row['gap_minor']}",
        "exceptions": f"the exceptions {ours['exceptions']}, not {row['exceptions']}",
        "verdict": f"{ours['candidate']}, not {row['candidate']}",
    }
    faults = "; ".join(text for name, text in shown.items() if not agreed[name])
    return f"on the key's own readings the rulebook gives {faults}"


def _read(path: Path, book: Book) -> pl.DataFrame:
    source, rows, problems = legible(path), {}, []
    cases: dict[str, list[dict[str, Any]]] = {}
    for case in book.cases.select("case_no", "case", "file", "currency").iter_rows(named=True):
        for name in {case["case"], case["file"]} - {None}:
            cases.setdefault(name.upper(), []).append(case)
    for row, written in _objects(path):
        try:
            entry = _row(_Entry.model_validate(_parsed(written, source, row)), cases)
            if entry["case_no"] in rows:
                raise ValueError(f"{entry['case']} is in the key twice")
            rows[entry["case_no"]] = entry | {"row": row}
        except ValidationError as error:
            problems.append(Problem(source, row, "; ".join(mistakes(error))))
        except ValueError as error:
            problems.append(Problem(source, row, str(error)))
    if problems or not rows:
        raise InputError(problems or [Problem(source, None, "the key has no cases")])
    return pl.DataFrame(list(rows.values()), _SCHEMA)


def _objects(path: Path) -> list[tuple[int, Any]]:
    """The lines of JSONL, or the members of one JSON array or of a report's `cases`."""
    try:
        text = read_text(path)
        first = text.strip().partition("\n")[0].rstrip()
        if first.startswith("[") or (first.startswith("{") and not first.endswith("}")):
            whole = _parsed(text, legible(path))
            entries = whole if isinstance(whole, list) else whole.get("cases", [whole])
            return list(enumerate(entries if isinstance(entries, list) else [whole], start=1))
    except OSError as error:
        raise InputError([unreadable(legible(path), error)]) from error
    except ValueError as error:
        raise InputError([Problem(legible(path), None, str(error))]) from error
    return [(row, line) for row, line in enumerate(text.split("\n"), start=1) if line.strip()]


def _parsed(written: Any, source: str, row: int | None = None) -> Any:
    if not isinstance(written, str):
        return written
    try:
        with limits.parsing(source, row):
            return limits.shallow(json.loads(written, parse_float=Decimal), source, row)
    except (ValueError, ArithmeticError) as error:
        raise ValueError(f"a key is a JSON object on each line, or one array: {error}") from error


def _row(entry: _Entry, cases: dict[str, list[dict[str, Any]]]) -> dict[str, Any]:
    found = cases.get((entry.case or entry.file or "").upper(), [])
    # Two packs may hold one case as at two dates.
    if len(found) > 1:
        found = [
            each for each in found if (each["file"] or "").upper() == (entry.file or "").upper()
        ]
    if len(found) != 1:
        raise ValueError(f"no one case in the book is {entry.case or entry.file!r}")
    (case,) = found
    gap = entry.gap_amount.scaleb(currency_digits().get(case["currency"], 2))
    if gap != int(gap) or abs(gap) >= 2**63:
        raise ValueError(f"{entry.gap_amount} is no amount of {case['currency']}")
    verdict = (entry.candidate or HELD if entry.verdict.upper() == HELD else entry.verdict).upper()
    for word in (verdict, *entry.exceptions):
        if word.upper() not in (*RANKED, RECONCILED):
            raise ValueError(f"{word!r} is not one of {', '.join(EXCEPTIONS)} or {RECONCILED}")
    written = entry.model_dump(include={"family", "decoy", *LISTS})
    return written | case | {"gap_minor": int(gap), "candidate": verdict}
