"""One request. Where mitmproxy would connect to the server, a claimed request goes to its Exchange instead."""

import time
from typing import TYPE_CHECKING

from mitmproxy import flow, http
from mitmproxy.net.http.status_codes import RESPONSES
from mitmproxy.proxy import commands, events, layer
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layers.http import (
    DropStream,
    ErrorCode,
    Http2Server,
    HttpErrorHook,
    HttpEvent,
    HTTPMode,
    HttpResponseHeadersHook,
    HttpStream,
    RequestHeaders,
    RequestProtocolError,
    ResponseData,
    ResponseEndOfMessage,
    ResponseHeaders,
    ResponseProtocolError,
    SendHttp,
)

from toolbridge.exchange.commands import Closed, Command, DropUpstream, Forward, Head, Respond, SendClient, SendUpstream
from toolbridge.exchange.exchange import Exchange, crashed
from toolbridge.exchange.report import MAX_KEPT
from toolbridge.model.errors import Code, Failure
from toolbridge.model.limits import MAX_OUTPUT, MAX_REQUEST
from toolbridge.proxy import record
from toolbridge.proxy.claims import Claim, claim
from toolbridge.proxy.renewal import Renewal, ToolbridgeRenewHook
from toolbridge.proxy.upstream import Dial, dial

if TYPE_CHECKING:
    from toolbridge.proxy.layer import BridgeLayer


