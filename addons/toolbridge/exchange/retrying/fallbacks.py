"""Asking in turn until one answers: each of a target's keys, and then the next target."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from toolbridge.exchange import headers
from toolbridge.exchange.commands import Steps
from toolbridge.exchange.retrying.attempts import (
    Attempt,
    Candidate,
    Provider,
    Role,
    candidates_of,
    end_rest,
    rest,
    seconds_of_rest,
    still_worth_trying,
)
from toolbridge.exchange.retrying.learning import ask_and_learn
from toolbridge.exchange.routed import RoutedRequest
from toolbridge.model.errors import Failure
from toolbridge.model.json import digest
from toolbridge.profile import Target


def serve_in_turn(routed: RoutedRequest, serve: Callable[[Attempt], Steps[None]]) -> Steps[None]:
    """Serve the client from its route's targets. Nothing moves once it has been given content."""
    report = routed.report

    def serve_afresh(attempt: Attempt) -> Steps[None]:
        report.upstream, report.notices, report.names = str(attempt.target), {}, {}
        return serve(attempt)

    def ask(candidate: Candidate[Target]) -> Steps[None]:
        return ask_and_learn(routed, candidate, serve_afresh, routed.client.start_over)

    return _Pass(routed, routed.destination.targets, for_client=True).run(ask)


def ask_in_turn[P: Provider, T](
    routed: RoutedRequest, providers: Sequence[P], ask: Callable[[Candidate[P]], Steps[T]]
) -> Steps[T]:
    """Get something for the bridge's own use, such as a search, from the first of `providers` that can give it."""
    return _Pass(routed, providers, for_client=False).run(ask)


def ask_model[T](routed: RoutedRequest, target: Target, ask: Callable[[Attempt], Steps[T]]) -> Steps[T]:
    """Ask one model something for the bridge's own use, with each of its keys, and learn from its rejections."""
    return ask_in_turn(routed, [target], lambda candidate: ask_and_learn(routed, candidate, ask))


class _Pass[P: Provider]:
    """One pass over some providers and their keys."""

    def __init__(self, routed: RoutedRequest, providers: Sequence[P], for_client: bool) -> None:
        self._routed = routed
        self._providers = providers
        self._for_client = for_client
        self._last_resort: Candidate[P] | None = None  # the one that is asked although it rests
        self._failures: list[tuple[Candidate[P], Failure]] = []

    def run[T](self, ask: Callable[[Candidate[P]], Steps[T]]) -> Steps[T]:
        routed = self._routed
        waiting = self._in_order()
        while True:
            candidate = waiting.pop(0)
            try:
                result = yield from ask(candidate)
            except Failure as failure:
                if failure.settled:
                    raise
                self._take_note(candidate, failure)
                waiting = still_worth_trying(waiting, candidate, failure, self._role_of(candidate))
                if not waiting or (self._for_client and not routed.client.start_over()):
                    raise self._last_word() from None
                routed.note_failure(str(candidate.provider), candidate.key, failure)
                if self._for_client:
                    routed.report.passed_over.append(_summary(candidate, failure))
            else:
                if candidate is self._last_resort:
                    end_rest(candidate, routed.memory)
                return result

    def _in_order(self) -> list[Candidate[P]]:
        """The candidates that are ready, in the order of the settings, which keeps prompt caches warm.

        The last one left is always tried. So after them comes the resting one that will be ready soonest.
        """
        routed = self._routed
        candidates = self._candidates()
        if len(candidates) == 1:
            return candidates
        ready, resting = [], []
        for candidate in candidates:
            seconds = seconds_of_rest(candidate, routed.memory, routed.now)
            if seconds:
                resting.append((seconds, candidate))
                routed.report.resting[str(candidate)] = round(seconds, 1)
            else:
                ready.append(candidate)
        if not resting:
            return ready
        _, self._last_resort = min(resting, key=lambda entry: entry[0])
        return [*ready, self._last_resort]

    def _candidates(self) -> list[Candidate[P]]:
        candidates = []
        for provider in self._providers:
            usable = candidates_of(provider)
            if len(usable) > 1:  # a variable that is not set is passed over, unless none is set
                usable = [each for each in usable if self._routed.keyring.has_credential(each.connection)] or usable[:1]
            candidates += [self._with_clients_key(candidate) for candidate in usable]
        return candidates

    def _with_clients_key(self, candidate: Candidate[P]) -> Candidate[P]:
        """Mark a candidate that the client's own key pays for, so that what befalls it is not held against others."""
        clients_own = headers.clients_own(self._routed.incoming, candidate.provider.connection)
        if not clients_own or self._routed.keyring.has_credential(candidate.connection):
            return candidate
        return replace(candidate, clients_key=digest(clients_own))

    def _role_of(self, candidate: Candidate[P]) -> Role:
        if not self._for_client:
            return "service"
        return "first" if candidate.provider is self._providers[0] else "fallback"

    def _take_note(self, candidate: Candidate[P], failure: Failure) -> None:
        """Name the upstream in its failure, and let it rest."""
        provider = candidate.provider
        failure.upstream = failure.upstream or provider.upstream
        failure.foreign = not self._is_clients_peer(provider)
        hint = provider.connection.hints.get(failure.status)
        if failure.reported and hint:
            failure.add_advice(hint)
        if failure.foreign:
            failure.upstream_body = None
        rest(candidate, failure, self._routed.memory, self._routed.now)
        self._failures.append((candidate, failure.with_traceback(None)))  # whose frames hold the attempt's body

    def _is_clients_peer(self, provider: P) -> bool:
        if not (self._for_client and isinstance(provider, Target)):
            return False
        return provider.profile.protocol == self._routed.client.protocol.name

    def _last_word(self) -> Failure:
        """The failure to report when nobody is left to ask.

        It is the last one. But a fallback's bad key must not stop a client that need only wait for an earlier target.
        """
        candidate, failure = self._failures[-1]
        passing = [(each, its_failure) for each, its_failure in self._failures if its_failure.transient]
        if passing and failure.scope == "key" and not failure.transient:
            candidate, failure = passing[-1]
        for _, other in passing:
            _wait_no_longer_than(other, failure)

        others = [_summary(each, its_failure) for each, its_failure in self._failures if its_failure is not failure]
        if others and not failure.reported:
            failure.message += f" (Also tried: {'; '.join(others)}.)"
        if self._for_client and len(self._failures) > 1:
            self._routed.report.upstream = str(candidate.provider)
        failure.settled = True
        return failure


def _wait_no_longer_than(other: Failure, reported: Failure) -> None:
    """Shorten the delay that the client is told to that of another failure.

    It can come back as soon as any of the targets is ready.
    """
    if other.retry_after is None or reported.retry_after is None or other.retry_after >= reported.retry_after:
        return
    reported.retry_after = other.retry_after
    reported.headers = {name: value for name, value in reported.headers.items() if not name.startswith("retry-after")}


def _summary[P: Provider](candidate: Candidate[P], failure: Failure) -> str:
    return f"{candidate} failed with {failure.label}"
