"""The sub-addon for streamed bodies: it lets a model's unbridged stream flow, where mitmproxy would hold it back."""

from weakref import WeakKeyDictionary

from mitmproxy import ctx, http

from toolbridge.exchange.report import keep
from toolbridge.protocols import endpoint_at
from toolbridge.proxy import labels, record
from toolbridge.proxy.claims import host_name
from toolbridge.proxy.state import State


class Streaming:
    def __init__(self, state: State) -> None:
        self._state = state
        self._kept: WeakKeyDictionary[http.HTTPFlow, bytearray] = WeakKeyDictionary()

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        """Stream the events of an API host or a model's API. Those of any other site are left to mitmproxy."""
        response = flow.response
        if not response or response.stream or not flow.live or record.KEY in flow.metadata:
            return
        if "text/event-stream" not in response.headers.get("content-type", ""):
            return
        is_model_api = endpoint_at(flow.request.path) is not None
        if not is_model_api and host_name(flow.request.pretty_host) not in self._state.router.hosts:
            return
        response.stream = True
        if self._state.keep_bodies and is_model_api:
            kept = self._kept[flow] = bytearray()
            self._state.running.add(flow, kept)

            def keeping(data: bytes) -> bytes:
                keep(kept, data)
                return data

            response.stream = keeping

    def response(self, flow: http.HTTPFlow) -> None:
        if not flow.response:
            return
        kept = self._kept.pop(flow, None)
        self._state.running.discard(flow)
        if labels.LABEL in flow.metadata and record.KEY not in flow.metadata:  # it says that the stream is running
            labels.write(flow, "cancelled" if flow.error else "")
        if kept:
            flow.response.data.content = bytes(kept)
        if flow.response.raw_content is None and ctx.options.modify_body:
            flow.response.data.content = b""  # `modify_body` crashes on a body that was streamed and not kept

    error = response
