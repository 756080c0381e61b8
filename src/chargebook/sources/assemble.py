"""Raw tables become a book. Every row is used, listed as an orphan or rejected with a cause."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import polars as pl

from chargebook.book.errors import Problem
from chargebook.book.money import NO_CURRENCY
from chargebook.book.tables import ORPHANS, PROBLEMS, ROW_COUNTS, Book, conform
from chargebook.notes.privacy import mask_cards
from chargebook.rulebook.model import Rulebook
from chargebook.sources.cells import Cells, Spelling, shown
from chargebook.sources.layout import REQUIRED, RawTable

REGISTER_AMOUNTS = ("disputed_amount", "chargeback_fee", "arbitration_fee")
MOST_NOTE_CHARACTERS = 20_000

_SIDES = {"debit": "DR", "d": "DR", "db": "DR", "credit": "CR", "c": "CR"}
_TOTAL = r"(?i)^(?:grand |sub-?)?(?:totals?|sum)\b"


@dataclass(frozen=True, slots=True)
class Loaded:
    book: Book
    problems: pl.DataFrame
    """Those of the book's cases, and those that belong to no case."""
    orphans: pl.DataFrame
    row_counts: pl.DataFrame
    inputs: frozenset[Path] = frozenset()

    @classmethod
    def concat(cls, parts: Sequence[Self], problems: Sequence[Problem], inputs: set[Path]) -> Self:
        found = pl.concat([problem_frame(problems), *(part.problems for part in parts)])
        counts = pl.concat(part.row_counts for part in parts)
        return cls(
            Book.concat([part.book for part in parts]),
            found.drop("case_no"),
            pl.concat(part.orphans for part in parts),
            counts.group_by("table", maintain_order=True).sum(),
            frozenset(inputs),
        )


def problem_frame(problems: Sequence[Problem]) -> pl.DataFrame:
    return conform(
        pl.DataFrame([asdict(each) for each in problems], infer_schema_length=None), PROBLEMS
    )


def assemble(tables: Sequence[RawTable], rulebook: Rulebook, spelling: Spelling) -> Loaded:
    """Rows join their case by a `link` column where the source gives one, and else by its id."""
    assembly = _Assembly(rulebook, spelling)
    for name in REQUIRED:
        assembly.add(name, [each for each in tables if each.name == name])
    return assembly.finish()


