"""What tokens cost. A call costs less than a cent, so sums are in billionths of the currency."""

import datetime
import math
import operator
from decimal import Decimal
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from chargebook.book.errors import ChargebookError
from chargebook.rulebook.toml import read_toml

BILLION = 10**9
_Price = Annotated[Decimal, Field(ge=0, le=10**6)]


class Tokens(NamedTuple):
    """No token is in two of these."""

    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0


class Usage:
    """What the answers that a reader has used took when they were bought, then or before."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.tokens: Tokens | None = Tokens()
        self.reused = 0

    def add(self, more: Tokens | None) -> None:
        """One answer whose tokens were not counted leaves the sum unknown."""
        self.tokens = self.tokens and more and Tokens(*map(operator.add, self.tokens, more))


class Rate(BaseModel):
    """Prices for a million tokens. Cached tokens with no price of their own cost as input does."""

    model_config = ConfigDict(extra="forbid", frozen=True)
    input: _Price
    cache_read: _Price | None = None
    cache_write: _Price | None = None
    output: _Price

    def cost(self, tokens: Tokens) -> int:
        prices = (self.input, self.cache_read, self.cache_write, self.output)
        priced = zip(tokens, prices, strict=True)
        total = sum(count * (self.input if price is None else price) for count, price in priced)
        return math.ceil(total * (BILLION // 10**6))


class RateCard(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
    date: datetime.date
    currency: Annotated[str, Field(pattern="^[A-Z]{3}$")]
    models: dict[str, Rate]


def load_rate_card(path: Path | None) -> RateCard:
    return read_toml(path or Path(__file__).with_name("rates.toml"), RateCard, ChargebookError)


def cost_text(billionths: int, places: int = 9) -> str:
    return f"{Decimal(billionths) / BILLION:.{places}f}"
