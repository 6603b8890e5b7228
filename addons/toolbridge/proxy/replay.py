"""Replay builds its own HTTP layer, which would send the client's request as it is. So the bridge answers it first."""

from mitmproxy import ctx, http
from mitmproxy.addons.clientplayback import MockServer, ReplayHandler
from mitmproxy.proxy import commands
from mitmproxy.proxy.layers.http import HttpErrorHook, HttpResponseHook
from mitmproxy.proxy.mode_specs import ReverseMode

from toolbridge.exchange.commands import Forward
from toolbridge.exchange.exchange import Exchange
from toolbridge.protocols import endpoint_at
from toolbridge.proxy import record
from toolbridge.proxy.claims import Claim, is_this_machine
from toolbridge.proxy.layer import BridgeLayer
from toolbridge.proxy.state import State


class _Replay(ReplayHandler):
    def __init__(self, flow: http.HTTPFlow, state: State) -> None:
        super().__init__(flow, ctx.options)
        context = self.layer.context
        context.layers.clear()
        self.layer = BridgeLayer(context, self.layer.mode, state)
        self.layer.connections[context.client] = MockServer(flow, context.fork())

    async def handle_hook(self, hook: commands.StartHook) -> None:
        """The replay that waits for this one fires the flow's own hooks."""
        if isinstance(hook, HttpResponseHook | HttpErrorHook):
            for task in (*self.wakeup_timer, *(transport.handler for transport in self.transports.values())):
                if task:
                    task.cancel()
            self.done.set()
        elif hook.args() != [self.flow]:
            await super().handle_hook(hook)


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
    flow.metadata[record.KEY] = {}
    try:
        await _Replay(flow, state).replay()
    finally:  # mitmproxy sends on any request that has no response
        flow.response = flow.response or http.Response.make(500, "toolbridge: the replay was cut short.")
