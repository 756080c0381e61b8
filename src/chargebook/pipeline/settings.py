"""What a run can be told."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal, InvalidOperation
from pathlib import Path

from platformdirs import user_cache_path

from chargebook.book.calendar import DateOrder
from chargebook.book.errors import ChargebookError
from chargebook.guard.limits import GuardSettings
from chargebook.sources.amounts import DecimalMark


@dataclass(frozen=True, slots=True)
class Settings:
    as_at: date | None = None
    rulebook: str | Path | None = None
    mapping: Path | None = None
    general_ledger: Sequence[Path] = ()
    not_input: Sequence[Path] = ()
    """Files that may lie among the inputs and serve another purpose."""
    accounts: Sequence[str] = ()
    guard: GuardSettings = field(default_factory=GuardSettings)
    reader: str = "local"
    date_order: DateOrder | None = None
    decimal_mark: DecimalMark | None = None
    model_dir: Path | None = None
    cache_dir: Path | None = None
    cache: bool = True
    llm: str | None = None
    llm_url: str | None = None
    budget: Decimal | None = None
    rate_card: Path | None = None
    canary: bool = True
    cases: Sequence[str] = ()
    """Only these ids or pack names, if any are given."""
    timeline: bool = False
    batch_cases: int = 100_000
    cluster: str | None = None
    """A Dask scheduler's address."""
    scratch: str | None = None
    """Where its workers find their batches and leave their results."""

    @property
    def cache_folder(self) -> Path:
        return self.cache_dir or user_cache_path("chargebook")


def budget_of(amount: Decimal | int | str | None) -> Decimal | None:
    if amount is None:
        return None
    try:
        if 0 <= (budget := Decimal(str(amount))) <= 10**9:
            return budget
    except InvalidOperation:
        pass
    raise ChargebookError(f"{amount!r} is not a budget; write it like 2.50.")
