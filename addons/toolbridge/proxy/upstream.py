"""The bridge's own connections to upstreams.

They speak HTTP/1.1, one request at a time: cancelling is then a real close, and a slow client holds the upstream back
through TCP. mitmproxy's pool is not used, because it remembers a failed connection for as long as the client's lasts.
"""

import asyncio
import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Protocol, cast
from urllib.parse import urlsplit

import httptools
from h11._readers import ChunkedReader
from mitmproxy.connection import Server
from mitmproxy.net.http import http1
from mitmproxy.proxy import commands, events, layer, tunnel
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layers import tls
from mitmproxy.proxy.layers.http import (
    ErrorCode,
    GetHttpConnection,
    HttpEvent,
    ReceiveHttp,
    ResponseEndOfMessage,
    ResponseProtocolError,
)
from mitmproxy.proxy.layers.http._upstream_proxy import HttpUpstreamProxy
from mitmproxy.proxy.server import ConnectionHandler

from toolbridge.exchange.commands import Headers
from toolbridge.model.limits import MAX_REQUEST, MB
from toolbridge.proxy.http1 import FromServer
from toolbridge.proxy.http_objects import POST, new_message, write_headers

_INTERIM = re.compile(rb"HTTP/1\.[01] 1(?!01)\d\d\b")  # such as a CDN's 103, which mitmproxy takes for the reply
_LONGEST_HEAD = MB
SMALL_WRITE = 65536  # up to here, copying two writes into one costs less than a second packet


class Caller(Protocol):
    def connected(self) -> None: ...

    def take(self, call_id: int, data: bytes) -> list[commands.Command]: ...


class Dial(GetHttpConnection):
    """Send `request`, over an idle connection or a new one. Its reply comes to `stream_id`."""

    blocking = False
    __hash__ = object.__hash__
    __eq__ = object.__eq__

    def __init__(
        self, url: str, headers: Headers, body: bytes, context: Context, stream_id: int, caller: Caller
    ) -> None:
        secure, host, port, authority, path = _split(url)
        super().__init__((host, port), secure, context.server.via)
        sent = {"host": authority, **headers, "content-length": str(len(body))}
        self.request, self.body = new_message(POST, write_headers(sent), path=path), body
        self.may_reuse = True
        self.reused = False  # it went over an idle connection
        self.stream_id = stream_id
        self.caller = caller
        self.connection: UpstreamConnection | None = None


@dataclass
class Crash(HttpEvent):
    """A bug on the way to or from the upstream. mitmproxy would log it and leave the client waiting."""

    error: Exception


@dataclass
class Heard(events.ConnectionEvent):
    """A read that has already been through its connection's own layers, and what is left to do about it."""

    rest: list[commands.Command] = field(repr=False)


class SendCall(events.Event):
    """An idle connection has a new call."""


@lru_cache(maxsize=64)
def _split(address: str) -> tuple[bool, str, int, str, bytes]:
    url = urlsplit(address)
    secure = url.scheme == "https"
    path = address.partition(url.netloc)[2]
    return secure, url.hostname or "", url.port or (443 if secure else 80), url.netloc, path.encode()


