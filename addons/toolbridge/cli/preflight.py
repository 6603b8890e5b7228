"""What `run` finds out before its client starts: a server that is down, a model that is unfit, and the window.

Each server is asked in a thread of its own while the bridge starts, so that the answers cost no time.
"""

import socket
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field, replace
from threading import Thread
from urllib.parse import urlsplit

from toolbridge.cli.setup import Problem, say
from toolbridge.config.credentials import Keyring
from toolbridge.discovery import SERVERS, advice_if_down
from toolbridge.discovery.inquiry import Facts, Inquiry
from toolbridge.model.limits import AGENT_WINDOW
from toolbridge.profile import Target
from toolbridge.profile.sections import Connection
from toolbridge.wire.hosts import is_loopback

_REMOTE_SECONDS = 0.05  # how much longer another machine is waited for, once the bridge is up
_LOCAL_SECONDS = 5  # the same for this one
_CONNECT_SECONDS = 1


@dataclass(frozen=True, slots=True)
class Needs:
    """What a client's first turn asks of its model."""

    tokens: int = 0
    tools: bool = False


@dataclass(frozen=True, slots=True)
class _Finding:
    facts: Facts = field(default_factory=Facts)
    down: str | None = None  # why no connection could be made


class Preflight:
    """The questions to the servers of one run, and their answers."""

    def __init__(self, targets: Iterable[Target], asks_remote: bool) -> None:
        """Begin to ask about `targets`. Without `asks_remote`, only servers on this machine are asked."""
        self._targets = {str(target): target for target in targets}
        self._findings: dict[str, _Finding] = {}
        self._pending = {
            name: _in_background(_look_at, target)
            for name, target in self._targets.items()
            if _is_local(target) or (asks_remote and _can_be_surveyed(target))
        }

    def check(self, route: list[Target], needs: Needs) -> None:
        """Say what is wrong with each target. Raises Problem if that is so for all on the client's `route`."""
        self._collect()
        if route:
            self._learn_window(route[0], needs)
        on_route = list(map(str, route))
        problems = {name: self._problem(name, needs if name in on_route else Needs()) for name in self._targets}
        if on_route and all(problems[name] for name in on_route):
            raise Problem("\n".join(dict.fromkeys(str(problems[name]) for name in on_route)))
        for problem in dict.fromkeys(filter(None, problems.values())):
            say(problem)
        for target in route:
            if needs.tokens and not problems[str(target)]:
                self._warn_if_tight(target)

    def informed(self, target: Target) -> Target:
        """`target` with what its server said. The user's settings win, but cannot widen a window that is cut to."""
        facts = self._findings.get(str(target), _Finding()).facts
        profile = target.profile
        values = {key: value for key, value in facts.values.items() if key not in profile.set_by_user}
        if facts.window and SERVERS[target.connection.discovery].cutting:
            values["context_window"] = min(facts.window, profile.limits.context_window or facts.window)
        return replace(target, profile=profile.with_values(values))

    def _collect(self) -> None:
        began = time.monotonic()
        for name, pending in self._pending.items():
            allowed = _LOCAL_SECONDS if _is_local(self._targets[name]) else _REMOTE_SECONDS
            patience = began + allowed - time.monotonic()
            with suppress(TimeoutError):
                self._findings[name] = pending.result(patience)

    def _learn_window(self, target: Target, needs: Needs) -> None:
        """Load a model whose window is known only then. The client's first request would have to wait for that too."""
        facts = self._findings.get(str(target), _Finding()).facts
        if not (_is_local(target) and facts.values) or facts.window or self._problem(str(target), needs):
            return
        cutting = SERVERS[target.connection.discovery].cutting
        if cutting is None:
            return
        say(f"loading {target}, to learn its window.")
        try:
            window = _inquire(cutting.load(target.model), target.connection)
        except ConnectionRefusedError:
            return
        if window:
            self._findings[str(target)] = _Finding(replace(facts, values=facts.values | {"context_window": window}))

    def _warn_if_tight(self, target: Target) -> None:
        window = self._findings.get(str(target), _Finding()).facts.window
        if window and window < AGENT_WINDOW:
            fix = _how_to_widen(target)
            say(f"{target} has a window of only {window} tokens, so the client will keep compacting. {fix}")

    def _problem(self, name: str, needs: Needs) -> str | None:
        """Why a target cannot serve the client, and the fix."""
        target, finding = self._targets[name], self._findings.get(name, _Finding())
        if finding.down:
            address = target.connection.base_url.partition("?")[0]
            fix = advice_if_down(target.connection) or "Start it, or correct base_url."
            return f"{target.upstream} cannot be reached at {address}: {finding.down}. {fix}"
        server, facts = SERVERS.get(target.connection.discovery), finding.facts
        if server is None:
            return None
        if facts.is_missing:
            return f'{target.upstream} has no model "{target.model}". {server.if_missing.format(model=target.model)}'
        if facts.lacks_tools and needs.tools:
            return f"{target} has no tools, and the client cannot work without them. {server.if_no_tools}"
        if facts.window and facts.window < needs.tokens:
            first_turn = f"the client's first turn alone takes about {needs.tokens}"
            return f"{target} has a window of {facts.window} tokens, and {first_turn}. {_how_to_widen(target)}"
        return None


def _how_to_widen(target: Target) -> str:
    return SERVERS[target.connection.discovery].how_to_widen(target.model, AGENT_WINDOW)


def _is_local(target: Target) -> bool:
    return is_loopback(urlsplit(target.connection.base_url).hostname or "")


def _can_be_surveyed(target: Target) -> bool:
    return target.connection.discovery in SERVERS and target.names_one_model


def _in_background(look_at: Callable[[Target], _Finding], target: Target) -> Future[_Finding]:
    """An executor's threads would be waited for when the command ends, and these are not."""
    future: Future[_Finding] = Future()

    def work() -> None:
        try:
            future.set_result(look_at(target))
        except Exception as bug:
            future.set_exception(bug)

    Thread(target=work, daemon=True).start()
    return future


def _look_at(target: Target) -> _Finding:
    if _is_local(target):
        refusal = _refusal(target.connection.base_url)
        if refusal or not _can_be_surveyed(target):
            return _Finding(down=refusal)
    server = SERVERS[target.connection.discovery]
    try:
        return _Finding(_inquire(server.survey(target.model), target.connection) or Facts())
    except ConnectionRefusedError as error:
        is_users_own = bool(server.if_down)  # a vendor's service may be back by the first request
        return _Finding(down=error.strerror if is_users_own else None)


def _refusal(base_url: str) -> str | None:
    """Why nothing takes a connection at this address, if nothing does. A busy server is given the benefit."""
    url = urlsplit(base_url)
    port = url.port or (443 if url.scheme == "https" else 80)
    try:
        socket.create_connection((url.hostname, port), _CONNECT_SECONDS).close()
    except ConnectionRefusedError as error:
        return error.strerror
    except OSError:
        pass
    return None


def _inquire[T](inquiry: Inquiry[T], connection: Connection) -> T | None:
    from toolbridge.network.blocking import carry_out  # most commands need no HTTP client

    return carry_out(inquiry, connection.base_url, Keyring().credential(connection).headers)
