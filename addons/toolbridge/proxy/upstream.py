"""The bridge's own connections to upstreams.

They speak HTTP/1.1, one request at a time: cancelling is then a real close, and a slow client holds the upstream back
through TCP. mitmproxy's pool is not used, because it remembers a failed connection for as long as the client's lasts.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import cast
from urllib.parse import urlsplit

import httptools
from h11._readers import ChunkedReader
from mitmproxy import http
from mitmproxy.connection import Server
from mitmproxy.proxy import commands, events, layer, tunnel
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layers import tls
from mitmproxy.proxy.layers.http import (
    ErrorCode,
    GetHttpConnection,
    Http1Client,
    ReceiveHttp,
    RequestData,
    RequestEndOfMessage,
    RequestHeaders,
    ResponseData,
    ResponseEndOfMessage,
    ResponseProtocolError,
)
from mitmproxy.proxy.layers.http._upstream_proxy import HttpUpstreamProxy

from toolbridge.exchange.commands import Headers


@dataclass(eq=False, repr=False)
class Dial(GetHttpConnection):
    """Send `request`, over an idle connection or a new one. Its reply comes to `stream_id`."""

    blocking = False
    request: http.Request | None = None  # holds the key, so it is let go once sent
    stream_id: int = 0
    on_connected: Callable[[float], None] | None = None
    connection: "UpstreamConnection | None" = None

    __hash__ = object.__hash__
    __eq__ = object.__eq__

    def __repr__(self) -> str:
        return f"Dial({self.address})"


class SendCall(events.Event):
    """An idle connection has a new call."""


@lru_cache(maxsize=64)
def _split(address: str) -> tuple[bool, str, int, str, str]:
    url = urlsplit(address)
    secure = url.scheme == "https"
    return secure, url.hostname or "", url.port or (443 if secure else 80), url.netloc, address.partition(url.netloc)[2]


def dial(address: str, headers: Headers, body: bytes, context: Context) -> Dial:
    secure, host, port, authority, path = _split(address)
    fields = {"host": authority, **headers, "content-length": str(len(body))}
    encoded = tuple((name.encode("latin-1"), value.encode("latin-1")) for name, value in fields.items())
    scheme, now = b"https" if secure else b"http", time.time()
    request = http.Request(host, port, b"POST", scheme, b"", path.encode(), b"HTTP/1.1", encoded, body, None, now, now)
    return Dial((host, port), secure, context.server.via, request=request)


class Dechunker:
    """One read holds hundreds of chunks when a model is fast. llhttp takes them all in one call."""

    def __init__(self) -> None:
        self.complete = False
        self._chunks: list[bytes] = []
        self.on_body = self._chunks.append
        self._parser = httptools.HttpResponseParser(self)
        self._parser.feed_data(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n")

    def on_message_complete(self) -> None:
        self.complete = True

    def feed(self, data: bytes | bytearray) -> tuple[bytes, str | None]:
        """The body's bytes, and what was wrong after them, if anything."""
        error = None
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserError as problem:
            error = f"HTTP/1 protocol error: {problem}"
        body = b"".join(self._chunks)
        self._chunks.clear()
        return body, error


class UpstreamConnection(Http1Client):
    def __init__(self, context: Context, socket: Server) -> None:
        super().__init__(context)
        self.socket = socket  # the TCP connection, which is the next proxy's in upstream mode
        self.call: Dial | None = None  # while someone waits for the reply
        self._dechunker: Dechunker | None = None

    @classmethod
    def stack(cls, call: Dial, context: Context) -> tuple[layer.Layer, "UpstreamConnection"]:
        """The outermost layer of a new connection, and the innermost."""
        server = context.server = Server(address=call.address, via=call.via)
        stack = HttpUpstreamProxy.make(context, send_connect=True) if call.via else tunnel.LayerStack()
        socket = cast(Server, cast(tunnel.TunnelLayer, stack[0]).tunnel_connection) if call.via else server
        if call.tls:
            server.sni, server.alpn_offers = call.address[0], [b"http/1.1"]
            stack /= tls.ServerTLSLayer(context)
        connection = cls(context, socket)
        stack /= connection
        return stack[0], connection

    @property
    def idle(self) -> bool:
        return (
            self.conn.connected and self.socket.connected and self.stream_id is None and self.state == self.read_headers
        )

    @property
    def gone(self) -> bool:
        """No further event can come from it."""
        return bool(self.socket.timestamp_end or (self.socket.error and not self.socket.timestamp_tcp_setup))

    def _handle_event(self, event: events.Event) -> layer.CommandGenerator[None]:
        if isinstance(event, (events.Start, SendCall)):
            return self._send()
        return super()._handle_event(event)

    def _send(self) -> layer.CommandGenerator[None]:
        if not self.conn.connected:
            error = yield commands.OpenConnection(self.conn)
            self.state = self.done if error else self.read_headers
            if error and self.call:
                yield ReceiveHttp(ResponseProtocolError(self.call.stream_id, error, ErrorCode.CONNECT_FAILED))
            if error:
                return
        if (call := self.call) and call.request and call.on_connected:
            request, call.request, self._dechunker = call.request, None, None
            call.on_connected(time.monotonic())
            yield from self.send(RequestHeaders(call.stream_id, request, end_stream=False))
            yield from self.send(RequestData(call.stream_id, request.raw_content or b""))
            yield from self.send(RequestEndOfMessage(call.stream_id))
            request.data.content = None

    def read_body(self, event: events.Event) -> layer.CommandGenerator[None]:
        assert self.stream_id is not None
        if self._dechunker is None and isinstance(self.body_reader, ChunkedReader):
            self._dechunker = Dechunker()
        if self._dechunker is None or not isinstance(event, events.DataReceived):
            yield from super().read_body(event)
            return
        data, error = self._dechunker.feed(self.buf.maybe_extract_at_most(len(self.buf)) or b"")
        if data:
            yield ReceiveHttp(ResponseData(self.stream_id, data))
        if error:
            self.state = self.done
            yield commands.CloseConnection(self.conn)
            yield ReceiveHttp(ResponseProtocolError(self.stream_id, error, ErrorCode.GENERIC_SERVER_ERROR))
        elif self._dechunker.complete:
            yield ReceiveHttp(ResponseEndOfMessage(self.stream_id))
            yield from self.mark_done(response=True)
