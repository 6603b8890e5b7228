"""What every reader of replies shares.

A protocol's reader takes one frame at a time in `read`, and calls `open`, `delta`, `close` and `end`. This class turns
those calls into events, decides when a call is complete, and holds the reply to its limits.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from typing import cast

from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import Cited, Close, Delta, End, Event, Frames, Open, Output, Start, Stop, Usage
from toolbridge.model.json import Json, as_object, dumps
from toolbridge.model.limits import MAX_OUTPUT, MAX_PARTS, MB
from toolbridge.model.parts import Call, Citation, Reasoning, Text
from toolbridge.model.request import Request
from toolbridge.protocols.base.unknown import words_for_user
from toolbridge.wire.sse import DONE

_MOST_CHECKS = 8  # the times that one call is parsed to see if it can close before the reply ends


class ReplyReader(ABC):
    """Reads one reply: `feed` it frames, and `take` the events that they mean."""

    def __init__(self, request: Request, relaying: bool, awaits_citations: bool) -> None:
        self.request = request
        self.relaying = relaying  # whether Frames events are wanted, in place of Delta events
        self.awaits_citations = awaits_citations  # a closed search with no sources is held, and can still get some
        self.usage = Usage()
        self.continuation: Json = {}  # fields to send the same request again with, so that its reply goes on
        self._started = False
        self._end: End | None = None
        self._events: list[Event] = []  # those that have not been taken
        self._additions: dict[int, list[str]] = {}  # more text for a Delta, by its position in `_events`
        self._open: dict[Output, list[str]] = {}  # the text of each open part, in pieces

        # Calls whose input is free text and not JSON. A stage may change a call's kind, so it is noted at Open.
        self._free_text: set[Output] = set()
        self._call_without_arguments: Call | None = None
        self._checks: Counter[Call] = Counter()

        self._part_count = 0
        self._item_count = 0
        self._size = 0

    def feed(self, frames: Iterable[Json], last: bool = False) -> None:
        """Read frames until the reply ends. `last` says that the upstream will send no more.

        Nearly all of a stream is frames that only lengthen a text. Those that arrive together are read as one.
        """
        run: list[str] = []
        try:
            for frame in frames:
                text = self.more_text(frame)
                if text is not None:
                    run.append(text)
                    if self.relaying:
                        self._pass_on(frame)
                    continue
                self._end_run(run)
                self._read_frame(frame)
                if self._end or self.continuation:
                    return
        finally:
            self._end_run(run)
        if last:
            self.at_eof()

    def _read_frame(self, frame: Json) -> None:
        if frame is DONE:
            self.at_done()
        else:
            self.read(frame)
            if self.relaying:
                self._pass_on(frame)
        self._check_size()

    def _pass_on(self, frame: Json) -> None:
        last = self._events[-1] if self._events else None
        if isinstance(last, Frames):
            last.originals.append(frame)
        else:
            self._events.append(Frames([frame]))

    def _end_run(self, run: list[str]) -> None:
        """Read the pieces of text that have gathered in `run` as one, and empty it."""
        if run:
            text = "".join(run)
            run.clear()
            self.read_more_text(text)
            self._check_size()

    def _check_size(self) -> None:
        if self._size > MAX_OUTPUT:
            self._end = None
            raise Failure(Code.reply_too_large, f"the reply holds more than {MAX_OUTPUT // MB} MB of output.")

    def take(self) -> list[Event]:
        """Hand over the events so far, also after a failure. Adjacent deltas of one part come as one."""
        events = self._events
        self._events = []
        while self._additions:
            position, pieces = self._additions.popitem()
            cast(Delta, events[position]).text += "".join(pieces)
        if self._end:
            events.append(self._end)
        return events

    def take_continuation(self) -> Json:
        """Hand over the fields with which to ask for the rest of the reply, and get ready to read that."""
        fields, self.continuation = self.continuation, {}
        return fields

    @abstractmethod
    def read(self, frame: Json) -> None:
        """Read one frame of the upstream's protocol."""

    def more_text(self, frame: Json) -> str | None:
        """The text in a frame that does nothing but continue an open text. It goes to `read_more_text`, not `read`.

        This is only for speed, so None is always a right answer.
        """
        return None

    def read_more_text(self, text: str) -> None:
        """Add to the open text what `more_text` found in some adjacent frames. A reader defines both or neither."""
        raise NotImplementedError

    def at_eof(self) -> None:
        """Handle the end of the body. By default it is a failure, since the frame that ends a reply has not come."""
        raise Failure(Code.stream_truncated, "the reply ended before it was complete (stream_truncated). Try again.")

    def at_done(self) -> None:
        """Handle `data: [DONE]`. By default it means no more than the end of the body."""
        self.at_eof()

    def start(self, reply_id: object) -> None:
        """Report the upstream's id for the reply, the first time that it gives one."""
        if not self._started and reply_id and isinstance(reply_id, str):
            self._started = True
            self._events.append(Start(reply_id))

    def open[P: Output](self, part: P) -> P:
        """Begin a part, and return it."""
        self.charge_part()
        self._open[part] = []
        if isinstance(part, Call) and part.tool.kind == "custom":
            self._free_text.add(part)
        self._events.append(Open(part))
        return part

    def is_open(self, part: Output | None) -> bool:
        return part in self._open

    def delta(self, part: Output, text: str) -> None:
        """Add to the text or the arguments of an open part."""
        if not text:
            return
        self._open[part].append(text)
        self._size += len(text)
        if self.relaying:
            return  # the frame itself goes out
        if self._events:
            last = self._events[-1]
            if isinstance(last, Delta) and last.part is part:
                self._additions.setdefault(len(self._events) - 1, []).append(text)
                return
        self._events.append(Delta(part, text))

    def so_far(self, part: Output) -> str:
        """The text or the arguments that an open part has had."""
        chunks = self._open[part]
        chunks[:] = ["".join(chunks)]
        return chunks[0]

    def close(self, part: Output) -> None:
        """Complete a part. A function that was called with no arguments gets `{}`, which clients can parse."""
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
        """Whether a call's arguments are a complete JSON object. Free text never shows that it is complete."""
        text = self.so_far(call).rstrip()
        return call not in self._free_text and text.endswith("}") and as_object(text) is not None

    def finish(self, call: Call) -> None:
        """Close a call that the upstream says is over, unless its arguments are broken or missing.

        Such a call stays open, because only what follows tells whether the output limit cut it short.
        """
        self._checks[call] += 1
        if self._checks[call] > _MOST_CHECKS:
            return  # Each check parses all the arguments, and an upstream can repeat itself. `end` will close it.
        if call in self._free_text or self.is_whole(call):
            self.close(call)
        elif not self.so_far(call).strip():
            self._call_without_arguments = call

    def close_call_without_arguments(self) -> None:
        """Close the previous call if it ended with no arguments. A new part has begun, so it was not cut short."""
        call = self._call_without_arguments
        if call and self.is_open(call):
            self.close(call)

    def end(self, stop: Stop, sequence: str | None = None) -> None:
        """Close every open part and end the reply. If the model was interrupted, an incomplete call is marked cut."""
        interrupted = stop in ("length", "refusal")
        for part in list(self._open):
            if interrupted and isinstance(part, Call) and not self.is_whole(part):
                part.cut = True
            self.close(part)
        self._end = End(stop, self.usage, sequence)

    def unknown(self, item: Json) -> None:
        """Note output that the neutral model has no part for. A relay passes it on. Otherwise only its words stay."""
        self.charge_bytes(len(dumps(item)))
        if self.relaying:
            return
        self.request.notice(f"output.{item.get('type')}")
        if words := words_for_user(item):
            text = self.open(Text())
            self.delta(text, words)
            self.close(text)

    def mention(self, url: object) -> None:
        """Say at once that the reply names a page, whether or not that will become a citation or a source."""
        if isinstance(url, str):
            self._events.append(Cited(url))

    def citation(self, url: str, title: str | None, start: int, end: int) -> Citation:
        """Make a citation, and charge it against the reply's limits."""
        self.charge_part()
        self.charge_bytes(len(url) + len(title or ""))
        return Citation(url, title or url, start, end)

    def charge_part(self) -> None:
        """Count a part or a citation against the reply's limit, since each is remembered until the reply ends."""
        self._part_count += 1
        _check_count(self._part_count)

    def charge_item(self) -> None:
        """Count one of the upstream's own blocks, items or calls. Most become a part, so they are counted apart."""
        self._item_count += 1
        _check_count(self._item_count)

    def charge_bytes(self, size: int) -> None:
        """Count bytes that are held until the reply ends against its limit, which `feed` checks after each frame."""
        self._size += size


def _check_count(count: int) -> None:
    if count > MAX_PARTS:
        raise Failure(Code.reply_too_large, f"the reply has more than {MAX_PARTS} parts.")
