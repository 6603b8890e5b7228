"""Server-sent events whose data is JSON."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from toolbridge.model.errors import Code, Failure
from toolbridge.model.json import Json, dumps, loads
from toolbridge.model.limits import MAX_EVENT, MB

DONE: Json = {}  # `data: [DONE]`, known by identity


class Parser:
    """Works on bytes, so a character that two reads share is never decoded in halves."""

    def __init__(self) -> None:
        self._line = bytearray()  # as far as it has come
        self._after_cr = False
        self._name = b""
        self._data: bytes | bytearray | None = None

    def feed(self, data: bytes) -> Iterator[Json]:
        if self._after_cr:
            data = data.removeprefix(b"\n")
        self._after_cr = data.endswith(b"\r")
        lines = data.splitlines()
        unfinished = lines.pop() if lines and not data.endswith((b"\n", b"\r")) else b""
        if lines and self._line:
            lines[0] = bytes(self._line) + lines[0]
            self._line.clear()
        self._line += unfinished

        for line in lines:
            if not line:
                payload, name, self._data, self._name = self._data, self._name, None, b""
                if payload and not payload.isspace():
                    yield _frame(payload, name)
            elif line[:5] == b"data:":
                if self._data is None:
                    self._data = line[5:]
                else:
                    self._data = self._data if isinstance(self._data, bytearray) else bytearray(self._data)
                    self._data += b"\n" + line[5:]
            elif line[:6] == b"event:":
                self._name = line
        if len(self._line) + len(self._data or b"") > MAX_EVENT:
            raise too_large()

    def close(self) -> Iterator[Json]:
        """The last event may lack its blank line. If it is cut as well, the reader will miss its ending."""
        with suppress(ValueError):
            yield from self.feed(b"\n\n\n")


def _frame(payload: bytes | bytearray, name: bytes) -> Json:
    if len(payload) > MAX_EVENT:
        raise too_large()
    try:
        frame = loads(payload)
    except ValueError:
        if payload.strip() == b"[DONE]":
            return DONE
        match name[6:].strip():
            case b"ping":
                return {"type": "ping"}
            case b"error":
                return {"type": "error", "error": payload.strip().decode(errors="replace")}
        raise
    if not isinstance(frame, dict):
        raise ValueError("an event is not a JSON object")
    if name and "type" not in frame:
        frame["type"] = name[6:].strip().decode(errors="replace")
    return frame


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
