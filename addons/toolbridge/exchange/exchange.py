"""Drives one request's work through its upstreams' bytes, its timers and its failures.

The work is one generator that reads like blocking code. Each `yield` in it waits for an upstream, and a time-out is
raised at that point. Whatever it raises becomes the client's error, so nothing untranslated is ever sent on.
"""

import logging
from functools import partial
from math import inf

from toolbridge.config.credentials import Keyring
from toolbridge.config.routing import Router
from toolbridge.exchange.calls.upstream import UpstreamCalls
from toolbridge.exchange.client import ClientReply
from toolbridge.exchange.commands import (
    Arrival,
    Command,
    Compute,
    DropUpstream,
    GetPage,
    Incoming,
    Input,
    Inquire,
    SendClient,
    SendUpstream,
)
from toolbridge.exchange.memory import Clock, Memory
from toolbridge.exchange.reception import Reception
from toolbridge.exchange.report import Report
from toolbridge.model.errors import Code, Failure
from toolbridge.protocols import endpoint_at, protocol_of

logger = logging.getLogger(__name__)


class Exchange:
    """One client request. Its driver gives it bytes and the time, and carries out the commands that it returns."""

    def __init__(
        self,
        incoming: Incoming,
        router: Router,
        keyring: Keyring,
        keep_bodies: bool = False,
        memory: Memory | None = None,
    ) -> None:
        self.incoming = incoming
        self.done = False
        self.redact = partial(keyring.redact, also=incoming.credentials)
        claimed = incoming.addressed is None or incoming.addressed[1] in router.hosts
        endpoint = endpoint_at(incoming.path) if claimed else None
        protocol = protocol_of(endpoint, incoming.headers)
        self.report = Report(protocol.name, keep_bodies)

        self._settings = router.settings
        self._out: list[Command] = []
        self._client = ClientReply(protocol, self.report, self._out, self.redact)
        self._upstream = UpstreamCalls(incoming, self.report, self._out)
        self._clock = Clock()
        self._reception = Reception(
            incoming,
            endpoint,
            router,
            keyring,
            self._client,
            self._upstream,
            self.report,
            memory or Memory(),
            self._clock,
        )
        self._steps = self._reception.run()
        self._started_at = 0.0
        self._keep_alive_at = inf
        self._deadlines: dict[int, float] = {}  # when to give up on each call in flight
        self._patience: dict[int, float] = {}  # the longest silence that each call is allowed
        self._connecting: set[int] = set()

    @property
    def wake_at(self) -> float:
        """When `wake` should next be called. Calling it early does no harm."""
        if self.done:
            return inf
        return min([self._keep_alive_at, *self._deadlines.values()])

    def screen(self, size: int) -> list[Command]:
        """The refusal, if any, that need not wait for the whole body, of which `size` bytes are known."""
        try:
            self._reception.screen(size)
        except Failure as refusal:
            return self.abort(refusal, 0)
        return []

    def start(self, now: float) -> list[Command]:
        """Begin the work, once the whole request has arrived."""
        self._started_at = now
        self._keep_alive_at = now + self._settings.keep_alive
        return self._advance(None, now)

    def connecting(self, call: int, now: float) -> None:
        """The call has its credential and waits for a connection, which `connect_timeout` limits."""
        if call in self._deadlines:
            self._connecting.add(call)
            self._deadlines[call] = now + self._settings.connect_timeout

    def connected(self, call: int, now: float) -> None:
        """The call has a connection. From here on `timeout` limits each silence."""
        if call in self._deadlines:
            self._connecting.discard(call)
            self._deadlines[call] = now + self._patience[call]

    def receive(self, call: int, given: Input | Failure, now: float) -> list[Command]:
        """Take a piece of a call's reply, or the reason why it could not be made. A dropped call is ignored."""
        if call not in self._deadlines:
            return []
        self._deadlines[call] = now + self._patience[call]
        if call >= 0:
            self.report.calls[call].note(given, now - self._started_at, self.report.keeps_bodies)
        return self._advance(Arrival(call, given), now)

    def wake(self, now: float, client_is_behind: bool = False) -> list[Command]:
        """Act on the time. While `client_is_behind` nobody reads from the upstream, so a silence is not its fault."""
        overdue = next((call for call, deadline in self._deadlines.items() if now >= deadline), None)
        if overdue is not None and client_is_behind and self._patience[overdue] >= self._settings.timeout:
            problem = f"the client stopped reading for {self._settings.timeout:g} s."
            return self.abort(Failure(Code.client_timeout, f"{problem} If it needs longer, raise `timeout`."), now)
        if overdue is not None:
            return self._advance(Arrival(overdue, self._timeout_of(overdue)), now)
        if now >= self._keep_alive_at:
            self._keep_alive_at = now + self._settings.keep_alive
            self._client.keep_alive()
        return self._drain(now)

    def abort(self, failure: Failure, now: float) -> list[Command]:
        """End it now, with no fallback."""
        self.hang_up(now)
        self._client.fail(failure)
        failure.__traceback__ = None  # or its frames would keep the bodies until the next garbage collection
        return self._drain(now)

    def hang_up(self, now: float) -> None:
        """End it with nothing more for the client."""
        self.done = True
        for call in sorted(self._upstream.in_flight.numbers):
            self._note_end(call, now)
            self._upstream.in_flight.drop(call, cancel=True)
        self._deadlines.clear()
        self._steps.close()
        self.incoming.body = b""

    def _timeout_of(self, call: int) -> Failure:
        settings = self._settings
        if call in self._connecting:
            problem = f"no connection in {settings.connect_timeout:g} s. Check base_url, or raise connect_timeout."
        elif self._patience[call] < settings.timeout:
            problem = f"it was silent for {self._patience[call]:g} s."
        else:
            problem = f"it was silent for {settings.timeout:g} s. Try again, or raise `timeout`."
        return Failure(Code.upstream_timeout, problem)

    def _note_end(self, call: int, now: float) -> None:
        if call >= 0:  # a worker's job is not among the report's calls
            self.report.calls[call].ended_at = self._elapsed(now)

    def _elapsed(self, now: float) -> float:
        return round(now - self._started_at, 6)

    def _advance(self, arrival: Arrival | None, now: float) -> list[Command]:
        """Run the work until it waits again, or ends."""
        self._clock.now = now
        try:
            if arrival is None:
                next(self._steps)
            else:
                self._steps.send(arrival)
        except StopIteration as end:
            self.done = True
            if end.value:
                self._out.append(end.value)
        except Failure as failure:
            return self.abort(failure, now)
        except Exception as error:
            return self.abort(crashed(error), now)
        return self._drain(now)

    def _drain(self, now: float) -> list[Command]:
        """Hand over the commands that have gathered, and set the timers that follow from them."""
        commands = self._out[:]
        self._out.clear()
        for command in commands:
            if isinstance(command, SendClient):
                self._keep_alive_at = now + self._settings.keep_alive
            elif isinstance(command, SendUpstream):
                self.report.calls[command.call].sent_at = self._elapsed(now)
                self._patience[command.call] = min(command.patience, self._settings.timeout)
                self._deadlines[command.call] = now + self._patience[command.call]
            elif isinstance(command, GetPage):
                self.report.calls[command.call].sent_at = self._elapsed(now)
                self._patience[command.call] = self._deadlines[command.call] = inf  # the command holds its own time
            elif isinstance(command, Inquire | Compute):
                self._patience[command.call] = self._deadlines[command.call] = inf  # they keep their own time
            elif isinstance(command, DropUpstream):
                self._note_end(command.call, now)
                self._deadlines.pop(command.call, None)
        return commands


def crashed(error: Exception) -> Failure:
    """Log a bug with its traceback, and return what the client is told of it."""
    logger.error("toolbridge has a bug. Please report it with this traceback.", exc_info=error)
    return Failure(Code.internal_error, f"internal error ({type(error).__name__}). The bridge's log has the details.")
