"""Runs one exchange: it makes the exchange's upstream calls, keeps its time, and writes its reply to the client.

This is plain asyncio. Each upstream call is a task that feeds what it reads to the exchange, and one timer wakes the
exchange. Whichever of them gets commands back carries them out on the spot, with no `await` in between. They pass
through one queue, so they run in the order in which they were given.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from typing import Protocol

from toolbridge.config.credentials import Keyring
from toolbridge.exchange.commands import (
    Closed,
    Command,
    Compute,
    Computed,
    Discover,
    DropUpstream,
    GetPage,
    Head,
    Input,
    Inquire,
    Respond,
    SendClient,
    SendUpstream,
)
from toolbridge.exchange.exchange import Exchange, crashed
from toolbridge.model.errors import Failure
from toolbridge.model.pages import NoPage
from toolbridge.network.pages import get_page
from toolbridge.network.pool import NoReply, Pool, Reply
from toolbridge.proxy.discoverer import Discoverer
from toolbridge.proxy.renewal import usable_credential
from toolbridge.workers.pool import JobFailed, Workers


class ClientSide(Protocol):
    """Where a driver writes the reply: a live client's stream, or a replayed flow."""

    def respond(self, head: Respond) -> None:
        """Begin the reply. If `head` has a body, that is all of it."""

    def send(self, data: bytes) -> None:
        """Add to a streamed reply, without waiting."""

    def is_ready(self) -> bool:
        """Whether all that was sent has left, so that `drain` would return at once."""

    async def drain(self) -> None:
        """Return once the client is ready for more."""

    def end(self, exchange: Exchange, cut_off: str | None) -> None:
        """The last call. `cut_off` is the reason if the reply could not be brought to an end, even an error."""


@dataclass(slots=True)
class _Call:
    task: asyncio.Task[None] | None = None  # None during its first step, which mitmproxy's loop runs at once
    reply: Reply | None = None


