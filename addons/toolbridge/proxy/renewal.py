"""Refreshing a login. It runs outside any request, so a client that hangs up cannot lose the rotated token."""

import asyncio
import ssl
from dataclasses import dataclass, replace

import certifi
from mitmproxy import ctx
from mitmproxy.proxy import commands

from toolbridge.config.login import refresh
from toolbridge.model.errors import Code, Failure
from toolbridge.model.profile import Profile


@dataclass(repr=False)
class Renewal:
    profile: Profile
    stale_token: str
    failure: Failure | None = None


@dataclass
class ToolbridgeRenewHook(commands.StartHook):
    """A request waits for its login to be refreshed."""

    renewal: Renewal


class Renewals:
    """Any number of requests with the same stale token share one refresh."""

    def __init__(self) -> None:
        self._running: dict[str, asyncio.Task[None]] = {}

    async def toolbridge_renew(self, renewal: Renewal) -> None:
        token = renewal.stale_token
        try:
            if token not in self._running:
                self._running[token] = asyncio.create_task(asyncio.to_thread(refresh, renewal.profile, token, _tls()))
                self._running[token].add_done_callback(lambda _: self._running.pop(token))
            await asyncio.shield(self._running[token])
        except Failure as failure:
            renewal.failure = replace(failure)  # each request makes its own additions to it
        except OSError as error:
            renewal.failure = Failure(Code.upstream_unreachable, f"the ChatGPT login could not be refreshed: {error}")


def _tls() -> ssl.SSLContext:
    """Trusts what mitmproxy trusts for upstreams."""
    file, folder = ctx.options.ssl_verify_upstream_trusted_ca, ctx.options.ssl_verify_upstream_trusted_confdir
    return ssl.create_default_context(cafile=file or (None if folder else certifi.where()), capath=folder)