class Dechunker:
    """One read holds hundreds of chunks when a model is fast. llhttp takes them all in one call."""

    def __init__(self) -> None:
        self.complete = False
        self._chunks: list[bytes] = []
        self.on_body = self._chunks.append
        self._parser = httptools.HttpResponseParser(self)
        self._parser.set_dangerous_leniencies(lenient_spaces_after_chunk_size=True)  # as mitmproxy's own reader
        self._parser.feed_data(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n")

    def on_message_begin(self) -> None:
        if self.complete:
            raise ValueError("bytes after the end of the reply")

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


class UpstreamConnection(FromServer):
    def __init__(self, context: Context, socket: Server, handler: ConnectionHandler | None) -> None:
        super().__init__(context)
        self.socket = socket  # the TCP connection, which is the next proxy's in upstream mode
        self.entrance: layer.Layer = self  # where its events go in: at TLS or the next proxy's tunnel, if it has one
        self._handler = handler
        self.call: Dial | None = None  # while someone waits for the reply
        self.streaming: Dechunker | None = None  # while it reads a chunked body

    @classmethod
    def stack(cls, call: Dial, context: Context, handler: ConnectionHandler | None) -> "UpstreamConnection":
        server = context.server = Server(address=call.address, via=call.via)
        stack = HttpUpstreamProxy.make(context, send_connect=True) if call.via else tunnel.LayerStack()
        socket = cast(Server, cast(tunnel.TunnelLayer, stack[0]).tunnel_connection) if call.via else server
        if call.tls:
            server.sni, server.alpn_offers = call.address[0], [b"http/1.1"]
            stack /= tls.ServerTLSLayer(context)
        connection = cls(context, socket, handler)
        stack /= connection
        connection.entrance = stack[0]
        return connection

    @property
    def idle(self) -> bool:
        between_requests = self.stream_id is None and self.state == self.read_headers
        return between_requests and self.conn.connected and self.socket.connected

    @property
    def gone(self) -> bool:
        """No further event can come from it."""
        return bool(self.socket.timestamp_end or (self.socket.error and not self.socket.timestamp_tcp_setup))

    def release(self, call: Dial, cancel: bool) -> layer.CommandGenerator[None]:
        if self.call is call:
            self.call = None
            if cancel and not self.idle and not self.gone:
                if (transport := self._transport) and transport.get_write_buffer_size():
                    transport.abort()  # a close would wait for the upstream to read the rest
                yield commands.CloseConnection(self.socket)

    @property
    def _transport(self) -> asyncio.WriteTransport | None:
        io = self._handler.transports.get(self.socket) if self._handler else None
        return io.writer.transport if io and isinstance(io.writer, asyncio.StreamWriter) else None

    def handle_event(self, event: events.Event) -> layer.CommandGenerator[None]:
        if self.streaming and type(event) is events.DataReceived:
            return self._read_chunks(self.streaming, event.data)
        if type(event) is Heard:
            return (command for command in event.rest)
        return super().handle_event(event)

    def _handle_event(self, event: events.Event) -> layer.CommandGenerator[None]:
        return self._send() if isinstance(event, events.Start | SendCall) else super()._handle_event(event)

    def _send(self) -> layer.CommandGenerator[None]:
        if not self.conn.connected:
            error = yield commands.OpenConnection(self.conn)
            self.state = self.done if error else self.read_headers
            if transport := self._transport:
                # mitmproxy reads from nobody until every writer has drained, and the body is in memory anyway.
                transport.set_write_buffer_limits(high=2 * MAX_REQUEST)
            if error and self.call:
                if "destination unknown" in error:  # mitmproxy's words for a connection to itself
                    error = "that is the bridge's own address. Move one of the two to another port."
                yield ReceiveHttp(ResponseProtocolError(self.call.stream_id, error, ErrorCode.CONNECT_FAILED))
        if (call := self.call) and self.state == self.read_headers:
            call.caller.connected()
            yield from self._write(call)
            call.body = b""

    def _write(self, call: Dial) -> layer.CommandGenerator[None]:
        self.stream_id, self.request, self.request_done = call.stream_id, call.request, True
        pieces = [http1.assemble_request_head(call.request), call.body]
        for piece in [b"".join(pieces)] if len(call.body) < SMALL_WRITE else pieces:
            yield commands.SendData(self.conn, piece)

    def read_headers(self, event: events.ConnectionEvent) -> layer.CommandGenerator[None]:
        while _INTERIM.match(bytes(self.buf)) and self.buf.maybe_extract_lines():
            pass
        if len(self.buf) > _LONGEST_HEAD:
            yield from self._break_off("its headers never ended")
        else:
            yield from super().read_headers(event)

    def _break_off(self, reason: str) -> layer.CommandGenerator[None]:
        self.state, self.streaming = self.done, None
        yield commands.CloseConnection(self.conn)
        yield ReceiveHttp(ResponseProtocolError(self.stream_id or 0, reason, ErrorCode.GENERIC_SERVER_ERROR))

    def read_body(self, event: events.Event) -> layer.CommandGenerator[None]:
        if isinstance(self.body_reader, ChunkedReader) and isinstance(event, events.DataReceived):
            self.streaming = Dechunker()
            return self._read_chunks(self.streaming, self.buf.maybe_extract_at_most(len(self.buf)) or b"")
        return super().read_body(event)

    def _read_chunks(self, dechunker: Dechunker, data: bytes | bytearray) -> layer.CommandGenerator[None]:
        assert self.stream_id is not None
        try:
            body, error = dechunker.feed(data)
            taken = self.call.caller.take(self.stream_id, body) if body and self.call else []
        except Exception as bug:
            taken, error = [ReceiveHttp(Crash(self.stream_id, bug))], "a bug in toolbridge"
        yield from taken
        if error:
            yield from self._break_off(error)
        elif dechunker.complete:
            self.streaming = None
            yield ReceiveHttp(ResponseEndOfMessage(self.stream_id))
            yield from self.mark_done(response=True)
