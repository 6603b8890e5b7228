"""From a reply's bytes to its frames, whether it came as a stream or as JSON, and whatever it claims to be."""

import re
from collections.abc import Callable, Iterable, Mapping

from toolbridge.model.errors import Code, Failure
from toolbridge.model.json import Json, loads, objects
from toolbridge.model.limits import MAX_EVENT
from toolbridge.wire import sse
from toolbridge.wire.compression import decompress
from toolbridge.wire.errors import excerpt, is_only_an_error, upstream_failure

_SSE_STARTS = (b"data:", b"event:", b"id:", b"retry:", b"error:", b":")
_ARRAY_OF_FRAMES = re.compile(rb"\[\s*\{")  # how Google streams when a gateway drops `alt=sse`
_LINES_OF_JSON = re.compile(rb"\{[^\n]*\}\r?\n\s*+\{")  # a stream whose frames have no `data:` before them
_PADDING = b"\xef\xbb\xbf \t\r\n"  # a byte-order mark, and the blank lines that some vendors send as keep-alives


class Body:
    """Gathers a reply that is wanted whole, up to the size limit."""

    def __init__(self, headers: Mapping[str, str]) -> None:
        self.encoding = headers.get("content-encoding", "").strip().lower().removeprefix("identity")
        self.data = bytearray()

    def add(self, data: bytes) -> None:
        self.data += data
        if len(self.data) > MAX_EVENT:
            raise sse.too_large()

    def decoded(self) -> bytes:
        """The body, decompressed and without its leading padding."""
        data = decompress(bytes(self.data), self.encoding, MAX_EVENT)
        if len(data) > MAX_EVENT:
            raise sse.too_large()
        return data.lstrip(_PADDING)


class Framing:
    """Tells a stream from JSON by its first bytes, since `content-type` is often wrong. JSON is unfolded to frames."""

    def __init__(self, headers: Mapping[str, str], unfold: Callable[[Json], Iterable[Json]]) -> None:
        self._unfold = unfold
        self._body = Body(headers)
        self._stream: sse.Parser | None = None
        if self._body.encoding and "event-stream" in headers.get("content-type", ""):
            raise _compressed(self._body.encoding)

    def feed(self, data: bytes) -> Iterable[Json]:
        """The frames that this read completes. A JSON reply gives none until `close`."""
        if self._stream:
            return self._stream.feed(data)
        body = self._body
        if not body.data and not body.encoding:
            data = data.lstrip(_PADDING)
        body.add(data)
        if body.encoding or not body.data.startswith(_SSE_STARTS):
            return ()
        self._stream = sse.Parser()
        return self._stream.feed(bytes(body.data))

    def close(self) -> Iterable[Json]:
        """The frames that are left when the body ends."""
        if self._stream:
            return self._stream.close()
        data = self._body.decoded()
        if data.startswith(_SSE_STARTS):
            raise _compressed(self._body.encoding)
        if any(start.startswith(data) for start in _SSE_STARTS):
            return ()  # cut before it began
        if _LINES_OF_JSON.match(data):
            return sse.Parser().feed(b"".join(b"data: %s\n\n" % line for line in data.splitlines()))
        if _ARRAY_OF_FRAMES.match(data):
            return objects({"the array": loads(data)}, "the array")
        if not data.startswith(b"{"):
            problem = f"the reply is neither JSON nor an event stream. Check base_url. It begins: {excerpt(data)}"
            raise Failure(Code.bad_reply, problem)
        reply = loads(data)
        if is_only_an_error(reply):
            raise upstream_failure(reply)
        return self._unfold(reply)


def _compressed(encoding: str) -> Failure:
    return Failure(
        Code.compressed_sse,
        f"compressed_sse: the event stream came with `content-encoding: {encoding}`, although `identity` was asked "
        "for. A compressed stream cannot be limited as it arrives. Turn off compression for event streams there.",
    )
