"""What the user gives, and the bundle cannot: the pins, the charge and the pointer."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from chargebook.book.errors import ChargebookError
from chargebook.evidence import fetching, shapes
from chargebook.evidence.bundle import MOST_BYTES
from chargebook.evidence.primitives import Instant, InvalidError, parse, require, text_at
from chargebook.sources import small

_ZONED = r"([0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9:]{5,8})(\.[0-9]+)? ?(Z|UTC|[+-][0-9]{2}:?[0-9]{2})"
_FORMS = {
    "id": "up to 256 ASCII characters",
    "amount_minor": "a whole number of minor units, such as 28000 for 280.00",
    "currency": "three letters",
}


@dataclass(frozen=True, slots=True)
class Pins:
    keys: Mapping[str, shapes.WitnessKey] = field(default_factory=dict)
    witness: str | None = None
    witness_gates: frozenset[str] = frozenset()

    @classmethod
    def of(cls, data: bytes) -> Self:
        """Raises `InvalidError`."""
        pins = shapes.conforming(shapes.Pins, parse(data, fractions=True))
        keys = {each["key_id"]: each for each in pins["witness_keys"]["keys"]}
        require(len(keys) == len(pins["witness_keys"]["keys"]), "it has a key_id twice")
        witness = text_at(pins, "endpoints", "witness")
        require(not witness or fetching.WITNESS.allows(witness), "its witness is not an https URL")
        return cls(
            keys, witness and witness.rstrip("/"), frozenset(pins.get("operator_key_ids", ()))
        )


def read_pins(path: Path | None) -> Pins:
    """A file, or a folder that has pins.json."""
    if path is None:
        return Pins()
    path = path / "pins.json" if path.is_dir() else path
    text = small.read_text(path, MOST_BYTES)
    try:
        return Pins.of(text.encode(errors="replace"))
    except InvalidError as error:
        raise ChargebookError(f"{path} is not a file of pins: {error}.") from error


def read_bundle(path: Path) -> bytes:
    return small.read_bytes(path, MOST_BYTES)


def in_utc(text: str) -> str:
    """A time with no zone could be on either side of the witness's."""
    with suppress(ValueError, OverflowError):
        if found := re.fullmatch(_ZONED, text.strip().upper()):
            time = datetime.fromisoformat(found[1] + found[3].replace("UTC", "Z")).astimezone(UTC)
            written = f"{time.replace(tzinfo=None).isoformat()}{found[2] or ''}Z"
            Instant.of(written)
            return written
    raise ChargebookError(f"{text!r} is not a time with its zone, like 2026-10-25T15:18:03Z.")


def charge_of(given: Mapping[str, str | None]) -> shapes.Charge:
    charge = {name: given.get(name) for name in shapes.Charge.__annotations__}
    if lacking := [name for name in charge if charge[name] is None and name not in shapes.REFS]:
        raise ChargebookError(f"The charge lacks its {' and '.join(lacking)}.")
    charge["currency"] = str(charge["currency"]).strip().upper()
    charge["authorized_at"] = in_utc(str(charge["authorized_at"]))
    try:
        return shapes.conforming(shapes.Charge, charge)
    except InvalidError as error:
        name = str(error).partition(" ")[0]
        form = _FORMS.get(name, _FORMS["id"])
        raise ChargebookError(f"The charge's {name} must be {form}.") from error


@dataclass(frozen=True, slots=True)
class Pointer:
    """Where the merchant's order says that its evidence is."""

    uri: str
    entry: str
    sha256: str | None = None

    def __post_init__(self) -> None:
        if not fetching.POINTER.allows(self.uri):
            raise ChargebookError(
                "The evidence's URI must be https, with no user name and up to 2,048 characters."
            )
        for each in (self.entry, self.entry if self.sha256 is None else self.sha256):
            if not re.fullmatch("sha256:[0-9a-f]{64}", each):
                raise ChargebookError(f"{each!r} is not sha256: and 64 small hexadecimal digits.")
