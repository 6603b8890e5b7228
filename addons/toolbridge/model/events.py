"""A reply, as it arrives: Start, then Open, Delta... and Close for each part, then End.

Parts may overlap until `rules.order` lines them up. At Open only a part's type, and a call's id and name, are known.
At Close it is complete. A reply that fails raises Failure in place of its End.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from toolbridge.model.json import Json
from toolbridge.model.parts import Call, Compaction, Reasoning, Search, Text

type Output = Text | Reasoning | Call | Search | Compaction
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
class End:
    stop: Stop = "done"
    usage: Usage = field(default_factory=Usage)
    sequence: str | None = None
    early: bool = False  # the bridge ended the reply, and the upstream is still sending


@dataclass(slots=True)
class Frame:
    """The upstream's own event, after the events read from it. Only a same-protocol relay asks for these."""

    raw: Json


type Event = Start | Open | Delta | Close | End | Frame
type Stage = Callable[[Iterable[Event]], Iterator[Event]]
