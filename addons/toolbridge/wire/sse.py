"""Server-sent events whose data is JSON."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from toolbridge.model.errors import Code, Failure
from toolbridge.model.json import Json, Malformed, dumps, loads
from toolbridge.model.limits import MAX_EVENT, MB

DONE: Json = {}  # `data: [DONE]`, known by identity
_RETURN, _LINE_FEED = b"\r\n"


class Parser:
    """Works on bytes, so a character that two reads share is never decoded in halves."""

    def __init__(self) -> None:
        self._held = bytearray()  # the next event, as far as it has come
        self._after_cr = False

    def feed(self, data: bytes) -> Iterator[Json]:
        if self._after_cr or _RETURN in data:
            data = self._with_line_feeds(data)
        if held := self._held:
            held += data
            ended = held.find(b"\n\n", -len(data) - 1) >= 0
            data, self._held = (bytes(held), bytearray()) if ended else (b"", held)
        *events, unfinished = data.split(b"\n\n")
        self._held += unfinished

        for event in events:
            before, _, payload = event.partition(b"data:")
            if _LINE_FEED in payload or (before and before[-1] != _LINE_FEED):  # it has no one last line of data
                before, payload = event, b"\n".join(_values(event, b"data:"))
            if len(payload) > MAX_EVENT:
                raise too_large()
            if not payload or payload.isspace():
                continue
            try:
                frame = loads(payload)
            except Malformed as error:
                frame = _plain_frame(payload.strip(), _name(before), error)
            if type(frame) is not dict:
                raise Malformed("an event is not a JSON object")
            if before and "type" not in frame and frame is not DONE and (name := _name(before)):
                frame["type"] = name
            yield frame
        if len(self._held) > MAX_EVENT:
            raise too_large()

    def _with_line_feeds(self, data: bytes) -> bytes:
        """A line may also end in CR or CRLF, and a read may end between those two."""
        if self._after_cr:
            data = data.removeprefix(b"\n")
        self._after_cr = data.endswith(b"\r")
        return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")

    def close(self) -> Iterator[Json]:
        """The last event may lack its blank line. If it is cut as well, the reader will miss its ending."""
        with suppress(Malformed):
            yield from self.feed(b"\n\n\n")


def _values(event: bytes, field: bytes) -> list[bytes]:
    return [line.removeprefix(field) for line in event.split(b"\n") if line.startswith(field)]


def _name(event: bytes) -> str:
    return b"".join(_values(event, b"event:")[-1:]).strip().decode(errors="replace")


def _plain_frame(payload: bytes, name: str, error: Malformed) -> Json:
    """The events whose data need not be JSON."""
    if payload == b"[DONE]":
        return DONE
    if name == "ping":
        return {"type": "ping"}
    if name == "error":
        return {"type": "error", "error": payload.decode(errors="replace")}
    raise error


def too_large() -> Failure:
    return Failure(Code.reply_too_large, f"one event or JSON reply is larger than {MAX_EVENT // MB} MB.")


def encode(frames: Iterable[Json]) -> bytes:
    events = []
    for frame in frames:
        name = frame.get("type")
        if isinstance(name, str) and name.isprintable():
            events.append(b"event: %s\ndata: %s\n\n" % (name.encode(), dumps(frame)))
        else:
            events.append(b"data: %s\n\n" % (b"[DONE]" if frame is DONE else dumps(frame)))
    return b"".join(events)
