"""Which account is read, at what address, and with which key."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from chargebook.book.addresses import is_loopback, is_plain
from chargebook.book.errors import ChargebookError

STRIPE = "https://api.stripe.com"
KEY_VARIABLES = ("STRIPE_API_KEY", "STRIPE_SECRET_KEY")


class PullError(ChargebookError):
    """The pull did not finish. The pages that it saved are kept."""


@dataclass(frozen=True, slots=True)
class Access:
    key: str = field(repr=False)
    api_base: str
    account: str | None


def access_to(api_base: str | None, account: str | None) -> Access:
    """A refusal never quotes what was given, which may be a key in the wrong place."""
    address = (api_base or STRIPE).rstrip("/").removesuffix("/v1")
    if not is_plain(address):
        raise PullError(f"--api-base is an address like {STRIPE}, with no password or query.")
    if urlsplit(address).scheme == "http" and not is_loopback(urlsplit(address).hostname):
        raise PullError("--api-base must be https unless it is on this machine: it gets the key.")
    if account is not None and not re.fullmatch(r"acct_\w+", account, re.ASCII):
        raise PullError("--account is a connected account's id, which starts with acct_.")
    return Access(_key(), address, account)


def _key() -> str:
    for name in KEY_VARIABLES:
        if key := os.environ.get(name, "").strip():
            if not (key.isascii() and key.isprintable()):
                raise PullError(f"{name} has a character that no key can have.")
            return key
    raise PullError("Set STRIPE_API_KEY to a Stripe key; a restricted, read-only one is enough.")
