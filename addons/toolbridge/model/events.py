"""A reply, as it arrives: Start, then Open, Delta... and Close for each part, then End.

Parts may overlap until the `InOrder` stage lines them up. At Open only a part's type, and a call's id and name, are
known. At Close it is complete, except that a later event may still add sources to a search. A reply that fails raises
Failure in place of its End.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from toolbridge.model.json import Json
from toolbridge.model.pages import Fetch
from toolbridge.model.parts import Call, Compaction, Reasoning, Search, Text

type Output = Text | Reasoning | Call | Search | Fetch | Compaction
type Stop = Literal["done", "length", "refusal", "sequence", "pause"]


@dataclass(slots=True)
class Usage:
    input: int = 0  # the whole prompt, cached or not
    cached: int = 0
    cache_write: int = 0
    output: int = 0  # reasoning included
    reasoning: int = 0


@dataclass(slots=True)
class Start:
    id: str


@dataclass(slots=True)
class Open:
    part: Output


@dataclass(slots=True)
class Delta:
    part: Output
    text: str


@dataclass(slots=True)
class Close:
    part: Output


@dataclass(slots=True)
class Cited:
    """The reply has named this page. It is said at once, so that a check sees the page before a relay passes it on."""

    url: str


@dataclass(slots=True)
class End:
    stop: Stop = "done"
    usage: Usage = field(default_factory=Usage)
    sequence: str | None = None  # the stop sequence that ended it
    early: bool = False  # the bridge ended the reply, and the upstream is still sending
    remark: str | None = None  # text that the bridge adds after the model's own

    @property
    def is_complete(self) -> bool:
        """Whether the model said all that it meant to, so that the reply can be held to the request."""
        return self.stop in ("done", "sequence")


@dataclass(slots=True)
class Frames:
    """Adjacent frames of the upstream's own, after the events read from them. Only a relayed reply has these."""

    originals: list[Json]


type Event = Start | Open | Delta | Close | Cited | End | Frames


def whole_text(part: Text) -> list[Event]:
    """The events of a text that the bridge itself has made."""
    return [Open(part), Delta(part, part.text), Close(part)]


class Stage(ABC):
    """One step between the reader of a reply and its writer.

    A stage is fed every event, in order, and returns the events that go on. It may hold events back and return them
    later, and it may raise Failure. Once it has returned an End, it is fed nothing more.
    """

    @property
    @abstractmethod
    def rewrites(self) -> bool:
        """Whether it may change, add or drop content.

        One such stage makes the bridge write the reply afresh. With none, a reply between two peers is relayed: the
        stages then get Frames events, which they must pass on in order, and no Delta events.
        """

    @abstractmethod
    def feed(self, event: Event) -> Iterable[Event]: ...
