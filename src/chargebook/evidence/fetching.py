"""GETs from addresses that a stranger may have chosen.

A name is resolved once. Every address that it has must be public, and the connection is made to
one of those very addresses, so a second answer cannot lead elsewhere. Each redirect starts afresh.
"""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx2

_MOST_CHARACTERS = 2048
_REDIRECTS = (301, 302, 303, 307, 308)
_NAT64, _UNICAST = ip_network("64:ff9b::/96"), ip_network("2000::/3")
# Tunnels, and ranges that only later releases of Python know to be special.
_SPECIAL = tuple(map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "2002::/16", "2001::/23")))


class FetchError(Exception):
    """A failed read. It is never taken for an empty answer."""


@dataclass(frozen=True, slots=True)
class Rules:
    most_bytes: int = 2**20
    seconds: float = 10
    """For all of it: resolving, redirects and the body."""
    redirects: int = 0
    stays_home: bool = False
    """Only port 443, and no redirect to another origin."""
    is_pinned: bool = False
    """The user chose the address. It may be private and, on loopback, plain http."""

    def allows(self, address: str) -> bool:
        if not (url := _parsed(address)) or url.userinfo or len(address) > _MOST_CHARACTERS:
            return False
        if url.scheme == "http":
            return self.is_pinned and url.host in ("localhost", "127.0.0.1", "::1")
        return url.scheme == "https" and not (self.stays_home and url.port)


WITNESS = Rules(is_pinned=True)
KEYS = Rules(redirects=1, stays_home=True)
POINTER = Rules(64 * 2**20, 60, redirects=5)
Fetch = Callable[[str, Rules], bytes]


def _parsed(address: str) -> httpx2.URL | None:
    with suppress(httpx2.InvalidURL, ValueError):
        if (url := httpx2.URL(address)).host and 0 < (
            443 if url.port is None else url.port
        ) < 2**16:
            return url.copy_with(port=None) if (url.scheme, url.port) == ("https", 443) else url
    return None


def origin_of(address: str) -> str | None:
    """Only of an https URL."""
    url = _parsed(address)
    return f"https://{url.netloc.decode()}" if url and url.scheme == "https" else None


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if address in _NAT64:
        address = IPv4Address(address.packed[-4:])
    is_unicast = address in _UNICAST if address.version == 6 else not address.is_multicast
    return is_unicast and address.is_global and not any(address in each for each in _SPECIAL)


async def _resolve(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(each[4][0]) for each in found))


@dataclass(frozen=True, slots=True)
class Fetcher:
    """It uses no proxy, cookie or credential, and undoes no compression."""

    resolve: Callable[[str], Awaitable[list[str]]] = _resolve
    transport: Callable[[], httpx2.AsyncBaseTransport] = httpx2.AsyncHTTPTransport

    def __call__(self, address: str, rules: Rules) -> bytes:
        # Unlike `asyncio.run`, closing the loop does not wait for a resolver that has hung.
        loop = asyncio.new_event_loop()
        try:
            return loop.run_until_complete(
                asyncio.wait_for(self._get(address, rules), rules.seconds)
            )
        except TimeoutError as error:
            raise FetchError(f"it took over {rules.seconds} seconds") from error
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError) as error:
            raise FetchError("it could not be reached or read") from error
        finally:
            loop.run_until_complete(loop.shutdown_asyncgens())
            loop.close()

    async def _get(self, address: str, rules: Rules) -> bytes:
        home = origin_of(address)
        for _ in range(rules.redirects + 1):
            if not rules.allows(address) or (rules.stays_home and origin_of(address) != home):
                raise FetchError("its address, or one that it redirects to, is not allowed")
            url = httpx2.URL(address)
            # A new pool each time, since one would share a connection between names on an address.
            async with (
                self.transport() as transport,
                aclosing(await self._send(transport, url, rules)) as response,
            ):
                if response.status_code == 200:
                    return await _body(response, rules.most_bytes)
                if response.status_code not in _REDIRECTS or "location" not in response.headers:
                    raise FetchError(f"it answered with status {response.status_code}")
                address = str(url.join(response.headers["location"]))
        raise FetchError("it redirects too often")

    async def _send(
        self, transport: httpx2.AsyncBaseTransport, url: httpx2.URL, rules: Rules
    ) -> httpx2.Response:
        name = url.raw_host.decode()
        addresses = await self.resolve(name)
        if not (rules.is_pinned or all(is_public(ip_address(each)) for each in addresses)):
            raise FetchError("its address is not public")
        headers = {"Host": url.netloc.decode(), "Accept-Encoding": "identity"}
        headers |= {"Accept": "application/json", "User-Agent": "chargebook"}
        # The certificate is checked against the name.
        more = {"sni_hostname": name, "timeout": {"connect": rules.seconds / 3}}
        for each in addresses:
            request = httpx2.Request(
                "GET", url.copy_with(host=each), headers=headers, extensions=more
            )
            with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
                return await transport.handle_async_request(request)
        raise FetchError("no secure connection could be made")


async def _body(response: httpx2.Response, most_bytes: int) -> bytes:
    data = bytearray()
    async for chunk in response.aiter_raw():
        data += chunk
        if len(data) > most_bytes:
            raise FetchError(f"it is over {most_bytes // 2**20} MB")
    return bytes(data)
