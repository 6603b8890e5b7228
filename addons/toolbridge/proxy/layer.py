"""The HTTP layer that the bridge puts on a client's connection. It is mitmproxy's own, with the bridge's streams."""

from mitmproxy.proxy import events, layer
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layers.http import HttpLayer, HTTPMode
from mitmproxy.proxy.server import ConnectionHandler

from toolbridge.proxy.claims import is_stranger
from toolbridge.proxy.state import State
from toolbridge.proxy.stream import BridgeStream, ClientConnection


class BridgeLayer(HttpLayer):
    stream_class = BridgeStream

    def __init__(self, context: Context, mode: HTTPMode, state: State, handler: ConnectionHandler) -> None:
        super().__init__(context, mode)
        self._shared = ClientConnection(state, handler, self.connections, is_stranger(context.client))

    def make_stream(self, stream_id: int) -> layer.CommandGenerator[None]:
        stream = self.streams[stream_id] = self.stream_class(self.context.fork(), stream_id, self._shared)
        yield from self.event_to_child(stream, events.Start())
