"""What a rulebook file may say."""

import re
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from chargebook.book.claims import DESCRIPTION, Effect, Kind
from chargebook.book.errors import RulebookError
from chargebook.book.money import currency_digits
from chargebook.book.results import EXCEPTIONS, RECONCILED
from chargebook.rulebook.toml import read_toml

_BUILT_IN = Path(__file__).with_name("builtin")
_RULES = (*Kind, "entitlement", "match", "as_at", *EXCEPTIONS, RECONCILED)
_SAME_DESK = 0.92
_Chance = Annotated[float, Field(ge=0.005, le=0.5)]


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
    stage: str
    decided_for: str | None = None
    needs: tuple[str, ...] = ()
    repeats: bool = False

    @property
    def form(self) -> str:
        return "fee" if self.fee else "credit" if self.side == "CR" else "debit"

    @property
    def condition(self) -> str:
        earned = f"a standing {self.stage.lower()}"
        if self.decided_for:
            earned = f"a counting {self.stage.lower()} decision for the {self.decided_for.lower()}"
        return " and ".join((earned, *(f"the {each} entitlement" for each in self.needs)))


class Review(_Section):
    doubt: _Chance = 0.015
    doubt_of_credit: _Chance = 0.01
    date_check: bool = True
    large_gap: dict[str, Annotated[int, Field(ge=0, le=10**12)]] = {
        "USD": 5000,
        "EUR": 5000,
        "GBP": 5000,
    }


class Rulebook(_Section):
    name: str
    title: str = ""
    stages: dict[str, str]
    events: Events
    decisions: Decisions
    postings: Postings
    rules: dict[str, str]
    desks: tuple[Desk, ...] = ()
    entitlements: Annotated[tuple[Entitlement, ...], Field(min_length=1)]
    review: Review = Review()

    @property
    def posting_types(self) -> tuple[str, ...]:
        return (*(each.type for each in self.entitlements), self.postings.reversal)

    def desk_called(self, text: str) -> Desk | None:
        """The desk that a note names, allowing for a slip of the keys and a signature after it."""
        desks = {_letters(name): desk for desk in self.desks for name in (desk.name, *desk.also)}
        for key in map(_letters, (text, without_signature(text))):
            alike = [name for name in desks if name[:1] == key[:1]]
            if found := get_close_matches(key, alike, n=1, cutoff=_SAME_DESK):
                return desks[found[0]]
        return None

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        mistakes = [f"rules has no id for {name}" for name in _RULES if name not in self.rules]
        mistakes += [
            f"stages: {word!r} is not one of {', '.join(DESCRIPTION['stage'])}"
            for word in self.stages.values()
            if word and word not in DESCRIPTION["stage"]
        ]
        mistakes += [
            f"review.large_gap: {code!r} is not a currency code"
            for code in self.review.large_gap
            if code not in currency_digits()
        ]
        above: set[str] = set()
        for each in self.entitlements:
            if each.type in {*above, self.postings.reversal}:
                mistakes.append(f"{each.type} is declared twice")
            if each.stage not in self.stages:
                mistakes.append(f"{each.type}: {each.stage!r} is not among the stages")
            if each.decided_for not in (None, *self.decisions.parties):
                mistakes.append(f"{each.type}: {each.decided_for!r} is not among the parties")
            mistakes += [
                f"{each.type} needs {need!r}, which is not declared above it"
                for need in each.needs
                if need not in above
            ]
            above.add(each.type)
        if mistakes:
            raise ValueError("; ".join(mistakes))
        return self


def without_signature(desk: str) -> str:
    """`Network liaison` for `Network liaison (J. Doe)` or `Network liaison - EMEA`."""
    return re.split(r"[(\[<,/|]|\s[-\u2013\u2014]\s", desk)[0].strip() or desk


def _letters(name: str) -> str:
    return re.sub(r"^the |[\W_]", "", name.lower())


def load_rulebook(name_or_file: str | Path) -> Rulebook:
    built_in = {path.stem.upper(): path for path in _BUILT_IN.glob("*.toml")}
    path = built_in.get(str(name_or_file).upper(), Path(name_or_file))
    if not path.is_file():
        raise RulebookError(f"{path} is neither a file nor one of: {', '.join(sorted(built_in))}.")
    return read_toml(path, Rulebook, RulebookError)