class Driver:
    def __init__(
        self,
        exchange: Exchange,
        client: ClientSide,
        pool: Pool,
        workers: Workers,
        keyring: Keyring,
        discoverer: Discoverer,
    ) -> None:
        self._exchange = exchange
        self._client = client
        self._pool = pool
        self._workers = workers
        self._keyring = keyring
        self._discoverer = discoverer
        self._loop = asyncio.get_running_loop()
        self._commands: deque[Command] = deque()  # those that are yet to be carried out
        self._performing = False
        self._calls: dict[int, _Call] = {}  # those in flight, by number
        self._login_tokens: dict[str, str | None] = {}  # the last one sent to each URL, in case it is rejected
        self._calls_held_back = 0  # by a client that is slow to read
        self._timer: asyncio.TimerHandle | None = None
        self._timer_at = inf
        self._over = False

    def start(self, commands: list[Command]) -> None:
        """Take over an exchange, with the first commands that it gave."""
        self._step(lambda: commands)

    def fail(self, failure: Failure) -> None:
        """End the reply with an error that the client can read."""
        self._step(lambda: self._exchange.abort(failure, time.monotonic()))

    def cancel(self, reason: str) -> None:
        """End it with nothing more for the client, which has left or is to be cut off."""
        self._end(reason)

    def _step(self, advance: Callable[[], list[Command]]) -> None:
        """Advance the exchange, and carry out its commands."""
        if self._over:
            return
        try:
            self._perform(advance())
        except Exception as bug:
            self._crash(bug)

    def _perform(self, commands: list[Command]) -> None:
        self._commands += commands
        if self._performing:
            return  # a call has failed as it was started. The loop below, further up the stack, goes on from here.
        self._performing = True
        try:
            while self._commands and not self._over:
                self._carry_out(self._commands.popleft())
        finally:
            self._performing = False
            self._commands.clear()
        self._set_timer()

    def _carry_out(self, command: Command) -> None:
        match command:
            case SendClient() if command.pause:
                later: list[Command] = [SendClient(command.data, command.last)]
                self._loop.call_later(command.pause, self._step, lambda: later)
            case SendClient():
                if command.data:
                    self._client.send(command.data)
                if command.last:
                    self._end(None)
            case SendUpstream():
                call = self._calls[command.call] = _Call()
                call.task = self._loop.create_task(self._run_call(command, call))
            case GetPage():
                call = self._calls[command.call] = _Call()
                call.task = self._loop.create_task(self._get_page(command))
            case Compute():
                call = self._calls[command.call] = _Call()
                call.task = self._loop.create_task(self._run_job(command))
            case Inquire():
                call = self._calls[command.call] = _Call()
                call.task = self._loop.create_task(self._run_inquiry(command))
            case Discover():
                self._discoverer.refresh([command.target])
            case DropUpstream():
                self._drop(command.call, command.cancel)
            case Respond():
                self._client.respond(command)
                if command.body is not None:
                    self._end(None)

    def _crash(self, bug: Exception) -> None:
        """Tell the client of a bug if that can still be done, and else cut it off."""
        failure = crashed(bug)
        if not self._exchange.done:
            with suppress(Exception):
                for command in self._exchange.abort(failure, time.monotonic()):
                    self._carry_out(command)
        self._end(str(failure))

    def _end(self, cut_off: str | None) -> None:
        if self._over:
            return
        self._over = True
        if self._timer:
            self._timer.cancel()
        for number in list(self._calls):
            self._drop(number, cancel=True)
        self._exchange.hang_up(time.monotonic())
        self._client.end(self._exchange, cut_off)

    # Time

    def _set_timer(self) -> None:
        """Each token puts the exchange's deadline off. The timer is left to ring early, which is cheaper."""
        wake_at = self._exchange.wake_at
        if wake_at < self._timer_at:
            if self._timer:
                self._timer.cancel()
            self._timer_at = wake_at
            self._timer = self._loop.call_later(wake_at - time.monotonic(), self._ring)

    def _ring(self) -> None:
        self._timer_at = inf
        self._step(lambda: self._exchange.wake(time.monotonic(), client_is_behind=self._calls_held_back > 0))

    # Slow work

    async def _run_job(self, job: Compute) -> None:
        try:
            value = await self._workers.run(job.function, job.arguments)
        except JobFailed as error:
            self._feed(job.call, Computed(problem=str(error)))
        except Exception as bug:
            self._crash(bug)
        else:
            self._feed(job.call, Computed(value))

    # Web pages

    async def _get_page(self, request: GetPage) -> None:
        number = request.call
        try:
            async with get_page(request.url, self._pool.settings, request.seconds) as reply:
                self._feed(number, Head(reply.status, {name.lower(): value for name, value in reply.headers.items()}))
                while number in self._calls:
                    self._feed(number, await reply.content.readany() or Closed())
        except NoPage as failure:
            self._feed(number, failure)
        except Exception as bug:
            self._crash(bug)

    async def _run_inquiry(self, order: Inquire) -> None:
        try:
            value = await self._discoverer.inquire(order.inquiry, order.connection)
        except Exception as bug:
            self._crash(bug)
        else:
            self._feed(order.call, Computed(value))

    # Upstream calls

    async def _run_call(self, request: SendUpstream, call: _Call) -> None:
        number = request.call
        try:
            reply = call.reply = await self._open(request)
            del request  # its body may be megabytes, and the reply may take minutes
            self._feed(number, Head(reply.status, reply.headers, reply.reused, reply.connect_seconds))
            await self._read_body(number, reply)
        except NoReply as error:
            self._feed(number, Closed(str(error), error.stale))
        except Failure as failure:
            self._feed(number, failure)
        except Exception as bug:
            self._crash(bug)

    async def _open(self, request: SendUpstream) -> Reply:
        rejected = self._login_tokens.get(request.url) if request.renew else None
        credential = await usable_credential(
            self._keyring, request.connection, self._pool, request.clients_own, rejected
        )
        self._login_tokens[request.url] = credential.login_token

        def connected() -> None:
            self._exchange.connected(request.call, time.monotonic())
            self._set_timer()

        self._exchange.connecting(request.call, time.monotonic())
        self._set_timer()
        return await self._pool.open(
            request.method,
            request.url,
            request.headers | credential.headers,
            request.body,
            new_connection=request.new_connection,
            on_connected=connected,
        )

    async def _read_body(self, number: int, reply: Reply) -> None:
        """Read until the exchange drops the call. Not reading while the client is slow holds the upstream back."""

        def take(data: bytes) -> bool:
            self._feed(number, data)
            return number in self._calls and self._client.is_ready()

        while number in self._calls:
            self._calls_held_back += 1
            try:
                await self._client.drain()
            finally:
                self._calls_held_back -= 1
            data = await reply.read()
            self._feed(number, data or Closed())
            if not data:
                return
            if number in self._calls and self._client.is_ready():
                await reply.follow(take)

    def _feed(self, number: int, given: Input | Failure) -> None:
        self._step(lambda: self._exchange.receive(number, given, time.monotonic()))

    def _drop(self, number: int, cancel: bool) -> None:
        call = self._calls.pop(number, None)
        if call is None:
            return
        if call.task and call.task is not asyncio.current_task():  # the running one stops by itself
            call.task.cancel()
        if call.reply and cancel:
            call.reply.cancel()
        elif call.reply:
            call.reply.release()
