"""The sub-addon that sets up the connection pool from mitmproxy's options and the environment.

The bridge's upstream calls are not flows, so some of mitmproxy's options cannot reach them. Start-up names each such
option that is set.
"""

import asyncio
import logging
import os
import ssl
import time
from dataclasses import replace
from typing import Any

from mitmproxy import ctx
from mitmproxy.addonmanager import Loader
from mitmproxy.proxy.mode_specs import ProxyMode, UpstreamMode
from yarl import URL

from toolbridge.network import descriptors
from toolbridge.network.pool import NetworkSettings
from toolbridge.network.proxies import Proxies, Proxy
from toolbridge.network.trust import Trust
from toolbridge.proxy.state import State

logger = logging.getLogger("toolbridge")

_NOT_TO_UPSTREAMS = "applies to what clients ask for, and not to the bridge's own requests to upstreams."
_LIMITED_OPTIONS = {
    "block_list": f"{_NOT_TO_UPSTREAMS} To keep requests from an upstream, remove its route.",
    "map_local": _NOT_TO_UPSTREAMS,
    "map_remote": f"{_NOT_TO_UPSTREAMS} To move an upstream, set its `base_url`.",
    "modify_headers": "does not apply to requests that the bridge translates. Set the upstream's `headers` instead.",
    "modify_body": "does not apply to streamed replies, or to what passes between the bridge and an upstream.",
    "body_size_limit": "does not apply to bridged replies, which have limits of their own.",
}
_TLS_VERSIONS = {
    "SSL3": ssl.TLSVersion.MINIMUM_SUPPORTED,
    "TLS1": ssl.TLSVersion.TLSv1,
    "TLS1_1": ssl.TLSVersion.TLSv1_1,
    "TLS1_2": ssl.TLSVersion.TLSv1_2,
    "TLS1_3": ssl.TLSVersion.TLSv1_3,
}
_QUIET_TIME = 10  # seconds between two warnings that clients cannot be accepted


class PoolOptions:
    def __init__(self, state: State) -> None:
        self._state = state
        self._running = False
        self._said: set[str] = set()
        self._warming_up: asyncio.Task[None] | None = None
        self._shortage_logged_at = -float(_QUIET_TIME)

    def load(self, loader: Loader) -> None:
        loader.add_option("toolbridge_warm_up", bool, False, "Connect to toolbridge's main upstream at start-up.")

    def configure(self, updated: set[str]) -> None:
        local_address = ctx.options.connect_addr
        self._state.pool.settings = NetworkSettings(self._proxies(), self._trust(), _listeners, local_address)
        for name, limit in _LIMITED_OPTIONS.items():
            if getattr(ctx.options, name, None):
                self._say_once(logging.WARNING, f"{name} {limit}")

    def running(self) -> None:
        self._running = True
        self.configure(set())  # the bridge's own addresses are known by now
        descriptors.raise_limit()
        logging.getLogger("mitmproxy.master").addFilter(self._calm_shortage)
        if ctx.options.toolbridge_warm_up and self._state.router.routes:
            self._warming_up = asyncio.create_task(self._state.pool.warm_up(self._main_upstream()))

    def done(self) -> None:
        if self._warming_up:
            self._warming_up.cancel()

    def _main_upstream(self) -> str:
        """The URL of the catch-all's first target, or with no catch-all that of the first route's."""
        router = self._state.router
        catch_all = router.find("*")
        target = catch_all.targets[0] if catch_all else router.targets()[0]
        return target.profile.connection.base_url

    def _proxies(self) -> Proxies:
        """The next proxy of upstream mode, or else those of the environment. The bridge itself is left out."""
        next_proxy = _next_proxy()
        named = Proxies.only(next_proxy) if next_proxy else Proxies.from_environment()
        usable = {}
        for scheme, proxy in named.by_scheme.items():
            if proxy.is_the_bridge(_listeners):
                self._say_once(logging.INFO, f"{proxy.source} names the bridge itself, so it is not followed.")
                continue
            usable[scheme] = proxy
            if proxy.url is None:
                self._say_once(logging.WARNING, str(proxy))
            else:
                self._say_once(logging.INFO, f"upstreams are reached through the proxy {proxy}.")
        return replace(named, by_scheme=usable)

    def _trust(self) -> Trust:
        options = ctx.options
        return Trust(
            authorities_file=options.ssl_verify_upstream_trusted_ca,
            authorities_folder=options.ssl_verify_upstream_trusted_confdir,
            extra_file=self._extra_authorities(),
            extra_folder=os.environ.get("SSL_CERT_DIR") or None,
            verify=not options.ssl_insecure,
            client_certificates=options.client_certs,
            minimum_version=_TLS_VERSIONS.get(options.tls_version_server_min, ssl.TLSVersion.MINIMUM_SUPPORTED),
            maximum_version=_TLS_VERSIONS.get(options.tls_version_server_max, ssl.TLSVersion.MAXIMUM_SUPPORTED),
            ciphers=options.ciphers_server,
        )

    def _extra_authorities(self) -> str | None:
        path = os.environ.get("SSL_CERT_FILE")
        if path and not os.path.isfile(path):
            self._say_once(logging.WARNING, "SSL_CERT_FILE names no file, so it is ignored.")
            return None
        return path or None

    def _say_once(self, level: int, notice: str) -> None:
        """Options are set many times over during start-up, so nothing is said until that is done."""
        if self._running and notice not in self._said:
            self._said.add(notice)
            logger.log(level, f"toolbridge: {notice}")

    def _calm_shortage(self, record: logging.LogRecord) -> bool:
        """Turn asyncio's thousands of tracebacks, when it has no socket to accept a client with, into one warning."""
        if not (record.exc_info and descriptors.is_shortage(record.exc_info[1])):
            return True
        if time.monotonic() - self._shortage_logged_at > _QUIET_TIME:
            self._shortage_logged_at = time.monotonic()
            logger.warning(f"toolbridge: new clients must wait, because {descriptors.shortage_advice()}")
        return False


def _listeners() -> list[tuple[Any, ...]]:
    servers = ctx.master.addons.get("proxyserver").servers
    return [address for server in servers if server.mode.transport_protocol != "udp" for address in server.listen_addrs]


def _next_proxy() -> Proxy | None:
    """The proxy of mitmproxy's upstream mode, with `upstream_auth` as its login."""
    for text in ctx.options.mode:
        try:
            mode = ProxyMode.parse(text)
        except ValueError:
            continue  # mitmproxy is about to reject it
        if isinstance(mode, UpstreamMode):
            url = URL.build(scheme=mode.scheme, host=mode.address[0], port=mode.address[1])
            if ctx.options.upstream_auth:
                user, _, password = ctx.options.upstream_auth.partition(":")
                url = url.with_user(user).with_password(password)
            return Proxy("upstream mode", url)
    return None
