"""Drives one request's work through its upstream's bytes, its timers and its failures.

The work is one generator that reads like blocking code. Each `yield` in it waits for the upstream, and a time-out is
thrown in at that point. Whatever it raises becomes the client's error, so nothing untranslated is ever sent on.
"""

import logging
from functools import partial
from math import inf

from toolbridge.config.credentials import Keyring
from toolbridge.config.routing import Router
from toolbridge.exchange.client import Client
from toolbridge.exchange.commands import Closed, Command, DropUpstream, Head, Incoming, Input, SendClient, SendUpstream
from toolbridge.exchange.dispatch import Dispatch
from toolbridge.exchange.endpoints import endpoint_at
from toolbridge.exchange.report import Report, UpstreamCall, keep
from toolbridge.exchange.upstream import Upstream
from toolbridge.model.errors import Code, Failure
from toolbridge.protocols import PROTOCOLS

logger = logging.getLogger(__name__)


class Exchange:
    def __init__(self, incoming: Incoming, router: Router, keyring: Keyring, keep_bodies: bool = False) -> None:
        self.incoming = incoming
        self.done = False
        self.redact = partial(keyring.redact, also=incoming.credentials)
        self._settings = router.settings
        claimed = incoming.addressed is None or incoming.addressed[1] in router.hosts
        endpoint = endpoint_at(incoming.path) if claimed else None
        protocol = endpoint.protocol if endpoint and endpoint.serve else None
        protocol = protocol or ("messages" if "anthropic-version" in incoming.headers else "chat")
        self.report = Report(protocol, keep_bodies)
        self._out: list[Command] = []
        self._client = Client(PROTOCOLS[protocol], self.report, self._out, self.redact)
        self._upstream = Upstream(incoming, self.report, self._out)
        self._dispatch = Dispatch(incoming, endpoint, router, keyring, self._client, self._upstream, self.report)
        self._steps = self._dispatch.run()
        self._connecting = False
        self._started_at = 0.0
        self._give_up_at = self._keep_alive_at = inf

    @property
    def wake_at(self) -> float:
        """When `wake` should next be called. Calling it early does no harm."""
        return inf if self.done else min(self._give_up_at, self._keep_alive_at)

    def screen(self, size: int) -> list[Command]:
        """The refusal, if any, that need not wait for the whole body, of which `size` bytes are known."""
        try:
            self._dispatch.screen(size)
        except Failure as refusal:
            return self.abort(refusal, 0)
        return []

    def start(self, now: float) -> list[Command]:
        self._started_at = now
        self._keep_alive_at = now + self._settings.keep_alive
        return self._advance(None, now)

    def connecting(self, call: int, now: float) -> None:
        """The call has its credential and waits for a connection, which `connect_timeout` limits."""
        if call == self._upstream.call:
            self._connecting, self._give_up_at = True, now + self._settings.connect_timeout

    def connected(self, call: int, now: float) -> None:
        """The call has a connection. From here on `timeout` limits each silence."""
        if call == self._upstream.call:
            self._connecting, self._give_up_at = False, now + self._settings.timeout

    def receive(self, call: int, given: Input | Failure, now: float) -> list[Command]:
        """Take a piece of a call's reply, or the reason why it could not be made. A dropped call is ignored."""
        if call != self._upstream.call:
            return []
        self._give_up_at = now + self._settings.timeout
        self._record(self.report.calls[call], given, now)
        return self._advance(given, now)

    def wake(self, now: float, client_is_behind: bool = False) -> list[Command]:
        """Act on the time. While `client_is_behind` nobody reads from the upstream, so a silence is not its fault."""
        if now >= self._give_up_at:
            settings = self._settings
            if client_is_behind:
                problem = f"the client stopped reading for {settings.timeout:g} s. If it needs longer, raise `timeout`."
                return self.abort(Failure(Code.upstream_timeout, problem), now)
            if self._connecting:
                problem = f"no connection in {settings.connect_timeout:g} s. Check base_url, or raise connect_timeout."
            else:
                problem = f"it was silent for {settings.timeout:g} s. Try again, or raise `timeout`."
            return self._advance(Failure(Code.upstream_timeout, problem), now)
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
        self._steps.close()
        self.incoming.body = b""
        if self._upstream.call is not None:
            self.report.calls[self._upstream.call].ended_at = self._elapsed(now)
        self._upstream.drop(cancel=True)

    def _record(self, call: UpstreamCall, given: Input | Failure, now: float) -> None:
        """Put what has arrived, and when, in the report."""
        if isinstance(given, bytes):
            if call.first_byte_at is None:
                call.first_byte_at = self._elapsed(now)
            if self.report.keeps_bodies:
                keep(call.reply, given)
        elif isinstance(given, Head):
            call.head_at = self._elapsed(now)
            call.reused, call.connect_seconds = given.reused, round(given.connect_seconds, 6)
        elif isinstance(given, Closed) and given.stale:
            call.reused = call.stale = True

    def _elapsed(self, now: float) -> float:
        return round(now - self._started_at, 6)

    def _advance(self, given: Input | Failure | None, now: float) -> list[Command]:
        try:
            if isinstance(given, Failure):
                self._steps.throw(given)
            elif given is None:
                next(self._steps)
            else:
                self._steps.send(given)
        except StopIteration as end:
            self.done = True
            self._out += [end.value] if end.value else []
        except Failure as failure:
            return self.abort(failure, now)
        except Exception as error:
            return self.abort(crashed(error), now)
        return self._drain(now)

    def _drain(self, now: float) -> list[Command]:
        commands = self._out[:]
        self._out.clear()
        for command in commands:
            if type(command) is SendClient:
                self._keep_alive_at = now + self._settings.keep_alive
            elif type(command) is SendUpstream:
                self.report.calls[command.call].sent_at = self._elapsed(now)
                self.connected(command.call, now)
            elif type(command) is DropUpstream:
                self.report.calls[command.call].ended_at = self._elapsed(now)
        return commands


def crashed(error: Exception) -> Failure:
    logger.error("toolbridge has a bug. Please report it with this traceback.", exc_info=error)
    return Failure(Code.internal_error, f"internal error ({type(error).__name__}). The bridge's log has the details.")
