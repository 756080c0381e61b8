"""What a processor's records are translated into: cases in the rulebook's words."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

import polars as pl

from chargebook.book import tables
from chargebook.book.errors import Problem
from chargebook.book.money import NO_CURRENCY, amount_text, digits_of
from chargebook.notes.privacy import mask_cards, mask_people
from chargebook.rulebook.model import Rulebook
from chargebook.sources.assemble import Loaded, assemble, problem_frame
from chargebook.sources.cells import Spelling
from chargebook.sources.layout import RawTable
from chargebook.sources.linking import SHARED_PAYMENT
from chargebook.sources.processors.rows import Dated, Row

MERCHANT, ISSUER = "MERCHANT", "ISSUER"
Money = tuple[int | None, str | None]
_Cells = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Posting:
    origin: Row
    id: str
    day: date
    type: str
    minor: int
    """Credits are positive."""
    currency: str
    ref: str | None = None
    other: Money = (None, None)
    """The same posting on the other side of a conversion."""

    def cells(self) -> _Cells:
        minor, currency = self.other if self.other[1] != self.currency else (None, None)
        return _origin(self.origin) | {
            "id": self.id,
            "date": self.day,
            "type": self.type,
            "side": "CR" if self.minor > 0 else "DR",
            "amount_minor": abs(self.minor),
            "currency": self.currency,
            "ref": self.ref,
            "original_amount_minor": minor and abs(minor),
            "original_currency": None if minor is None else currency,
        }


@dataclass(eq=False, slots=True)
class Case:
    id: str
    origin: Row
    opened: date | None
    disputed: int | None
    currency: str | None
    payment: str | None = None
    merchant: str | None = None
    reason_code: str | None = None
    respond_by: date | None = None
    ledger_until: date | None = None
    checked_until: date | None = None
    """Where its ledger ends, if that is well before the as-at date."""
    reference: str | None = None
    """Another id by which the merchant's own books may know its payment."""
    charge: _Cells = field(default_factory=dict)
    events: list[_Cells] = field(default_factory=list)
    decisions: list[_Cells] = field(default_factory=list)
    postings: list[Posting] = field(default_factory=list)
    problems: list[_Cells] = field(default_factory=list)

    def note_charge(self, row: Row, zone: str | None) -> None:
        """As it is written. Only evidence is held against it, so a fault in it holds no case."""
        time = row.charged_at and f"{row.charged_at} {zone or ''}".strip()
        cells = zip(_CHARGE, (time, row.charge_amount, row.charge_currency), strict=True)
        self.charge |= {name: text for name, text in cells if text and not row.fault}

    def event(
        self,
        row: Row,
        id_: str,
        day: date,
        stage: str,
        money: Money = (None, None),
        action: str | None = None,
    ) -> None:
        cells = {"id": id_, "date": day, "stage": stage, "status": "RECORDED", "action": action}
        self.events.append(_origin(row) | cells | _money(money))

    def decide(
        self,
        row: Row,
        id_: str,
        day: date,
        party: str,
        money: Money = (None, None),
        *,
        final: bool = True,
    ) -> None:
        """Rules on the latest event."""
        event = self.events[-1]
        cells = {"id": id_, "date": max(day, event["date"]), "stage": event["stage"]}
        cells |= {"event": event["id"], "for": party, "notice": "FINAL" if final else "PROVISIONAL"}
        self.decisions.append(_origin(row) | cells | _money(money))

    def post(self, posting: Posting) -> None:
        """A zero makes no posting. Ids are made unique, so that a note can name any one."""
        taken = {each.id for each in self.postings}
        names = (f"{posting.id}-{n}" if n > 1 else posting.id for n in range(1, len(taken) + 2))
        if posting.minor:
            self.postings.append(replace(posting, id=next(e for e in names if e not in taken)))

    def posted(self, *types: str) -> list[Posting]:
        """Those that no reversal cites."""
        cited = {each.ref for each in self.postings}
        return [each for each in self.postings if each.type in types and each.id not in cited]

    def hold(self, message: str, row: Row | None = None) -> None:
        self._say("review", message, row)

    def warn(self, message: str, row: Row | None = None) -> None:
        self._say("warning", message, row)

    def _say(self, severity: str, message: str, row: Row | None) -> None:
        self.problems.append(
            _origin(row or self.origin)
            | {"severity": severity, "message": _without_people(message)}
        )


