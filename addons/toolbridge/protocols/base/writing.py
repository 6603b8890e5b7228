"""What every writer of replies shares. Events go in one part at a time, and the client's frames come out."""

import secrets
import typing
from abc import ABC, abstractmethod
from typing import ClassVar

from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import Close, Delta, End, Event, Frames, Open, Output, Start, whole_text
from toolbridge.model.json import Json, as_object, digest, maybe
from toolbridge.model.pages import Fetch
from toolbridge.model.parts import MARK, Call, Search, Text
from toolbridge.model.request import Request
from toolbridge.model.tools import ToolName

LONGEST_QUOTE = 500  # characters of cited text. Without a bound, every citation could repeat the whole text.
_LONGEST_PREAMBLE = 100  # frames


class Restorer(typing.Protocol):
    """Undoes, for one reply, what the request's rules did to its tools."""

    has_renamed: bool  # the upstream was given other tools than the client declared

    def tool(self, wire: ToolName) -> ToolName:
        """The client's name for the tool with this wire name."""

    def call_id(self, upstream_id: str) -> str:
        """The id that the client gets for a call. Ask once for each call."""

    def finish(self, call: Call, wire: ToolName) -> None:
        """Give a complete call's arguments the form that the client declared."""


class ReplyWriter(ABC):
    """Writes one reply: `write` its events, and `take` the frames for the client."""

    def __init__(self, request: Request) -> None:
        self.model = request.model
        self.frames: list[Json] = []
        self.called = False  # the client has a whole call to run
        self.searches = 0
        self.fetches = 0
        self._turn_count = len(request.turns)
        self._seed = ""

    @property
    def seed(self) -> str:
        """Makes this reply's ids unique in its conversation, even if the upstream repeats its own."""
        self._seed = self._seed or secrets.token_hex(8)
        return self._seed

    def mint(self, prefix: str, suffix: object = "") -> str:
        """Make an id for something in this reply. Its mark shows later that the bridge made it."""
        return f"{prefix}_{MARK}_{self.seed}{suffix}"

    def take(self) -> list[Json]:
        """Hand over the frames that have been written since the last time."""
        frames = self.frames
        self.frames = []
        return frames

    def write(self, event: Event) -> None:
        match event:
            case Delta():
                self.delta(event.part, event.text)
            case Open():
                self.open(event.part)
            case Close():
                self.count(event.part)
                self.close(event.part)
            case Start():
                self._seed = self._seed or digest(event.id, self._turn_count, length=16)
            case End():
                if event.remark:
                    for remark_event in whole_text(Text(event.remark)):
                        self.write(remark_event)
                self.end(event)

    def count(self, part: Output) -> None:
        """Note a finished part, for the stop reason and the usage that end the reply."""
        if isinstance(part, Call) and not part.cut:
            self.called = True
        elif isinstance(part, Search) and not part.was_denied:
            self.searches += 1
        elif isinstance(part, Fetch) and not part.was_denied:
            self.fetches += 1

    @abstractmethod
    def open(self, part: Output) -> None: ...

    @abstractmethod
    def delta(self, part: Output, text: str) -> None: ...

    @abstractmethod
    def close(self, part: Output) -> None: ...

    @abstractmethod
    def end(self, end: End) -> None: ...

    @abstractmethod
    def fail(self, failure: Failure) -> None:
        """End a stream that has begun. Nothing that is open gets closed, so nothing looks finished."""

    @abstractmethod
    def keep_alive(self) -> None:
        """Write a frame with no content, so that a client does not give up on a silent upstream."""


class Relay(ReplyWriter):
    """Passes the upstream's own frames to a client of the same protocol, and restores what must be restored.

    It is mixed into that protocol's writer, which still writes keep-alives, failures and an early end. The frames that
    say that the reply is finished wait for its End, which may add a remark, or never come.
    """

    OUTPUT_COUNTS: ClassVar[tuple[str, ...]] = ()  # the dotted paths, in a frame, of counts that include the output

    def __init__(self, request: Request, restorer: Restorer) -> None:
        super().__init__(request)
        self.restorer = restorer
        self._earlier_output = request.earlier_output
        self.has_content = False

    def take(self) -> list[Json]:
        """Hand over the frames once there is content. Until then a failure can still be an HTTP error."""
        if len(self.frames) > _LONGEST_PREAMBLE:
            self.has_content = True
        if not self.has_content:
            return []
        return super().take()

    def write(self, event: Event) -> None:
        match event:
            case Frames():
                for frame in event.originals:
                    if self._earlier_output:
                        self._count_earlier_output(frame)
                    self.relay(frame)
            case Open():
                self.has_content = True
            case Close():
                self.count(event.part)
            case End():
                self.has_content = True
                self.end(event)

    def keep_alive(self) -> None:
        self.has_content = True
        super().keep_alive()  # type: ignore[safe-super]

    def _count_earlier_output(self, frame: Json) -> None:
        for path in self.OUTPUT_COUNTS:
            *outer, key = path.split(".")
            counts = frame
            for name in outer:
                counts = maybe(counts, name, dict) or {}
            if isinstance(counts.get(key), int):
                counts[key] += self._earlier_output

    @abstractmethod
    def relay(self, frame: Json) -> None:
        """Restore one of the upstream's frames, and write it or hold it."""


def wrap_broken(arguments: str) -> Json:
    """Broken arguments as an object that the client will reject, for a protocol whose arguments must be an object.

    Left as they are, an SDK would either raise or run the call with whatever came before the fault.
    """
    return {"INVALID_JSON": arguments}


def arguments_object(call: Call) -> Json:
    """A whole call's arguments as an object. If they are none, and mending has not marked them so, the reply fails."""
    arguments = wrap_broken(call.arguments) if call.broken else as_object(call.arguments)
    if arguments is None:
        raise Failure(Code.bad_reply, f"the arguments for `{call.tool.name}` are not a JSON object.")
    return arguments
