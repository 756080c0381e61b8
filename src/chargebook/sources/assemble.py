"""Raw tables become a book. Every row is used, listed as an orphan or rejected with a cause."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

import polars as pl

from chargebook.book.errors import Problem
from chargebook.book.tables import CASELESS, ORPHANS, PROBLEMS, ROW_COUNTS, Book, conform
from chargebook.notes.privacy import mask_cards
from chargebook.rulebook.model import Rulebook
from chargebook.sources.cells import Cells, Spelling, shown
from chargebook.sources.columns import TYPE_COLUMNS
from chargebook.sources.layout import REQUIRED, RawTable
from chargebook.sources.linking import SHARED_PAYMENT, by_payment, linked, numbered

REPEATED = "was already given in"
STRANDED = "this case has no events while other rows have no case; check its id"
TOTAL = r"(?i)^(?:grand |sub-?)?(?:totals?|sum)(?: [a-z]{3})?:?$"


@dataclass(frozen=True, slots=True)
class Loaded:
    book: Book
    problems: pl.DataFrame
    """Those of the book's cases, and those that belong to no case."""
    orphans: pl.DataFrame
    row_counts: pl.DataFrame
    rulebooks: dict[str, Rulebook]
    """By the name that the book's cases give."""
    inputs: frozenset[Path] = frozenset()
    remarks: tuple[str, ...] = ()
    """What was read and belongs to no case."""
    caseless: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=CASELESS))
    general_ledger: pl.DataFrame | None = None
    """Its differences from the postings, if one was supplied."""
    known_by_payment: tuple[str, ...] = ()
    """The cases that have a posting which names only their payment."""

    @classmethod
    def concat(cls, parts: Sequence[Self], problems: Sequence[Problem], inputs: set[Path]) -> Self:
        found = pl.concat([problem_frame(problems), *(part.problems for part in parts)])
        counts = pl.concat(part.row_counts for part in parts)
        return cls(
            Book.concat([part.book for part in parts]),
            found.drop("case_no"),
            pl.concat(part.orphans for part in parts),
            counts.group_by("table", maintain_order=True).sum(),
            {name: each for part in parts for name, each in part.rulebooks.items()},
            frozenset(inputs),
            tuple(remark for part in parts for remark in part.remarks),
            pl.concat(part.caseless for part in parts),
            known_by_payment=tuple(case for part in parts for case in part.known_by_payment),
        )


def problem_frame(problems: Sequence[Problem]) -> pl.DataFrame:
    return conform(
        pl.DataFrame([asdict(each) for each in problems], infer_schema_length=None), PROBLEMS
    )


def as_problems(orphans: pl.DataFrame) -> pl.DataFrame:
    about = pl.concat_str(
        "id", "type", "side", "amount", "currency", separator=" ", ignore_nulls=True
    )
    message = pl.format(
        "orphan {} {}: its case is not in the book", pl.col("table").str.strip_suffix("s"), about
    )
    return orphans.select(
        "source", "row", "case", severity=pl.lit("warning"), message=message.str.replace(" :", ":")
    )


def assemble(
    tables: Sequence[RawTable],
    rulebook: Rulebook,
    spelling: Spelling,
    typed: Mapping[str, pl.DataFrame] | None = None,
) -> Loaded:
    """Rows join their case by a `link` column where the source gives one, and else by its id.

    `typed` are tables that are ready, as a processor's are, with their `problems`. Its `citable`
    has the `id` and `case_no` of events and decisions that are no part of this book.
    """
    assembly = _Assembly(rulebook, spelling, dict(typed or {}))
    for name in REQUIRED:
        assembly.add(name, [each for each in tables if each.name == name])
    # Cases that came ready with no events are those of a store, which has their events.
    if not typed or "events" in typed:
        assembly.report_stranded_cases()
    return assembly.finish()


