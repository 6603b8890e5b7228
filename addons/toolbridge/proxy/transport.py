"""The sub-addon that moves bytes: it puts the bridge's layer on each connection, answers replays, and stops."""

import asyncio
from collections.abc import Awaitable
from math import inf
from weakref import WeakKeyDictionary, WeakSet

from mitmproxy import ctx, http
from mitmproxy.proxy import commands, events, layer, layers

from toolbridge.exchange.report import keep
from toolbridge.protocols import endpoint_at
from toolbridge.proxy import logs, memory, record, replay
from toolbridge.proxy.claims import is_stranger
from toolbridge.proxy.hooks import WATCH_INTERVAL, Waiter
from toolbridge.proxy.layer import BridgeLayer
from toolbridge.proxy.state import State

_SHOWS_BODIES = ("save_stream_file", "hardump", "store_streamed_bodies")


class Transport:
    def __init__(self, state: State) -> None:
        self.state = state
        self.addons: list[object] = [Waiter()]
        self._layers: WeakSet[BridgeLayer] = WeakSet()
        self._unbridged: WeakKeyDictionary[http.HTTPFlow, bytearray] = WeakKeyDictionary()

    def configure(self, updated: set[str]) -> None:
        options = ctx.options
        if options.connection_strategy != "lazy":  # or mitmproxy would first connect to the host that the client named
            options.update(connection_strategy="lazy")
        watched = ctx.master.addons.get("view") is not None
        # Killing a flow in mitmweb only sets a flag, and mitmproxy closes a connection on which nothing happens.
        self.state.longest_sleep = min(WATCH_INTERVAL if watched else inf, options.tcp_timeout / 2)
        logs.configure(watched)
        shown = watched or getattr(options, "flow_detail", 0) >= 3
        self.state.keep_bodies = shown or any(getattr(options, name, None) for name in _SHOWS_BODIES)

    def running(self) -> None:
        self.configure(set())  # every script has loaded by now
        memory.tune()

    def done(self) -> Awaitable[None] | None:
        """A reloaded script is told this too, from code that cannot wait."""
        return self._stop() if ctx.master.should_exit.is_set() else None

    async def _stop(self) -> None:
        self.state.stopping = True
        busy = [bridged for bridged in self._layers if bridged.active]
        for bridged in busy:
            await bridged.wake_now()
        if busy:
            await asyncio.sleep(0.1)  # for the last hooks and writes

    def next_layer(self, data: layer.NextLayer) -> None:
        ctx.master.addons.get("nextlayer").next_layer(data)  # scripts are asked first, and its answer is needed
        if data.layer is None:
            return
        context = data.context
        chosen = context.layers[-1]
        if type(chosen) is layers.HttpLayer:
            context.layers.pop()
            handler = ctx.master.addons.get("proxyserver").connections.get(context.client.id)
            bridged = BridgeLayer(context, chosen.mode, self.state, handler)
            self._layers.add(bridged)
            if data.layer is chosen:
                data.layer = bridged
            else:
                context.layers[-2].child_layer = bridged  # type: ignore[attr-defined]
        elif not isinstance(chosen, layers.ClientTLSLayer) and is_stranger(context.client):
            data.layer = _Closed(context)

    def request(self, flow: http.HTTPFlow) -> Awaitable[None] | None:
        if flow.is_replay == "request" and flow.live and replay.is_the_bridges(flow, self.state):
            return replay.replay(flow, self.state)
        return None

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        """mitmproxy would hold an unbridged event stream back until its end."""
        response = flow.response
        if not response or response.stream or not flow.live or record.KEY in flow.metadata:
            return
        if "text/event-stream" not in response.headers.get("content-type", ""):
            return
        response.stream = True
        if self.state.keep_bodies and endpoint_at(flow.request.path):
            kept = self._unbridged[flow] = bytearray()

            def passing(data: bytes) -> bytes:
                keep(kept, data)
                return data

            response.stream = passing

    def response(self, flow: http.HTTPFlow) -> None:
        if (kept := self._unbridged.pop(flow, None)) and flow.response:
            flow.response.data.content = bytes(kept)

    error = response


class _Closed(layer.Layer):
    def _handle_event(self, event: events.Event) -> layer.CommandGenerator[None]:
        if isinstance(event, events.Start):
            yield commands.CloseConnection(self.context.client)
