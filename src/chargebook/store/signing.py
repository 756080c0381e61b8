"""Ed25519 signatures on checkpoints, period statements and audit packs."""

import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from platformdirs import user_config_path

from chargebook.book.errors import ChargebookError
from chargebook.sources import small
from chargebook.store.log import BrokenError

Signed = dict[str, Any]
CHECKPOINT = "chargebook checkpoint 1"
_MOST_BYTES = 2**20


def key_path(given: Path | None) -> Path:
    return given or user_config_path("chargebook") / "signing-key.pem"


def private_key(path: Path | None) -> Ed25519PrivateKey:
    """Made on first use. It stays out of the store, where whoever rewrote the log could use it."""
    path = key_path(path)
    try:
        if not path.exists():
            _make_key(path)
        key = pem.load_pem_private_key(path.read_bytes(), None)
    except (OSError, ValueError, TypeError, UnsupportedAlgorithm) as error:
        raise ChargebookError(f"{path} cannot be used as a signing key: {error}") from error
    if not isinstance(key, Ed25519PrivateKey):
        raise ChargebookError(f"{path} is not an Ed25519 key.")
    return key


def _make_key(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    key = Ed25519PrivateKey.generate()
    with tempfile.NamedTemporaryFile(dir=path.parent) as file:
        file.write(key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption()))
        file.flush()
        os.fsync(file.fileno())
        # A link cannot replace a key that another process has just made.
        with suppress(FileExistsError):
            path.hardlink_to(file.name)


def written(key: Ed25519PublicKey) -> str:
    return key.public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo).decode()


def read_public_key(path: Path) -> Ed25519PublicKey:
    """From a PEM file, or from a checkpoint that is already trusted."""
    text = small.read_text(path, _MOST_BYTES)
    try:
        return _public_key(json.loads(text)["public_key"] if text.lstrip()[:1] == "{" else text)
    except (ValueError, KeyError, RecursionError) as error:
        raise ChargebookError(f"{path} holds no Ed25519 public key in PEM form.") from error


def _public_key(text: object) -> Ed25519PublicKey:
    with suppress(UnsupportedAlgorithm):
        if isinstance(key := pem.load_pem_public_key(str(text).encode()), Ed25519PublicKey):
            return key
    raise ValueError("not an Ed25519 key")


def read_checkpoint(path: Path) -> Signed:
    return checkpoint_in(small.read_text(path, _MOST_BYTES), str(path))


def checkpoint_in(text: str, name: str) -> Signed:
    with suppress(ValueError, RecursionError):
        if isinstance(found := json.loads(text), dict) and "signature" in found:
            return found
    raise ChargebookError(f"{name} is not a checkpoint.")


def _message(members: Signed) -> bytes:
    unsigned = {name: value for name, value in members.items() if name != "signature"}
    return json.dumps(unsigned, sort_keys=True, separators=(",", ":")).encode()


def sign(type_: str, members: Signed, key: Ed25519PrivateKey) -> Signed:
    """The type is signed too, so that one kind of statement cannot pass for another."""
    whole = {"type": type_, **members, "public_key": written(key.public_key())}
    return whole | {"signature": key.sign(_message(whole)).hex()}


def require_signed(type_: str, signed: Signed, pinned: Ed25519PublicKey | None) -> None:
    what = type_.removeprefix("chargebook ").rpartition(" ")[0]
    try:
        key = _public_key(signed.get("public_key"))
        key.verify(bytes.fromhex(str(signed.get("signature"))), _message(signed))
    except (ValueError, InvalidSignature) as error:
        raise BrokenError(None, f"The {what} does not match its signature.") from error
    if pinned and key != pinned:
        raise BrokenError(None, f"The {what} was signed with another key than the one given.")
    if signed.get("type") != type_:
        raise BrokenError(None, f"What was signed is no {what}.")
