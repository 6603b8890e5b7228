"""What the three reply writers share. Events go in one part at a time, and the client's frames come out."""

import secrets
import typing
from abc import ABC, abstractmethod

from toolbridge.model.errors import Failure
from toolbridge.model.events import Close, Delta, End, Event, Frame, Open, Output, Start, whole_text
from toolbridge.model.json import Json, digest
from toolbridge.model.parts import MARK, Call, Search, Text
from toolbridge.model.request import Request
from toolbridge.model.tools import ToolName

_LONGEST_PREAMBLE = 100  # frames


class Restorer(typing.Protocol):
    """Undoes, for one reply, what the request's rules did to its tools."""

    has_renamed: bool  # the upstream was given other tools than the client declared

    def tool(self, wire: ToolName) -> ToolName: ...

    def call_id(self, upstream_id: str) -> str: ...

    def finish(self, call: Call, wire: ToolName) -> None: ...


class ReplyWriter(ABC):
    def __init__(self, request: Request) -> None:
        self.model = request.model
        self.frames: list[Json] = []
        self.called = False  # the client has a whole call to run
        self.searches = 0
        self._depth = len(request.turns)
        self._seed = ""

    @property
    def seed(self) -> str:
        """Makes this reply's ids unique in its conversation, even if the upstream repeats its own."""
        self._seed = self._seed or secrets.token_hex(8)
        return self._seed

    def mint(self, prefix: str, suffix: object = "") -> str:
        return f"{prefix}_{MARK}_{self.seed}{suffix}"

    def take(self) -> list[Json]:
        frames, self.frames = self.frames, []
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
                self._seed = self._seed or digest(event.id, self._depth, length=16)
            case End():
                for each in whole_text(Text(event.remark)) if event.remark else ():
                    self.write(each)
                self.end(event)

    def count(self, part: Output) -> None:
        """Note a finished part, for the stop reason and the usage that end the reply."""
        if isinstance(part, Call) and not part.cut:
            self.called = True
        elif isinstance(part, Search) and part.error != "max_uses_exceeded":
            self.searches += 1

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
    def keep_alive(self) -> None: ...


class Relay(ReplyWriter):
    """Passes the upstream's own frames to a client of the same protocol, and restores what must be restored.

    It is mixed into that protocol's writer, which still writes keep-alives, failures and an early end. The frames that
    say that the reply is finished wait for its End, which may add a remark, or never come.
    """

    def __init__(self, request: Request, restorer: Restorer) -> None:
        super().__init__(request)
        self.restorer = restorer
        self.has_content = False

    def take(self) -> list[Json]:
        """A bare preamble is held back, so that an early failure can still be an HTTP error."""
        self.has_content |= len(self.frames) > _LONGEST_PREAMBLE
        return super().take() if self.has_content else []

    def write(self, event: Event) -> None:
        match event:
            case Frame():
                self.relay(event.original)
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

    @abstractmethod
    def relay(self, frame: Json) -> None: ...
