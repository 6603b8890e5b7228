"""Replay builds its own HTTP layer, which would send the client's request as it is. So the bridge answers it first.

It does so in the `request` hook. mitmproxy sends on no request that has a response, and fires the flow's other hooks.
"""

import asyncio
import time

from mitmproxy import flow as flows
from mitmproxy import http
from mitmproxy.proxy.mode_specs import ReverseMode

from toolbridge.exchange.commands import Forward, Respond
from toolbridge.exchange.exchange import Exchange
from toolbridge.exchange.report import keep
from toolbridge.model.errors import Failure
from toolbridge.protocols import endpoint_at
from toolbridge.proxy import record
from toolbridge.proxy.claims import Claim, is_this_machine
from toolbridge.proxy.driver import Driver
from toolbridge.proxy.http_objects import read_headers, write_response
from toolbridge.proxy.state import State


def is_the_bridges(flow: http.HTTPFlow, state: State) -> bool:
    request, client = flow.request, flow.client_conn
    if record.KEY in flow.metadata:
        return True
    if endpoint_at(request.path) is None:
        return False
    if isinstance(client.proxy_mode, ReverseMode):
        return True
    if (host := request.pretty_host.lower().rstrip(".")) not in state.router.hosts:
        return request.port == client.sockname[1] and is_this_machine(request.host)
    # It was recorded without the bridge, or before its route was there. A dry run decides as for a live request.
    incoming = Claim((request.scheme, host, request.port), trusted=True).incoming(request)
    return not any(isinstance(order, Forward) for order in Exchange(incoming, state.router, state.keyring).start(0))


async def replay(flow: http.HTTPFlow, state: State) -> None:
    record.begin_replay(flow)
    try:
        await _Replay(flow, state).run()
    finally:
        flow.response = flow.response or http.Response.make(500, "toolbridge: the replay was cut short.")


class _Replay:
    """The driver's `ClientSide` for a replayed flow. No client waits, so the reply is only collected."""

    def __init__(self, flow: http.HTTPFlow, state: State) -> None:
        self._flow = flow
        self._state = state
        claim = Claim(None, trusted=True)
        claim.hide_credentials(flow.request, read_headers(flow.request.headers))
        self._exchange = Exchange(
            claim.incoming(flow.request), state.router, state.keyring, state.keep_bodies, state.memory
        )
        self._driver = Driver(self._exchange, self, state.pool, state.workers, state.keyring, state.discoverer)
        self._streamed = bytearray()
        self._ended = asyncio.Event()

    async def run(self) -> None:
        self._state.requests.add(self)
        self._state.running.add(self._flow, self._streamed, self._exchange)
        try:
            self._driver.start(self._exchange.start(time.monotonic()))
            await self._ended.wait()
        finally:
            self._state.requests.discard(self)
            self._state.running.discard(self._flow)
            self._driver.cancel("The replay was stopped.")
        if self._flow.response and self._flow.response.stream:
            self._flow.response.data.content = bytes(self._streamed)
        record.attach(self._flow, self._exchange.report, self._exchange.redact)

    # For the driver

    def respond(self, head: Respond) -> None:
        self._flow.response = write_response(head, self._flow.request)
        if head.body is None:
            self._flow.response.stream = True
            self._flow.response.data.content = b""  # with none, mitmweb would say "Content is missing"

    def send(self, data: bytes) -> None:
        keep(self._streamed, data)

    def is_ready(self) -> bool:
        return True

    async def drain(self) -> None:
        pass

    def end(self, exchange: Exchange, cut_off: str | None) -> None:
        if cut_off and not self._flow.error:
            self._flow.error = flows.Error(cut_off)
        self._ended.set()

    # For the watchlist

    def look_in(self) -> None:
        if self._flow.error:
            self._driver.cancel(self._flow.error.msg)

    def fail(self, failure: Failure) -> None:
        self._driver.fail(failure)
