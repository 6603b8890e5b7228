"""Feeds one Exchange its events, and carries out its commands as mitmproxy's."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Protocol

from mitmproxy import flow, http
from mitmproxy.net.http.status_codes import RESPONSES
from mitmproxy.proxy import commands, events, layer
from mitmproxy.proxy.layers.http import (
    DropStream,
    ErrorCode,
    Http1Server,
    Http2Server,
    HttpErrorHook,
    HttpEvent,
    HttpResponseHeadersHook,
    HttpStream,
    ReceiveHttp,
    RequestProtocolError,
    ResponseData,
    ResponseEndOfMessage,
    ResponseHeaders,
    ResponseProtocolError,
    SendHttp,
)

from toolbridge.config.credentials import Credential, uses_login
from toolbridge.exchange.commands import Closed, Command, DropUpstream, Head, Input, Respond, SendClient, SendUpstream
from toolbridge.exchange.exchange import Exchange, crashed
from toolbridge.exchange.report import keep
from toolbridge.model.errors import Code, Failure
from toolbridge.model.limits import MAX_OUTPUT
from toolbridge.proxy import record
from toolbridge.proxy.http_objects import RESPONSE, new_message, read_headers, write_headers
from toolbridge.proxy.renewal import usable_credential
from toolbridge.proxy.state import State
from toolbridge.proxy.upstream import Crash, Dial
from toolbridge.wire.errors import excerpt

_RENEWAL_POLL = 0.02  # seconds


class Host(Protocol):
    """What a request needs of its connection's layer."""

    bridge: State
    stranger: bool
    active: set[HttpStream]
    streams: dict[int, HttpStream]
    call_ids: Iterator[int]

    @property
    def client_layer(self) -> layer.Layer: ...

    def wake_by(self, deadline: float) -> layer.CommandGenerator[None]: ...


@dataclass
class Orders(HttpEvent):
    orders: list[Command] = field(repr=False)  # `proxy_debug` logs each event


