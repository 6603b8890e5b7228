"""Reading a kept body for a view. It may be a stream, cut short or broken, and is shown as far as it goes."""

from contextlib import suppress
from dataclasses import dataclass, field

from jiter import from_json
from mitmproxy import http

from toolbridge.exchange.report import MAX_KEPT
from toolbridge.model.json import Json, as_object
from toolbridge.model.limits import MB
from toolbridge.model.request import Request
from toolbridge.protocols import endpoint_at
from toolbridge.protocols.base.interface import Action, Endpoint, Layout, WireProtocol
from toolbridge.proxy.views.streams import BROKEN, ShowStream, folded


@dataclass(frozen=True, slots=True)
class Body:
    protocol: WireProtocol | None  # a search engine and a web page have none
    fields: Json = field(default_factory=dict)
    remarks: Json = field(default_factory=dict)  # what the view says of the body, such as how its stream ended

    @property
    def layout(self) -> Layout:
        return self.protocol.layout if self.protocol else Layout()

    def as_request(self) -> Request | None:
        """The body in the neutral model, if it is a request that its protocol can read."""
        if self.protocol and not self.remarks:
            with suppress(*BROKEN):
                return self.protocol.read_request(self.fields, Endpoint(self.protocol, Action.ANSWER))
        return None


NOTHING = Body(None, {}, {"note": "nothing"})


def protocol_of(flow: http.HTTPFlow) -> WireProtocol | None:
    """The protocol of the client's bodies."""
    endpoint = endpoint_at(flow.request.path)
    if endpoint is None or endpoint.action is Action.LIST_MODELS:
        return None
    return endpoint.protocol


def read_body(data: bytes, protocol: WireProtocol | None, show_stream: ShowStream = folded) -> Body:
    text = data.decode("utf-8-sig", "replace")
    if not text:
        return Body(protocol, {}, {"note": "empty, or not kept"})
    whole = as_object(text)
    if whole is not None:
        return Body(protocol, whole)

    cut = {"note": f"only {MAX_KEPT // MB} MB were kept"} if len(data) >= MAX_KEPT else {}
    stream = show_stream(data, protocol) if protocol else None
    if stream:
        fields, remarks = stream
        return Body(protocol, fields, cut | remarks)
    with suppress(*BROKEN):
        beginning = {**from_json(text.encode(), partial_mode="trailing-strings")}
        return Body(protocol, beginning, cut or {"note": "the JSON is cut short"})
    return Body(protocol, {}, {"note": "neither JSON nor events", "text": text})
