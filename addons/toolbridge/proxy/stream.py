"""One request. Where mitmproxy would connect to the server, a claimed request is handed to its Exchange instead."""

import time
from dataclasses import replace

from h11._readers import ContentLengthReader
from mitmproxy import http
from mitmproxy.proxy import commands, events, layer
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layers.http import Http1Server, HTTPMode, HttpStream, RequestHeaders

from toolbridge.exchange.commands import Command, Forward
from toolbridge.exchange.exchange import Exchange, crashed
from toolbridge.model.json import dumps
from toolbridge.model.limits import MAX_REQUEST
from toolbridge.proxy import hooks
from toolbridge.proxy.claims import Claim, claim
from toolbridge.proxy.driver import Driver, Host, Orders
from toolbridge.proxy.http_objects import QuickHeaders, detached, read_headers


class BridgeStream(HttpStream):
    def __init__(self, context: Context, stream_id: int, host: Host) -> None:
        super().__init__(context, stream_id)
        self._host = host
        self._claim: Claim | None = None
        self._bug: Exception | None = None
        self._declared_size = 0
        self._driver: Driver | None = None

    def _handle_event(self, event: events.Event) -> layer.CommandGenerator[None]:
        if isinstance(event, RequestHeaders):
            try:
                event = self._examine(event)
            except Exception as bug:
                self._claim, self._bug = Claim(None), bug
        steps = self._driver.handle(event) if self._driver else super()._handle_event(event)
        return self._calling_hooks(steps) if self._claim and not self._claim.trusted else steps

    def _examine(self, event: RequestHeaders) -> RequestHeaders:
        host, request = self._host, event.request
        if event.replay_flow:
            self._claim = Claim(None, trusted=True)
        elif request.method != "CONNECT":
            tunnelled = self.mode is HTTPMode.transparent
            self._claim = claim(request, self.context, tunnelled, host.stranger, host.bridge.router)
        if self._claim:
            headers = read_headers(request.headers)
            self._claim.hide_credentials(request, headers)
            declared = headers.get("content-length", "")[:20]
            self._declared_size = int(declared) if declared.isdecimal() else 0
        trapped = self._claim and not event.replay_flow and type(request.headers) is not QuickHeaders
        return replace(event, request=detached(request)) if trapped else event

    def _calling_hooks(self, steps: layer.CommandGenerator[None]) -> layer.CommandGenerator[None]:
        reply = None
        while True:
            try:
                command = steps.send(reply)
            except StopIteration:
                return
            if isinstance(command, commands.StartHook) and getattr(command, "flow", None) is self.flow:
                yield from hooks.call(command)
            else:
                reply = yield command

    def check_body_size(self, request: bool) -> layer.CommandGenerator[bool]:
        """Called for each piece of a body. One that is too large, or a stranger's with no key, is not kept."""
        if not (request and self._claim):
            return (yield from super().check_body_size(request))
        if not self.request_body_buf:
            return False  # the hooks have yet to see this flow
        size = max(len(self.request_body_buf), self._declared_size)
        if size > MAX_REQUEST or self._claim.stranger:
            exchange = self._exchange(self._claim)
            if refusal := exchange.screen(size):
                self.request_body_buf.clear()
                yield from self._hand_over(exchange, refusal)
        return self._driver is not None

    def collect(self, connection: Http1Server, data: bytes) -> bool:
        """Take a middle piece of a long body, which would otherwise be copied three times on its way here."""
        missing = self._declared_size - len(self.request_body_buf) - len(data)
        screened = self._claim and self.request_body_buf and not self._driver
        if missing <= 0 or not screened or self._paused or not isinstance(connection.body_reader, ContentLengthReader):
            return False
        self.request_body_buf += data
        connection.body_reader = ContentLengthReader(missing)
        return True

    def start_request_stream(self) -> layer.CommandGenerator[None]:
        if self._claim:  # it cannot be translated in pieces
            self.client_state = self.state_consume_request_body
        else:
            yield from super().start_request_stream()

    def make_server_connection(self) -> layer.CommandGenerator[bool]:
        if self._claim:
            try:
                exchange = self._exchange(self._claim)
                orders = exchange.start(time.monotonic())
            except Exception as bug:
                yield from self._apologise(bug)
                return False
            if not (orders and isinstance(forward := orders[0], Forward)):
                yield from self._hand_over(exchange, orders)
                return False
            self._claim.return_credentials(self.flow.request)
            self._claim = None
            if forward.body is not None:
                self.flow.request.content = forward.body
        return (yield from super().make_server_connection())

    def _exchange(self, claimed: Claim) -> Exchange:
        if self._bug:
            raise self._bug
        bridge = self._host.bridge
        return Exchange(claimed.incoming(self.flow.request), bridge.router, bridge.keyring, bridge.keep_bodies)

    def _apologise(self, bug: Exception) -> layer.CommandGenerator[None]:
        """For a bug that left no exchange to report it. All three protocols can read this shape."""
        failure = crashed(bug)
        body = dumps({"type": "error", "error": {"type": "api_error", "message": str(failure)}})
        headers = {"content-type": "application/json", "x-toolbridge-error": failure.code.name}
        self.flow.response = http.Response.make(failure.status, body, {**headers})
        yield from self.send_response()

    def _hand_over(self, exchange: Exchange, orders: list[Command]) -> layer.CommandGenerator[None]:
        self.client_state = self.state_done
        self._driver = Driver(self, self._host, exchange)
        return self._driver.handle(Orders(self.stream_id, orders))
