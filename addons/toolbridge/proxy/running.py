"""The flows that are under way, and how each is brought up to date for someone who is looking at it.

Nothing here runs for a token. A reply gathers in a buffer in any case, and is copied to the flow on demand.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count

from mitmproxy import http

from toolbridge.exchange.exchange import Exchange
from toolbridge.proxy import labels, record


@dataclass(slots=True, eq=False)
class RunningFlow:
    flow: http.HTTPFlow
    number: int  # by which the user can stop it
    streamed: bytearray  # what the client has been sent of a stream
    exchange: Exchange | None  # None for a stream that is not bridged
    began_at: float = field(default_factory=time.monotonic)
    refreshed_at: float | None = None
    refresh_cost: float = 0  # the CPU time that the last refresh took, in seconds
    _upstream_shown: str | None = None

    @property
    def is_over(self) -> bool:
        return self.exchange is not None and self.exchange.done

    @property
    def has_stale_row(self) -> bool:
        """Whether its row in the flow list has yet to say that it runs, or names an upstream that has given way."""
        if self.refreshed_at is None:
            return True
        return self.exchange is not None and self.exchange.report.upstream != self._upstream_shown

    def refresh(self) -> None:
        cpu_before = time.process_time()
        self._copy_to_flow()
        self.refresh_cost = time.process_time() - cpu_before

    def _copy_to_flow(self) -> None:
        flow, exchange = self.flow, self.exchange
        self.refreshed_at = time.monotonic()
        if flow.response and self.streamed:
            flow.response.data.content = bytes(self.streamed)
        if exchange is None:
            labels.write(flow, "cancelled" if flow.error else f"running {self.number} · not bridged")
            return
        self._upstream_shown = exchange.report.upstream
        running = {"number": self.number, "seconds": self.refreshed_at - self.began_at}
        record.attach(flow, exchange.report, exchange.redact, running)


class RunningFlows:
    """It stays empty under mitmdump, where nothing shows a flow before its end."""

    def __init__(self) -> None:
        self._flows: dict[http.HTTPFlow, RunningFlow] = {}
        self._numbers = count(1)
        self._on_added: Callable[[], None] | None = None

    def watch(self, on_added: Callable[[], None]) -> None:
        """Keep track of flows from now on."""
        self._on_added = on_added

    def add(self, flow: http.HTTPFlow, streamed: bytearray | None, exchange: Exchange | None = None) -> None:
        if self._on_added and streamed is not None:
            self._flows[flow] = RunningFlow(flow, next(self._numbers), streamed, exchange)
            self._on_added()

    def discard(self, flow: http.HTTPFlow) -> None:
        self._flows.pop(flow, None)

    def get(self, flow: http.HTTPFlow) -> RunningFlow | None:
        running = self._flows.get(flow)
        return running if running and not running.is_over else None

    def __iter__(self) -> Iterator[RunningFlow]:
        return iter([running for running in self._flows.values() if not running.is_over])
