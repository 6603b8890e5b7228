"""The system's limit on open files, which counts sockets. Each stream takes two, and macOS starts with 256."""

import asyncio
import errno
import socket
import sys
from contextlib import suppress

_WANTED = (65_536, 10_240)  # macOS reports no hard limit, and older versions refuse more than the second
_TIME_TO_CLOSE = 0.005  # seconds for a request that has just failed to close its client's connection


def raise_limit() -> None:
    """Raise the process's soft limit, as far as its hard limit allows."""
    if sys.platform == "win32":
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in _WANTED:
        allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        if soft == resource.RLIM_INFINITY or soft >= allowed:
            return
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
            return


def is_shortage(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE)


def shortage_advice() -> str:
    return "the bridge has reached its limit on open files. Send fewer requests at once, or raise `ulimit -n`."


class Queue:
    """Requests that found no socket to spare, and get one more try each.

    Clients alone can take every socket, and then all of their requests would fail together. Taking turns lets each
    request that fails free its client's socket for the next one, so that only the excess fails.
    """

    def __init__(self) -> None:
        self._turn = asyncio.Lock()

    async def take_turn(self) -> None:
        """Return if a socket can be had by this request's turn, and raise the system's error if not."""
        async with self._turn:
            await asyncio.sleep(_TIME_TO_CLOSE)
            socket.socket().close()
