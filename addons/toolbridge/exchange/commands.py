"""What goes into an exchange, and what it asks its host to do."""

from collections.abc import Generator
from dataclasses import dataclass, field

from toolbridge.model.profile import Profile

type Headers = dict[str, str]  # with lower-case names


@dataclass(slots=True)
class Incoming:
    """The client's request."""

    method: str
    path: str  # with its query
    headers: Headers
    body: bytes = b""
    credentials: Headers = field(default_factory=dict, repr=False)  # the secret headers, which `headers` lacks
    addressed: tuple[str, str, int] | None = None  # the scheme, host and port, if the request was intercepted
    stranger: bool = False  # it comes from another machine
    trusted: bool = False  # it is the operator's own: a replay, or a dry run


@dataclass(slots=True)
class Head:
    status: int
    headers: Headers


@dataclass(slots=True)
class Closed:
    """The upstream's reply is over, one way or the other."""

    reason: str = "it closed the connection"


type Input = Head | bytes | Closed
type Steps[T] = Generator[None, Input, T]  # each `yield` waits for the upstream


@dataclass(slots=True)
class SendUpstream:
    """POST this, adding the profile's credential at the last moment. One upstream request runs at a time."""

    profile: Profile
    url: str
    headers: Headers
    body: bytes
    clients_own: Headers | None = field(default=None, repr=False)  # set only if the client addressed this very host
    renew: bool = False  # the last credential was rejected


@dataclass(slots=True)
class DropUpstream:
    cancel: bool  # close the connection at once. Otherwise only the end of the HTTP body is still to come.


@dataclass(slots=True)
class Respond:
    status: int
    headers: Headers
    body: bytes | None  # None begins a stream


@dataclass(slots=True)
class SendClient:
    data: bytes
    last: bool = False


@dataclass(slots=True)
class Forward:
    """Not the bridge's request after all. It goes where it was going, with this body if that had to change."""

    body: bytes | None


type Command = SendUpstream | DropUpstream | Respond | SendClient | Forward
