"""What a rulebook file may say."""

import re
from datetime import date
from decimal import Decimal
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from chargebook.book.claims import Effect
from chargebook.book.errors import RulebookError
from chargebook.rulebook import library
from chargebook.rulebook.toml import validated

_SAME_DESK = 0.92
_Chance = Annotated[float, Field(ge=0.005, le=0.5)]
_Amount = Annotated[Decimal, Field(ge=0, lt=10**12)]
_Days = Annotated[int, Field(ge=0, le=3650)]
OnWin = Literal["kept", "returned", "either"]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Events(_Section):
    stand: tuple[str, ...]
    out: tuple[str, ...] = ()


class Decisions(_Section):
    count: tuple[str, ...]
    pending: tuple[str, ...] = ()
    parties: tuple[str, ...]


class Postings(_Section):
    reversal: str
    shown: tuple[str, ...] = ()
    """Types that are listed on a case and take no part in the match."""


class Desk(_Section):
    name: str
    also: tuple[str, ...] = ()
    may: tuple[Effect, ...]


class Entitlement(_Section):
    """Earned by an event of `stage` that stands or, with `decided_for`, a decision that counts."""

    type: str
    side: Literal["DR", "CR"]
    fee: bool = False
    amount: Literal["disputed_amount", "chargeback_fee", "arbitration_fee", "own"]
    otherwise: str | None = None
    stage: str
    decided_for: str | None = None
    due_at: Literal["final", "provisional", "filing"] = "final"
    needs: tuple[str, ...] = ()
    unless: tuple[str, ...] = ()
    if_outstanding: bool = False
    """A credit of only as much of its amount as the merchant does not have already."""
    exempt: tuple[str, ...] = ()
    flow: str | None = None
    repeats: bool = False
    days_to_post: _Days | None = None
    priced_as: str | None = None
    unpriced: Literal["as_posted", "shown"] | None = None
    on_win: OnWin = "kept"

    @property
    def form(self) -> str:
        return "fee" if self.fee else "credit" if self.side == "CR" else "debit"

    @property
    def condition(self) -> str:
        earned = f"a standing {self.stage.lower()}"
        if self.decided_for:
            decision = f"{self.stage.lower()} decision for the {self.decided_for.lower()}"
            earned = {
                "final": f"a counting {decision}",
                "provisional": f"a final or provisional {decision}",
                "filing": f"{earned} with no decision against the " + self.decided_for.lower(),
            }[self.due_at]
        if self.exempt:
            earned += f", other than {' or '.join(self.exempt)}"
        return " and ".join(
            (
                earned + (f" in the {self.flow} flow" if self.flow else ""),
                *(f"the {each} entitlement" for each in self.needs),
                *(f"no {each} entitlement" for each in self.unless),
                *(["money not yet returned"] if self.if_outstanding else []),
            )
        )


class Dated(_Section):
    """In force from a day, for one merchant or for all."""

    since: Annotated[date, Field(alias="from")] = date.min
    merchant: Annotated[str | None, Field(coerce_numbers_to_str=True)] = None


class Fee(Dated):
    type: str
    amount: _Amount
    currency: str
    on_win: OnWin | None = None
    assumed: bool = False
    """The price is second-hand, so a posting that differs is reviewed and not called wrong."""


class Deadline(Dated):
    """The merchant must answer an event of `stage` or, with `decided_for`, a decision."""

    stage: str
    decided_for: str | None = None
    flow: str | None = None
    days: _Days | None = None


class Matching(_Section):
    tolerance: dict[str, _Amount] = {}
    days_to_post: _Days = 0
    unposted_debits: Literal["list", "review", "finding"] = "list"
    other_currency: Literal["review", "original"] = "review"


class Review(_Section):
    doubt: _Chance = 0.015
    doubt_of_credit: _Chance = 0.01
    date_check: bool = True
    odd_histories: bool = False
    large_gap: dict[str, Annotated[int, Field(ge=0, le=10**12)]] = {
        "USD": 5000,
        "EUR": 5000,
        "GBP": 5000,
    }


class Rulebook(_Section):
    name: str
    title: str = ""
    about: str = ""
    source: Literal["stripe", "adyen", "paypal", "braintree"] | None = None
    stages: dict[str, str]
    events: Events
    decisions: Decisions
    postings: Postings
    rules: dict[str, str]
    desks: tuple[Desk, ...] = ()
    entitlements: Annotated[tuple[Entitlement, ...], Field(min_length=1)]
    fees: tuple[Fee, ...] = ()
    deadlines: tuple[Deadline, ...] = ()
    matching: Matching = Matching()
    reasons: dict[str, str] = {}
    flows: dict[str, tuple[str, ...]] = {}
    """Each flow, and how its reason codes start."""
    default_flow: str | None = None
    review: Review = Review()

    @property
    def posting_types(self) -> tuple[str, ...]:
        matched = (each.type for each in self.entitlements)
        return (*matched, self.postings.reversal, *self.postings.shown)

    @property
    def winner(self) -> str | None:
        """The party whose wins earn credits."""
        return next((each.decided_for for each in self.entitlements if each.side == "CR"), None)

    def prices(self, rule: Entitlement) -> list[Fee]:
        own = [each for each in self.fees if each.type == rule.type]
        return own or [each for each in self.fees if each.type == rule.priced_as]

    def wins(self, rule: Entitlement) -> set[OnWin]:
        """All that can become of a fee on a win."""
        return {rule.on_win, *(each.on_win for each in self.prices(rule) if each.on_win)}

    def desk_called(self, text: str) -> Desk | None:
        """The desk that a note names, allowing for a slip of the keys and a signature after it."""
        desks = {_letters(name): desk for desk in self.desks for name in (desk.name, *desk.also)}
        for key in map(_letters, (text, without_signature(text))):
            alike = [name for name in desks if name[:1] == key[:1]]
            if found := get_close_matches(key, alike, n=1, cutoff=_SAME_DESK):
                return desks[found[0]]
        return None


def without_signature(desk: str) -> str:
    """`Network liaison` for `Network liaison (J. Doe)` or `Network liaison - EMEA`."""
    return re.split(r"[(\[<,/|]|\s[-\u2013\u2014]\s", desk)[0].strip() or desk


def _letters(name: str) -> str:
    return re.sub(r"^the |[\W_]", "", name.lower())


def load_rulebook(name_or_file: str | Path) -> Rulebook:
    from chargebook.rulebook.mistakes import mistakes

    path = library.path_of(name_or_file)
    rulebook = validated(library.extended(path), path, Rulebook, RulebookError)
    if found := list(mistakes(rulebook)):
        raise RulebookError("\n".join(f"{path}: {each}" for each in found))
    return rulebook
