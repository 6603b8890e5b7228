"""Which connections the pool keeps, and what becomes of one that breaks.

aiohttp does the pooling and the parsing. Two subclasses add what it has no setting for. They use these private names
of aiohttp's, which is why its minor version is pinned: the connector's `_factory`, and the protocol's `_payload` and
`_reading_paused`. `pool.py` also uses a body's `_read_nowait` and `_buffer`. `tests/faults/test_http_framing.py`
exercises them.
"""

import asyncio
import re
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import aiohttp
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection
from aiohttp.http import HttpProcessingError
from aiohttp.tracing import Trace

from toolbridge.network.descriptors import Queue, is_shortage

MAX_IDLE = 64  # connections, over all servers. Past that, the one that has been idle longest is closed.
MAX_IDLE_AGE = 60  # seconds. Routers forget a quiet connection without telling either end.
AT_ONCE = 0.5  # seconds, on top of the connection's own round trips, within which a close counts as immediate

_END_OF_HEAD = b"\r\n\r\n"
_UNREADABLE_HEADER = re.compile(rb"[^:\s]+ [^:]*:|.*[\0\r]")  # a space in its name, or a stray control character


class PooledProtocol(ResponseHandler):
    """aiohttp's end of one connection, changed so that whatever arrived before a fault still counts."""

    def __init__(self, loop: asyncio.AbstractEventLoop, idle: dict["PooledProtocol", float]) -> None:
        super().__init__(loop)
        self._idle = idle
        self.server: object = None  # aiohttp's key for connections that can stand in for each other
        self.connect_seconds = 0.0
        self.has_replied = False  # a byte has arrived since the last request
        self.on_news: Callable[[], None] | None = None  # is called after each read, and when the connection ends

    def data_received(self, data: bytes) -> None:
        if self in self._idle:
            if data:  # nobody asked for this, and the next request would take it for its reply
                self.abort()
            return
        if data and not self.has_replied:
            self.has_replied = True
            data = self._take_head(data)
        super().data_received(data)
        if self in self._idle and self.should_close:  # the reply ended in this read, and more came after it
            self.abort()
        if data and self.on_news:
            self.on_news()

    def _take_head(self, data: bytes) -> bytes:
        """Parse the head of a first read by itself, and return the rest.

        aiohttp throws a whole read away if any of it is ill-formed, be it one odd header or a byte after the reply.
        """
        head, end, rest = data.partition(_END_OF_HEAD)
        if not end or b"\n\n" in head:  # the head is incomplete, or its lines end in bare line feeds
            return data
        status_line, *headers = head.split(b"\r\n")
        readable = [header for header in headers if not _UNREADABLE_HEADER.match(header)]
        super().data_received(b"\r\n".join([status_line, *readable]) + _END_OF_HEAD)
        return rest

    def set_exception(self, exc: BaseException, *cause: Any, **named: Any) -> None:
        """Pass a parser's error on to the body's reader, which aiohttp would leave waiting for ever."""
        if isinstance(exc, HttpProcessingError):
            if self._payload is not None and not self._payload.is_eof():
                self._payload.set_exception(exc)
            self.abort()
        super().set_exception(exc, *cause, **named)

    def resume_reading(self, resume_parser: bool = True) -> None:
        """aiohttp calls this for each chunk that is read, and runs its parser even if nothing was paused."""
        if self._reading_paused:
            super().resume_reading(resume_parser)

    def close(self) -> None:
        """Close at once. A polite close would first wait for the server to read the rest of the request."""
        self.abort()

    def abort(self) -> None:
        self._idle.pop(self, None)
        super().abort()

    def connection_lost(self, exc: BaseException | None) -> None:
        self._idle.pop(self, None)
        super().connection_lost(exc)
        if self.on_news:
            self.on_news()


@dataclass(slots=True)
class Attempt:
    """What one request wants of the connector, and the connection that it got."""

    new_connection: bool = False
    on_connected: Callable[[], None] | None = None
    protocol: PooledProtocol | None = None
    reused: bool = False
    connected_at: float = 0

    @property
    def connect_seconds(self) -> float:
        if self.protocol is None or self.reused:
            return 0
        return self.protocol.connect_seconds

    def met_stale_connection(self) -> bool:
        """Whether a failed request crossed the server's closing of an idle connection, and so was never worked on.

        Such a close arrives within a round trip. A later one may follow real work, which must not be done twice.
        """
        if self.protocol is None or not self.reused or self.protocol.has_replied:
            return False
        return time.monotonic() - self.connected_at < AT_ONCE + self.protocol.connect_seconds


# aiohttp passes nothing from a request's caller to its connector, but runs both in one task.
current_attempt: ContextVar[Attempt] = ContextVar("current_attempt")


class Connector(aiohttp.TCPConnector):
    """Any number of busy connections, and a bounded number of idle ones of a bounded age."""

    def __init__(self, new_socket: aiohttp.SocketFactoryType) -> None:
        super().__init__(limit=0, keepalive_timeout=MAX_IDLE_AGE, socket_factory=new_socket)
        # Oldest first, each with the wall clock's time. aiohttp's own clock stands still while a laptop sleeps.
        self._idle: dict[PooledProtocol, float] = {}
        self._factory = partial(PooledProtocol, asyncio.get_running_loop(), self._idle)  # type: ignore[assignment]
        self._waiting_for_sockets = Queue()

    async def connect(
        self, req: aiohttp.ClientRequest, traces: list[Trace], timeout: aiohttp.ClientTimeout
    ) -> Connection:
        attempt = current_attempt.get(None) or Attempt()
        if attempt.protocol is not None:
            raise aiohttp.ServerDisconnectedError  # aiohttp is trying a GET again, which is the caller's decision
        server = req.connection_key  # read now, because connecting through a proxy changes it
        self._close_old()
        if attempt.new_connection:
            self._close_idle(server)

        started_at = time.monotonic()
        try:
            connection = await super().connect(req, traces, timeout)
        except OSError as error:
            if not is_shortage(error):
                raise
            self._close_idle()
            await self._waiting_for_sockets.take_turn()
            connection = await super().connect(req, traces, timeout)

        protocol = attempt.protocol = cast(PooledProtocol, connection.protocol)
        attempt.connected_at = time.monotonic()
        attempt.reused = self._idle.pop(protocol, None) is not None
        if not attempt.reused:
            protocol.server = server
            protocol.connect_seconds = attempt.connected_at - started_at
        protocol.has_replied = False
        connection.add_callback(partial(self._keep, protocol))
        if attempt.on_connected:
            attempt.on_connected()
        return connection

    def _keep(self, protocol: PooledProtocol) -> None:
        """Note that a request is done with its connection, and hold the idle ones to their bound."""
        if protocol.should_close or not protocol.is_connected():
            return
        self._idle[protocol] = time.time()
        if len(self._idle) > MAX_IDLE:
            next(iter(self._idle)).abort()

    def _close_old(self) -> None:
        too_old = time.time() - MAX_IDLE_AGE
        for protocol, idle_since in list(self._idle.items()):
            if idle_since > too_old:
                break
            protocol.abort()

    def _close_idle(self, server: object = None) -> None:
        """Close the idle connections to one server, or to all."""
        for protocol in list(self._idle):
            if server is None or protocol.server == server:
                protocol.abort()
