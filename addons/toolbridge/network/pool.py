"""One pool of open connections for all of the bridge's own HTTP requests.

Opening a connection costs two or three round trips, and some clients, such as Codex, connect anew for each request. So
upstream connections belong to the process, and not to the client that caused them.

The pool speaks HTTP/1.1, one request at a time on each connection. Cancelling a request is then a real close, and a
reply that nobody reads holds its server back through TCP. It keeps no cookies, follows no redirect, decompresses
nothing and never sends a request twice by itself.
"""

import asyncio
import os
import ssl
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from http import HTTPStatus

import aiohttp
from aiohttp.http import HttpProcessingError
from aiohttp.streams import EMPTY_PAYLOAD
from yarl import URL

from toolbridge.model.errors import Code, Failure
from toolbridge.model.limits import MAX_EVENT, MB
from toolbridge.network.connections import Attempt, Connector, current_attempt
from toolbridge.network.descriptors import is_shortage, shortage_advice
from toolbridge.network.proxies import Proxies, UnusableProxy
from toolbridge.network.sockets import Listeners, new_socket
from toolbridge.network.trust import Trust

LINGER = 2  # seconds that the end of a finished reply's HTTP body may take, before its connection is given up
_SLICE = 128 * 1024  # bytes of a request that are written at a time
_LONGEST_HEADER, _MOST_HEADERS = 64 * 1024, 256
_DEFAULT_HEADERS = {"user-agent": "toolbridge", "accept-encoding": "identity"}
_PROXY_FIX = "Check its login, or set NO_PROXY."


class NoReply(Exception):
    """A request got no reply, or its reply broke off. The message is the reason, and holds no secret."""

    def __init__(self, reason: str, stale: bool = False) -> None:
        super().__init__(reason)
        self.stale = stale  # its reused connection was already being closed, so it is safe to send it again


@dataclass(frozen=True, slots=True)
class NetworkSettings:
    """How the pool reaches servers."""

    proxies: Proxies = field(default_factory=Proxies)
    trust: Trust = field(default_factory=Trust)
    listeners: Listeners = tuple  # gives the bridge's own addresses, which the pool never connects to
    local_address: str | None = None  # to connect from


class Reply:
    """A reply whose head has arrived. Whoever has one must end it, with `release` or `cancel`."""

    def __init__(self, response: aiohttp.ClientResponse, attempt: Attempt) -> None:
        self._response = response
        self._protocol = attempt.protocol
        self.status = response.status
        self.reused = attempt.reused
        self.connect_seconds = attempt.connect_seconds
        self.headers: dict[str, str] = {}  # with lower-case names. Latin-1 takes their bytes to text and back.
        for raw_name, raw_value in response.raw_headers:
            name, value = raw_name.decode("latin-1").lower(), raw_value.decode("latin-1")
            self.headers[name] = f"{self.headers[name]}, {value}" if name in self.headers else value

    async def read(self) -> bytes:
        """All of the body that has arrived since the last read, or no bytes at its end."""
        body = self._response.content
        if body is EMPTY_PAYLOAD:
            return b""
        _join_chunks(body)
        try:
            return await body.readany()
        except (aiohttp.ClientError, HttpProcessingError, OSError) as error:
            # aiohttp's public reads raise at once, and lose what came before the fault. That may be a whole answer.
            before_the_fault = body._read_nowait(-1)
            if before_the_fault:
                return before_the_fault
            raise NoReply(_reason(error)) from None

    async def follow(self, take: Callable[[bytes], bool]) -> None:
        """Give `take` each piece of the body from within the read that brings it, for as long as it returns True.

        That spares each token of a stream a turn of the event loop. The body's end, or its fault, is left for `read`.
        """
        body, protocol = self._response.content, self._protocol
        if protocol is None or body.is_eof():
            return  # the connection may be another request's by now
        stopped = asyncio.get_running_loop().create_future()

        def pass_on() -> None:
            wants_more = not stopped.done()
            while wants_more and body._buffer and not body.exception():
                _join_chunks(body)
                wants_more = take(body.read_nowait())
            if not wants_more or body.exception() or body.is_eof():
                protocol.on_news = None
                if not stopped.done():
                    stopped.set_result(None)

        protocol.on_news = pass_on
        try:
            pass_on()
            await stopped
        finally:
            if protocol.on_news is pass_on:
                protocol.on_news = None

    def release(self) -> None:
        """Return the connection to the pool as soon as the HTTP body ends, which may be just after its last event."""
        body = self._response.content
        if not body.is_eof():  # aiohttp returns the connection by itself at the end, even if nobody reads
            timer = asyncio.get_running_loop().call_later(LINGER, self.cancel)
            body.on_eof(timer.cancel)

    def cancel(self) -> None:
        """Close the connection at once, unless the whole reply has already arrived."""
        self._response.close()


