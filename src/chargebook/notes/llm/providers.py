"""One question to an OpenAI-compatible endpoint or to Anthropic, through their own SDKs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Protocol
from urllib.parse import urlsplit

import anthropic
import openai

from chargebook.book.errors import ChargebookError
from chargebook.notes.llm.rates import Tokens

MOST_OUTPUT_TOKENS = 2048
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
    host: str

    def ask(self, instructions: str, question: str, schema: dict[str, Any]) -> Reply:
        """One attempt. Raises `CallError`."""


def connect(name: str, url: str | None) -> Provider:
    """`name` is `openai:MODEL` or `anthropic:MODEL`."""
    vendor, _, model = name.partition(":")
    vendor = vendor.lower()
    if vendor not in ("openai", "anthropic") or not model:
        raise ChargebookError("Name the language model as --llm openai:MODEL or anthropic:MODEL.")
    if url and not _is_plain(url):
        raise ChargebookError(
            "--llm-url is an http or https address with no password or query, such as "
            f"http://127.0.0.1:8080/v1. Put any key in {KEY_VARIABLE}."
        )
    vendors_variable = f"{vendor.upper()}_API_KEY"
    # The vendor's own key is never sent to another address.
    key = os.environ.get(KEY_VARIABLE) or ("unused" if url else os.environ.get(vendors_variable))
    if not key:
        raise ChargebookError(f"The language model needs {KEY_VARIABLE} or {vendors_variable}.")
    key = key.strip()
    if not (key.isascii() and key.isprintable()):
        raise ChargebookError("The language model's key has a character that no key can have.")
    return (_OpenAI if vendor == "openai" else _Anthropic)(model, url, key)


def _is_plain(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_address = bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:
        return False
    return has_address and parts.scheme in ("http", "https") and not ("@" in url or parts.query)


class _OpenAI:
    def __init__(self, model: str, url: str | None, key: str) -> None:
        self._client = openai.OpenAI(
            api_key=key, base_url=url, max_retries=0, timeout=_TIMEOUT_SECONDS
        )
        self.model, self.host, self._key = model, self._client.base_url.netloc.decode(), key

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
            if not (usage := reply.usage):
                return Reply(text, None)
            details = usage.prompt_tokens_details
            read, written = (
                int(getattr(details, name, None) or 0)
                for name in ("cached_tokens", "cache_write_tokens")
            )
            fresh = usage.prompt_tokens - read - written
            return Reply(text, Tokens(fresh, read, written, int(usage.completion_tokens)))


class _Anthropic:
    def __init__(self, model: str, url: str | None, key: str) -> None:
        # This SDK adds the /v1 that the other expects in its address.
        url = url and url.rstrip("/").removesuffix("/v1")
        self._client = anthropic.Anthropic(
            api_key=key, base_url=url, max_retries=0, timeout=_TIMEOUT_SECONDS
        )
        self.model, self.host, self._key = model, self._client.base_url.netloc.decode(), key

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
            usage = reply.usage
            return Reply(
                "".join(block.text for block in reply.content if block.type == "text"),
                Tokens(
                    int(usage.input_tokens),
                    int(usage.cache_read_input_tokens or 0),
                    int(usage.cache_creation_input_tokens or 0),
                    int(usage.output_tokens),
                ),
            )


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
