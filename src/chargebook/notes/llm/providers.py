"""One question to an OpenAI-compatible endpoint or to Anthropic, through their own SDKs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Protocol

import anthropic
import openai

from chargebook.book.addresses import is_plain
from chargebook.book.errors import ChargebookError
from chargebook.notes.llm.rates import Tokens

MOST_OUTPUT_TOKENS = 4096
"""An answer takes under a hundred, but some models think first."""
KEY_VARIABLE = "CHARGEBOOK_LLM_KEY"
_TIMEOUT_SECONDS = 120


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    tokens: Tokens | None
    """None where the endpoint does not count them."""


class CallError(Exception):
    """`status` is None where no HTTP answer came."""

    def __init__(self, reason: str, status: int | None = None, retry_after: str = "") -> None:
        super().__init__(reason)
        self.status, self.retry_after = status, retry_after


class Provider(Protocol):
    model: str
    address: str

    def ask(self, instructions: str, question: str, schema: dict[str, Any]) -> Reply:
        """One attempt. Raises `CallError`."""


def connect(name: str, url: str | None) -> Provider:
    """`name` is `openai:MODEL` or `anthropic:MODEL`."""
    vendor, _, model = name.partition(":")
    vendor = vendor.lower()
    if vendor not in ("openai", "anthropic") or not model:
        raise ChargebookError("Name the language model as --llm openai:MODEL or anthropic:MODEL.")
    if url and not is_plain(url):
        raise ChargebookError(
            "--llm-url is an http or https address with no password or query, such as "
            f"http://127.0.0.1:8080/v1. Put any key in {KEY_VARIABLE}."
        )
    vendors_variable = f"{vendor.upper()}_API_KEY"
    # The vendor's own key is never sent to another address.
    key = os.environ.get(KEY_VARIABLE) or ("unused" if url else os.environ.get(vendors_variable))
    if not (key := (key or "").strip()):
        raise ChargebookError(f"The language model needs {KEY_VARIABLE} or {vendors_variable}.")
    if not (key.isascii() and key.isprintable()):
        raise ChargebookError("The language model's key has a character that no key can have.")
    return (_OpenAI if vendor == "openai" else _Anthropic)(model, url, key)


class _OpenAI:
    def __init__(self, model: str, url: str | None, key: str) -> None:
        self._client = openai.OpenAI(
            api_key=key, base_url=url, max_retries=0, timeout=_TIMEOUT_SECONDS
        )
        self.model, self.address, self._key = model, str(self._client.base_url), key

    def ask(self, instructions: str, question: str, schema: dict[str, Any]) -> Reply:
        with _translated(openai, self._key):
            reply = self._client.chat.completions.create(
                model=self.model,
                max_completion_tokens=MOST_OUTPUT_TOKENS,
                messages=[
                    {"role": "system", "content": instructions},
                    {"role": "user", "content": question},
                ],
                response_format={
                    "type": "json_schema",
                    "json_schema": {"name": "answer", "schema": schema, "strict": True},
                },
            )
            text = "".join(each.message.content or "" for each in reply.choices)
            total, output = _counts(reply.usage, "prompt_tokens", "completion_tokens")
            details = getattr(reply.usage, "prompt_tokens_details", None)
            read, written = _counts(details, "cached_tokens", "cache_write_tokens", absent=0)
            return Reply(text, _tokens(total - read - written, read, written, output))


class _Anthropic:
    def __init__(self, model: str, url: str | None, key: str) -> None:
        # This SDK adds the /v1 that the other expects in its address.
        url = url and url.rstrip("/").removesuffix("/v1")
        self._client = anthropic.Anthropic(
            api_key=key, base_url=url, max_retries=0, timeout=_TIMEOUT_SECONDS
        )
        self.model, self.address, self._key = model, str(self._client.base_url), key

    def ask(self, instructions: str, question: str, schema: dict[str, Any]) -> Reply:
        with _translated(anthropic, self._key):
            reply = self._client.messages.create(
                model=self.model,
                max_tokens=MOST_OUTPUT_TOKENS,
                system=[
                    {"type": "text", "text": instructions, "cache_control": {"type": "ephemeral"}}
                ],
                messages=[{"role": "user", "content": question}],
                output_config={"format": {"type": "json_schema", "schema": schema}},
            )
            text = "".join(block.text for block in reply.content if block.type == "text")
            fresh, output = _counts(reply.usage, "input_tokens", "output_tokens")
            cached = ("cache_read_input_tokens", "cache_creation_input_tokens")
            return Reply(text, _tokens(fresh, *_counts(reply.usage, *cached, absent=0), output))


def _counts(usage: object, *names: str, absent: int = -1) -> list[int]:
    given = (getattr(usage, name, None) for name in names)
    return [count if isinstance(count, int) else absent for count in given]


def _tokens(*counts: int) -> Tokens | None:
    """An answer is kept even if its counts are missing or make no sense."""
    return Tokens(*counts) if min(counts) >= 0 else None


@contextmanager
def _translated(sdk: ModuleType, key: str) -> Iterator[None]:
    """The SDK's exception is left behind, since it holds the request and so the key."""
    try:
        yield
    except sdk.APIStatusError as error:
        # A refusal of the key may quote part of it.
        said = "the key was refused" if error.status_code in (401, 403) else error.response.text
        reason = f"HTTP {error.status_code}: {said.replace(key, '[key]')[:300]}"
        wait = error.response.headers.get("retry-after", "")
        raise CallError(reason, error.status_code, wait) from None
    except sdk.APITimeoutError:
        raise CallError(f"no answer came in {_TIMEOUT_SECONDS} seconds") from None
    except sdk.APIConnectionError:
        raise CallError("it could not be reached") from None
    # The SDKs do not validate a reply, so a page that is no API's fails when it is first used.
    except (sdk.APIError, AttributeError, TypeError, ValueError):
        raise CallError("its answer is not in the API's format") from None
