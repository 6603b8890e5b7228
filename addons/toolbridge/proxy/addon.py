"""The addon: its options, who may connect, and putting the bridge's layer on each connection."""

import asyncio
import logging
from collections.abc import Awaitable
from math import inf
from weakref import WeakKeyDictionary, WeakSet

from mitmproxy import ctx, exceptions, http
from mitmproxy.addonmanager import Loader
from mitmproxy.connection import Client
from mitmproxy.proxy import commands, events, layer, layers

from toolbridge.config import routing
from toolbridge.config.settings import BadSetting
from toolbridge.exchange.endpoints import endpoint_at
from toolbridge.exchange.report import keep
from toolbridge.model.errors import Failure
from toolbridge.proxy import logs, memory, record, replay
from toolbridge.proxy.claims import is_stranger
from toolbridge.proxy.hooks import WATCH_INTERVAL, Waiter
from toolbridge.proxy.layer import BridgeLayer
from toolbridge.proxy.state import State
from toolbridge.proxy.views import Views

logger = logging.getLogger("toolbridge")

_OPTIONS = {
    "toolbridge_config": "The TOML file with toolbridge's upstreams and routes.",
    "toolbridge_to": "The UPSTREAM/MODEL for every model that has no route of its own.",
}
_SHOWS_BODIES = ("save_stream_file", "hardump", "store_streamed_bodies")


class Toolbridge:
    def __init__(self) -> None:
        self.state = State(routing.load(None))
        self.addons: list[object] = [Waiter(), Views()]
        self._running = False
        self._layers: WeakSet[BridgeLayer] = WeakSet()
        self._unbridged: WeakKeyDictionary[http.HTTPFlow, bytearray] = WeakKeyDictionary()
        self._loaded: tuple[str | None, str | None] | None = None

    def load(self, loader: Loader) -> None:
        for name, meaning in _OPTIONS.items():
            loader.add_option(name, str | None, None, meaning)  # type: ignore[arg-type]

    def configure(self, updated: set[str]) -> None:
        options = ctx.options
        if options.connection_strategy != "lazy":  # or mitmproxy would first connect to the host that the client named
            options.update(connection_strategy="lazy")
        if _OPTIONS.keys() & updated:
            self._load_settings(options.toolbridge_config, options.toolbridge_to)
        watched = ctx.master.addons.get("view") is not None
        # Killing a flow in mitmweb only sets a flag, and mitmproxy closes a connection on which nothing happens.
        self.state.longest_sleep = min(WATCH_INTERVAL if watched else inf, options.tcp_timeout / 2)
        logs.configure(watched)
        shown = watched or getattr(options, "flow_detail", 0) >= 3
        self.state.keep_bodies = shown or any(getattr(options, name, None) for name in _SHOWS_BODIES)

    def _load_settings(self, config: str | None, to: str | None) -> None:
        if not self._running and self._loaded == (config, to):
            return None  # mitmproxy configures a script twice as it starts
        self._loaded = config, to
        try:
            router = routing.load(config, to)
            if variable := router.settings.client_key_env:
                self.state.keyring.key(variable)
        except (BadSetting, Failure) as error:
            problem = f"{config}: client_key_env: {error.message}" if isinstance(error, Failure) else str(error)
            if self._running:
                raise exceptions.OptionsError(f"toolbridge: {problem}") from None
            return logger.error(f"toolbridge: {problem}")  # stops the start-up, with no traceback
        self.state.router = router
        if not router.routes:
            logger.warning(
                "toolbridge: there are no routes, so nothing is bridged. Set toolbridge_to, or add [[routes]]."
            )
        for warning in (*router.warnings(), *self.state.keyring.missing(router.targets())):
            logger.warning(f"toolbridge: {str(warning).removeprefix('toolbridge: ')}")
        return None

    def running(self) -> None:
        self._running = True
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

    # mitmproxy listens on every interface by default, and the bridge spends the user's keys.

    def client_connected(self, client: Client) -> None:
        keyed = self.state.router.settings.client_key_env and client.proxy_mode.type_name != "dns"
        if not keyed and is_stranger(client):
            client.error = "toolbridge: connections from other machines need client_key_env."
            logger.warning(f"{client.error} Closed one from {client.peername[0]}.")

    def http_connect(self, flow: http.HTTPFlow) -> None:
        if is_stranger(flow.client_conn) and flow.request.host.lower() not in self.state.router.hosts:
            flow.response = http.Response.make(403, "toolbridge: other machines get nothing but bridged requests.")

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
        record.log(flow)

    error = response


class _Closed(layer.Layer):
    def _handle_event(self, event: events.Event) -> layer.CommandGenerator[None]:
        if isinstance(event, events.Start):
            yield commands.CloseConnection(self.context.client)
