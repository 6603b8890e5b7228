"""Admits a request, routes it, and drives its endpoint through fallbacks, timers and failures.

The work is one generator that reads like blocking code. Each `yield` in it waits for the upstream, and a time-out is
thrown in at that point. Whatever it raises becomes the client's error, so nothing untranslated is ever sent on.
"""

import logging
from dataclasses import replace
from math import inf

from toolbridge.config.credentials import Keyring
from toolbridge.config.routing import Router
from toolbridge.exchange.answer import answer
from toolbridge.exchange.client import Client
from toolbridge.exchange.commands import Command, Forward, Incoming, Input, SendClient, SendUpstream, Steps
from toolbridge.exchange.endpoints import Endpoint, endpoint_at, list_models
from toolbridge.exchange.job import Job
from toolbridge.exchange.report import Report
from toolbridge.exchange.translation import without_envelopes
from toolbridge.exchange.upstream import Upstream
from toolbridge.model.errors import MALFORMED_REQUEST, Code, Failure
from toolbridge.model.json import Json, dumps, loads, need
from toolbridge.model.limits import MAX_REQUEST, MB
from toolbridge.model.parts import MARK
from toolbridge.protocols import PROTOCOLS
from toolbridge.protocols.compression import decompress
from toolbridge.rules.search import can_search, is_search_only

logger = logging.getLogger(__name__)


