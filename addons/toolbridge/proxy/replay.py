"""Replay builds its own HTTP layer, which would send the client's request as it is. So the bridge answers it first."""

from mitmproxy import ctx, http
from mitmproxy.addons.clientplayback import MockServer, ReplayHandler
from mitmproxy.proxy import commands
from mitmproxy.proxy.layers.http import HttpErrorHook, HttpResponseHook

from toolbridge.exchange.endpoints import endpoint_at
from toolbridge.model.json import as_object
from toolbridge.proxy import record
from toolbridge.proxy.claims import is_this_machine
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
        """Addons are shown the flow that is being replayed, and not this copy of it."""
        if isinstance(hook, HttpResponseHook | HttpErrorHook):
            for task in (*self.wakeup_timer, *(transport.handler for transport in self.transports.values())):
                if task:
                    task.cancel()
            self.done.set()
        elif hook.args() != [self.flow]:
            await super().handle_hook(hook)


def is_the_bridges(flow: http.HTTPFlow, state: State) -> bool:
    request = flow.request
    if record.KEY in flow.metadata:
        return True
    if endpoint_at(request.path) is None:
        return False
    if request.pretty_host not in state.router.hosts:
        return request.port == flow.client_conn.sockname[1] and is_this_machine(request.host)
    body = as_object(request.get_text(strict=False) or "") or {}
    return state.router.find(str(body.get("model"))) is not None  # recorded before its route was there


async def replay(flow: http.HTTPFlow, state: State) -> None:
    flow.response = http.Response.make(500, "toolbridge: the replay failed. The log has the details.")
    inner = flow.copy()
    inner.response = None
    await _Replay(inner, state).replay()
    flow.response = inner.response or flow.response
    flow.response.stream = False
    if record.KEY in inner.metadata:
        record.write(flow, inner.metadata[record.KEY])