class BridgeStream(HttpStream):
    def __init__(self, context: Context, stream_id: int, parent: "BridgeLayer") -> None:
        super().__init__(context, stream_id)
        self.parent = parent
        self.claim: Claim | None = None
        self.exchange: Exchange | None = None  # from the takeover until the end
        self._taken_over = False
        self._call: Dial | None = None
        self._login_token: str | None = None
        self._kept = bytearray()
        self._backlog = 0

    # Until the takeover, these are mitmproxy's own states.

    def state_wait_for_request_headers(self, event: RequestHeaders) -> layer.CommandGenerator[None]:
        parent, request = self.parent, event.request
        if event.replay_flow:
            self.claim = Claim(None, trusted=True)
        elif request.method != "CONNECT":
            self.claim = claim(
                request, self.context, self.mode is HTTPMode.transparent, parent.stranger, parent.bridge.router
            )
        if self.claim:
            self.claim.hide_credentials(request)
        yield from super().state_wait_for_request_headers(event)

    def check_body_size(self, request: bool) -> layer.CommandGenerator[bool]:
        if not (request and self.claim):
            return (yield from super().check_body_size(request))
        if not self.request_body_buf:
            return False  # the hooks have yet to see this flow
        declared = self.flow.request.headers.get("content-length", "")
        size = max(len(self.request_body_buf), int(declared) if declared.isdecimal() and len(declared) < 20 else 0)
        if (size > MAX_REQUEST or self.claim.stranger) and (refusal := (exchange := self._new_exchange()).screen(size)):
            self.request_body_buf.clear()
            self._take_over(exchange)
            yield from self._perform(exchange.abort(refusal))
        return self._taken_over

    def start_request_stream(self) -> layer.CommandGenerator[None]:
        if self.claim:  # it cannot be translated in pieces
            self.client_state = self.state_consume_request_body
        else:
            yield from super().start_request_stream()

    def make_server_connection(self) -> layer.CommandGenerator[bool]:
        if self.claim:
            exchange = self._new_exchange()
            orders = exchange.start(time.monotonic())
            if not (orders and isinstance(forward := orders[0], Forward)):
                self._take_over(exchange)
                yield from self._perform(orders)
                return False
            self.claim.return_credentials(self.flow.request)
            self.claim = None
            if forward.body is not None:
                self.flow.request.content = forward.body
        return (yield from super().make_server_connection())

    def _new_exchange(self) -> Exchange:
        assert self.claim
        bridge = self.parent.bridge
        return Exchange(self.claim.incoming(self.flow.request), bridge.router, bridge.keyring, bridge.keep_bodies)

    def _take_over(self, exchange: Exchange) -> None:
        self._taken_over, self.exchange, self.client_state = True, exchange, self.state_done
        self.parent.active.add(self)

    # From then on, events go to the exchange and its commands are carried out.

    def _handle_event(self, event: events.Event) -> layer.CommandGenerator[None]:
        return self._drive(event) if self._taken_over else super()._handle_event(event)

    def _drive(self, event: events.Event) -> layer.CommandGenerator[None]:
        if (exchange := self.exchange) is None:
            return
        now = time.monotonic()
        if isinstance(event, RequestProtocolError) or self.flow.error:
            yield from self._abandon(event.message if isinstance(event, RequestProtocolError) else None)
        elif isinstance(event, HttpEvent):
            if self._call and event.stream_id == self._call.stream_id and (given := _input(event)) is not None:
                yield from self._perform(exchange.receive(given, now))
        elif self.parent.bridge.stopping:
            yield from self._perform(exchange.abort(Failure(Code.shutting_down, "the bridge is shutting down.")))
        else:
            yield from self._perform(exchange.wake(now))

    def _perform(self, orders: list[Command]) -> layer.CommandGenerator[None]:
        try:
            for order in orders:
                if self.exchange is None:
                    return
                match order:
                    case SendClient():
                        yield from self._send_client(order)
                    case SendUpstream():
                        yield from self._send_upstream(order, self.exchange)
                    case DropUpstream():
                        yield from self._drop_upstream(order.cancel)
                    case Respond():
                        yield from self._respond(order)
        except Exception as error:
            failure = crashed(error)
            if self.exchange and not self.exchange.done:
                yield from self._perform(self.exchange.abort(failure))
            else:
                yield from self._abandon(str(failure))
        if self.exchange:
            yield from self.parent.wake_by(self.exchange.wake_at)

    def _send_upstream(self, order: SendUpstream, exchange: Exchange) -> layer.CommandGenerator[None]:
        keyring = self.parent.bridge.keyring
        try:
            credential = keyring.credential(order.profile, order.clients_own)
            stale = self._login_token if order.renew else credential.login_token if credential.expiring else None
            if stale:
                yield ToolbridgeRenewHook(renewal := Renewal(order.profile, stale))
                if renewal.failure:
                    raise renewal.failure
                credential = keyring.credential(order.profile)
        except Failure as failure:
            return (yield from self._perform(exchange.receive(failure, time.monotonic())))
        self._login_token = credential.login_token
        call = self._call = dial(order.url, order.headers | credential.headers, order.body, self.context)
        call.stream_id, call.on_connected = next(self.parent.call_ids), exchange.connected
        self.parent.streams[call.stream_id] = self
        exchange.connecting(time.monotonic())
        yield call

    def _drop_upstream(self, cancel: bool) -> layer.CommandGenerator[None]:
        call, self._call = self._call, None
        if call is None:
            return
        yield DropStream(call.stream_id)
        if (connection := call.connection) and connection.call is call:
            connection.call = None
            if cancel and not connection.idle and not connection.gone:
                yield commands.CloseConnection(connection.socket)

    def _respond(self, order: Respond) -> layer.CommandGenerator[None]:
        request, headers = self.flow.request, dict(order.headers)
        if order.body is not None:
            headers["content-length"] = str(len(order.body))
        elif request.is_http11:
            headers["transfer-encoding"] = "chunked"
        fields = tuple((name.encode("latin-1"), value.encode("latin-1", "replace")) for name, value in headers.items())
        body = b"" if request.method == "HEAD" else order.body
        response = http.Response(
            request.data.http_version,
            order.status,
            RESPONSES.get(order.status, "").encode(),
            fields,
            body,
            None,
            time.time(),
            None,
        )
        self.flow.response, self.flow.metadata[record.KEY] = response, {}
        response.stream = order.body is None
        yield HttpResponseHeadersHook(self.flow)
        if order.body is None:
            yield SendHttp(ResponseHeaders(self.stream_id, self.flow.response), self.context.client)
        else:
            yield from self._finish(already_streamed=False)

    def _send_client(self, order: SendClient) -> layer.CommandGenerator[None]:
        assert self.exchange
        if order.data:
            yield SendHttp(ResponseData(self.stream_id, order.data), self.context.client)
        if self.exchange.report.keeps_bodies:
            self._kept += order.data[: MAX_KEPT - len(self._kept)]
        if order.last:
            yield from self._finish(already_streamed=True)
        elif self._is_choking(len(order.data)):
            yield from self._abandon("toolbridge: the client stopped reading.")

    def _is_choking(self, size: int) -> bool:
        """TCP holds the upstream back for an HTTP/1 client. What HTTP/2's flow control keeps, mitmproxy buffers."""
        client = self.parent.connections[self.context.client]
        waiting = isinstance(client, Http2Server) and client.h2_conn.stream_buffers.get(self.stream_id)
        self._backlog = self._backlog + size if waiting else 0
        return self._backlog > MAX_OUTPUT

    def _finish(self, already_streamed: bool) -> layer.CommandGenerator[None]:
        yield from self._release()
        yield from self.send_response(already_streamed)
        yield DropStream(self.stream_id)

    def _abandon(self, reason: str | None) -> layer.CommandGenerator[None]:
        """The client is gone, or the flow was killed."""
        self.flow.error = self.flow.error or flow.Error(reason or flow.Error.KILLED_MESSAGE)
        yield from self._release()
        yield SendHttp(ResponseProtocolError(self.stream_id, "killed", ErrorCode.KILL), self.context.client)
        self.flow.live = False
        yield HttpErrorHook(self.flow)
        yield DropStream(self.stream_id)

    def _release(self) -> layer.CommandGenerator[None]:
        exchange, self.exchange = self.exchange, None
        self.parent.active.discard(self)
        yield from self._drop_upstream(cancel=True)
        if exchange:
            exchange.hang_up()
            record.write(self.flow, exchange.report.saved(exchange.redact))
            if self._kept and self.flow.response:
                self.flow.response.data.content = bytes(self._kept)


def _input(event: HttpEvent) -> bytes | Head | Closed | None:
    match event:
        case ResponseData():
            return event.data
        case ResponseHeaders(response=response):
            fields = response.headers.fields
            return Head(
                response.status_code,
                {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in fields},
            )
        case ResponseEndOfMessage():
            return Closed()
        case ResponseProtocolError():
            return Closed(event.message[:300])
    return None