class _Assembly:
    def __init__(self, rulebook: Rulebook, spelling: Spelling) -> None:
        self._rulebook, self._spelling = rulebook, spelling
        self.tables: dict[str, pl.DataFrame] = {}
        self.problems = [pl.DataFrame(schema=PROBLEMS)]
        self._orphans = [pl.DataFrame(schema=ORPHANS)]
        self._counts: list[tuple[str, int, int, int, int]] = []

    def add(self, name: str, raws: list[RawTable]) -> None:
        if not raws:
            return
        frames = [self._without_totals(raw) for raw in raws]
        frames = _numbered(frames) if name == "cases" else [self._linked(each) for each in frames]
        typed, orphaned = [], 0
        for raw, frame in zip(raws, frames, strict=True):
            is_orphan = pl.col("case_no").is_null() & pl.col("case").is_not_null()
            orphans = frame.filter(is_orphan).with_columns(table=pl.lit(name))
            self._orphans.append(
                conform(
                    orphans.rename({name[:-1]: "id"}, strict=False)
                    if orphans.height
                    else pl.DataFrame(),
                    ORPHANS,
                )
            )
            orphaned += orphans.height
            cells = Cells(raw, frame.filter(~is_orphan), self._spelling)
            _TYPES[name](cells, self._rulebook)
            self.problems += [conform(each, PROBLEMS) for each in cells.problems]
            typed.append(cells.frame)
        rows = self._without_repeats(name, pl.concat(typed, how="diagonal"))
        used = rows.height - int(rows["is_bad"].sum())
        read = sum(raw.cells.height for raw in raws)
        self._counts.append((name, read, used, orphaned, read - used - orphaned))
        # A case with a bad cell still gets a result, so that it is seen to be held.
        keep = (
            pl.col("case_no").is_not_null() & pl.col("is_first")
            if name == "cases"
            else ~pl.col("is_bad")
        )
        self.tables[name] = rows.filter(keep).with_row_index("row_no")

    def finish(self) -> Loaded:
        self._report_stranded_cases()
        problems = pl.concat(self.problems).sort("source", "row", maintain_order=True)
        problems = problems.with_columns(mask_cards(problems["message"]))
        return Loaded(
            Book.of(**self.tables, problems=problems.drop_nulls("case_no")),
            problems,
            pl.concat(self._orphans),
            pl.DataFrame(self._counts, ROW_COUNTS, orient="row"),
        )

    def _report_stranded_cases(self) -> None:
        """A mistyped id leaves a case with no rows, which would pass as RECONCILED."""
        if any(each.height for each in self._orphans) and "events" in self.tables:
            stranded = self.tables["cases"].join(self.tables["events"], on="case_no", how="anti")
            message = "this case has no events while other rows have no case; check its id"
            self._report(stranded, "error", pl.lit(message))

    def _without_totals(self, raw: RawTable) -> pl.DataFrame:
        """A line of totals has that word, and lacks what every real row has."""
        cells, needed = raw.cells, {"cases": "currency", "postings": "type"}.get(raw.name)
        if needed:
            words = pl.col(REQUIRED[raw.name])
            totals = cells.filter(pl.col(needed).is_null()).filter(
                pl.any_horizontal(words.str.contains(_TOTAL))
            )
            self._report(
                totals.with_columns(case=None), "warning", pl.lit("skipped a line of totals")
            )
            cells = (
                cells.filter(~pl.col("row").is_in(totals["row"].implode()))
                if totals.height
                else cells
            )
        return (
            cells
            if "link" in cells.columns
            else cells.with_columns(link=pl.col("case").str.to_uppercase())
        )

    def _linked(self, frame: pl.DataFrame) -> pl.DataFrame:
        cases = self.tables["cases"].select("link", "case_no", home="currency")
        frame = frame.join(cases, on="link", how="left", maintain_order="left")
        cites = next((each for each in ("ref", "event") if each in frame.columns), None)
        if cites and frame["case"].has_nulls() and "events" in self.tables:
            # A row with no case is rejected. The row that it cites shows which case to hold.
            lifecycle = [
                self.tables[each] for each in ("events", "decisions") if each in self.tables
            ]
            owners = pl.concat(
                each.select(pl.col("id").alias(cites), owner="case_no") for each in lifecycle
            )
            frame = frame.join(
                owners.unique(cites, keep="none"), on=cites, how="left", maintain_order="left"
            )
            frame = frame.with_columns(
                case_no=pl.when(pl.col("case").is_null()).then("owner").otherwise("case_no")
            )
        return frame

    def _without_repeats(self, name: str, rows: pl.DataFrame) -> pl.DataFrame:
        if name == "notes":
            return rows
        if name == "cases":
            label, key = "case", ["case_no"]
        else:
            label, key = "id", ["case_no", "key"]
            rows = rows.rename({name[:-1]: "id"}).with_columns(key=pl.col("id").str.to_uppercase())
        if rows.select(key).hash_rows().n_unique() == rows.height:
            return rows.with_columns(is_first=True)
        rows = rows.with_columns(is_first=pl.struct(key).is_first_distinct())
        is_repeat = ~pl.col("is_first") & pl.all_horizontal(pl.col(key).is_not_null())
        firsts = rows.filter("is_first").select(*key, first_source="source", first_row="row")
        message = pl.format(
            "{} was already given in {}, row {}", shown(label), "first_source", "first_row"
        )
        self._report(rows.filter(is_repeat).join(firsts, on=key), "error", message)
        return rows.with_columns(is_bad=pl.col("is_bad") | is_repeat)

    def _report(self, rows: pl.DataFrame, severity: str, message: pl.Expr) -> None:
        found = rows.with_columns(severity=pl.lit(severity), message=message)
        self.problems.append(conform(found, PROBLEMS).select(*PROBLEMS))


