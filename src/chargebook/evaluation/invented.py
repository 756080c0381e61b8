"""One invented case under CLR-2026: its rows, and notes about them."""

from collections import defaultdict
from datetime import date, timedelta
from random import Random
from typing import Any

from chargebook.notes.wordings import KIND_OF, SUBJECT_OF, Wording

Row = dict[str, Any]

DESKS = {
    "in_error": "Disputes desk",
    "withdrawn": "Network liaison",
    "final": "Network liaison",
    "set_aside": "Network liaison",
    "reversed": "Settlement desk",
}
_STAGES = ("CHARGEBACK", "REPRESENTMENT", "PRE-ARBITRATION", "ARBITRATION")
_LEAST_DEPTH = {"withdrawn": 3, "final": 2, "set_aside": 2, "missing": 2}
_SPELLINGS = (
    *("{0}", "{0.day} {0:%B %Y}", "{0:%b} {0.day}, {0.year}", "{0:%d-%b-%Y}", "{0.day} {0:%b}"),
    *("{0:%B} {1}", "{1} of {0:%B}", "{0:%a} {0.day} {0:%b %y}", "{0:%d%b%y}"),
)
_IN_FIGURES = ("{0:%d/%m/%Y}", "{0.month}/{0.day}/{0:%y}", "{0:%d.%m.%Y}")


def spelled(day: date, random: Random) -> str:
    """As a person might write it, but never so that it could be two days."""
    ending = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}.get(day.day, "th")
    spelling = random.choice(_SPELLINGS + _IN_FIGURES * (day.day > 12))
    return spelling.format(day, f"{day.day}{ending}")


def slots(case: str, day: date, random: Random) -> dict[str, str]:
    """A wording's slots, other than its rows."""
    days = {"DATE": day, "DATE2": day, "EARLIER": day - timedelta(random.randint(1, 5))}
    days["LATER"] = day + timedelta(random.randint(1, 6))
    return {name: spelled(value, random) for name, value in days.items()} | {
        "CASE": case,
        "CASE2": f"CB-{random.randrange(70_000, 99_999)}",
        "MJ": f"MJ-{random.randrange(5_000, 6_999)}",
        "AMOUNT": f"{random.randrange(20, 4_800):,}.{random.randrange(100):02}",
    }


class Case:
    """Adds its rows to `tables`. `subjects` holds the row that each effect would change."""

    def __init__(
        self, tables: dict[str, list[Row]], number: int, family: str, random: Random
    ) -> None:
        self._tables, self._random = tables, random
        self._id = f"CB-{1_000_000 + number}"
        self._day = date(2026, 1, 5) + timedelta(random.randrange(200))
        self._ids: dict[str, list[str]] = defaultdict(list)
        self._types: list[str] = []
        self.subjects: dict[str, str] = {}
        amount, fee = random.randrange(2_000, 480_000), random.choice((1500, 2000, 2500))
        self._live(family, amount, fee)
        self._as_at = self._day + timedelta(random.randint(10, 14))
        # A settlement matcher sees a repeated posting, and nothing that the lifecycle implies.
        is_repeated = len(set(self._types)) < len(self._types)
        tables["cases"].append(
            {
                "case": self._id,
                "merchant": f"M-{7100 + number % 40}",
                "currency": "USD",
                "disputed_amount": _text(amount),
                "chargeback_fee": _text(fee),
                "arbitration_fee": "400.00",
                "as_at": self._as_at,
                "matcher_status": "DUPLICATE" if is_repeated else "MATCHED",
            }
        )

    def note(self, wording: Wording, topic: str | None, *, is_late: bool = False) -> date:
        """Adds a note from the desk for the `topic`, and gives its main day."""
        random = self._random
        day = self._as_at + timedelta(random.randint(1, 4) if is_late else -random.randint(0, 4))
        values = slots(self._id, day, random)
        for prefix in KIND_OF:
            ids = self._ids[prefix] or [f"{prefix}-90001"]
            values[prefix] = (
                self.subjects[topic] if topic and SUBJECT_OF[topic] == prefix else ids[-1]
            )
            others = (each for each in ids if each != values[prefix])
            values[f"{prefix}2"] = next(others, f"{prefix}-90002")
        desk = DESKS[topic] if topic else random.choice([*DESKS.values(), "Merchant services"])
        text = wording.text.format_map(values)
        self._tables["notes"].append({"case": self._id, "desk": desk, "text": text})
        return day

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
        self._types.append(type_)
        return self._add("PST", {"type": type_, "side": side, "amount": _text(amount), "ref": ref})

    def _add(self, prefix: str, cells: Row) -> str:
        rows = self._tables[f"{KIND_OF[prefix]}s"]
        self._ids[prefix].append(f"{prefix}-{1_000_000 + len(rows)}")
        self._day += timedelta(
            self._random.randint(0, 1) if prefix == "PST" else self._random.randint(3, 9)
        )
        rows.append(
            {"case": self._id, KIND_OF[prefix].value: self._ids[prefix][-1], "date": self._day}
            | cells
        )
        return self._ids[prefix][-1]


def _text(cents: int) -> str:
    return f"{cents // 100}.{cents % 100:02}"
