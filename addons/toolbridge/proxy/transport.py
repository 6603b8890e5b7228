"""The sub-addon that moves bytes: it puts the bridge's layer on each connection, answers replays, and stops."""

import asyncio
from collections.abc import Awaitable, Sized

from mitmproxy import ctx, http
from mitmproxy.addonmanager import Loader
from mitmproxy.connection import Client
from mitmproxy.proxy import layer, layers
from mitmproxy.proxy.server import ConnectionHandler

from toolbridge.proxy import logs, replay
from toolbridge.proxy.claims import is_stranger
from toolbridge.proxy.gates import Closed
from toolbridge.proxy.layer import BridgeLayer
from toolbridge.proxy.pool_options import PoolOptions
from toolbridge.proxy.shortcuts import FastLayer, Shortcuts
from toolbridge.proxy.state import State
from toolbridge.proxy.streaming import Streaming

_SHOWS_BODIES = ("save_stream_file", "hardump", "store_streamed_bodies")
_PATIENCE = 1  # seconds that stopping waits for the last hooks and writes, and then for connections to close
_POLL = 0.01  # seconds


class Transport:
    def __init__(self, state: State) -> None:
        self.state = state
        self.addons: list[object] = [PoolOptions(state), Streaming(state), Shortcuts()]

    def load(self, loader: Loader) -> None:
        loader.add_option("toolbridge_shortcuts", bool, True, "Let toolbridge take its faster ways through mitmproxy.")

    def configure(self, updated: set[str]) -> None:
        options = ctx.options
        if options.connection_strategy != "lazy":  # or mitmproxy would first connect to the host that the client named
            options.update(connection_strategy="lazy")
        has_viewer = ctx.master.addons.get("view") is not None
        logs.configure(has_viewer)
        shown = has_viewer or getattr(options, "flow_detail", 0) >= 3
        self.state.keep_bodies = shown or any(getattr(options, name, None) for name in _SHOWS_BODIES)

    def running(self) -> None:
        self.configure(set())  # every script has loaded by now
        asyncio.get_running_loop().call_soon(self._discover)  # by then the pool knows the bridge's own addresses

    def _discover(self) -> None:
        self.state.discoverer.refresh(target for target in self.state.router.targets() if target.names_one_model)

    def next_layer(self, data: layer.NextLayer) -> None:
        """Swap the HTTP layer that mitmproxy chose for the bridge's. Other machines get no other kind of layer."""
        ctx.master.addons.get("nextlayer").next_layer(data)  # the bridge is asked first, and needs its answer
        if data.layer is None:
            return
        context = data.context
        chosen = context.layers[-1]
        if type(chosen) is layers.HttpLayer:
            context.layers.pop()
            layer_class = FastLayer if ctx.options.toolbridge_shortcuts else BridgeLayer
            bridged = layer_class(context, chosen.mode, self.state, _handler_of(context.client))
            if data.layer is chosen:
                data.layer = bridged
            else:
                context.layers[-2].child_layer = bridged  # type: ignore[attr-defined]
        elif not isinstance(chosen, layers.ClientTLSLayer) and is_stranger(context.client):
            data.layer = Closed(context)

    def request(self, flow: http.HTTPFlow) -> Awaitable[None] | None:
        if flow.is_replay == "request" and flow.live and replay.is_the_bridges(flow, self.state):
            return replay.replay(flow, self.state)
        return None

    async def done(self) -> None:
        """End each running reply with an error event, and let its last hooks run."""
        self.state.requests.stop()
        await _until_empty(self.state.requests)


class Disconnect:
    """The sub-addon that closes every connection at shutdown. It comes last, since a login's refresh needs the pool."""

    def __init__(self, state: State) -> None:
        self._state = state

    async def done(self) -> None:
        """Left to `asyncio.run`, each open client connection would be cancelled with a traceback."""
        handlers = ctx.master.addons.get("proxyserver").connections
        for handler in list(handlers.values()):
            socket = handler.transports.get(handler.client)
            if socket and socket.handler:
                socket.handler.cancel("the bridge is stopping")
        await _until_empty(handlers)
        self._state.discoverer.close()
        self._state.workers.close()
        await self._state.pool.close()


def _handler_of(client: Client) -> ConnectionHandler:
    handler: ConnectionHandler = ctx.master.addons.get("proxyserver").connections[client.id]
    return handler


async def _until_empty(collection: Sized) -> None:
    for _ in range(round(_PATIENCE / _POLL)):
        if not collection:
            return
        await asyncio.sleep(_POLL)