def _numbered(frames: list[pl.DataFrame]) -> list[pl.DataFrame]:
    links = pl.concat(frame.select("link") for frame in frames).drop_nulls()
    numbers = links.unique(maintain_order=True).with_row_index("case_no")
    return [frame.join(numbers, on="link", how="left", maintain_order="left") for frame in frames]


def _cases(cells: Cells, rulebook: Rulebook) -> None:
    cells.require("case", "currency", *REGISTER_AMOUNTS)
    cells.currency("currency")
    cells.frame = cells.frame.with_columns(pl.col("currency").fill_null(NO_CURRENCY))
    for column in REGISTER_AMOUNTS:
        minor = pl.col(f"{column}_minor")
        cells.amount(column, beside=REGISTER_AMOUNTS)
        cells.reject(minor < 0, pl.format("{} {} is negative", pl.lit(column), shown(column)))
        cells.frame = cells.frame.with_columns(pl.when(minor >= 0).then(minor))
    for column in filter(cells.has, ("as_at", "exported_on")):
        cells.date(column)


def _events(cells: Cells, rulebook: Rulebook) -> None:
    cells.require(*REQUIRED["events"])
    cells.date("date")
    cells.word("stage", rulebook.stages)
    cells.word("status", rulebook.events.stand + rulebook.events.out)
    if _uses_own_amounts(cells, rulebook):
        _own_amount(cells)


def _decisions(cells: Cells, rulebook: Rulebook) -> None:
    cells.require(*REQUIRED["decisions"])
    cells.date("date")
    cells.word("stage", rulebook.stages)
    cells.word("for", rulebook.decisions.parties)
    cells.word("notice", rulebook.decisions.count + rulebook.decisions.pending)
    if _uses_own_amounts(cells, rulebook):
        _own_amount(cells)


def _postings(cells: Cells, rulebook: Rulebook) -> None:
    cells.require(*REQUIRED["postings"])
    cells.date("date")
    cells.word("type", rulebook.posting_types)
    cells.word("side", ("DR", "CR"), _SIDES)
    _own_amount(cells)
    if cells.has("original_amount") and cells.has("original_currency"):
        cells.currency("original_currency")
        cells.amount("original_amount", "original_currency")


def _notes(cells: Cells, rulebook: Rulebook) -> None:
    cells.require("case")
    too_long = pl.col("text").str.len_chars() > MOST_NOTE_CHARACTERS
    cells.reject(too_long, f"the note is past the limit of {MOST_NOTE_CHARACTERS:,} characters")
    cells.frame = cells.frame.with_columns(
        text=pl.when(~too_long).then("text").otherwise(pl.lit(""))
    )
    cells.frame = cells.frame.with_columns(
        mask_cards(cells.frame[each]) for each in ("text", "desk")
    )
    if cells.has("date"):
        cells.date("date")


def _uses_own_amounts(cells: Cells, rulebook: Rulebook) -> bool:
    """An amount that the rulebook never looks at must not hold its case."""
    return cells.has("amount") and any(each.amount == "own" for each in rulebook.entitlements)


def _own_amount(cells: Cells) -> None:
    if cells.has("currency"):
        cells.currency("currency")
    own = ["currency"] if cells.has("currency") else []
    cells.frame = cells.frame.with_columns(currency=pl.coalesce(*own, "home"))
    cells.amount("amount")
    minor = pl.col("amount_minor")
    is_debit = pl.col("side") == "DR" if cells.has("side") else pl.lit(False)
    # A ledger may sign every debit as well as mark it. A lone minus sign could mean either side.
    if cells.frame.select(((minor <= 0) | ~is_debit).all()).item():
        cells.frame = cells.frame.with_columns(
            amount_minor=pl.when(is_debit).then(-minor).otherwise(minor)
        )
    cells.reject(
        minor < 0,
        pl.format("amount {} is negative, unlike the others of its side", shown("amount")),
    )


_TYPES = {
    "cases": _cases,
    "events": _events,
    "decisions": _decisions,
    "postings": _postings,
    "notes": _notes,
}
