"""A driver's reply to a live client, written through mitmproxy.

The driver runs in tasks of its own, but mitmproxy's layers act only while they handle an event. So each piece of output
is posted to the request's stream as an event, which carries the steps for the stream to take. Events are handled in
the order in which they were posted, even while a hook holds the stream up.
"""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from mitmproxy import flow, http
from mitmproxy.proxy import commands, events, layer
from mitmproxy.proxy.layers.http import (
    DropStream,
    ErrorCode,
    Http2Server,
    HttpErrorHook,
    HttpEvent,
    HttpLayer,
    HttpResponseHeadersHook,
    HttpStream,
    ResponseData,
    ResponseHeaders,
    ResponseProtocolError,
    SendHttp,
)
from mitmproxy.proxy.server import ConnectionHandler

from toolbridge.exchange.commands import Respond
from toolbridge.exchange.exchange import Exchange, crashed
from toolbridge.exchange.report import keep
from toolbridge.model.limits import MAX_OUTPUT
from toolbridge.proxy import record
from toolbridge.proxy.http_objects import write_response

type Steps = layer.CommandGenerator[None]


class Delivery(commands.Command):
    """Steps for one stream. It poses as a command of that stream's, because layers route only answers to commands."""

    def __init__(self, steps: Steps) -> None:
        self.steps = steps


@dataclass(repr=False)
class Delivered(events.CommandCompleted):
    command: Delivery
    reply: None = None


