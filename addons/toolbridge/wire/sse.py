"""Server-sent events whose data is JSON."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from toolbridge.model.errors import Code, Failure
from toolbridge.model.json import Json, Malformed, as_object, dumps, loads
from toolbridge.model.limits import MAX_EVENT, MB

DONE: Json = {}  # `data: [DONE]`, known by identity
_RETURN = ord("\r")
_LINE_FEED = ord("\n")
# One object's line runs straight into the next one's. No JSON that is spread over several lines looks like that.
_MISSING_BLANK_LINE = re.compile(rb"\}\n(?:event:[^\n]{0,80}\n)?data: ?(?:\{|\[DONE)")
_LONGEST_JUNCTION = 100  # bytes that the pattern can match
_KEEP_ALIVES = (b"ping", b"keep-alive", b"keepalive")


class Parser:
    """Turns the reads of a stream into frames. It works on bytes, so a character is never decoded in halves."""

    def __init__(self) -> None:
        self._held = bytearray()  # the next event, as far as it has come
        self._after_cr = False
        self._lacks_blank_lines = False  # the server ends its events with a single line break

    def feed(self, data: bytes) -> Iterator[Json]:
        """The frames that this read completes."""
        if self._after_cr or _RETURN in data:
            data = self._with_line_feeds(data)
        recent = self._held[-_LONGEST_JUNCTION:] + data if self._held else data
        if self._lacks_blank_lines or _MISSING_BLANK_LINE.search(recent):
            data = self._with_blank_lines(data)
        if self._held:
            data = self._after_held(data)
        *events, unfinished = data.split(b"\n\n")
        self._held += unfinished

        for event in events:
            frame = _parse_event(event)
            if frame is not None:
                yield frame
        if len(self._held) > MAX_EVENT:
            raise too_large()

    def _after_held(self, data: bytes) -> bytes:
        """Join a read to the unfinished event, and return both once that event has ended. Until then, nothing.

        Only the new bytes are searched, so that a large event in many reads costs no more than its size.
        """
        self._held += data
        if self._held.find(b"\n\n", -len(data) - 1) < 0:
            return b""
        joined = bytes(self._held)
        self._held = bytearray()
        return joined

    def _with_blank_lines(self, data: bytes) -> bytes:
        """End an event at each line that ends an object, from now on."""
        if not self._lacks_blank_lines or (self._held.endswith(b"}") and data.startswith(b"\n")):
            data = bytes(self._held) + data
            self._held = bytearray()
        self._lacks_blank_lines = True
        return data.replace(b"}\n", b"}\n\n")

    def _with_line_feeds(self, data: bytes) -> bytes:
        """End every line with LF. A line may also end in CR or CRLF, and a read may end between those two."""
        if self._after_cr:
            data = data.removeprefix(b"\n")
        self._after_cr = data.endswith(b"\r")
        return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")

    def close(self) -> Iterator[Json]:
        """The last frame, if it lacks only its blank line. One that is cut is dropped, and the reader will miss it."""
        with suppress(Malformed):
            yield from self.feed(b"\n\n\n")


def _parse_event(event: bytes) -> Json | None:
    """The frame in one event, or None if it has no data. The event's name is the `type` of a frame that has none."""
    fields, _, payload = event.partition(b"data:")
    # Nearly every event ends in its only line of data. Any other is taken apart line by line.
    if _LINE_FEED in payload or (fields and fields[-1] != _LINE_FEED):
        fields = event
        payload = b"\n".join(_values(event, b"data:"))
    if len(payload) > MAX_EVENT:
        raise too_large()
    if not payload or payload.isspace():
        return _error_field(event) or _bare_error(event)
    try:
        frame = loads(payload)
    except Malformed as error:
        frame = _plain_frame(payload.strip(), _name(fields), error)
    if frame is None:
        return None  # some gateways keep a stream alive with `data: null`
    if not isinstance(frame, dict):
        raise Malformed("an event is not a JSON object")
    if fields and "type" not in frame and frame is not DONE:
        name = _name(fields)
        if name:
            frame["type"] = name
    return frame


def _error_field(event: bytes) -> Json | None:
    """The frame for an event that has an `error:` field in place of data, as older llama.cpp sends."""
    error = b"\n".join(_values(event, b"error:")).strip()
    if not error:
        return None
    try:
        frame = {"type": "error", "error": loads(error)}
    except Malformed:
        frame = {"type": "error", "error": error.decode(errors="replace")}
    return frame


def _bare_error(event: bytes) -> Json | None:
    """The frame for an error that stands in a stream as plain JSON, as Google sends one."""
    frame = as_object(event.decode(errors="replace")) if event.lstrip().startswith(b"{") else None
    return frame if frame and frame.get("error") else None


def _values(event: bytes, field: bytes) -> list[bytes]:
    return [line.removeprefix(field) for line in event.split(b"\n") if line.startswith(field)]


def _name(event: bytes) -> str:
    """The value of an event's last `event:` line, or an empty string."""
    return b"".join(_values(event, b"event:")[-1:]).strip().decode(errors="replace")


def _plain_frame(payload: bytes, name: str, error: Malformed) -> Json:
    """The frame for one of the few events whose data need not be JSON. For any other, `error` is raised."""
    if payload == b"[DONE]":
        return DONE
    if name == "ping" or payload.lower() in _KEEP_ALIVES:
        return {"type": "ping"}
    if name == "error":
        return {"type": "error", "error": payload.decode(errors="replace")}
    raise error


def too_large() -> Failure:
    return Failure(Code.reply_too_large, f"one event or JSON reply is larger than {MAX_EVENT // MB} MB.")


def encode(frames: Iterable[Json]) -> bytes:
    """Frames as events. A frame's `type` is also its event's name, unless it could break the line."""
    events = []
    for frame in frames:
        name = frame.get("type")
        if isinstance(name, str) and name.isprintable():
            events.append(b"event: %s\ndata: %s\n\n" % (name.encode(), dumps(frame)))
        elif frame is DONE:
            events.append(b"data: [DONE]\n\n")
        else:
            events.append(b"data: %s\n\n" % dumps(frame))
    return b"".join(events)
