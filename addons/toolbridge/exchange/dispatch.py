"""From a request to the endpoint and targets that serve it: who may ask, what they ask for, and fallbacks."""

from collections.abc import Callable
from dataclasses import dataclass

from toolbridge.config.credentials import Keyring
from toolbridge.config.routing import Destination, Router
from toolbridge.exchange.answer import answer
from toolbridge.exchange.client import Client
from toolbridge.exchange.commands import Forward, Incoming, Steps
from toolbridge.exchange.endpoints import Endpoint, list_models
from toolbridge.exchange.job import Job
from toolbridge.exchange.report import Report
from toolbridge.exchange.translation import without_envelopes
from toolbridge.exchange.upstream import Upstream
from toolbridge.model.errors import MALFORMED_REQUEST, Code, Failure
from toolbridge.model.json import Json, dumps, loads, need
from toolbridge.model.limits import MAX_MODEL, MAX_REQUEST, MB
from toolbridge.model.parts import MARK
from toolbridge.model.profile import Target
from toolbridge.model.tools import WEB_SEARCH
from toolbridge.protocols.compression import decompress
from toolbridge.rules.search import can_search, is_search_only

_TRACES = (f'"{MARK}.'.encode(), f"_{MARK}_".encode())  # of an envelope, and of an id that the bridge made


@dataclass(slots=True)
class Dispatch:
    incoming: Incoming
    endpoint: Endpoint | None
    router: Router
    keyring: Keyring
    client: Client
    upstream: Upstream
    report: Report

    def screen(self, size: int) -> None:
        """Refuse what need not wait for the whole body, of which `size` bytes are known."""
        _check_size(size)
        if not self._may_forward:
            self._admit()

    def run(self) -> Steps[Forward | None]:
        incoming, endpoint, routes = self.incoming, self.endpoint, self.router.routes
        self.screen(len(incoming.body))
        if endpoint and routes and incoming.headers.get("upgrade", "").lower() == "websocket":
            raise Failure(Code.websocket, "WebSockets are not bridged. Send a POST.")
        if endpoint and endpoint.serve and incoming.method == "POST":
            return (yield from self._post(endpoint.serve))
        # While some models still go to the vendor, the vendor's own list of them is the true one.
        lists_models = not self._may_forward or self._routes_everything
        if endpoint and not endpoint.serve and incoming.method == "GET" and lists_models:
            self._admit()
            self.client.reply(list_models(self.router))
            return None
        if not self._may_forward:
            paths = "/v1/messages, /v1/responses or /v1/chat/completions"
            raise Failure(Code.not_found, f"{incoming.method} is not served at this path. POST to {paths}.")
        return Forward(None)

    @property
    def _may_forward(self) -> bool:
        """Whether the request has somewhere else to go."""
        return self.incoming.addressed is not None and not self.incoming.stranger

    @property
    def _routes_everything(self) -> bool:
        return any(route.model == "*" for route in self.router.routes)

    def _admit(self) -> None:
        """The bridge spends the user's keys, so it asks who is calling."""
        incoming, variable = self.incoming, self.router.settings.client_key_env
        if incoming.trusted:
            return
        if incoming.stranger and incoming.addressed and not self.endpoint:
            raise Failure(Code.forbidden, "other machines get nothing but bridged requests.")
        if variable and not self.keyring.admits(variable, incoming.credentials):
            raise Failure(Code.unauthorized, "this bridge needs its own key, as `x-api-key` or as a bearer token.")
        if not variable and ("origin" in incoming.headers or incoming.stranger):
            problem = "a request with `Origin` comes from a web page, which may not spend your keys."
            raise Failure(Code.forbidden, f"{problem} Set client_key_env to allow those that have the key.")

    def _post(self, serve: Callable[[Job, Target], Steps[None]]) -> Steps[Forward | None]:
        try:
            data, body = self._parse()
        except Failure:
            if self.router.routes or not self._may_forward:
                raise
            return Forward(None)
        if body.get("model") is None and self._may_forward and not self._routes_everything:
            return Forward(None)  # such as a stored prompt, which no route can match
        with MALFORMED_REQUEST:
            if len(need(body, "model", str)) > MAX_MODEL:
                raise ValueError(f"`model` is longer than {MAX_MODEL} characters")
        self.report.model = body["model"]
        if not (destination := self.router.find(body["model"])):
            return self._unrouted(data, body)
        self._admit()
        if self.router.settings.client_key_env:
            self.incoming.addressed = None  # its credential is the bridge's own key, which goes nowhere
        self.report.route = destination.route
        job = Job(self.incoming, destination, self.client, self.upstream, self.report, data, body, list(body))
        if serve is answer and destination.search and _is_for(destination.search, job):
            job.destination = Destination(destination.route, [destination.search], None)
        yield from self._try_targets(job, serve)
        return None

    def _parse(self) -> tuple[bytes, Json]:
        with MALFORMED_REQUEST:
            data = decompress(self.incoming.body, self.incoming.headers.get("content-encoding", ""), MAX_REQUEST)
            _check_size(len(data))
            data = data.removeprefix(b"\xef\xbb\xbf")
            if not isinstance(body := loads(data), dict):
                raise ValueError("the body must be a JSON object")
        return data, body

    def _unrouted(self, data: bytes, body: Json) -> Forward:
        if not self._may_forward:
            fix = "Add a [[routes]] entry for it, or name a catch-all with --to or toolbridge_to."
            raise Failure(Code.no_route, f'no route matches the model "{body["model"][:200]}". {fix}')
        if not any(trace in data for trace in _TRACES):
            return Forward(None)
        cleaned = without_envelopes(body, self.client.protocol, body["model"])
        return Forward(None if cleaned == loads(data) else dumps(cleaned))

    def _try_targets(self, job: Job, serve: Callable[[Job, Target], Steps[None]]) -> Steps[None]:
        report, targets = self.report, job.destination.targets
        for target in targets:
            report.upstream, report.notices, report.names = str(target), {}, {}
            try:
                with self.upstream.answering(target, native=target.profile.protocol == self.client.protocol.name):
                    return (yield from serve(job, target))
            except Failure as failure:
                if target is targets[-1] or self.client.committed or not failure.transient:
                    if report.passed_over and not failure.reported:
                        failure.message += f" (A fallback, after {'; '.join(report.passed_over)}.)"
                    raise
                report.passed_over.append(f"{target} failed with {failure.status} {failure.code.name}")
                self.client.begin(None)


def _check_size(size: int) -> None:
    if size > MAX_REQUEST:
        fix = "Compact the conversation, or send fewer files."
        raise Failure(Code.request_too_large, f"the request is larger than {MAX_REQUEST // MB} MB. {fix}")


def _is_for(searcher: Target, job: Job) -> bool:
    """Whether the request only searches, and so goes to the route's search target whole."""
    tools = job.parsed and job.parsed.get("tools")
    if isinstance(tools, list) and len(tools) > 1:
        return False  # which spares a long history a second reading
    request = job.peek()
    search = request.search
    wanted = not request.compact and (request.choice is None or request.choice.permits(WEB_SEARCH))
    return search is not None and wanted and is_search_only(request) and can_search(searcher, search)
