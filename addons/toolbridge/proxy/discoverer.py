"""Asks servers about their models, and keeps what they say in the bridge's memory."""

import asyncio
import time
from collections.abc import Iterable

from toolbridge.config.credentials import Keyring
from toolbridge.discovery import SERVERS
from toolbridge.discovery.inquiry import Inquiry
from toolbridge.exchange.memory import Memory, Store, Subject
from toolbridge.model.errors import Failure
from toolbridge.model.limits import DISCOVERED_SECONDS, MAX_REMEMBERED, MAX_SURVEYS, SILENT_SECONDS
from toolbridge.network.inquiries import carry_out
from toolbridge.network.pool import NoReply, Pool
from toolbridge.profile import Target
from toolbridge.profile.sections import Connection


class Discoverer:
    def __init__(self, memory: Memory, pool: Pool, keyring: Keyring) -> None:
        self._memory = memory
        self._pool = pool
        self._keyring = keyring
        self._surveys: set[asyncio.Task[None]] = set()
        self._due_at = Store[Subject, float](MAX_REMEMBERED, DISCOVERED_SECONDS)  # when to ask about each model again
        self._silent = Store[str, bool](MAX_REMEMBERED, SILENT_SECONDS)  # by base URL

    def refresh(self, targets: Iterable[Target]) -> None:
        """Ask in the background about each of these models that has not been asked about lately."""
        now = time.monotonic()
        for target in targets:
            server = SERVERS.get(target.connection.discovery)
            if server is None or len(self._surveys) >= MAX_SURVEYS:
                continue
            subject = Subject.of(target)
            if now < (self._due_at.get(subject, now) or 0):
                continue
            self._due_at.put(subject, now + server.refresh_seconds, now)
            survey = asyncio.create_task(self._survey(target))
            self._surveys.add(survey)
            survey.add_done_callback(self._surveys.discard)

    async def inquire[T](self, inquiry: Inquiry[T], connection: Connection) -> T | None:
        """Carry out an inquiry that a request waits for. A server that has lately been silent is not asked."""
        if self._silent.get(connection.base_url, time.monotonic()):
            return None
        return await self._carry_out(inquiry, connection)

    def close(self) -> None:
        for survey in self._surveys:
            survey.cancel()

    async def _survey(self, target: Target) -> None:
        server = SERVERS[target.connection.discovery]
        facts = await self._carry_out(server.survey(target.model), target.connection)
        if facts is not None:
            self._memory.discovered.put(Subject.of(target), facts.values, time.monotonic())

    async def _carry_out[T](self, inquiry: Inquiry[T], connection: Connection) -> T | None:
        """A fault is left for a real request to report."""
        try:
            headers = self._keyring.credential(connection).headers
            result = await carry_out(inquiry, connection.base_url, headers, self._pool)
        except TimeoutError:
            self._silent.put(connection.base_url, True, time.monotonic())
            return None
        except (NoReply, Failure):
            return None
        self._silent.forget(connection.base_url)
        return result
