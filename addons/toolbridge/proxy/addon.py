"""The addon: its options, who may connect, and the log line."""

import logging

from mitmproxy import ctx, http
from mitmproxy.addonmanager import Loader
from mitmproxy.connection import Client
from mitmproxy.master import Master

from toolbridge.config import routing
from toolbridge.config.routing import Router
from toolbridge.config.settings import BadSetting
from toolbridge.model.errors import Failure
from toolbridge.proxy import record
from toolbridge.proxy.claims import host_name, is_stranger
from toolbridge.proxy.gates import fail_closed
from toolbridge.proxy.outcomes import Outcomes
from toolbridge.proxy.renewal import LoginKeeper
from toolbridge.proxy.state import State
from toolbridge.proxy.terminal import Terminal
from toolbridge.proxy.transport import Disconnect, Transport
from toolbridge.proxy.typed_options import TypedOptions, Values, log_kept
from toolbridge.proxy.viewer.flow_list import FlowList
from toolbridge.proxy.viewer.kept_bodies import KeptBodies
from toolbridge.proxy.viewer.late_edits import LateEdits
from toolbridge.proxy.viewer.live import Live
from toolbridge.proxy.views.content_views import Views
from toolbridge.proxy.watching import SettingsWatcher

logger = logging.getLogger("toolbridge")

_OPTIONS = {
    "toolbridge_config": "The TOML file with toolbridge's upstreams and routes.",
    "toolbridge_to": "The UPSTREAM/MODEL for every model that has no route of its own.",
    "toolbridge_search": "The search engine or UPSTREAM/MODEL that runs web search. Fallbacks follow commas.",
    "toolbridge_context_window": "The context window, in tokens, of the model that serves the catch-all route.",
}


class Toolbridge:
    def __init__(self, is_under_command: bool) -> None:
        self._is_under_command = is_under_command  # of `toolbridge`, which itself says at start-up if no route is set
        self.state = State(routing.load(None))
        live = Live(self.state.running)
        self._watcher = SettingsWatcher(lambda: self._options.in_force.get("toolbridge_config"), self.reread_settings)
        self.addons: list[object] = [
            Transport(self.state),
            LoginKeeper(self.state),
            Terminal(),
            live,
            Views(live.showing),
            FlowList(),
            LateEdits(),
            KeptBodies(),
            Outcomes(),
            self._watcher,
            Disconnect(self.state),
        ]
        self._running = False
        self._has_settings = False  # until it has, it cannot tell what to keep from the vendor
        self._last_options: Values = {}  # at start-up
        self._options = TypedOptions(self.state, self._read_settings, self._apply)
        fail_closed(self)

    # Settings

    def load(self, loader: Loader) -> None:
        for name, meaning in _OPTIONS.items():
            kind = int | None if name == "toolbridge_context_window" else str | None
            loader.add_option(name, kind, None, meaning)  # type: ignore[arg-type]

    def configure(self, updated: set[str]) -> None:
        """Read the settings once at start-up, and then whenever an option is set, even to the value that it had."""
        values = {name: getattr(ctx.options, name) for name in _OPTIONS}
        if self._running:
            if not updated.isdisjoint(_OPTIONS):
                self._options.changed(values, updated)
        elif values != self._last_options:
            self._last_options = values
            self._watcher.follow(values["toolbridge_config"])
            try:
                self._options.start(values)
            except BadSetting as problem:
                logger.error(f"toolbridge: {problem}")  # stops the start-up, with no traceback

    def running(self) -> None:
        self.configure(set())  # in case no option has been set at all
        self._running = True
        if self._has_settings and not self._is_under_command:
            self._warn_of_no_routes()

    def reread_settings(self) -> None:
        """Read the settings file again. The old settings stay if it is bad, gone or empty, as while it is saved."""
        values = self._options.in_force  # and not what is being typed
        config = values["toolbridge_config"]
        try:
            router = self._read_settings(values)
            old, new = self.state.router.settings, router.settings
            if old.routes and not new.routes:
                raise BadSetting(f"{config} now has no routes.")
            if old.model_fields_set and not new.model_fields_set:
                raise BadSetting(f"{config} is now empty.")
        except BadSetting as problem:
            log_kept(problem)
        else:
            self._apply(router)
            logger.info("toolbridge: the settings were read again, and apply to new requests.")

    def _read_settings(self, values: Values) -> Router:
        config = values["toolbridge_config"]
        router = routing.load(
            config, values["toolbridge_to"], values["toolbridge_search"], values["toolbridge_context_window"]
        )
        if router.settings.client_key_env:
            try:
                self.state.keyring.key(router.settings.client_key_env)
            except Failure as failure:
                raise BadSetting(f"{config}: client_key_env: {failure.message}") from None
        return router

    def _apply(self, router: Router) -> None:
        self.state.router = router
        self._has_settings = True
        if self._running:  # until then, more options may be on their way
            self._warn_of_no_routes()
        for warning in (*router.warnings(), *self.state.keyring.missing(router.reached())):
            logger.warning(f"toolbridge: {str(warning).removeprefix('toolbridge: ')}")

    def _warn_of_no_routes(self) -> None:
        if not self.state.router.routes:
            fix = "Set toolbridge_to, or add [[routes]]."
            logger.warning(f"toolbridge: there are no routes, so nothing is bridged. {fix}")

    # Who may connect. mitmproxy listens on every interface by default, and the bridge spends the user's keys.

    def client_connected(self, client: Client) -> None:
        can_show_key = self.state.router.settings.client_key_env and client.proxy_mode.type_name != "dns"
        if not self._has_settings:
            client.error = "toolbridge: no connection is taken until the settings can be read."
        elif not can_show_key and is_stranger(client):
            client.error = "toolbridge: connections from other machines need client_key_env."
        else:
            return
        logger.warning(f"{client.error} Closed one from {client.peername[0]}.")

    def http_connect(self, flow: http.HTTPFlow) -> None:
        if is_stranger(flow.client_conn) and not self._is_api_host(flow.request.host):
            flow.response = http.Response.make(403, "toolbridge: other machines get nothing but bridged requests.")

    def _is_api_host(self, host: str) -> bool:
        return host_name(host) in self.state.router.hosts

    # The log

    def response(self, flow: http.HTTPFlow) -> None:
        if record.KEY in flow.metadata:
            record.log(flow)
        elif flow.live and self._is_api_host(flow.request.pretty_host):
            record.log_passed_on(flow)

    error = response


def install(master: Master, is_under_command: bool = False) -> Toolbridge:
    """Add the bridge to mitmproxy's built-in addons, where nothing unloads it.

    Its hooks run before those of the user's scripts, unless one of them was loaded first. Then they run after all.
    """
    addons = master.addons
    scripts = addons.get("scriptloader")
    place = addons.chain.index(scripts)
    if any(script.ns for script in scripts.addons):
        place += 1
    bridge = Toolbridge(is_under_command)
    addons.register(bridge)
    addons.chain = [*addons.chain[:place], bridge, *addons.chain[place:]]  # a hook may be going through the old list
    return bridge
