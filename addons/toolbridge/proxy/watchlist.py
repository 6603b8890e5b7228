"""The bridged requests that are under way.

Killing a flow, as mitmweb's Abort does, only sets a flag and tells nobody. So each request is looked in on at short
intervals. The list also lets the bridge end them all when it stops.
"""

import asyncio
from typing import Protocol

from toolbridge.model.errors import Code, Failure

INTERVAL = 0.5  # seconds between looks. It is less than the shortest `tcp_timeout`.


class Watched(Protocol):
    def look_in(self) -> None:
        """Act on a kill, if there has been one."""

    def fail(self, failure: Failure) -> None:
        """End the reply with this error, if the bridge is the one answering."""


class Watchlist:
    def __init__(self) -> None:
        self.stopping = False
        self._requests: set[Watched] = set()
        self._timer: asyncio.TimerHandle | None = None

    def __len__(self) -> int:
        return len(self._requests)

    def add(self, request: Watched) -> None:
        self._requests.add(request)
        self._set_timer()

    def discard(self, request: Watched) -> None:
        self._requests.discard(request)

    def stop(self) -> None:
        """End each request with an error. Those that start later see `stopping`, and end themselves."""
        self.stopping = True
        for request in list(self._requests):
            request.fail(shutting_down())

    def _set_timer(self) -> None:
        if self._requests and self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(INTERVAL, self._look_in)

    def _look_in(self) -> None:
        self._timer = None
        self._set_timer()
        for request in list(self._requests):
            request.look_in()


def shutting_down() -> Failure:
    return Failure(Code.shutting_down, "the bridge is stopping.")
