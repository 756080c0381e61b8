"""Strict JSON, hashes, signatures and times."""

import base64
import hashlib
import json
import math
import re
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple, Self

import rfc8785
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

Json = Any
_MOST_DEPTH = 64
_TIME = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2})(?:\.([0-9]+))?Z")


class InvalidError(ValueError):
    """A check has failed. Its text is ours, and quotes nothing from the bundle."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise InvalidError(otherwise)


def parse(data: bytes, *, fractions: bool = False) -> Json:
    """What this returns has exactly one canonical form, and no other value has the same."""

    def double(text: str) -> float | int:
        require(fractions, "it has a fraction, an exponent or an integer past 2^53")
        require(math.isfinite(value := float(text)), "it has a number that is too large")
        return int(value) if value.is_integer() and abs(value) < 2**53 else value

    def integer(text: str) -> float | int:
        return int(text) if len(text) < 20 and abs(int(text)) < 2**53 else double(text)

    require(not data.startswith(b"\xef\xbb\xbf"), "it starts with a byte-order mark")
    try:
        value = json.loads(
            data.decode(),
            object_pairs_hook=_object,
            parse_int=integer,
            parse_float=double,
            parse_constant=double,
        )
        _require_tame(value, _MOST_DEPTH)
    except (UnicodeError, json.JSONDecodeError, RecursionError) as error:
        raise InvalidError("it is not JSON in UTF-8") from error
    return value


def _object(pairs: list[tuple[str, Json]]) -> Json:
    require(len(found := dict(pairs)) == len(pairs), "it has a key twice")
    return found


def _require_tame(value: Json, depth: int) -> None:
    if isinstance(value, str):
        # A lone surrogate cannot be encoded.
        value.encode()
    elif isinstance(value, dict | list):
        require(depth, f"it is nested over {_MOST_DEPTH} deep")
        for each in [*value, *value.values()] if isinstance(value, dict) else value:
            _require_tame(each, depth - 1)


def at(value: Json, *path: str) -> Json:
    """None where there is no such member."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def text_at(value: Json, *path: str) -> str | None:
    return found if isinstance(found := at(value, *path), str) else None


def without(value: Json, name: str) -> Json:
    return {key: each for key, each in value.items() if key != name}


def canonical(value: Json) -> bytes:
    return rfc8785.dumps(value)


def sha256(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def hash_of(value: Json) -> str:
    return sha256(canonical(value))


def to_base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def from_base64url(text: object, size: int, what: str) -> bytes:
    """Only the one spelling, so that no signature has a second form."""
    data = b""
    with suppress(ValueError):
        data = base64.urlsafe_b64decode(f"{text}==")
    require(len(data) == size and to_base64url(data) == text, f"{what} is not well formed")
    return data


class Key(NamedTuple):
    kid: str
    """Always computed from the key, and never taken from a label."""
    public: bytes

    @classmethod
    def of(cls, jwk: Json) -> Self:
        require((at(jwk, "kty"), at(jwk, "crv")) == ("OKP", "Ed25519"), "the key is not Ed25519")
        public = from_base64url(jwk.get("x"), 32, "the key")
        fields = canonical({name: jwk[name] for name in ("kty", "crv", "x")})
        return cls(to_base64url(hashlib.sha256(fields).digest()), public)

    def require_signed(self, value: Json) -> None:
        signature = from_base64url(value.get("sig"), 64, "its signature")
        require_signature(self.public, signature, without(value, "sig"))


def keys_in(jwks: Json) -> list[tuple[Key, Json]]:
    """A key set may also hold keys of other kinds."""
    require(isinstance(at(jwks, "keys"), list), "it has no list of keys")
    found = []
    for each in jwks["keys"]:
        with suppress(InvalidError):
            found.append((Key.of(each), each))
    return found


def require_signature(public: bytes, signature: bytes, value: Json) -> None:
    try:
        Ed25519PublicKey.from_public_bytes(public).verify(signature, canonical(value))
    except InvalidSignature as error:
        raise InvalidError("its signature does not hold") from error


class Instant(NamedTuple):
    """It orders as time does, however many digits its fraction has."""

    seconds: int
    fraction: str

    @classmethod
    def of(cls, text: str) -> Self:
        with suppress(ValueError):
            if found := _TIME.fullmatch(text):
                since = datetime.fromisoformat(found[1]) - datetime.min
                return cls(since.days * 86400 + since.seconds, (found[2] or "").rstrip("0"))
        raise InvalidError("it is not a time like 2026-10-25T15:18:03Z")

    def plus(self, seconds: int) -> "Instant":
        return Instant(self.seconds + seconds, self.fraction)