class Pool:
    """It belongs to the event loop that first uses it, until it is closed."""

    def __init__(self, settings: NetworkSettings | None = None) -> None:
        self.settings = settings or NetworkSettings()  # a change applies from the next request on
        self._session: aiohttp.ClientSession | None = None

    async def open(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: bytes = b"",
        *,
        new_connection: bool = False,
        on_connected: Callable[[], None] | None = None,
    ) -> Reply:
        """Send a request, and wait for the head of its reply. `headers` have lower-case names.

        There is no time limit: cancel it to give up. It raises `NoReply`, or `Failure` if the process has no socket
        to spare, which is no fault of the server's.
        """
        sent = _DEFAULT_HEADERS | {name: _for_aiohttp(value) for name, value in headers.items()}
        if body:
            sent["content-length"] = str(len(body))
        attempt = Attempt(new_connection, on_connected)
        token = current_attempt.set(attempt)
        try:
            address = _parse(url)
            proxy = self._proxy_for(address)
            response = await self._open_session().request(
                method,
                address,
                headers=sent,
                data=_in_slices(body) if len(body) > _SLICE else (body or None),
                allow_redirects=False,
                proxy=proxy,
                ssl=self._tls_for(address, proxy),
            )
        except (aiohttp.ClientError, OSError, UnusableProxy) as error:
            if is_shortage(error):
                # Closing the client's connection frees a socket for a request that is waiting for one.
                raise Failure(Code.too_many_connections, shortage_advice(), headers={"connection": "close"}) from None
            raise NoReply(_reason(error), attempt.met_stale_connection()) from None
        except ValueError:
            raise NoReply("its URL or one of its headers holds a character that HTTP cannot carry") from None
        finally:
            current_attempt.reset(token)
            attempt.on_connected = None  # a new connection keeps a copy of the context, and would keep the caller
        if proxy and response.status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:  # a plain request has no tunnel
            response.close()
            raise NoReply(f"the proxy refused the request with the status 407. {_PROXY_FIX}")
        return Reply(response, attempt)

    async def fetch(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes = b"", *, new_connection: bool = True
    ) -> tuple[int, bytes]:
        """The status and whole body of one reply. A new connection is the default, since it cannot be a stale one."""
        reply = await self.open(method, url, headers, body, new_connection=new_connection)
        received = bytearray()
        try:
            while data := await reply.read():
                received += data
                if len(received) > MAX_EVENT:
                    raise NoReply(f"its reply is larger than {MAX_EVENT // MB} MB")
        finally:
            reply.cancel()
        return reply.status, bytes(received)

    async def warm_up(self, url: str) -> None:
        """Open a connection that a later request can use. It sends no request, and leaves any fault to that one."""
        with suppress(aiohttp.ClientError, OSError, ValueError, UnusableProxy):
            address = _parse(url)
            proxy = self._proxy_for(address)
            session, loop = self._open_session(), asyncio.get_running_loop()
            unsent = aiohttp.ClientRequest("GET", address, loop=loop, proxy=proxy, ssl=self._tls_for(address, proxy))
            assert session.connector
            connection = await session.connector.connect(unsent, [], session.timeout)
            connection.release()

    async def close(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()

    def _open_session(self) -> aiohttp.ClientSession:
        if self._session is None:
            self._session = aiohttp.ClientSession(
                connector=Connector(lambda to: new_socket(to, self.settings.listeners, self.settings.local_address)),
                cookie_jar=aiohttp.DummyCookieJar(),
                auto_decompress=False,
                timeout=aiohttp.ClientTimeout(),
                max_field_size=_LONGEST_HEADER,
                max_headers=_MOST_HEADERS,
            )
        return self._session

    def _proxy_for(self, address: URL) -> URL | None:
        """The proxy for an address, if any, with its login spelled so that it leaves as UTF-8.

        aiohttp would write the login as Latin-1, where mitmproxy writes UTF-8.
        """
        proxy = self.settings.proxies.for_url(address)
        if proxy is None or not proxy.user:
            return proxy
        user, password = (text.encode().decode("latin-1") for text in (proxy.user, proxy.password or ""))
        return proxy.with_user(user).with_password(password)

    def _tls_for(self, address: URL, proxy: URL | None) -> ssl.SSLContext | bool:
        if address.scheme == "https" or (proxy and proxy.scheme == "https"):
            return self.settings.trust.context_for(address.host or "")
        return True  # aiohttp's default, which a plain request does not use. Loading authorities takes time.


def _join_chunks(body: aiohttp.StreamReader) -> None:
    """Make the waiting HTTP chunks into one. Each event is a chunk, and aiohttp would read them one by one."""
    chunks = body._buffer
    if len(chunks) > 1:
        joined = b"".join(chunks)
        chunks.clear()
        chunks.append(joined)


@lru_cache(maxsize=64)
def _parse(url: str) -> URL:
    """The URL as it is written. Quoting it anew could change a signed query."""
    return URL(url, encoded=url.isascii())


async def _in_slices(body: bytes) -> AsyncIterator[memoryview]:
    """Written whole, a long body would be copied, and all of it encrypted, before its first byte could leave."""
    whole = memoryview(body)
    for start in range(0, len(body), _SLICE):
        yield whole[start : start + _SLICE]


def _for_aiohttp(value: str) -> str:
    """aiohttp writes headers as UTF-8. This undoes Latin-1, so that a client's UTF-8 bytes leave as they came."""
    if value.isascii():
        return value
    try:
        return value.encode("latin-1").decode()
    except UnicodeError:
        return value


def _reason(error: Exception) -> str:
    """Why a request failed, in words that complete "no reply from URL: ".

    aiohttp's own messages quote URLs, which may hold a key or a proxy's password.
    """
    match error:
        case aiohttp.ClientConnectorCertificateError():
            problem = getattr(error.certificate_error, "verify_message", "it is not valid").rstrip(".")
            fix = "To trust a private authority, name its certificate's file in SSL_CERT_FILE."
            return f"the certificate of {error.host} was rejected: {problem}. {fix}"
        case aiohttp.ClientHttpProxyError():
            return f"the proxy refused the tunnel with the status {error.status}. {_PROXY_FIX}"
        case aiohttp.ClientProxyConnectionError():
            return f"the proxy at {error.host}:{error.port} cannot be reached: {_system_reason(error.os_error)}"
        case aiohttp.ClientConnectorError():
            return _system_reason(error.os_error)
        case aiohttp.ClientResponseError() | HttpProcessingError():
            return "its reply is not well-formed HTTP/1.1"
        case aiohttp.InvalidURL():
            return "that is not a valid URL"
        case UnusableProxy():
            return str(error)
        case OSError():
            return _system_reason(error)
    return "it closed the connection"


def _system_reason(error: OSError) -> str:
    """What the system or OpenSSL says went wrong. asyncio words every failed connect as "Connect call failed"."""
    words = error.strerror or str(error)
    if error.errno and "Connect call failed" in words:
        return os.strerror(error.errno)
    if "request body" in words:  # aiohttp quotes the URL when it cannot write
        return "it closed the connection"
    return words or "it closed the connection"
