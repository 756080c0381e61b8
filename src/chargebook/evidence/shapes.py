"""The shape of each object. A shape has just its keys, unless it is marked open."""

import re
from datetime import date
from functools import cache
from typing import Annotated, Any, Literal, NotRequired, TypeVar, cast

from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from chargebook.evidence.primitives import Instant, InvalidError, Json

_exact = with_config(ConfigDict(strict=True, extra="forbid"))
_open = with_config(ConfigDict(strict=True, extra="allow"))
_T = TypeVar("_T")


def _like(pattern: str) -> Any:
    return Field(pattern=f"^(?:{pattern})$")


Time = Annotated[str, Field(max_length=1000), AfterValidator(Instant.of)]
Date = Annotated[str, _like("[0-9]{4}-[0-9]{2}-[0-9]{2}"), AfterValidator(date.fromisoformat)]
Amount = Annotated[str, _like("0|[1-9][0-9]*"), Field(max_length=1000)]
Currency = Annotated[str, _like("[A-Z]{3}")]
Ref = Annotated[str, _like("[ -~]{1,256}")]
Text = Annotated[str, Field(min_length=1, max_length=256)]
Hash = Annotated[str, _like("sha256:[0-9a-f]{64}")]
Count = Annotated[int, Field(ge=1)]
Some = Annotated[list[_T], Field(min_length=1, fail_fast=True)]


def conforming(shape: type[_T], value: Json) -> _T:
    """The value itself and no copy, so that what is used is what was hashed and signed."""
    try:
        _adapter(cast(Any, shape)).validate_python(value, strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        place = (e if re.fullmatch(r"[a-z0-9_]{1,30}", e) else "?" for e in map(str, first["loc"]))
        fault = {"missing": "is missing", "extra_forbidden": "is not allowed"}.get(first["type"])
        raise InvalidError(f"{'.'.join(place) or 'it'} {fault or 'is not well formed'}") from error
    return cast(_T, value)


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


@_exact
class Cites(TypedDict):
    log: str
    seq: int


@_exact
class Subject(TypedDict):
    kind: Literal["card-payment"]
    reference: str
    cites: Cites


@_exact
class Member(TypedDict):
    id: str
    role: str
    profile: str
    media_type: str
    sha256: str
    bytes_b64: str
    source: str
    fetched_at: str
    capture: str


@_exact
class Bundle(TypedDict):
    type: Literal["evidence-bundle/0.10", "evidence-bundle/0.9"]
    created_at: str
    assembled_by: str
    subject: Subject
    members: Annotated[list[Member], Field(fail_fast=True)]


@_open
class Record(TypedDict):
    v: Literal["evidence.action/1"]
    seq: int
    session_id: Annotated[str, Field(min_length=1)]
    kid: str
    key_thumbprint: str
    iss: str
    jwks_uri: NotRequired[str]
    ts: Time
    prev_hash: str
    event: dict[str, Any]
    gate: dict[str, Any]
    request_commitment: str
    receipt_uid: NotRequired[Annotated[str, _like("0x[0-9a-f]{64}")]]
    sig: str


@_exact
class Checkpoint(TypedDict):
    v: Literal["evidence.action/1"]
    type: Literal["checkpoint"]
    session_id: Annotated[str, Field(min_length=1, max_length=128)]
    count: Count
    last_entry_hash: Hash
    ts: Time
    kid: str
    sig: str


@_exact
class SidecarLine(TypedDict):
    checkpoint: Any
    witness_receipt: dict[str, Any] | None
    witness_error: str | None


@_exact
class Receipt(TypedDict):
    type: Literal["witness.checkpoint/1"]
    witness: Literal["headlessoracle.com"]
    received_at: Time
    kid: str
    session_id: str
    count: Annotated[str, _like("[1-9][0-9]*"), Field(max_length=1000)]
    last_entry_hash: Hash
    checkpoint_ts: Time
    checkpoint_sha256: Hash
    fork: Literal["false"]
    public_key_id: str
    signature: Annotated[str, _like("[0-9a-f]{128}")]


@_open
class WitnessKey(TypedDict):
    key_id: str
    algorithm: Literal["Ed25519"]
    format: Literal["hex"]
    public_key: Annotated[str, _like("[0-9a-fA-F]{64}")]
    valid_from: Time
    valid_until: Time | None


@_open
class WitnessKeys(TypedDict):
    keys: list[WitnessKey]


@_open
class Pins(TypedDict):
    format: Literal["evidence-bundle-pins/1"]
    witness_keys: WitnessKeys
    operator_key_ids: NotRequired[list[str]]


@_open
class Listing(TypedDict):
    receipts: list[Any]
    next_after: NotRequired[Annotated[str, _like("[1-9][0-9]*:sha256:[0-9a-f]{64}")]]


Window = TypedDict("Window", {"from": Date, "until": Date})
_exact(Window)


@_exact
class Card(TypedDict):
    currency: Currency
    max_total_minor: NotRequired[Amount]
    max_unit_price_minor: NotRequired[Amount]
    merchants: NotRequired[Some[Text]]
    items: NotRequired[Some[Text]]
    categories: NotRequired[Some[Text]]
    refundable_only: NotRequired[bool]
    service_window: NotRequired[Window]
    locations: NotRequired[Some[Text]]


@_exact
class Constraints(TypedDict):
    valid_from: Time
    valid_until: Time
    max_uses: NotRequired[Count]
    budget: NotRequired[Amount]
    card: NotRequired[Card]
    chain_id: NotRequired[Any]
    asset: NotRequired[Any]
    max_amount: NotRequired[Any]
    payees: NotRequired[Any]


@_exact
class Principal(TypedDict):
    kid: str
    public_key_jwk: Annotated[dict[str, str], Field(max_length=3)]


@_exact
class Instruction(TypedDict):
    v: str
    principal: Principal
    agent_kid: Some[Annotated[str, _like("[A-Za-z0-9_-]{43}")]]
    text: str
    constraints: Constraints
    iat: Time
    sig: str


@_exact
class Item(TypedDict):
    sku: Text
    quantity: Count
    unit_price_minor: Amount
    name: NotRequired[str]
    category: NotRequired[Text]
    location: NotRequired[Text]
    refundable: NotRequired[bool]
    service_from: NotRequired[Date]
    service_until: NotRequired[Date]


@_exact
class Order(TypedDict):
    merchant_id: Text
    merchant_order_id: NotRequired[Ref]
    checkout_ref: NotRequired[Ref]
    currency: Currency
    total_minor: Amount
    items: Some[Item]


@_open
class Arguments(TypedDict):
    instruction_sha256: NotRequired[Hash]


@_exact
class Charge(TypedDict):
    """From the processor's record, and never from the bundle."""

    id: Ref
    amount_minor: Amount
    currency: Currency
    authorized_at: Time
    merchant_order_id: Ref | None
    checkout_ref: Ref | None


REFS: tuple[Literal["merchant_order_id", "checkout_ref"], ...] = (
    "merchant_order_id",
    "checkout_ref",
)
