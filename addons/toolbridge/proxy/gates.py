"""Making the hooks that decide where traffic goes fail closed.

mitmproxy logs an exception in a hook and carries on as if the addon were not there. It would then let another machine
in, or send a routed prompt to the vendor. It need not be a bug: an import can fail during a reinstall.
"""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any

from mitmproxy import http
from mitmproxy.addonmanager import traverse
from mitmproxy.connection import Client
from mitmproxy.proxy import commands, events, layer

_PROBLEM = "toolbridge: internal error, so nothing was passed on. The bridge's log has the details."

type Hook = Callable[[Any], Awaitable[None] | None]


class Closed(layer.Layer):
    """A layer that only closes the client's connection."""

    def _handle_event(self, event: events.Event) -> layer.CommandGenerator[None]:
        if isinstance(event, events.Start):
            yield commands.CloseConnection(self.context.client)


def _turn_away(client: Client) -> None:
    client.error = _PROBLEM


def _close(data: layer.NextLayer) -> None:
    data.layer = Closed(data.context)


def _answer(flow: http.HTTPFlow) -> None:
    flow.response = http.Response.make(500, _PROBLEM)  # mitmproxy sends on only a request that has no response


# Each deciding hook, and how to stop the traffic that it was asked about.
_GATES: dict[str, Hook] = {
    "client_connected": _turn_away,
    "next_layer": _close,
    "http_connect": _answer,
    "requestheaders": _answer,
    "request": _answer,
}


def fail_closed(addon: object) -> None:
    """Guard the deciding hooks of an addon and of its sub-addons. mitmproxy still logs each exception."""
    for each in traverse([addon]):
        for name, shut in _GATES.items():
            if hasattr(each, name):
                setattr(each, name, _guarded(getattr(each, name), shut))


def _guarded(hook: Hook, shut: Hook) -> Hook:
    def call(subject: object) -> Awaitable[None] | None:
        try:
            result = hook(subject)
        except Exception:
            shut(subject)
            raise
        return wait(result, subject) if inspect.isawaitable(result) else None

    async def wait(result: Awaitable[None], subject: object) -> None:
        try:
            await result
        except Exception:
            shut(subject)
            raise

    return call
