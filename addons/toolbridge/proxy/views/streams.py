"""A kept stream, as the one message that its events add up to or as a list of them. It may be running, or cut."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from copy import deepcopy

from toolbridge.model.errors import WRONG_SHAPE, Failure
from toolbridge.model.json import Json, dumps
from toolbridge.protocols.base.interface import WireProtocol
from toolbridge.wire import sse
from toolbridge.wire.framing import Framing

BROKEN = (Failure, *WRONG_SHAPE)
UNFINISHED = "unfinished"  # the field that the view adds to a message, for the parts that have not ended
_ENDS_OF_PARTS = ("response.output_item.done", "content_block_stop")

type Shown = tuple[Json, Json]  # the message's fields, and what the view says of the stream
type ShowStream = Callable[[bytes, WireProtocol], Shown | None]
"""Gives None if the bytes hold no event."""


class _Folding:
    """A stream that has been folded as far as `data` goes."""

    def __init__(self, protocol: WireProtocol) -> None:
        self.protocol = protocol
        self.data = b""
        self._framing: Framing | None = Framing({}, protocol.unfold)  # None after an event that cannot be read
        self._fold = protocol.fold()
        self._unfinished: defaultdict[str, list[str]] = defaultdict(list)  # the pieces of each, by its place
        self._count = 0
        self._last: Json | None = None  # None for [DONE]

    def extend_to(self, data: bytes) -> None:
        new, self.data = data[len(self.data) :], data
        self._read(lambda framing: framing.feed(new))

    def finish(self) -> Shown | None:
        """What the stream adds up to, if it ends here. Nothing can be added after this."""
        self._read(Framing.close)
        if not self._count:
            return None
        remarks: Json = {"last event": self._last_event()}
        fields: Json = {}
        if self._unfinished:
            fields[UNFINISHED] = ["".join(pieces) for pieces in self._unfinished.values()]
        with suppress(*BROKEN):
            return {**self._fold.result(), **fields}, remarks
        return fields, remarks | {"note": 'the events do not add up. See the view "Toolbridge Events".'}

    def _read(self, read_frames: Callable[[Framing], Iterable[Json]]) -> None:
        if self._framing is None:
            return
        try:
            for frame in read_frames(self._framing):
                self._add(frame)
        except BROKEN:
            self._framing = None

    def _add(self, frame: Json) -> None:
        self._count += 1
        self._last = None if frame is sse.DONE else frame
        try:
            self._fold.add(frame)
        except BROKEN:
            return
        self._note_unfinished(frame)

    def _note_unfinished(self, frame: Json) -> None:
        """Gather what a fold leaves out until it is whole: any item of Responses, and a call's input in Messages."""
        piece = frame.get("delta")
        if isinstance(piece, dict):
            piece = piece.get("partial_json")
        if piece and isinstance(piece, str):
            self._unfinished[_place_of(frame)].append(piece)
        elif frame.get("type") in _ENDS_OF_PARTS:
            self._unfinished.pop(_place_of(frame), None)
        elif frame.get("type") == "response.completed":
            self._unfinished.clear()

    def _last_event(self) -> object:
        if self._last is None:
            return f"[DONE], as event {self._count}"
        if self._last.get("type") == "error":
            return self._last
        return f"{self._last.get('type') or 'a chunk'}, as event {self._count}"


def _place_of(frame: Json) -> str:
    return str(frame.get("output_index", frame.get("index")))


# The streams that were shown last. A running one is shown again and again, and only its new events need to be read.
_recent: deque[_Folding] = deque(maxlen=4)


def folded(data: bytes, protocol: WireProtocol) -> Shown | None:
    """A stream as the one message that its events add up to."""
    begun = [folding for folding in _recent if folding.protocol is protocol and data.startswith(folding.data)]
    if begun:
        folding = max(begun, key=lambda each: len(each.data))
    else:
        folding = _Folding(protocol)
        _recent.append(folding)
    folding.extend_to(data)
    return deepcopy(folding).finish()


def listed(data: bytes, protocol: WireProtocol) -> Shown | None:
    """As many of a stream's events as can be read, in order."""
    framing = Framing({}, protocol.unfold)
    frames: list[Json] = []
    with suppress(*BROKEN):
        frames.extend(framing.feed(data))
        frames.extend(framing.close())
    if not frames:
        return None
    return {}, {"events": [_event_line(frame) for frame in frames]}


def _event_line(frame: Json) -> str:
    if frame is sse.DONE:
        return "[DONE]"
    kind = frame.pop("type", "chunk")
    return f"{kind} {dumps(frame).decode()}"
