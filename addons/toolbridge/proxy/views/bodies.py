"""Reading a kept body for a view. It may be a stream, cut short or broken, and is shown as far as it goes."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from jiter import from_json

from toolbridge.exchange.report import MAX_KEPT
from toolbridge.model.errors import WRONG_SHAPE, Failure
from toolbridge.model.json import Json, as_object, dumps
from toolbridge.model.limits import MB
from toolbridge.model.request import Request
from toolbridge.protocols.base.interface import Action, Endpoint, Layout, WireProtocol
from toolbridge.wire import sse
from toolbridge.wire.framing import Framing

_BROKEN = (Failure, *WRONG_SHAPE)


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
            with suppress(*_BROKEN):
                return self.protocol.read_request(self.fields, Endpoint(self.protocol, Action.ANSWER))
        return None


type ShowStream = Callable[[list[Json], WireProtocol], Body]


def folded(frames: list[Json], protocol: WireProtocol) -> Body:
    """A stream as the one message that its events add up to."""
    fold = protocol.fold()
    for frame in frames:
        with suppress(*_BROKEN):
            fold.add(frame)
    remarks: Json = {"last event": _last_event(frames)}
    with suppress(*_BROKEN):
        return Body(protocol, {**fold.result()}, remarks)
    return Body(protocol, {}, remarks | {"note": 'the events do not add up. See the view "Toolbridge Events".'})


def _last_event(frames: list[Json]) -> object:
    last = frames[-1]
    if last is sse.DONE:
        return f"[DONE], as event {len(frames)}"
    if last.get("type") == "error":
        return last
    return f"{last.get('type') or 'a chunk'}, as event {len(frames)}"


def listed(frames: list[Json], protocol: WireProtocol) -> Body:
    """A stream as its events, in order."""
    return Body(protocol, {}, {"events": [_event_line(frame) for frame in frames]})


def _event_line(frame: Json) -> str:
    if frame is sse.DONE:
        return "[DONE]"
    kind = frame.pop("type", "chunk")
    return f"{kind} {dumps(frame).decode()}"


def read_body(data: bytes, protocol: WireProtocol | None, show_stream: ShowStream = folded) -> Body:
    text = data.decode("utf-8-sig", "replace")
    if not text:
        return Body(protocol, {}, {"note": "empty, or not kept"})
    whole = as_object(text)
    if whole is not None:
        return Body(protocol, whole)

    cut = {"note": f"only {MAX_KEPT // MB} MB were kept"} if len(data) >= MAX_KEPT else {}
    frames = _frames(data, protocol) if protocol else []
    if protocol and frames:
        stream = show_stream(frames, protocol)
        return Body(protocol, stream.fields, cut | stream.remarks)
    with suppress(*_BROKEN):
        beginning = {**from_json(text.encode(), partial_mode="trailing-strings")}
        return Body(protocol, beginning, cut or {"note": "the JSON is cut short"})
    return Body(protocol, {}, {"note": "neither JSON nor events", "text": text})


def _frames(data: bytes, protocol: WireProtocol) -> list[Json]:
    """As many events as can be read."""
    framing = Framing({}, protocol.unfold)
    frames: list[Json] = []
    with suppress(*_BROKEN):
        frames.extend(framing.feed(data))
        frames.extend(framing.close())
    return frames
