import typing
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from toolbridge.model.errors import Failure
from toolbridge.model.json import Json
from toolbridge.model.profile import ProtocolName, Target
from toolbridge.model.request import Request
from toolbridge.protocols.fields import Fields
from toolbridge.protocols.reading import ReplyReader
from toolbridge.protocols.writing import ReplyWriter, Restorer


class Fold(typing.Protocol):
    """Turns a stream's events into the JSON reply that they stand for."""

    def add(self, frame: Json) -> None: ...

    def result(self) -> Json: ...


@dataclass(frozen=True, slots=True)
class Counter:
    """An endpoint that counts a request's tokens."""

    path: str
    fields: tuple[str, ...]  # the fields of an ordinary request that it takes


@dataclass(frozen=True, slots=True)
class Protocol:
    """All that the rest of the bridge knows of one protocol. Replies are read and written only as streams."""

    name: ProtocolName
    path: str
    fields: list[Fields]
    read_request: Callable[[Json, ProtocolName], Request]
    write_request: Callable[[Request, Target], Json]
    reader: Callable[[Request], ReplyReader]
    writer: Callable[[Request], ReplyWriter]
    relay: Callable[[Request, Restorer], ReplyWriter]  # the writer for a client of the upstream's own protocol
    fold: Callable[[], Fold]
    unfold: Callable[[Json], Iterable[Json]]
    write_error: Callable[[Failure], tuple[int, Json]]
    counter: Counter | None = None
    headers_for: Callable[[Json], dict[str, str]] = lambda body: {}  # what a translated body needs beside it
