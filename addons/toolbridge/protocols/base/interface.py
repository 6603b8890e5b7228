"""All that the rest of the bridge knows of a protocol."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import ClassVar

from toolbridge.model.errors import Failure
from toolbridge.model.json import Json
from toolbridge.model.request import Request
from toolbridge.model.search_commands import SearchCommands
from toolbridge.model.traits import Traits
from toolbridge.profile import Target
from toolbridge.profile.sections import Section
from toolbridge.protocols.base.fields import Fields
from toolbridge.protocols.base.joining import Joiner
from toolbridge.protocols.base.outcomes import Types
from toolbridge.protocols.base.reading import ReplyReader
from toolbridge.protocols.base.writing import ReplyWriter, Restorer
from toolbridge.wire import sse
from toolbridge.wire.paths import ending, has_usual_prefix


class Action(Enum):
    """What a client can ask for."""

    ANSWER = auto()
    COUNT_TOKENS = auto()
    COMPACT = auto()
    SEARCH = auto()  # searches with no model around them
    LIST_MODELS = auto()


@dataclass(frozen=True, slots=True)
class Endpoint:
    """What a request's path says."""

    protocol: "WireProtocol"
    action: Action
    is_usual: bool = True  # it is spelled as the vendor spells it. Any other path may only look like an endpoint.
    model: str | None = None  # these two are set only by a protocol that puts them in the path
    stream: bool | None = None


@dataclass(frozen=True, slots=True)
class Layout:
    """Which top-level fields of a body hold what, so that a view can put two protocols' bodies side by side."""

    model: tuple[str, ...] = ("model",)
    instructions: tuple[str, ...] = ()
    history: tuple[str, ...] = ()
    tools: tuple[str, ...] = ("tools",)
    answer: tuple[str, ...] = ()  # in a reply

    @property
    def in_request(self) -> tuple[str, ...]:
        return (*self.model, *self.instructions, *self.history, *self.tools)

    @property
    def in_reply(self) -> tuple[str, ...]:
        return (*self.model, *self.answer)


class Fold(ABC):
    """Turns a stream's events into the JSON reply that they stand for."""

    @abstractmethod
    def add(self, frame: Json) -> None: ...

    @abstractmethod
    def result(self) -> Json: ...


class WireProtocol(ABC):
    """One protocol, in both roles: as a client speaks it to the bridge, and as the bridge speaks it to an upstream.

    Replies are read and written only as streams, whose events are called frames. `fold` and `unfold` convert between
    frames and a JSON reply, so the two forms cannot differ.
    """

    traits: ClassVar[Traits]
    dialect: ClassVar[type[Section]]
    """The keys of a profile that only this protocol reads."""
    fields: ClassVar[Sequence[Fields]]
    """What becomes of each field of a request on another protocol. The docs are made from these."""
    types: ClassVar[Sequence[Types]] = ()
    """The same for each type of block, item, tool and event."""
    paths: ClassVar[Mapping[Action, str]]
    """The endpoints that it has, each under a base URL."""
    layout: ClassVar[Layout] = Layout()
    """Where its bodies keep the history, the tools and the answer."""
    key_header: ClassVar[str]
    """The header that carries a key. In `authorization` it is a bearer token."""
    key_parameter: ClassVar[str | None] = None
    """The query parameter in which a client may give its key instead."""
    pause_before_error: ClassVar[float] = 0
    """The seconds to wait before an error in mid-stream, for clients that miss one that arrives with other bytes."""

    @property
    def name(self) -> str:
        return self.traits.name

    # Toward a client

    def endpoint_at(self, path: str) -> Endpoint | None:
        """The endpoint that a path ends in. Gateways put the same APIs under prefixes of their own."""
        actions = {name: action for action, name in self.paths.items()}
        name = ending(path, actions)
        if name is None:
            return None
        is_usual = has_usual_prefix(path, name)
        if actions[name] is Action.LIST_MODELS and not is_usual:
            return None  # such as chatgpt.com's /backend-api/models, which is another list
        return Endpoint(self, actions[name], is_usual)

    def recognises(self, headers: Mapping[str, str]) -> bool:
        """Whether a request's headers show that it comes from a client of this protocol."""
        return False

    def is_unwatched(self, request: Request, headers: Mapping[str, str]) -> bool:
        """Whether the client is known to show nothing of the reply before its end."""
        return False

    def bare_query(self, request: Request, headers: Mapping[str, str]) -> str | None:
        """The query, if a request whose only tool is search is known to want results and no model's answer."""
        return None

    def model_of(self, body: Json, endpoint: Endpoint) -> object:
        """What a request gives as its model, unchecked. It is all that routing needs."""
        return endpoint.model or body.get("model")

    @abstractmethod
    def read_request(self, body: Json, endpoint: Endpoint) -> Request:
        """Read all of a request, and leave `body` as it is. Raises Malformed, and refuses nothing."""

    @abstractmethod
    def reply_writer(self, request: Request) -> ReplyWriter: ...

    @abstractmethod
    def relay(self, request: Request, restorer: Restorer) -> ReplyWriter:
        """The writer that passes on the frames of an upstream of this same protocol."""

    def encode(self, frames: Iterable[Json]) -> bytes:
        """Frames as the bytes of a stream."""
        return sse.encode(frames)

    @abstractmethod
    def fold(self) -> Fold: ...

    def joiner(self) -> Joiner:
        """What lets a fallback continue a stream that a keep-alive has begun. With this plain one, none can."""
        return Joiner()

    @abstractmethod
    def write_error(self, failure: Failure) -> tuple[int, Json]:
        """The status and the body of an HTTP error."""

    # Toward an upstream

    def path_for(self, action: Action, model: str, stream: bool) -> str:
        """The path of a request under the upstream's base URL, with any query that it needs."""
        return self.paths[action]

    @abstractmethod
    def write_request(self, request: Request, target: Target, stream: bool) -> Json:
        """Write a request's body, and leave each `original` in it as it is."""

    def edit_body(self, body: Json, edit: Callable[[Json], Json]) -> Json:
        """Apply a profile's edits, which name plain fields. A protocol that nests its settings lays them flat first."""
        return edit(body)

    def headers_for(self, body: Json) -> dict[str, str]:
        """The headers that a translated body needs beside it."""
        return {}

    @abstractmethod
    def unfold(self, reply: Json) -> Iterable[Json]:
        """A JSON reply as the frames that a stream would have had."""

    @abstractmethod
    def reply_reader(self, request: Request, relaying: bool, awaits_citations: bool) -> ReplyReader: ...

    # The smaller endpoints. A protocol needs these only for the actions that are in its `paths`.

    def write_count_request(self, body: Json, request: Request, model: str) -> Json:
        """What the token counter takes of a body that `write_request` wrote."""
        raise NotImplementedError

    def read_count(self, reply: Json) -> int:
        raise NotImplementedError

    def write_count(self, tokens: int) -> Json:
        raise NotImplementedError

    def write_compaction(self, reply: Json) -> Json:
        """The reply of the compaction endpoint, from an ordinary reply that holds the compaction."""
        raise NotImplementedError

    def read_search_commands(self, body: Json) -> SearchCommands:
        raise NotImplementedError

    def write_search_commands(self, body: Json) -> Json:
        """What the search endpoint takes of a body that `write_request` wrote."""
        raise NotImplementedError

    def read_searched_pages(self, reply: Json) -> list[str]:
        """The URLs of the results in a reply of the search endpoint."""
        raise NotImplementedError

    def write_search_output(self, text: str) -> Json:
        raise NotImplementedError

    def write_models(self, names: list[str]) -> Json:
        raise NotImplementedError
