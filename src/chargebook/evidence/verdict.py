"""A verdict, from which every report is made."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, Field

from chargebook.book.errors import ChargebookError
from chargebook.evidence import shapes, wording
from chargebook.evidence.bundle import MOST_BYTES
from chargebook.evidence.checklist import Outcome
from chargebook.evidence.primitives import sha256
from chargebook.sources import small

Code = Literal[
    "FAILS",
    "DOES-NOT-MATCH-CHARGE",
    "PAYMENT-NOT-VERIFIED",
    "OUTSIDE-INSTRUCTION",
    "RECORDED-BEFORE-CHARGE",
    "RECORDED-WITH-GAPS",
]
CODES: tuple[Code, ...] = get_args(Code)
"""Those of the rules C1 to C6."""

_QUOTING = ("charge", "order", "agent", "instruction", "checks", "pointer")
_FREE_TEXT = {
    *("id", "merchant_id", "merchant_order_id", "checkout_ref", "issuer", "session_id", "text"),
    *("merchants", "items", "categories", "locations", "payees", "member", "uri"),
}


class Binding(BaseModel):
    state: str
    reason: str | None = None


class Agent(BaseModel):
    kid: str
    issuer: str
    session_id: str
    seq: int
    records: int


class Instruction(BaseModel):
    principal_kid: str
    text: str
    constraints: dict[str, Any]


class Order(BaseModel):
    merchant_id: str
    merchant_order_id: str | None = None
    checkout_ref: str | None = None
    currency: str
    total_minor: Annotated[str, Field(pattern="^[0-9]{1,2000}$")]
    items_sum_minor: str
    item_count: int


class Charge(BaseModel):
    id: str
    amount_minor: shapes.Amount
    currency: str
    authorized_at: str
    merchant_order_id: str | None
    checkout_ref: str | None


class Time(BaseModel):
    what: str
    at: str
    clock: Literal["operator", "witness", "principal", "processor"]


class Caution(BaseModel):
    code: str
    message: str


class Pointed(BaseModel):
    uri: str
    entry: str
    status: Literal["fetched", "match", "mismatch", "unfetchable"]
    entry_cited: bool | None = None


class Verdict(BaseModel):
    verdict: Code
    rule: str
    reason: str | None = None
    text: str = ""
    failed_check: str | None = None
    bindings: dict[str, Binding] = {}
    gaps: list[str] = []
    decision: Literal["allow", "refuse", "not-read"] = "not-read"
    limits_exceeded: list[str] = []
    card_limits: dict[str, str] | None = None
    warnings: list[Caution] = []
    """They stand beside the verdict, and never alter it."""
    charge: Charge | None = None
    order: Order | None = None
    matches: dict[str, bool | None] | None = None
    witness_received_at: str | None = None
    before_authorization: bool | None = None
    agent: Agent | None = None
    entry_hash: str | None = None
    instruction: Instruction | None = None
    instruction_digest: str | None = None
    instruction_cited: bool = False
    times: list[Time] = []
    limits: list[str] = []
    limit_texts: dict[str, str] = {}
    checks: list[Outcome] = []
    failed_reads: dict[str, str] = {}
    pointer: Pointed | None = None
    bundle_sha256: str | None = None
    mode: Literal["online", "offline"]
    checked_at: str
    verifier: str
    verifier_commit: str | None = None

    def state(self, binding: str) -> str | None:
        return self.bindings[binding].state if binding in self.bindings else None

    def reworded(self, change: Callable[[str], str]) -> Self:
        """Only in the free text that came from the bundle or the charge."""

        def within(value: Any, is_free: bool) -> Any:
            if isinstance(value, dict):
                return {name: within(each, name in _FREE_TEXT) for name, each in value.items()}
            if isinstance(value, list):
                return [within(each, is_free) for each in value]
            return change(value) if is_free and isinstance(value, str) else value

        whole = self.model_dump()
        return self.model_validate(whole | {name: within(whole[name], False) for name in _QUOTING})

    def file(self) -> bytes:
        return (json.dumps(self.model_dump(mode="json"), indent=1) + "\n").encode()

    @property
    def sha256(self) -> str:
        return sha256(self.file())

    @classmethod
    def read(cls, path: Path) -> Self:
        text = small.read_text(path, MOST_BYTES)
        with suppress(ValueError, KeyError):
            found = cls.model_validate_json(text)
            if found.instruction and found.card_limits:
                shapes.conforming(shapes.Card, found.instruction.constraints["card"])
            if found.limit_texts.keys() >= wording.ALWAYS and wording.sentence(found):
                return found
        raise ChargebookError(f"{path} is not a verdict that `chargebook evidence verify` wrote.")
