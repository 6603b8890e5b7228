"""The connector for web pages. It shares nothing with the pool, whose requests go only where the user has said.

It resolves a host itself, requires every address to be public, and connects only to those. So a name that changes its
answer gains nothing. It always verifies certificates, and sends no cookie, key or client certificate. It follows no
redirect and decompresses nothing, since the exchange does both under its own rules.
"""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.http import HttpProcessingError
from yarl import URL

from toolbridge.model.pages import NoPage
from toolbridge.network.addresses import Address, is_public, own_addresses, parse_address
from toolbridge.network.pool import NetworkSettings
from toolbridge.network.proxies import UnusableProxy
from toolbridge.network.sockets import new_socket
from toolbridge.network.trust import Trust

_HEADERS = {
    "user-agent": "toolbridge",
    "accept": "text/html, text/markdown, text/plain, application/pdf, */*;q=0.5",
    "accept-encoding": "gzip, br, zstd",
}
_LONGEST_HEADER = 64 * 1024  # some sites' content-security-policy is far past aiohttp's default


@asynccontextmanager
async def get_page(url: str, settings: NetworkSettings, seconds: float) -> AsyncIterator[aiohttp.ClientResponse]:
    """Send one GET, and give its reply until `seconds` have passed. Any fault, in the body too, raises NoPage."""
    address = URL(url, encoded=True)
    _refuse_proxy(address, settings)
    try:
        async with asyncio.timeout(seconds):
            checked = await public_addresses(address.raw_host or "")
            tls = await asyncio.to_thread(_tls, settings.trust) if address.scheme == "https" else True
            async with (
                _session(checked, settings) as session,
                session.get(address, headers=_HEADERS, allow_redirects=False, ssl=tls) as reply,
            ):
                yield reply
    except TimeoutError:
        raise NoPage("url_not_accessible", "it took too long") from None
    except aiohttp.ClientConnectorCertificateError:
        raise NoPage("url_not_accessible", "its certificate was rejected") from None
    except aiohttp.ClientConnectorError:
        raise NoPage("url_not_accessible", "no connection could be made") from None
    except (aiohttp.ClientError, HttpProcessingError, OSError):
        raise NoPage("url_not_accessible", "its reply broke off, or is not HTTP") from None


async def public_addresses(host: str) -> list[Address]:
    """A host's addresses. If even one is not public, the host is refused."""
    try:
        addresses = await resolve(host)
    except (OSError, UnicodeError):
        raise NoPage("url_not_accessible", "its host was not found") from None
    own = await asyncio.to_thread(own_addresses)
    if not all(is_public(address, own) for address in addresses):
        raise NoPage("url_not_allowed", "its address is not public")
    return addresses


async def resolve(host: str) -> list[Address]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(parse_address(str(address[0])) for *_, address in found))


def _refuse_proxy(url: URL, settings: NetworkSettings) -> None:
    """A proxy would resolve the host anew, within its own network. Going around it might break the user's rules."""
    try:
        is_direct = settings.proxies.for_url(url) is None
    except UnusableProxy:
        is_direct = False
    if not is_direct:
        raise NoPage("unavailable", "the bridge is behind a proxy, where it cannot check a page's address")


def _tls(trust: Trust) -> ssl.SSLContext:
    """Of the user's TLS settings, only the choice of authorities applies to pages."""
    strict = Trust(
        authorities_file=trust.authorities_file,
        authorities_folder=trust.authorities_folder,
        extra_file=trust.extra_file,
        extra_folder=trust.extra_folder,
    )
    return strict.context_for("")


def _session(checked: list[Address], settings: NetworkSettings) -> aiohttp.ClientSession:
    """A session for one request, which can reach nothing but the `checked` addresses."""

    def checked_socket(to: tuple[Any, ...]) -> socket.socket:
        """aiohttp asks no resolver about a host that looks like an address, so each socket is checked too."""
        if parse_address(to[-1][0]) not in checked:
            raise OSError("that address was not checked")
        return new_socket(to, settings.listeners, settings.local_address)

    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(resolver=_Resolved(checked), socket_factory=checked_socket, force_close=True),
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
        timeout=aiohttp.ClientTimeout(),
        max_field_size=_LONGEST_HEADER,
    )


class _Resolved(AbstractResolver):
    """Gives aiohttp the addresses that were checked, so that it looks nothing up."""

    def __init__(self, addresses: list[Address]) -> None:
        self._addresses = addresses

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        return [
            ResolveResult(
                hostname=host,
                host=str(address),
                port=port,
                family=socket.AF_INET if address.version == 4 else socket.AF_INET6,
                proto=socket.IPPROTO_TCP,
                flags=socket.AI_NUMERICHOST,
            )
            for address in self._addresses
        ]

    async def close(self) -> None:
        pass
