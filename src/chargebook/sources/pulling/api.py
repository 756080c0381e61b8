"""Pages of Stripe's lists, through its own SDK, asked for again while a fault may pass."""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from time import sleep
from typing import Any
from urllib.parse import urlsplit

import requests
import stripe
import tenacity

from chargebook.book.addresses import is_loopback
from chargebook.sources.pulling import objects
from chargebook.sources.pulling.access import Access, PullError

PAGE_SIZE = 100
MOST_ATTEMPTS = 7
LONGEST_WAIT_SECONDS = 120
_TIMEOUT_SECONDS = 60
_ANY_KEY = re.compile(r"\b[spr]k_(live|test)_[\w*]*")
_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Page:
    objects: list[objects.Object]
    has_more: bool


class _PassingError(Exception):
    def __init__(self, reason: str, retry_after: str = "") -> None:
        super().__init__(reason)
        self.wait_seconds = int(retry_after) if re.fullmatch("[0-9]{1,9}", retry_after) else 0


class Api:
    def __init__(self, access: Access) -> None:
        stripe.enable_telemetry = False
        self._access = access
        self._answer: requests.Response | None = None
        self._session = requests.Session()
        self._session.max_redirects = 0
        # A proxy would carry a plain request, and so the key, off this machine.
        self._session.trust_env = not is_loopback(urlsplit(access.api_base).hostname)
        self._session.hooks["response"].append(self._remember)
        self._client = stripe.StripeClient(
            access.key,
            stripe_account=access.account,
            base_addresses={"api": access.api_base},
            max_network_retries=0,
            http_client=stripe.RequestsClient(timeout=_TIMEOUT_SECONDS, session=self._session),
        )

    def close(self) -> None:
        self._session.close()

    def pages(self, kind: str, filters: dict[str, Any], after: str | None) -> Iterator[Page]:
        """The rest of the list of one kind of object. Raises `PullError`."""
        path, cursors = f"/v1/{kind}s", {after}
        while True:
            page = _page(self._get(path, {**filters, "starting_after": after}), kind)
            if page is None:
                raise PullError(f"The answer from {self._access.api_base}{path} is not its list.")
            ids = [each["id"] for each in page.objects]
            if cursors.intersection(ids) or (page.has_more and not ids):
                raise PullError(f"The list at {self._access.api_base}{path} does not advance.")
            yield page
            if not page.has_more:
                return
            cursors.add(after := ids[-1])

    def _get(self, path: str, query: dict[str, Any]) -> str:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_PassingError),
            stop=tenacity.stop_after_attempt(MOST_ATTEMPTS),
            wait=_wait_seconds,
            before_sleep=_announce,
            sleep=sleep,
            reraise=True,
        )
        try:
            return retrying(self._get_once, path, query)
        except _PassingError as error:
            raise PullError(f"{error}, after {MOST_ATTEMPTS} attempts. Try later.") from None

    def _get_once(self, path: str, query: dict[str, Any]) -> str:
        """The SDK's exception is left behind, since it can hold the key or a whole page."""
        self._answer = None
        try:
            # The typed calls would turn exchange rates into floats.
            return str(self._client.raw_request("get", path, limit=PAGE_SIZE, **query).body)
        except stripe.APIConnectionError as error:
            raise self._unreached(error.__cause__) from None
        # The SDK trips over an error that is JSON but not in Stripe's form, such as a gateway's.
        except (stripe.StripeError, AttributeError, TypeError) as error:
            if self._answer is None:
                raise
            raise self._refused(path, self._answer, error) from None

    def _remember(self, answer: requests.Response, **_: Any) -> None:
        """The SDK drops Retry-After from any error that is not in Stripe's form."""
        self._answer = answer

    def _unreached(self, cause: BaseException | None) -> Exception:
        address = self._access.api_base
        if isinstance(cause, requests.exceptions.SSLError):
            return PullError(f"No trusted, secure connection could be made to {address}.")
        if isinstance(cause, requests.TooManyRedirects):
            return PullError(f"{address} redirects elsewhere, which Stripe's API does not do.")
        return _PassingError(f"No whole answer came from {address}")

    def _refused(self, path: str, answer: requests.Response, error: Exception) -> Exception:
        status = answer.status_code
        if status == 429 or status >= 500:
            retry_after = answer.headers.get("Retry-After", "")
            return _PassingError(f"Stripe answered HTTP {status}", retry_after)
        if status == 401:
            return PullError("Stripe refused the key (HTTP 401). Check STRIPE_API_KEY.")
        if status == 403:
            account = self._access.account
            return PullError(
                f"The key may not read {path} (HTTP 403). A restricted key needs Read on "
                "Disputes, Balance and Balance transaction sources"
                + (f", and access to {account}." if account else ".")
            )
        if isinstance(error, stripe.InvalidRequestError):
            said = _ANY_KEY.sub("[key]", str(error).replace(self._access.key, "[key]"))
            return PullError(f"Stripe refused {path} (HTTP {status}): {said[:300]}")
        address = self._access.api_base + path
        return PullError(f"The answer from {address} is not its list (HTTP {status}).")


def _page(body: str, kind: str) -> Page | None:
    with suppress(ValueError):
        match objects.parsed(body):
            case {"object": "list", "data": list(data), "has_more": bool(has_more)}:
                if all(_is_one(kind, each) for each in data):
                    return Page(data, has_more)
    return None


def _is_one(kind: str, value: object) -> bool:
    match value:
        case {"object": str(found), "id": str(id_)}:
            return found == kind and bool(id_) and id_.isprintable()
    return False


def _fault(state: tenacity.RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def _wait_seconds(state: tenacity.RetryCallState) -> float:
    fault = _fault(state)
    asked = fault.wait_seconds if isinstance(fault, _PassingError) else 0
    if asked > LONGEST_WAIT_SECONDS:
        raise PullError(f"{fault} and asks for a wait of {asked:,} seconds. Try after that.")
    return max(asked, tenacity.wait_exponential()(state))


def _announce(state: tenacity.RetryCallState) -> None:
    _log.warning("%s; trying again in %g s.", _fault(state), state.upcoming_sleep)
