"""One request. Where mitmproxy would connect to the server, a claimed request is handed to its exchange instead."""

import time
from dataclasses import dataclass

from mitmproxy import http
from mitmproxy.connection import Connection
from mitmproxy.proxy import events, layer
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layers.http import (
    ErrorCode,
    Http2Server,
    HTTPMode,
    HttpStream,
    RequestHeaders,
    RequestProtocolError,
    ResponseData,
    ResponseProtocolError,
    SendHttp,
)
from mitmproxy.proxy.mode_specs import RegularMode, UpstreamMode
from mitmproxy.proxy.server import ConnectionHandler
from mitmproxy.utils.human import parse_size

from toolbridge.exchange.commands import Command, Forward, Headers
from toolbridge.exchange.exchange import Exchange, crashed
from toolbridge.model.errors import Failure
from toolbridge.model.json import dumps
from toolbridge.model.limits import MAX_REQUEST
from toolbridge.proxy.claims import Claim, claim
from toolbridge.proxy.driver import Driver
from toolbridge.proxy.http_objects import read_headers
from toolbridge.proxy.live_reply import Delivered, LiveReply
from toolbridge.proxy.state import State
from toolbridge.proxy.watchlist import shutting_down


@dataclass(frozen=True, slots=True)
class ClientConnection:
    """What the requests of one client connection share."""

    state: State
    handler: ConnectionHandler
    layers: dict[Connection, layer.Layer]  # the layer that speaks HTTP/1 or HTTP/2 on each connection
    is_stranger: bool


