"""What the three reply readers share: they call `open`, `delta`, `close` and `end`, and events come out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Literal

from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import Cited, Close, Delta, End, Event, Frame, Open, Output, Start, Stop, Usage
from toolbridge.model.json import Json, as_object, dumps
from toolbridge.model.limits import MAX_OUTPUT, MAX_PARTS, MB
from toolbridge.model.parts import Call, Citation, Reasoning, Text
from toolbridge.model.request import Request
from toolbridge.wire.sse import DONE


class ReplyReader(ABC):
    def __init__(self, request: Request, relaying: bool, amending: bool) -> None:
        self.request = request
        self.relaying = relaying  # whether Frame events are wanted, in place of Delta events
        self.amending = amending  # whether a closed search that names no page can still be corrected
        self.usage = Usage()
        self._events: list[Event] = []
        self._open: dict[Output, list[str]] = {}
        self._end: End | None = None
        self._free_text: set[Output] = set()  # noted now, because a stage will give each call its client's kind
        self._blank: Call | None = None
        self._started = False
        self._counted = {"parts": 0, "items": 0}
        self._size = 0

    def feed(self, frames: Iterable[Json], last: bool = False) -> None:
        for frame in frames:
            if frame is DONE:
                self.at_done()
            else:
                self.read(frame)
                if self.relaying:
                    self._events.append(Frame(frame))
            if self._size > MAX_OUTPUT:
                self._end = None
                raise Failure(Code.reply_too_large, f"the reply holds more than {MAX_OUTPUT // MB} MB of output.")
            if self._end:
                return
        if last:
            self.at_eof()

    def take(self) -> list[Event]:
        """The events so far, also after a failure. Adjacent deltas are merged."""
        events, self._events = self._events, []
        return [*events, self._end] if self._end else events

    @abstractmethod
    def read(self, frame: Json) -> None: ...

    def at_eof(self) -> None:
        """End the reply if it is complete. By default only a terminal event makes it so."""
        raise Failure(Code.stream_truncated, "the reply ended before it was complete (stream_truncated). Try again.")

    def at_done(self) -> None:
        self.at_eof()

    def start(self, reply_id: object) -> None:
        if not self._started and reply_id and isinstance(reply_id, str):
            self._started = True
            self._events.append(Start(reply_id))

    def open[P: Output](self, part: P) -> P:
        self.count()
        self._open[part] = []
        if isinstance(part, Call) and part.tool.kind == "custom":
            self._free_text.add(part)
        self._events.append(Open(part))
        return part

    def is_open(self, part: Output | None) -> bool:
        return part in self._open

    def delta(self, part: Output, text: str) -> None:
        if not text:
            return
        self._open[part].append(text)
        self._size += len(text)
        if self.relaying:
            return  # the frame itself goes out
        events = self._events
        if events and type(last := events[-1]) is Delta and last.part is part:
            last.text += text
        else:
            events.append(Delta(part, text))

    def so_far(self, part: Output) -> str:
        chunks = self._open[part]
        chunks[:] = ["".join(chunks)]
        return chunks[0]

    def close(self, part: Output) -> None:
        match part:
            case Text() | Reasoning():
                part.text = self.so_far(part)
            case Call():
                if not part.cut and part not in self._free_text and not self.so_far(part).strip():
                    self.delta(part, "{}")
                part.arguments = self.so_far(part)
        del self._open[part]
        self._events.append(Close(part))

    def is_whole(self, call: Call) -> bool:
        text = self.so_far(call).rstrip()
        return call not in self._free_text and text.endswith("}") and as_object(text) is not None

    def finish(self, call: Call) -> None:
        """The upstream says that the call is over. With broken or no arguments, what follows tells if it was cut."""
        if call in self._free_text or self.is_whole(call):
            self.close(call)
        elif not self.so_far(call).strip():
            self._blank = call

    def move_on(self) -> None:
        """Another part begins."""
        if self._blank and self.is_open(self._blank):
            self.close(self._blank)

    def end(self, stop: Stop, sequence: str | None = None) -> None:
        for part in list(self._open):
            if isinstance(part, Call):
                part.cut |= stop in ("length", "refusal") and not self.is_whole(part)
            self.close(part)
        self._end = End(stop, self.usage, sequence)

    def unknown(self, item: Json) -> None:
        """A relay passes it on, and for anyone else it is dropped."""
        self.weigh(len(dumps(item)))
        if not self.relaying:
            self.request.notice(f"output.{item.get('type')}")

    def mention(self, url: object) -> None:
        """Say at once that the reply names a page, whether or not that will become a citation or a source."""
        if isinstance(url, str):
            self._events.append(Cited(url))

    def citation(self, url: str, title: str | None, start: int, end: int) -> Citation:
        """Make a citation, and charge it against the reply's limits."""
        self.count()
        self.weigh(len(url) + len(title or ""))
        return Citation(url, title or url, start, end)

    def count(self, unit: Literal["parts", "items"] = "parts") -> None:
        """Charge one more thing that is remembered until the reply ends.

        Items are the upstream's own blocks, items or calls. Most become a part, so the two are counted apart.
        """
        self._counted[unit] += 1
        if self._counted[unit] > MAX_PARTS:
            raise Failure(Code.reply_too_large, f"the reply has more than {MAX_PARTS} parts.")

    def weigh(self, size: int) -> None:
        """Charge bytes that are held until the reply ends."""
        self._size += size