class Draft:
    def __init__(self, rulebook: Rulebook, spelling: Spelling, as_at: date) -> None:
        self.rulebook, self.spelling, self.as_at = rulebook, spelling, as_at
        self.cases: dict[str, Case] = {}
        self.of_payment: dict[str | None, list[Case]] = defaultdict(list)
        self.problems: list[Problem] = []
        self.remarks: list[str] = []
        self.tables: list[RawTable] = []
        """Notes or postings in our own layout."""
        self._caseless: list[tuple[Posting, str | None]] = []
        self._rejected: list[tuple[str, Row]] = []
        self._read: Counter[str] = Counter()

    def add(self, row: Row, payment: str | None) -> Case:
        """A case from the row that opens it or that best shows its state."""
        case = Case(row.dispute, row, row.created, row.amount_minor, row.currency, payment)
        case.merchant, case.reason_code, case.reference = row.merchant, row.reason_code, row.order
        self.cases[case.id] = case
        if payment:
            self.of_payment[payment].append(case)
        return case

    def snapshots(
        self, table: str, found: Iterable[Dated], needed: tuple[str, ...]
    ) -> dict[str, list[Row]]:
        """Each dispute's rows. A faulty one is kept too, so that its case is seen to be held."""
        snapshots = defaultdict(list)
        for dated in found:
            rows = dated.take(needed=needed)
            self.sound(table, rows, dated.raw.cells.height)
            for row in rows:
                if row.dispute and not row.fault:
                    snapshots[row.dispute].append(row)
        return snapshots

    def sound(self, table: str, rows: Iterable[Row], read: int) -> list[Row]:
        """The rows with no fault. The others are rejected, and hold the cases that they name."""
        self._read[table] += read
        rows = list(rows)
        self._rejected += [(table, row) for row in rows if row.faults]
        return [row for row in rows if not row.faults]

    def outside(self, posting: Posting, named: str | None = None) -> None:
        """A posting that joins no case. One that `named` a dispute or a payment is an orphan."""
        if posting.minor:
            self._caseless.append((posting, named))

    def share(self, cases: Sequence[Case], row: Row, type_: str, minor: int | None) -> Case:
        """The likeliest of one payment's disputes for a row that names only the payment."""
        if len(cases) > 1:
            for case in cases:
                case.hold(SHARED_PAYMENT, row)
        return min(
            cases, key=lambda each: (len(each.posted(type_)), each.disputed != abs(minor or 0))
        )

    def loaded(self) -> Loaded:
        errors = self._errors()
        cases = sorted(self.cases.values(), key=lambda each: (each.opened or date.min, each.id))
        typed = {
            "cases": _frame([[self._cells(each)] for each in cases], _CASES),
            "events": _frame([each.events for each in cases], tables.EVENTS),
            "decisions": _frame([each.decisions for each in cases], tables.DECISIONS),
            "postings": _frame([map(Posting.cells, e.postings) for e in cases], tables.POSTINGS),
            "problems": _frame([each.problems for each in cases], tables.PROBLEMS),
        }
        loaded = assemble(self.tables, self.rulebook, self.spelling, typed)
        caseless = pl.DataFrame(
            [posting.cells() | {"case": named} for posting, named in self._caseless],
            tables.CASELESS,
        )
        orphans = caseless.drop_nulls("case").with_columns(
            table=pl.lit("postings"),
            amount=amount_text(pl.col("amount_minor"), digits_of(pl.col("currency"))),
        )
        return replace(
            loaded,
            problems=pl.concat([problem_frame([*errors, *self.problems]), loaded.problems]),
            orphans=pl.concat([tables.conform(orphans, tables.ORPHANS), loaded.orphans]),
            row_counts=pl.concat([self._row_counts(orphans), loaded.row_counts]),
            remarks=(*self.remarks, *self._reach()),
            caseless=caseless,
        )

    def _reach(self) -> list[str]:
        ends = Counter(each.checked_until for each in self.cases.values() if each.checked_until)
        return [
            f"The ledger supplied ends on {day}, so {count:,} of the cases under "
            f"{self.rulebook.name} are checked no further."
            for day, count in sorted(ends.items())
        ]

    def _errors(self) -> list[Problem]:
        by_row = {each.id: [case] for case in self.cases.values() for each in case.postings}
        indexes = ({id_: [case] for id_, case in self.cases.items()}, self.of_payment, by_row)
        errors: list[Problem] = []
        garbled = []
        for _, row in self._rejected:
            texts = [each for each in vars(row).values() if isinstance(each, str)]
            found = ([case for each in texts for case in index.get(each, ())] for index in indexes)
            named = list(dict.fromkeys(next(filter(None, found), [])))
            messages = list(map(_without_people, row.faults))
            case = named[0].id if len(named) == 1 else None
            errors += [Problem(row.source, row.row, each, "error", case) for each in messages]
            for each in named:
                each.hold(messages[0], row)
            if not named and (row.fault or not any(getattr(row, e, None) for e in _NAMING)):
                garbled.append(row)
        # A row too garbled to name its case could be any case's.
        for each in self.cases.values() if garbled else ():
            each.hold(garbled[0].faults[0], garbled[0])
        return errors

    def _row_counts(self, orphans: pl.DataFrame) -> pl.DataFrame:
        rejected = Counter(table for table, _ in self._rejected)
        orphaned = Counter(postings=orphans.n_unique(["source", "row"]))
        counts = [
            (
                table,
                read,
                read - orphaned[table] - rejected[table],
                orphaned[table],
                rejected[table],
            )
            for table, read in self._read.items()
        ]
        return pl.DataFrame(counts, tables.ROW_COUNTS, orient="row")

    def _cells(self, case: Case) -> _Cells:
        fees = {each.type for each in self.rulebook.entitlements if each.fee}
        currency = case.currency or NO_CURRENCY
        billed_in = next((each.currency for each in case.postings if each.type in fees), currency)
        return _origin(case.origin) | {
            "case": case.id,
            "link": case.id.upper(),
            "merchant": case.merchant,
            "currency": currency,
            "disputed_amount_minor": case.disputed,
            "payment": case.payment,
            "reason_code": case.reason_code,
            "respond_by": case.respond_by,
            "fee_currency": billed_in,
            "ledger_until": case.ledger_until,
            REFERENCE: case.reference,
            **case.charge,
        }


