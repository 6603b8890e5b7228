"""What goes into an exchange, and what it asks its driver to do.

A call is one HTTP request to an upstream. Its number is its place in the report's `calls`, counted from 0. Commands
and inputs name their call, so several calls of one exchange can be in flight. Slow work of the bridge's own is waited
for in the same way, under a number below zero.
"""

from collections.abc import Callable, Collection, Generator
from dataclasses import dataclass, field
from math import inf
from typing import Any

from toolbridge.discovery.inquiry import Inquiry
from toolbridge.model.errors import Failure
from toolbridge.model.pages import NoPage
from toolbridge.profile import Target
from toolbridge.profile.sections import Connection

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
    fronts_server: bool = False  # in reverse mode, a server stands behind the bridge


@dataclass(slots=True)
class Head:
    """The start of an upstream's reply, and the connection that it came over."""

    status: int
    headers: Headers
    reused: bool = False  # the connection was already open
    connect_seconds: float = 0  # how long opening it took, if it was not


@dataclass(slots=True)
class Closed:
    """The upstream's reply is over, one way or the other."""

    reason: str = "it closed the connection"
    stale: bool = False  # a reused connection closed at once with no byte of reply, so the request can be sent again


@dataclass(slots=True)
class Computed:
    """The one input that a `Compute` or an `Inquire` gets."""

    value: Any = None
    problem: str | None = None  # why there is no value, as a clause such as "it took more than 30 s"


type Input = Head | bytes | Closed | Computed | NoPage


@dataclass(slots=True)
class Arrival:
    """An input for one call, or the reason why none will come."""

    call: int
    given: Input | Failure


# Work that reads like blocking code. It yields the calls that it waits for, and is sent what arrives for one of them.
type Steps[T] = Generator[Collection[int], Arrival, T]


def wait(call: int) -> Steps[Input]:
    """Wait for a call's next input. A time-out, or a credential that cannot be had, is raised here."""
    arrival = yield (call,)
    if isinstance(arrival.given, Failure):
        raise arrival.given
    return arrival.given


@dataclass(slots=True)
class SendUpstream:
    """Start a call, adding the connection's credential at the last moment."""

    call: int
    connection: Connection
    method: str
    url: str
    headers: Headers
    body: bytes
    clients_own: Headers | None = field(default=None, repr=False)  # set only if the client addressed this very host
    renew: bool = False  # the last credential was rejected
    new_connection: bool = False  # the last connection was stale, so other idle ones may be too
    patience: float = inf  # the longest silence in seconds, where that is shorter than the `timeout` setting


@dataclass(slots=True)
class GetPage:
    """Start a call that asks a public web server for one URL. It follows no redirect.

    Its inputs are a Head, the body's bytes and Closed. A NoPage may take the place of any of them.
    """

    call: int
    url: str
    seconds: float  # within which all of it must arrive


@dataclass(slots=True)
class Compute:
    """Call a function in a worker process. It is a module's own, and its arguments and value are fit for pickle."""

    call: int
    function: Callable[..., Any]
    arguments: tuple[Any, ...] = field(repr=False)


@dataclass(slots=True)
class Inquire:
    """Ask a server about its model. The value is the inquiry's result, or None if the server gave none."""

    call: int
    connection: Connection
    inquiry: Inquiry[Any]


@dataclass(slots=True)
class Discover:
    """Bring what is known of a target's model up to date, in the background. Nothing comes back."""

    target: Target


@dataclass(slots=True)
class DropUpstream:
    """End a call. The exchange wants no more input from it."""

    call: int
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
    pause: float = 0  # seconds to wait first, so that the client reads it by itself. Only the last data may have one.


@dataclass(slots=True)
class Forward:
    """Not the bridge's request after all. It goes where it was going, with this body if that had to change."""

    body: bytes | None


type Command = SendUpstream | GetPage | Compute | Inquire | Discover | DropUpstream | Respond | SendClient | Forward
