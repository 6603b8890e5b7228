"""Making the socket for a new connection."""

import socket
from collections.abc import Callable, Iterable
from ipaddress import ip_address
from typing import Any

from toolbridge.wire.hosts import is_loopback

type Listeners = Callable[[], Iterable[tuple[Any, ...]]]  # gives the address and port of each listening socket

# A connection whose other end has vanished is noticed within a minute. Each system has only some of these names.
_KEEP_ALIVE = {
    "TCP_KEEPIDLE": 30,  # seconds of silence before the first probe
    "TCP_KEEPALIVE": 30,  # the same, on macOS
    "TCP_KEEPINTVL": 10,  # seconds between probes
    "TCP_KEEPCNT": 3,  # unanswered probes
}
# No probe is sent while a request is unacknowledged, so that case needs a limit of its own. It would also cut off a
# server that is too busy to read, so it is not set for servers on loopback, which cannot vanish.
_UNACKNOWLEDGED = {"TCP_USER_TIMEOUT": 60_000}  # milliseconds


def new_socket(to: tuple[Any, ...], listeners: Listeners, local_address: str | None) -> socket.socket:
    """A socket with TCP keep-alive, for one result of `getaddrinfo`. The bridge's own address is refused."""
    family, kind, protocol, _, (host, port, *_) = to
    if is_listener(host, port, listeners):
        raise OSError("that is the bridge's own address. Move one of the two to another port.")
    options = _KEEP_ALIVE if is_loopback(host) else _KEEP_ALIVE | _UNACKNOWLEDGED
    made = socket.socket(family, kind, protocol)
    try:
        made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in options.items():
            if hasattr(socket, name):
                made.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
        if local_address:
            made.bind((local_address, 0))
    except OSError:
        made.close()
        raise
    return made


def is_listener(host: str, port: int, listeners: Listeners) -> bool:
    """Whether a connection to this IP address and port would reach one of `listeners`."""
    for own_host, own_port, *_ in listeners():
        if own_port != port:
            continue
        if host == own_host or ip_address(host).is_unspecified:
            return True
        if ip_address(own_host).is_unspecified and _can_bind(host):
            return True
    return False


def _can_bind(host: str) -> bool:
    """Only this machine's own addresses can be bound."""
    try:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            probe.bind((host, 0))
    except OSError:
        return False
    return True