REFERENCE = tables.ATTRIBUTE + "order reference"
_CHARGE = [tables.ATTRIBUTE + each for each in ("charged at", "charge amount", "charge currency")]
_CASES = pl.Schema(tables.CASES | dict.fromkeys(("link", REFERENCE, *_CHARGE), pl.String()))
_NAMING = ("dispute", "payment", "ref")


def _without_people(message: str) -> str:
    """A cell that is out of its column, and is quoted for it, may be a name or a card number."""

    def masked(quoted: re.Match[str]) -> str:
        return mask_people(mask_cards(pl.Series([quoted[0]]))[0])

    return re.sub(r"(?<!\w)'[^']*(?:[ @]|[0-9]{13})[^']*'", masked, message)


def _origin(row: Row) -> _Cells:
    return {"source": row.source, "row": row.row}


def _money(money: Money) -> _Cells:
    return {"amount_minor": money[0], "currency": money[1]}


def _frame(by_case: Sequence[Iterable[_Cells]], schema: pl.Schema) -> pl.DataFrame:
    rows = [row | {"case_no": number} for number, found in enumerate(by_case) for row in found]
    frame = pl.DataFrame(rows, schema)
    return frame.with_columns(row_no=pl.int_range(pl.len())) if "row_no" in schema else frame
