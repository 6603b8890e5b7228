"""The bridge inside another command, with no port: the same exchanges, driver and pool, for one request at a time."""

import asyncio
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from toolbridge.config.routing import Router
from toolbridge.exchange.commands import Incoming, Respond
from toolbridge.exchange.exchange import Exchange
from toolbridge.model.json import Json, dumps
from toolbridge.network.inquiries import pool_from_environment
from toolbridge.proxy.driver import Driver
from toolbridge.proxy.renewal import finish_refreshes
from toolbridge.proxy.state import State


@dataclass(slots=True)
class Received:
    """What a client would have had. This is the driver's `ClientSide`."""

    status: int = 0
    pieces: list[tuple[float, bytes]] = field(default_factory=list)  # of a stream, each with its seconds from the start
    report: Json = field(default_factory=dict)
    started_at: float = field(default_factory=time.monotonic)
    ended: asyncio.Event = field(default_factory=asyncio.Event)

    def respond(self, head: Respond) -> None:
        self.status = head.status

    def send(self, data: bytes) -> None:
        self.pieces.append((time.monotonic() - self.started_at, data))

    def is_ready(self) -> bool:
        return True

    async def drain(self) -> None:
        pass

    def end(self, exchange: Exchange, cut_off: str | None) -> None:
        self.report = exchange.report.saved(exchange.redact)
        self.ended.set()


class EmbeddedBridge:
    """A context manager. Its requests share one memory, so what one has taught the bridge holds for the next."""

    def __init__(self, router: Router) -> None:
        self.state = State(router, pool=pool_from_environment())
        self._runner = asyncio.Runner()

    def __enter__(self) -> "EmbeddedBridge":
        return self

    def __exit__(self, *_: object) -> None:
        with _uninterrupted(), self._runner:
            self._runner.run(self._close())

    def post(self, path: str, body: Json, router: Router) -> Received:
        """Serve a request for a stream by `router`'s routes, and wait for its end."""
        incoming = Incoming("POST", path, {"content-type": "application/json"}, dumps(body), trusted=True)
        return self._runner.run(self._serve(incoming, router))

    async def _serve(self, incoming: Incoming, router: Router) -> Received:
        state, received = self.state, Received()
        exchange = Exchange(incoming, router, state.keyring, keep_bodies=True, memory=state.memory)
        driver = Driver(exchange, received, state.pool, state.workers, state.keyring, state.discoverer)
        try:
            driver.start(exchange.start(time.monotonic()))
            await received.ended.wait()
        finally:
            driver.cancel("The command was stopped.")
        return received

    async def _close(self) -> None:
        await finish_refreshes()
        self.state.discoverer.close()
        self.state.workers.close()
        await self.state.pool.close()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ignore orders to stop. One that cut off a login's refresh would lose the login."""
    numbers = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