class LiveReply:
    """The driver's `ClientSide` for one of mitmproxy's streams."""

    cancel: Callable[[str], None]  # stops the driver
    on_end: Callable[[], None]  # is called when the flow's last hook has run

    def __init__(self, stream: HttpStream, handler: ConnectionHandler, speaker: layer.Layer, keeps_body: bool) -> None:
        """`speaker` is the layer that speaks HTTP/1 or HTTP/2 to the client."""
        self._stream = stream
        self._handler = handler
        self._speaker = speaker
        self.kept = bytearray() if keeps_body else None  # of a streamed body, for whatever shows or saves flows
        self._is_streamed = False
        self._undelivered = 0  # events that the stream has yet to finish with
        self._all_delivered = asyncio.Event()
        self._http2_backlog = 0  # bytes
        self._bug: str | None = None

    # What the driver calls

    def respond(self, head: Respond) -> None:
        self._post(self._respond(head))

    def send(self, data: bytes) -> None:
        self._post(self._send(data))

    def is_ready(self) -> bool:
        socket = self._handler.transports.get(self._handler.client)
        if self._undelivered or socket is None or not isinstance(socket.writer, asyncio.StreamWriter):
            return False
        return not socket.writer.transport.get_write_buffer_size()

    async def drain(self) -> None:
        if self._undelivered:
            self._all_delivered.clear()
            await self._all_delivered.wait()
        socket = self._handler.transports.get(self._handler.client)
        if socket and socket.writer:
            with suppress(OSError):  # the client has gone, which mitmproxy is about to report
                await socket.writer.drain()

    def end(self, exchange: Exchange, cut_off: str | None) -> None:
        self._post(self._end(exchange, cut_off))

    # Getting into the stream

    def _post(self, steps: Steps) -> None:
        """Have the stream take `steps`. That happens before this returns, unless the layers are busy or held up."""
        self._undelivered += 1
        delivery = Delivery(self._guarded(steps))
        for outer, inner in pairwise(self._stream.context.layers):
            if isinstance(outer, HttpLayer):  # there are two inside a CONNECT tunnel
                outer.command_sources[delivery] = inner
        handling = self._handler.server_event(Delivered(delivery))
        asyncio.Task(handling, loop=asyncio.get_running_loop(), eager_start=True)

    def _guarded(self, steps: Steps) -> Steps:
        """Cut the client off after a bug, which mitmproxy would only log."""
        try:
            yield from steps
        except Exception as bug:
            self._bug = str(crashed(bug))
            self.cancel(self._bug)
        self._undelivered -= 1
        if not self._undelivered:
            self._all_delivered.set()

    # The steps

    def _respond(self, head: Respond) -> Steps:
        live = self._stream.flow
        live.response = write_response(head, live.request)
        live.response.stream = self._is_streamed = head.body is None
        live.metadata.setdefault(record.KEY, {})
        yield HttpResponseHeadersHook(live)
        if self._is_streamed and not live.error:
            yield from self._send_head()

    def _send_head(self) -> Steps:
        yield self._to_client(ResponseHeaders(self._stream.stream_id, self._response))

    def _send(self, data: bytes) -> Steps:
        killed = self._stream.flow.error
        if killed or self._bug:
            self.cancel(self._bug or str(killed))
            return
        for piece in self._filtered(data):
            self._keep(piece)
            yield self._to_client(ResponseData(self._stream.stream_id, piece))
            self._count_http2_backlog(len(piece))

    def _keep(self, piece: bytes) -> None:
        if self.kept is not None:
            keep(self.kept, piece)

    def _filtered(self, data: bytes) -> list[bytes]:
        """What another addon's stream filter makes of a piece of the body. As in mitmproxy, b"" marks the end."""
        pieces: bytes | Iterable[bytes] = data
        if callable(self._response.stream):
            pieces = self._response.stream(data)
        return [piece for piece in ([pieces] if isinstance(pieces, bytes) else pieces) if piece]

    def _count_http2_backlog(self, size: int) -> None:
        """Give up a stream that its client does not read. What HTTP/2's flow control stops, mitmproxy buffers."""
        speaker = self._speaker
        if isinstance(speaker, Http2Server) and speaker.h2_conn.stream_buffers.get(self._stream.stream_id):
            if self._http2_backlog > MAX_OUTPUT:
                self.cancel("toolbridge: the client stopped reading.")
            self._http2_backlog += size
        else:
            self._http2_backlog = 0

    def _end(self, exchange: Exchange, cut_off: str | None) -> Steps:
        killed = self._stream.flow.error
        cut_off = killed.msg if killed else cut_off or self._bug
        if not cut_off:
            try:
                yield from self._finish(exchange)
            except Exception as bug:
                cut_off = str(crashed(bug))
        if cut_off:
            yield from self._cut_off(exchange, cut_off)
        yield DropStream(self._stream.stream_id)
        self.on_end()
        del self.cancel  # which refers back to this, and would keep the exchange until the next garbage collection

    def _finish(self, exchange: Exchange) -> Steps:
        """Complete the flow and the reply. A whole body is sent after the `response` hook, which may change it."""
        stream, body = self._stream, self._response.raw_content
        already_sent = self._is_streamed
        if self._is_streamed:
            yield from self._send(b"")
        elif body and record.holds_key(body, exchange.report, exchange.redact):
            # The flow's copy is about to be redacted, and the client's must not be.
            yield self._to_client(ResponseHeaders(stream.stream_id, self._response))
            yield self._to_client(ResponseData(stream.stream_id, body))
            already_sent = self._response.stream = True
        self._record(exchange)
        yield from stream.send_response(already_sent)

    def _cut_off(self, exchange: Exchange, reason: str) -> Steps:
        live = self._stream.flow
        live.error, live.live = live.error or flow.Error(reason), False
        yield self._to_client(ResponseProtocolError(self._stream.stream_id, reason, ErrorCode.KILL))
        try:
            self._record(exchange)
        except Exception as bug:
            crashed(bug)  # the flow must still end
        yield HttpErrorHook(live)

    def _record(self, exchange: Exchange) -> None:
        if self.kept:
            self._response.data.content = bytes(self.kept)
            self.kept.clear()
        record.attach(self._stream.flow, exchange.report, exchange.redact)

    @property
    def _response(self) -> http.Response:
        assert self._stream.flow.response
        return self._stream.flow.response

    def _to_client(self, event: HttpEvent) -> SendHttp:
        return SendHttp(event, self._stream.context.client)
