"""Choosing whom to ask: a route's targets in turn, until one answers or a failure rules the rest out."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from toolbridge.exchange.client import ClientReply
from toolbridge.exchange.commands import Steps
from toolbridge.exchange.report import Report
from toolbridge.model.errors import Failure
from toolbridge.profile import Profile, Target


@dataclass(frozen=True, slots=True)
class Attempt:
    """One target, with the key that is to pay for it."""

    target: Target
    key: str | None  # the name of its variable. With None, the upstream takes a login or no key.

    @property
    def profile(self) -> Profile:
        return self.target.profile.with_key(self.key)


def attempts_on(target: Target) -> list[Attempt]:
    return [Attempt(target, target.profile.connection.api_key_env)]


def try_in_turn(
    targets: list[Target], serve: Callable[[Attempt], Steps[None]], client: ClientReply, report: Report
) -> Steps[None]:
    """Serve a request with the first attempt, and with the next each time that one fails in a way that may pass."""
    attempts = [attempt for target in targets for attempt in attempts_on(target)]
    for attempt in attempts:
        target = attempt.target
        report.upstream, report.notices, report.names = str(target), {}, {}
        try:
            with attributed_to(target, native=target.profile.protocol == client.protocol.name):
                yield from serve(attempt)
            return
        except Failure as failure:
            if attempt is attempts[-1] or client.committed or not _another_may_do_better(failure):
                if report.passed_over and not failure.reported:
                    failure.message += f" (A fallback, after {'; '.join(report.passed_over)}.)"
                raise
            report.passed_over.append(f"{target} failed with {failure.status} {failure.code.name}")
            client.start_over()


def _another_may_do_better(failure: Failure) -> bool:
    return failure.scope in ("key", "model", "upstream") and failure.transient


@contextmanager
def attributed_to(target: Target, native: bool) -> Iterator[None]:
    """Name `target` in any failure that names no upstream yet. `native` says that the client speaks its protocol."""
    try:
        yield
    except Failure as failure:
        if failure.upstream is None:
            failure.upstream, failure.foreign = target.upstream, not native
            hint = target.profile.connection.hints.get(failure.status)
            if failure.reported and hint:
                failure.message, failure.raw = f"{failure.message} (toolbridge: {hint})", None
            if not native:
                failure.raw = None
        raise
