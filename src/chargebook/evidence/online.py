"""Asks the witness what it has seen of a log, and the operator's origin for its keys."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode

from chargebook.evidence import fetching, shapes
from chargebook.evidence.checks import require_witnessed, usable, witness_keys
from chargebook.evidence.fetching import Fetch, FetchError
from chargebook.evidence.primitives import InvalidError, Json, keys_in, parse, require, text_at
from chargebook.evidence.records import Log, identity_of
from chargebook.evidence.trust import Pins

_MOST_PAGES = 10_000
LIST, WITNESS_KEYS, OPERATOR_KEYS = "witness_list", "witness_keys", "operator_keys"


@dataclass(slots=True)
class Online:
    receipts: list[shapes.Receipt] = field(default_factory=list)
    unverified: list[shapes.Receipt] = field(default_factory=list)
    has_forgery: bool = False
    is_whole: bool = False
    """The list was read to its end, and all of it is verified receipts of this log."""
    served_kids: set[str] | None = None
    failures: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def reading(self, what: str) -> Iterator[None]:
        try:
            yield
        except (FetchError, InvalidError) as error:
            self.failures[what] = str(error)


def read(log: Log, pins: Pins, fetch: Fetch) -> Online:
    online, listed = Online(), list[Json]()
    with online.reading(LIST):
        for page in _pages(log, pins, fetch):
            listed += page
    own = [each for each in listed if identity_of(each) == log.identity]
    # A key in the bundle is its author's word, so it vouches for nothing that is listed.
    keys = dict(pins.keys)
    if any(text_at(each, "public_key_id") not in keys for each in own):
        with online.reading(WITNESS_KEYS):
            served = parse(fetch(f"{pins.witness}/v5/keys", fetching.WITNESS))
            keys = usable(witness_keys(served)) | keys
    for each in own:
        try:
            receipt = shapes.conforming(shapes.Receipt, each)
            if key := keys.get(receipt["public_key_id"]):
                require_witnessed(receipt, key)
            (online.receipts if key else online.unverified).append(receipt)
        except InvalidError:
            online.has_forgery = True
    online.is_whole = LIST not in online.failures and len(online.receipts) == len(listed)
    if uri := log.records[0].get("jwks_uri"):
        with online.reading(OPERATOR_KEYS):
            online.served_kids = {key.kid for key, _ in keys_in(parse(fetch(uri, fetching.KEYS)))}
    return online


def _pages(log: Log, pins: Pins, fetch: Fetch) -> Iterator[list[Json]]:
    asked, followed = dict(zip(("kid", "session_id"), log.identity, strict=True)), set()
    for _ in range(_MOST_PAGES):
        url = f"{pins.witness}/v1/witness/checkpoints?{urlencode(asked, quote_via=quote)}"
        page = shapes.conforming(shapes.Listing, parse(fetch(url, fetching.WITNESS)))
        yield page["receipts"]
        if "next_after" not in page:
            return
        require(page["next_after"] not in followed, "its pages go round in a circle")
        followed.add(page["next_after"])
        asked["after"] = page["next_after"]
    raise FetchError(f"it has over {_MOST_PAGES:,} pages")