class Driver:
    def __init__(self, stream: HttpStream, host: Host, exchange: Exchange) -> None:
        self._stream = stream
        self._host = host
        self._exchange = exchange
        self._over = self._gone = False  # the exchange has ended, and then the stream has too
        self._call: Dial | None = None
        self._unanswered: SendUpstream | None = None
        self._renewing: tuple[asyncio.Task[Credential], SendUpstream] | None = None
        self._login_token: str | None = None
        self._chunked = False
        self._number = 0
        self._kept = bytearray()
        self._backlog = 0
        host.active.add(stream)

    @property
    def _flow(self) -> http.HTTPFlow:
        return self._stream.flow

    def handle(self, event: events.Event) -> layer.CommandGenerator[None]:
        try:
            yield from () if self._over else self._handle(event, time.monotonic())
        except Exception as bug:
            yield from self._crash(bug)

    def _handle(self, event: events.Event, now: float) -> layer.CommandGenerator[None]:
        match event:
            case RequestProtocolError():
                yield from self._abandon(event.message)
            case _ if self._flow.error:  # killed in mitmweb
                yield from self._abandon(self._flow.error.msg)
            case Orders():
                yield from self._perform(event.orders)
            case Crash():
                raise event.error
            case HttpEvent():
                if self._call and event.stream_id == self._call.stream_id and (given := _input(event)) is not None:
                    yield from self._receive(given, self._call, now)
            case _ if self._host.bridge.stopping:
                yield from self._perform(
                    self._exchange.abort(Failure(Code.shutting_down, "the bridge is stopping."), now)
                )
            case _:
                yield from self._perform(self._exchange.wake(now))
                if self._renewing:
                    yield from self._perform([self._renewing[1]])

    def _crash(self, bug: Exception) -> layer.CommandGenerator[None]:
        """Tell the client if that can still be done, and else close its stream."""
        failure = crashed(bug)
        with suppress(Exception):
            if not self._exchange.done:
                yield from self._perform(self._exchange.abort(failure, time.monotonic()))
        if not self._gone:
            yield from self._abandon(str(failure))

    def _receive(self, given: Input, call: Dial, now: float) -> layer.CommandGenerator[None]:
        unanswered, self._unanswered = self._unanswered, None
        if unanswered and isinstance(given, Closed) and call.reused:
            # The upstream closed an idle connection just as it was reused, and never saw the request.
            yield from self._drop_upstream(cancel=True)
            yield from self._send_upstream(replace(unanswered, renew=False), may_reuse=False)
            yield from self._perform([])  # which sets the timer
        else:
            yield from self._perform(self._exchange.receive(self._number, given, now))

    def connected(self) -> None:
        self._exchange.connected(self._number, time.monotonic())

    def take(self, call_id: int, data: bytes) -> list[commands.Command]:
        """Body bytes, straight from the upstream's connection. Most reads become one write, and skip the layers."""
        if self._stream._paused or self._flow.error or self._backlog:
            return [ReceiveHttp(ResponseData(call_id, data))]
        orders = self._exchange.receive(self._number, data, time.monotonic())
        if len(orders) == 1 and type(order := orders[0]) is SendClient and not order.last:
            return [self._to_client(order.data)]
        return [ReceiveHttp(Orders(call_id, orders))] if orders else []

    def _perform(self, orders: list[Command]) -> layer.CommandGenerator[None]:
        for order in orders:
            match order:
                case SendClient():
                    yield from self._send_client(order)
                case SendUpstream():
                    self._number = order.call
                    yield from self._send_upstream(order)
                case DropUpstream():
                    yield from self._drop_upstream(order.cancel)
                case Respond():
                    yield from self._respond(order)
            if self._over:
                return
        if not self._over:
            yield from self._host.wake_by(
                time.monotonic() + _RENEWAL_POLL if self._renewing else self._exchange.wake_at
            )

    # Toward the upstream

    def _send_upstream(self, order: SendUpstream, may_reuse: bool = True) -> layer.CommandGenerator[None]:
        client = self._host.client_layer
        if isinstance(client, Http2Server) and client.is_closed(self._stream.stream_id):
            # mitmproxy does not report a reset that came in the same read as the end of the request.
            yield from self._abandon("The client reset the stream.")
            return
        try:
            credential = self._credential(order)
        except Failure as failure:
            yield from self._perform(self._exchange.receive(self._number, failure, time.monotonic()))
            return
        if credential is None:
            return
        self._login_token = credential.login_token
        call_id, headers = next(self._host.call_ids), order.headers | credential.headers
        self._call = Dial(order.url, headers, order.body, self._stream.context, call_id, self)
        self._call.may_reuse, self._unanswered = may_reuse, order
        self._host.streams[call_id] = self._stream
        self._exchange.connecting(self._number, time.monotonic())
        yield self._call

    def _credential(self, order: SendUpstream) -> Credential | None:
        """None while the login is being refreshed. The order is then tried again on each wake-up."""
        keyring = self._host.bridge.keyring
        if not uses_login(order.profile):
            return keyring.credential(order.profile, order.clients_own)
        if not self._renewing:
            rejected = self._login_token if order.renew else None
            via = self._stream.context.server.via
            getting = usable_credential(keyring, order.profile, order.clients_own, rejected, via)
            self._renewing = asyncio.create_task(getting), order
        renewal = self._renewing[0]
        if not renewal.done():
            return None
        self._renewing = None
        return renewal.result()

    def _drop_upstream(self, cancel: bool) -> layer.CommandGenerator[None]:
        if self._renewing:
            self._renewing[0].cancel()
            self._renewing = None
        if call := self._call:
            self._call = None
            yield DropStream(call.stream_id)
            if call.connection:
                yield from call.connection.release(call, cancel)

    # Toward the client

    def _respond(self, order: Respond) -> layer.CommandGenerator[None]:
        request, headers, streaming = self._flow.request, dict(order.headers), order.body is None
        self._chunked = streaming and request.is_http11 and isinstance(self._host.client_layer, Http1Server)
        if order.body is not None:
            headers["content-length"] = str(len(order.body))
        elif self._chunked:
            headers["transfer-encoding"] = "chunked"
        self._flow.response = new_message(
            RESPONSE,
            write_headers(headers),
            http_version=request.data.http_version,
            status_code=order.status,
            reason=RESPONSES.get(order.status, "").encode(),
            content=b"" if request.data.method == b"HEAD" else order.body,
        )
        self._flow.response.stream = streaming
        self._flow.metadata[record.KEY] = {}
        yield HttpResponseHeadersHook(self._flow)
        if streaming:
            yield SendHttp(ResponseHeaders(self._stream.stream_id, self._flow.response), self._stream.context.client)
        else:
            yield from self._finish(already_streamed=False)

    def _send_client(self, order: SendClient) -> layer.CommandGenerator[None]:
        if order.data:
            yield self._to_client(order.data)
        if order.last:
            yield from self._finish(already_streamed=True)
        elif self._backlog > MAX_OUTPUT:
            yield from self._abandon("toolbridge: the client stopped reading.")

    def _to_client(self, data: bytes) -> commands.Command:
        stream = self._stream
        if self._exchange.report.keeps_bodies:
            keep(self._kept, data)
        if self._chunked:
            return commands.SendData(stream.context.client, b"%x\r\n%s\r\n" % (len(data), data))
        # TCP holds the upstream back for an HTTP/1 client. What HTTP/2's flow control stops, mitmproxy buffers.
        client = self._host.client_layer
        waiting = isinstance(client, Http2Server) and client.h2_conn.stream_buffers.get(stream.stream_id)
        self._backlog = self._backlog + len(data) if waiting else 0
        return SendHttp(ResponseData(stream.stream_id, data), stream.context.client)

    def _finish(self, already_streamed: bool) -> layer.CommandGenerator[None]:
        yield from self._wind_up()
        yield from self._stream.send_response(already_streamed)
        yield from self._let_go()

    def _abandon(self, reason: str) -> layer.CommandGenerator[None]:
        stream = self._stream
        self._flow.error, self._flow.live = self._flow.error or flow.Error(reason), False
        yield SendHttp(ResponseProtocolError(stream.stream_id, reason, ErrorCode.KILL), stream.context.client)
        yield from self._wind_up()
        yield HttpErrorHook(self._flow)
        yield from self._let_go()

    def _wind_up(self) -> layer.CommandGenerator[None]:
        self._over, self._unanswered = True, None
        self._host.active.discard(self._stream)
        yield from self._drop_upstream(cancel=True)
        self._exchange.hang_up(time.monotonic())
        record.write(self._flow, self._exchange.report.saved(self._exchange.redact))
        if self._kept and self._flow.response:
            self._flow.response.data.content = bytes(self._kept)

    def _let_go(self) -> layer.CommandGenerator[None]:
        """A stream refers to itself, so the flow's bodies would otherwise wait for the garbage collector."""
        self._gone = True
        del self._stream.flow, self._exchange
        yield DropStream(self._stream.stream_id)


def _input(event: HttpEvent) -> Input | None:
    match event:
        case ResponseData():
            return event.data
        case ResponseHeaders(response=response):
            return Head(response.status_code, read_headers(response.headers))
        case ResponseEndOfMessage():
            return Closed()
        case ResponseProtocolError():
            return Closed(excerpt(event.message.encode(errors="replace")))
    return None
