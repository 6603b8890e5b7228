"""Refreshing a login. It runs outside any request, so a client that hangs up cannot lose the rotated token."""

import asyncio
import ssl
from urllib.parse import quote

import certifi
from mitmproxy import ctx
from mitmproxy.net.server_spec import ServerSpec
from mitmproxy.utils.human import format_address

from toolbridge.config.login import refresh
from toolbridge.model.profile import Profile

_running: dict[str, asyncio.Task[None]] = {}


def renew(profile: Profile, stale_token: str, via: ServerSpec | None) -> asyncio.Task[None]:
    """Any number of requests with the same stale token share one refresh."""
    if stale_token not in _running:
        refreshing = asyncio.to_thread(refresh, profile, stale_token, _tls(), via and _proxy_url(via))
        _running[stale_token] = asyncio.create_task(refreshing)
        _running[stale_token].add_done_callback(lambda _: _running.pop(stale_token))
    return _running[stale_token]


def _proxy_url(via: ServerSpec) -> str:
    """The next proxy, in upstream mode."""
    scheme, address = via
    login = ":".join(quote(part, safe="") for part in (ctx.options.upstream_auth or "").split(":", 1))
    return f"{scheme}://{login and f'{login}@'}{format_address(address)}"


def _tls() -> ssl.SSLContext:
    """Trusts what mitmproxy trusts for upstreams."""
    file, folder = ctx.options.ssl_verify_upstream_trusted_ca, ctx.options.ssl_verify_upstream_trusted_confdir
    return ssl.create_default_context(cafile=file or (None if folder else certifi.where()), capath=folder)