class BridgeStream(HttpStream):
    reply_class = LiveReply

    def __init__(self, context: Context, stream_id: int, connection: ClientConnection) -> None:
        super().__init__(context, stream_id)
        self._connection = connection
        self._state = connection.state
        self._claim: Claim | None = None
        self._bug: Exception | None = None  # in examining the request. It is reported once the body has arrived.
        self._declared_size = 0
        self._driver: Driver | None = None

    def _handle_event(self, event: events.Event) -> layer.CommandGenerator[None]:
        if isinstance(event, Delivered):
            yield from event.command.steps
        elif self._driver:
            if isinstance(event, RequestProtocolError):  # the client has hung up
                self._driver.cancel(event.message)
        elif isinstance(event, ResponseData) and self.flow.error and self._state.running.get(self.flow):
            yield from self._stop_unbridged(self.flow.error.msg)
        else:
            if isinstance(event, RequestHeaders):
                self._examine(event.request)
            yield from super()._handle_event(event)

    def _stop_unbridged(self, reason: str) -> layer.CommandGenerator[None]:
        """End a model's stream that the user has killed. mitmproxy would pass it on to its end."""
        yield SendHttp(RequestProtocolError(self.stream_id, reason, ErrorCode.CANCEL), self.context.server)
        yield from self.handle_protocol_error(ResponseProtocolError(self.stream_id, reason, ErrorCode.KILL))

    # Claiming the request

    def _examine(self, request: http.Request) -> None:
        """Claim the request if it is the bridge's, before any hook sees it. A bug claims it too, to fail closed."""
        if request.method == "CONNECT":
            return
        try:
            tunnelled = self.mode is HTTPMode.transparent
            self._claim = claim(request, self.context, tunnelled, self._connection.is_stranger, self._state)
            if self._claim:
                headers = read_headers(request.headers)
                self._claim.hide_credentials(request, self._without_proxy_login(headers))
                declared = headers.get("content-length", "")[:20]
                self._declared_size = int(declared) if declared.isdecimal() else 0
        except Exception as bug:
            self._claim, self._bug = Claim(None), bug
        if self._claim:
            self._state.requests.add(self)

    def _without_proxy_login(self, headers: Headers) -> Headers:
        """In reverse and transparent mode, `proxyauth` reads its login from `Authorization`, and then removes it."""
        if not headers.get("authorization", "").lower().startswith("basic "):
            return headers
        if not self.context.options.proxyauth or isinstance(self.context.client.proxy_mode, RegularMode | UpstreamMode):
            return headers
        return {name: value for name, value in headers.items() if name != "authorization"}

    def check_body_size(self, request: bool) -> layer.CommandGenerator[bool]:
        """Called for each piece of a body. One that is too large, or a stranger's with no key, is not kept."""
        if not (request and self._claim):
            return (yield from super().check_body_size(request))
        if not self.request_body_buf:
            return False  # the hooks have yet to see this flow
        size = max(len(self.request_body_buf), self._declared_size)
        users_limit = parse_size(self.context.options.body_size_limit)
        if users_limit is not None and len(self.request_body_buf) > users_limit:
            return (yield from super().check_body_size(request))  # which refuses it
        if size > MAX_REQUEST or self._claim.stranger:
            exchange = self._new_exchange(self._claim)
            refusal = exchange.screen(size)
            if refusal:
                self.request_body_buf.clear()
                self._hand_over(exchange, refusal)
        return self._driver is not None

    def start_request_stream(self) -> layer.CommandGenerator[None]:
        if self._claim:  # it cannot be translated in pieces
            self.client_state = self.state_consume_request_body
        else:
            yield from super().start_request_stream()

    # Handing it over

    def make_server_connection(self) -> layer.CommandGenerator[bool]:
        """Returns True if the request is to go to the server that the client named."""
        if self._claim:
            try:
                exchange = self._new_exchange(self._claim)
                commands = exchange.start(time.monotonic())
            except Exception as bug:
                yield from self._report_bug(bug)
                return False
            if not (commands and isinstance(commands[0], Forward)):
                self._hand_over(exchange, commands)
                return False
            self._give_back(self._claim, commands[0])
        return (yield from super().make_server_connection())

    def _new_exchange(self, claimed: Claim) -> Exchange:
        if self._bug:
            raise self._bug
        state = self._state
        return Exchange(
            claimed.incoming(self.flow.request), state.router, state.keyring, state.keep_bodies, state.memory
        )

    def _hand_over(self, exchange: Exchange, commands: list[Command]) -> None:
        self.client_state = self.state_done
        state, speaker = self._state, self._connection.layers[self.context.client]
        reply = self.reply_class(self, self._connection.handler, speaker, state.keep_bodies)
        self._driver = Driver(exchange, reply, state.pool, state.workers, state.keyring, state.discoverer)
        reply.cancel, reply.on_end = self._driver.cancel, self._let_go
        state.running.add(self.flow, reply.kept, exchange)
        if isinstance(speaker, Http2Server) and speaker.is_closed(self.stream_id):
            # mitmproxy does not report a reset that came in the same read as the end of the request.
            self._driver.cancel("The client reset the stream.")
        elif state.requests.stopping and not exchange.done:
            self._driver.fail(shutting_down())
        else:
            self._driver.start(commands)

    def _give_back(self, claimed: Claim, forward: Forward) -> None:
        """Undo the claim on a request that is not the bridge's after all."""
        claimed.return_credentials(self.flow.request)
        self._claim = None
        self._state.requests.discard(self)
        if forward.body is not None:
            self.flow.request.content = forward.body

    def _report_bug(self, bug: Exception) -> layer.CommandGenerator[None]:
        """For a bug that left no exchange to report it. Every protocol's clients can read this shape."""
        failure = crashed(bug)
        body = dumps({"type": "error", "error": {"type": "api_error", "message": str(failure)}})
        headers = {"content-type": "application/json", "x-toolbridge-error": failure.code.name}
        self.flow.response = http.Response.make(failure.status, body, {**headers})
        yield from self.send_response()

    def _let_go(self) -> None:
        """Free the bodies now. A stream refers to itself, so they would otherwise wait for the garbage collector."""
        self._state.requests.discard(self)
        self._state.running.discard(self.flow)
        self._handle_event = self.state_errored  # type: ignore[method-assign, assignment]
        self._driver = None
        del self.flow

    # For the watchlist

    def look_in(self) -> None:
        flow = self.flow
        if self._driver:  # mitmproxy would close a connection on which nothing has passed for `tcp_timeout`
            self._connection.handler.timeout_watchdog.register_activity()
        if flow.error:
            # A kill leaves an intercepted flow's hook waiting for a resume that never comes.
            flow.intercept()
            flow.resume()
            if self._driver:
                self._driver.cancel(flow.error.msg)
        elif flow.live:
            return
        self._state.requests.discard(self)

    def fail(self, failure: Failure) -> None:
        if self._driver:
            self._driver.fail(failure)