class _Assembly:
    def __init__(
        self, rulebook: Rulebook, spelling: Spelling, typed: dict[str, pl.DataFrame]
    ) -> None:
        self._rulebook, self._spelling = rulebook, spelling
        self._on_cases = [typed.pop("problems", pl.DataFrame(schema=PROBLEMS))]
        self.tables = typed
        self._known_by_payment: tuple[str, ...] = ()
        self.problems = [pl.DataFrame(schema=PROBLEMS)]
        self._orphans = [pl.DataFrame(schema=ORPHANS)]
        self._counts: list[tuple[str, int, int, int, int]] = []

    def add(self, name: str, raws: list[RawTable]) -> None:
        if not raws:
            return
        frames = [self._without_totals(raw) for raw in raws]
        if name == "postings" and any("payment" in each.columns for each in frames):
            frames, named = by_payment(frames, self.tables["cases"])
            self._known_by_payment = tuple(named["case"])
            undecided = named.filter("is_shared").with_columns(
                severity=pl.lit("review"), message=pl.lit(SHARED_PAYMENT)
            )
            self._on_cases.append(conform(undecided, PROBLEMS))
        if name == "cases":
            frames = [each.with_columns(is_orphan=False) for each in numbered(frames)]
        else:
            frames = [linked(name, each, self.tables) for each in frames]
        typed, orphaned = [], 0
        for raw, frame in zip(raws, frames, strict=True):
            orphans = frame.filter("is_orphan").with_columns(table=pl.lit(name))
            self._orphans.append(
                conform(orphans.rename({name[:-1]: "id"}, strict=False), ORPHANS).select(*ORPHANS)
            )
            orphaned += orphans.height
            cells = Cells(raw, frame.filter(~pl.col("is_orphan")), self._spelling)
            TYPE_COLUMNS[name](cells, self._rulebook)
            self.problems += [conform(each, PROBLEMS) for each in cells.problems]
            typed.append(cells.frame)
            if "review" in cells.frame.columns:
                held = cells.frame.drop_nulls(["review", "case_no"]).rename({"review": "message"})
                held = conform(held.with_columns(severity=pl.lit("review")), PROBLEMS)
                self._on_cases.append(held.select(*PROBLEMS))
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
        problems = pl.concat(self.problems).sort("source", "row", maintain_order=True)
        # A note that has slipped out of its column can put a card number in any cell.
        problems = problems.with_columns(mask_cards(problems[each]) for each in ("message", "case"))
        orphans = pl.concat(self._orphans)
        self.tables["cases"] = self.tables["cases"].with_columns(
            rulebook=pl.lit(self._rulebook.name)
        )
        on_cases = pl.concat([problems.drop_nulls("case_no"), *self._on_cases])
        return Loaded(
            Book.of(**self.tables, problems=on_cases),
            problems,
            orphans.with_columns(mask_cards(orphans["case"])),
            pl.DataFrame(self._counts, ROW_COUNTS, orient="row"),
            {self._rulebook.name: self._rulebook},
            known_by_payment=self._known_by_payment,
        )

    def report_stranded_cases(self) -> None:
        """A mistyped id leaves a case with no rows, which would pass as RECONCILED."""
        if any(each.height for each in self._orphans) and "events" in self.tables:
            stranded = self.tables["cases"].join(self.tables["events"], on="case_no", how="anti")
            self._report(stranded, "error", pl.lit(STRANDED))

    def _without_totals(self, raw: RawTable) -> pl.DataFrame:
        """A line of totals has that word or nothing for its ids, and lacks what rows need."""
        cells = raw.cells
        if needed := {"cases": "currency", "postings": "type"}.get(raw.name):
            suspects = cells.filter(pl.col(needed).is_null())
            ids = pl.col(REQUIRED[raw.name][:2]).str.contains(TOTAL).fill_null(True)
            says_so = pl.col(REQUIRED[raw.name]).str.contains(TOTAL)
            totals = suspects.filter(pl.all_horizontal(ids), pl.any_horizontal(says_so))
            if totals.height:
                self._report(totals.drop("case"), "warning", pl.lit("skipped a line of totals"))
                cells = cells.filter(~pl.col("row").is_in(totals["row"].implode()))
        if "link" in cells.columns:
            return cells
        return cells.with_columns(link=pl.col("case").str.to_uppercase())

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
            f"{{}} {REPEATED} {{}}, row {{}}", shown(label), "first_source", "first_row"
        )
        self._report(rows.filter(is_repeat).join(firsts, on=key), "error", message)
        return rows.with_columns(is_bad=pl.col("is_bad") | is_repeat)

    def _report(self, rows: pl.DataFrame, severity: str, message: pl.Expr) -> None:
        found = rows.with_columns(severity=pl.lit(severity), message=message)
        self.problems.append(conform(found, PROBLEMS).select(*PROBLEMS))
