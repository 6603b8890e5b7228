"""A mitmproxy script, loaded after the bridge, that puts mitmproxy's own code back in place of each shortcut."""

from mitmproxy import http
from mitmproxy.proxy.layers import http as layers
from mitmproxy.proxy.mode_servers import ProxyConnectionHandler

from toolbridge.proxy import driver, http1, layer, sockets, stream, upstream


def send(self, call):
    yield from self.send(layers.RequestHeaders(call.stream_id, call.request, end_stream=False))
    yield from self.send(layers.RequestData(call.stream_id, call.body))
    yield from self.send(layers.RequestEndOfMessage(call.stream_id))


def to_client(self, data):
    return layers.SendHttp(layers.ResponseData(self._stream.stream_id, data), self._stream.context.client)


def replace(owner, **stock):
    for name, value in stock.items():
        assert hasattr(owner, name)
        setattr(owner, name, value)


replace(sockets, Tap=lambda handler, io, stock, client: stock)
replace(sockets.SocketHandler, handle_hook=ProxyConnectionHandler.handle_hook)
replace(http1, _read_head=lambda *_: None)
replace(layer, _joining_writes=lambda steps, client: steps, _fork=lambda context: context.fork())
replace(layer.BridgeLayer, _speaks_http1=lambda _: False, _collect=lambda *_: False)
replace(stream, detached=http.Request.copy)
replace(stream.BridgeStream, _calling_hooks=lambda _, steps: steps)
replace(upstream.UpstreamConnection, read_body=layers.Http1Client.read_body, _write=send)
replace(driver.Driver, _to_client=to_client)
