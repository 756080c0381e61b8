"""Seeded books of invented cases, with the claims that their notes really make.

Per 64 cases, 23 are changed by a note, 4 have a note dated too late and 37 are decided by their
columns. 28 carry a decoy: a note from the right desk that sounds like a change and is none.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path
from random import Random
from typing import Any

import polars as pl

from chargebook.book.claims import CLAIMS
from chargebook.book.tables import conform
from training.wordings import SUBJECT_OF, Wording

DESKS = {
    "in_error": "Disputes desk",
    "withdrawn": "Network liaison",
    "final": "Network liaison",
    "set_aside": "Network liaison",
    "reversed": "Settlement desk",
}
_KINDS = {"EV": "event", "ND": "decision", "PST": "posting"}
_STAGES = ("CHARGEBACK", "REPRESENTMENT", "PRE-ARBITRATION", "ARBITRATION")
_LEAST_DEPTH = {"withdrawn": 3, "final": 2, "set_aside": 2, "missing": 2}
_COLUMN_FAMILIES = (
    "clean",
    "clean",
    "duplicate",
    "reversal",
    "missing",
    "amount",
    "unsupported",
    "fee",
)
# The descriptions that fit the row which each family's note is about.
_FITTING = {
    "in_error": {"EV", "event/chargeback"},
    "withdrawn": {"EV", "event/pre-arbitration"},
    "final": {"ND", "decision", "decision/representment"},
    "set_aside": {"ND", "decision", "decision/representment"},
    "reversed": {"PST", "posting/last", "posting/debit/last", "posting/chargeback/debit/last"},
}
_SPELLINGS = (
    "{0}",
    "{0.day} {0:%B %Y}",
    "{0:%b} {0.day}, {0.year}",
    "{0:%d-%b-%Y}",
    "{0.day} {0:%b}",
)

Row = dict[str, Any]


@dataclass
class Generated:
    tables: dict[str, list[Row]] = field(default_factory=lambda: defaultdict(list))
    truth: list[Row] = field(default_factory=list)

    @property
    def claims(self) -> pl.DataFrame:
        return conform(pl.DataFrame(self.truth), CLAIMS).with_columns(quote=pl.lit(""))

    def write(self, folder: Path) -> None:
        for name, rows in self.tables.items():
            pl.DataFrame(rows, infer_schema_length=None).write_csv(folder / f"{name}.csv")


def generate(cases: int, wordings: Sequence[Wording] = (), seed: int = 0) -> Generated:
    """Without wordings the book has no notes, and its columns decide every case."""
    random, book = Random(seed), Generated()
    pools = defaultdict(list)
    for each in wordings:
        fitting = _FITTING.get(each.family, ())
        if (
            all(label.day == "DATE" and label.subject in fitting for label in each.labels)
            and len(each.labels) < 2
        ):
            pools[each.family].append(each)
    for number in range(cases):
        by_note = bool(wordings) and number % 64 < 27
        family = random.choice(list(DESKS) if by_note else _COLUMN_FAMILIES)
        case = _Case(book, number, family, random)
        if by_note:
            case.note(random.choice(pools[family]), family, is_late=number % 64 >= 23)
        if wordings:
            others = [each for each in DESKS if each != family and each in case.subjects]
            if random.random() < 28 / 64:
                topic = random.choice(others)
                case.note(random.choice(pools[f"not_{topic}"]), topic)
            for _ in range(random.randint(1, 2)):
                case.note(random.choice(pools["filler"]), None)
    return book


class _Case:
    def __init__(self, book: Generated, number: int, family: str, random: Random) -> None:
        self._book, self._number, self._random = book, number, random
        self._id = f"CB-{1_000_000 + number}"
        self._day = date(2026, 1, 5) + timedelta(random.randrange(200))
        self._ids: dict[str, list[str]] = defaultdict(list)
        self.subjects: dict[str, str] = {}
        amount, fee = random.randrange(2_000, 480_000), random.choice((1500, 2000, 2500))
        self._live(family, amount, fee)
        self._as_at = self._day + timedelta(random.randint(6, 12))
        book.tables["cases"].append(
            {
                "case": self._id,
                "merchant": f"M-{7100 + number % 40}",
                "currency": "USD",
                "disputed_amount": _text(amount),
                "chargeback_fee": _text(fee),
                "arbitration_fee": "400.00",
                "as_at": self._as_at,
            }
        )

    def note(self, wording: Wording, topic: str | None, *, is_late: bool = False) -> None:
        random, notes = self._random, self._book.tables["notes"]
        day = self._as_at + timedelta(random.randint(1, 4) if is_late else -random.randint(0, 4))
        days = {"DATE": day, "DATE2": day, "EARLIER": day - timedelta(random.randint(1, 5))}
        days["LATER"] = day + timedelta(random.randint(1, 6))
        slots = {name: random.choice(_SPELLINGS).format(value) for name, value in days.items()}
        slots |= {"CASE": self._id, "CASE2": "CB-77001", "MJ": "MJ-5620", "AMOUNT": "1,249.00"}
        for prefix in _KINDS:
            ids = self._ids[prefix] or [f"{prefix}-1"]
            is_topic = topic and SUBJECT_OF[topic] == prefix
            slots[prefix] = self.subjects[topic] if is_topic else ids[-1]
            slots[f"{prefix}2"] = next(
                (each for each in ids if each != slots[prefix]), f"{prefix}-2"
            )
        if wording.labels:
            self._book.truth.append(
                {
                    "case_no": self._number,
                    "note_no": len(notes),
                    "claim_no": 0,
                    "kind": _KINDS[SUBJECT_OF[wording.family]],
                    "subject": self.subjects[wording.family],
                    "effect": wording.family,
                    "day": day,
                    "confidence": 1.0,
                }
            )
        desk = DESKS[topic] if topic else random.choice([*DESKS.values(), "Merchant services"])
        notes.append({"case": self._id, "desk": desk, "text": wording.text.format_map(slots)})

    def _live(self, family: str, amount: int, fee: int) -> None:
        random = self._random
        depth = random.choice((1, 1, 2, 2, 3, 4))
        depth = _LEAST_DEPTH.get(family, depth)
        if random.random() < 0.4:
            self._event("RETRIEVAL")
        chargeback = self.subjects["in_error"] = self._event(_STAGES[0])
        if random.random() < 0.1:
            self._event(_STAGES[0], "VOIDED")
        debit = self._post("CB-DEBIT", "DR", amount + 900 * (family == "amount"), chargeback)
        self._post("CB-FEE", "DR", fee, chargeback)
        if family in ("duplicate", "reversal", "reversed"):
            debit = self._post("CB-DEBIT", "DR", amount, chargeback)
        self.subjects["reversed"] = debit
        if family == "reversal":
            self._post("REVERSAL", "CR", amount, debit)
        if depth >= 2:
            is_final = family != "final" and (
                depth > 2 or family in _LEAST_DEPTH or random.random() < 0.5
            )
            decision = self._decide(self._event(_STAGES[1]), _STAGES[1], "MERCHANT", is_final)
            self.subjects["set_aside" if is_final else "final"] = decision
            if (
                random.random() < 0.5
                if family in ("final", "set_aside")
                else is_final and family != "missing"
            ):
                self._post("REP-CREDIT", "CR", amount, decision)
        if depth >= 3:
            self.subjects["withdrawn"] = self._event(_STAGES[2])
            self._post("PREARB-DEBIT", "DR", amount, self.subjects["withdrawn"])
        if depth >= 4:
            winner = random.choice(("MERCHANT", "ISSUER"))
            ruling = self._decide(self._event(_STAGES[3]), _STAGES[3], winner, True)
            self._post(
                *(
                    ("ARB-CREDIT", "CR", amount)
                    if winner == "MERCHANT"
                    else ("ARB-FEE", "DR", 40_000)
                ),
                ruling,
            )
        elif family in ("unsupported", "fee"):
            self._post(
                *(("ARB-FEE", "DR", 40_000) if family == "fee" else ("ARB-CREDIT", "CR", amount)),
                chargeback,
            )

    def _event(self, stage: str, status: str = "RECORDED") -> str:
        return self._add("EV", {"stage": stage, "action": "RECEIVED", "status": status})

    def _decide(self, event: str, stage: str, winner: str, is_final: bool) -> str:
        notice = "FINAL" if is_final else "PROVISIONAL"
        return self._add("ND", {"stage": stage, "event": event, "for": winner, "notice": notice})

    def _post(self, type_: str, side: str, amount: int, ref: str) -> str:
        return self._add("PST", {"type": type_, "side": side, "amount": _text(amount), "ref": ref})

    def _add(self, prefix: str, cells: Row) -> str:
        rows = self._book.tables[f"{_KINDS[prefix]}s"]
        self._ids[prefix].append(f"{prefix}-{1_000_000 + len(rows)}")
        self._day += timedelta(
            self._random.randint(0, 1) if prefix == "PST" else self._random.randint(3, 9)
        )
        rows.append(
            {"case": self._id, _KINDS[prefix]: self._ids[prefix][-1], "date": self._day} | cells
        )
        return self._ids[prefix][-1]


def _text(cents: int) -> str:
    return f"{cents // 100}.{cents % 100:02}"
