"""The addon: its options, who may connect, and the log line."""

import logging

from mitmproxy import ctx, exceptions, http
from mitmproxy.addonmanager import Loader
from mitmproxy.connection import Client

from toolbridge.config import routing
from toolbridge.config.settings import BadSetting
from toolbridge.model.errors import Failure
from toolbridge.proxy import record
from toolbridge.proxy.claims import is_stranger
from toolbridge.proxy.renewal import LoginKeeper
from toolbridge.proxy.state import State
from toolbridge.proxy.terminal import Terminal
from toolbridge.proxy.transport import Transport
from toolbridge.proxy.views import Views

logger = logging.getLogger("toolbridge")

_OPTIONS = {
    "toolbridge_config": "The TOML file with toolbridge's upstreams and routes.",
    "toolbridge_to": "The UPSTREAM/MODEL for every model that has no route of its own.",
}


class Toolbridge:
    def __init__(self) -> None:
        self.state = State(routing.load(None))
        self.addons: list[object] = [Transport(self.state), LoginKeeper(self.state), Terminal(), Views()]
        self._running = False
        self._loaded: tuple[str | None, str | None] | None = None

    def load(self, loader: Loader) -> None:
        for name, meaning in _OPTIONS.items():
            loader.add_option(name, str | None, None, meaning)  # type: ignore[arg-type]

    def configure(self, updated: set[str]) -> None:
        options = ctx.options
        if _OPTIONS.keys() & updated:
            self._load_settings(options.toolbridge_config, options.toolbridge_to)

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

    # mitmproxy listens on every interface by default, and the bridge spends the user's keys.

    def client_connected(self, client: Client) -> None:
        keyed = self.state.router.settings.client_key_env and client.proxy_mode.type_name != "dns"
        if not keyed and is_stranger(client):
            client.error = "toolbridge: connections from other machines need client_key_env."
            logger.warning(f"{client.error} Closed one from {client.peername[0]}.")

    def http_connect(self, flow: http.HTTPFlow) -> None:
        if is_stranger(flow.client_conn) and flow.request.host.lower() not in self.state.router.hosts:
            flow.response = http.Response.make(403, "toolbridge: other machines get nothing but bridged requests.")

    def response(self, flow: http.HTTPFlow) -> None:
        record.log(flow)

    error = response