class Exchange:
    def __init__(self, incoming: Incoming, router: Router, keyring: Keyring, keep_bodies: bool = False) -> None:
        self.incoming = incoming
        self.done = False
        self._router = router
        self._keyring = keyring
        self._settings = router.settings
        claimed = incoming.addressed is None or incoming.addressed[1] in router.hosts
        self._endpoint = endpoint_at(incoming.path) if claimed else None
        protocol = self._endpoint.protocol if self._endpoint and self._endpoint.serve else None
        protocol = protocol or ("messages" if "anthropic-version" in incoming.headers else "chat")
        self.report = Report(protocol, keep_bodies)
        self._out: list[Command] = []
        self._client = Client(PROTOCOLS[protocol], self.report, self._out, self.redact)
        self._upstream = Upstream(incoming, self.report, self._out)
        self._steps = self._run()
        self._connecting = False
        self._give_up_at = self._keep_alive_at = inf

    @property
    def wake_at(self) -> float:
        """When `wake` should next be called. Calling it early does no harm."""
        return inf if self.done else min(self._give_up_at, self._keep_alive_at)

    def screen(self, size: int) -> Failure | None:
        """A refusal that need not wait for the whole body, of which `size` bytes are known."""
        if size > MAX_REQUEST:
            return _too_large()
        return None if self._may_forward else self._refusal()

    def start(self, now: float) -> list[Command]:
        self._keep_alive_at = now + self._settings.keep_alive
        return self._advance(None, now)

    def connecting(self, now: float) -> None:
        self._connecting, self._give_up_at = True, now + self._settings.connect_timeout

    def connected(self, now: float) -> None:
        self._connecting, self._give_up_at = False, now + self._settings.timeout

    def receive(self, given: Input | Failure, now: float) -> list[Command]:
        """Something from the upstream, or the reason why it could not be asked."""
        self._give_up_at = now + self._settings.timeout
        if self.report.keeps_bodies and isinstance(given, bytes):
            self._upstream.record(given)
        return self._advance(given, now)

    def wake(self, now: float) -> list[Command]:
        if now >= self._give_up_at:
            settings = self._settings
            if self._connecting:
                problem = f"no connection in {settings.connect_timeout:g} s. Check base_url, or raise connect_timeout."
            else:
                problem = f"it was silent for {settings.timeout:g} s. Try again, or raise `timeout`."
            return self._advance(Failure(Code.upstream_timeout, problem), now)
        if now >= self._keep_alive_at:
            self._keep_alive_at = now + self._settings.keep_alive
            self._client.keep_alive()
        return self._drain(now)

    def abort(self, failure: Failure) -> list[Command]:
        """End it now, with no fallback."""
        self.hang_up()
        self._client.fail(failure)
        failure.__traceback__ = None  # or its frames would keep the bodies until the next garbage collection
        return self._drain(0)

    def hang_up(self) -> None:
        self.done = True
        self._steps.close()
        self.incoming.body = b""
        self._upstream.drop(cancel=True)

    def redact(self, text: str) -> str:
        return self._keyring.redact(text, self.incoming.credentials)

    def _advance(self, given: Input | Failure | None, now: float) -> list[Command]:
        try:
            if isinstance(given, Failure):
                self._steps.throw(given)
            elif given is None:
                next(self._steps)
            else:
                self._steps.send(given)
        except StopIteration:
            self.done = True
        except Failure as failure:
            return self.abort(failure)
        except Exception as error:
            return self.abort(crashed(error))
        return self._drain(now)

    def _drain(self, now: float) -> list[Command]:
        commands = self._out[:]
        self._out.clear()
        for command in commands:
            if type(command) is SendClient:
                self._keep_alive_at = now + self._settings.keep_alive
            elif type(command) is SendUpstream:
                self.connected(now)
        return commands

    @property
    def _may_forward(self) -> bool:
        return self.incoming.addressed is not None and not self.incoming.stranger

    def _refusal(self) -> Failure | None:
        """The bridge spends the user's keys, so it asks who is calling."""
        incoming, variable = self.incoming, self._settings.client_key_env
        if incoming.trusted:
            return None
        if incoming.stranger and incoming.addressed and not self._endpoint:
            return Failure(Code.forbidden, "other machines get nothing but bridged requests.")
        if variable and not self._keyring.admits(variable, incoming.credentials):
            return Failure(Code.unauthorized, "this bridge needs its own key, as `x-api-key` or as a bearer token.")
        if not variable and ("origin" in incoming.headers or incoming.stranger):
            problem = "a request with `Origin` comes from a web page, which may not spend your keys."
            return Failure(Code.forbidden, f"{problem} Set client_key_env to allow those that have the key.")
        return None

    def _admit(self) -> None:
        if refusal := self._refusal():
            raise refusal

    def _run(self) -> Steps[None]:
        incoming, endpoint, router = self.incoming, self._endpoint, self._router
        if not self._may_forward:
            self._admit()
        if endpoint and router.routes and incoming.headers.get("upgrade", "").lower() == "websocket":
            raise Failure(Code.websocket, "WebSockets are not bridged. Send a POST.")
        if endpoint and endpoint.serve and incoming.method == "POST":
            yield from self._post(endpoint)
        elif endpoint and not endpoint.serve and incoming.method == "GET" and self._lists_models:
            self._admit()
            self._client.reply(list_models(router))
        else:
            self._forward(None, Failure(Code.not_found, f"{incoming.method} is not served at this path."))

    @property
    def _lists_models(self) -> bool:
        """While some models still go to the vendor, the vendor's own list is the true one."""
        return not self._may_forward or any(route.model == "*" for route in self._router.routes)

    def _forward(self, body: bytes | None, otherwise: Failure) -> None:
        if not self._may_forward:
            raise otherwise
        self._out.append(Forward(body))

    def _post(self, endpoint: Endpoint) -> Steps[None]:
        try:
            data, body = self._parse()
        except Failure as failure:
            if self._router.routes:
                raise
            return self._forward(None, failure)
        model = self.report.model = body["model"]
        if destination := self._router.find(model):
            self._admit()
            self.report.route = destination.route
            if self._settings.client_key_env:
                self.incoming.addressed = None  # its credential is the bridge's own key, which goes nowhere
            return (
                yield from self._serve(
                    Job(self.incoming, destination, self._client, self._upstream, self.report, data, body), endpoint
                )
            )
        cleaned = (
            without_envelopes(body, self._client.protocol, model)
            if self._may_forward and MARK.encode() in data
            else None
        )
        fix = "Add a [[routes]] entry for it, or set toolbridge_to."
        unrouted = Failure(Code.no_route, f'no route matches the model "{model[:200]}". {fix}')
        return self._forward(dumps(cleaned) if cleaned and cleaned != loads(data) else None, unrouted)

    def _parse(self) -> tuple[bytes, Json]:
        with MALFORMED_REQUEST:
            data = decompress(self.incoming.body, self.incoming.headers.get("content-encoding", ""), MAX_REQUEST)
            if len(data) > MAX_REQUEST:
                raise _too_large()
            data = data.removeprefix(b"\xef\xbb\xbf")
            if not isinstance(body := loads(data), dict):
                raise ValueError("the body must be a JSON object")
            if len(need(body, "model", str)) > _LONGEST_MODEL:
                raise ValueError(f"`model` is longer than {_LONGEST_MODEL} characters")
        return data, body

    def _serve(self, job: Job, endpoint: Endpoint) -> Steps[None]:
        assert endpoint.serve
        report, searcher = self.report, job.destination.search
        tools = job.parsed and job.parsed.get("tools")
        if searcher and endpoint.serve is answer and not (isinstance(tools, list) and len(tools) > 1):
            request = job.peek()
            if (
                request.search
                and is_search_only(request)
                and not request.compact
                and can_search(searcher, request.search)
            ):
                job.destination = replace(job.destination, targets=[searcher], search=None)
        for target in job.destination.targets:
            report.upstream, report.notices, report.names = str(target), {}, {}
            try:
                with self._upstream.answering(target, native=target.profile.protocol == endpoint.protocol):
                    return (yield from endpoint.serve(job, target))
            except Failure as failure:
                if target is job.destination.targets[-1] or self._client.committed or not failure.transient:
                    if report.passed_over and not failure.reported:
                        failure.message += f" (A fallback, after {'; '.join(report.passed_over)}.)"
                    raise
                report.passed_over.append(f"{target} failed with {failure.status} {failure.code.name}")
                self._client.begin(None)


_LONGEST_MODEL = 1000


def _too_large() -> Failure:
    problem = f"the request is larger than {MAX_REQUEST // MB} MB. Compact the conversation, or send fewer files."
    return Failure(Code.request_too_large, problem)


def crashed(error: Exception) -> Failure:
    logger.error("toolbridge has a bug. Please report it with this traceback.", exc_info=error)
    return Failure(Code.internal_error, f"internal error ({type(error).__name__}). The bridge's log has the details.")
