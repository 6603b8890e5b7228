"""Deciding what becomes of a request: it is served by its route's targets, refused, or passed on to its own host."""

from dataclasses import dataclass

from toolbridge.config.credentials import Keyring
from toolbridge.config.routing import Destination, Router
from toolbridge.exchange import access, unbridged
from toolbridge.exchange.answer import answer
from toolbridge.exchange.client import Client
from toolbridge.exchange.commands import Forward, Incoming, Steps
from toolbridge.exchange.endpoints import Endpoint, Serve, is_usual_path, list_models
from toolbridge.exchange.job import Job
from toolbridge.exchange.report import Report
from toolbridge.exchange.translation import without_envelopes
from toolbridge.exchange.upstream import Upstream
from toolbridge.model.errors import MALFORMED_REQUEST, Code, Failure
from toolbridge.model.json import Json, Malformed, dumps, loads, need
from toolbridge.model.limits import MAX_MODEL, MAX_REQUEST, MB
from toolbridge.model.parts import MARK
from toolbridge.model.profile import Target
from toolbridge.model.tools import WEB_SEARCH
from toolbridge.protocols.compression import decompress
from toolbridge.rules.search import can_search, is_search_only

_TRACES = (f'"{MARK}.'.encode(), f"_{MARK}_".encode())  # of an envelope, and of an id that the bridge made
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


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
        if self.endpoint or not self._may_forward:  # an upload to the vendor may be of any size
            _check_size(size)
        if not self._may_forward:
            self._admit()

    def run(self) -> Steps[Forward | None]:
        """Serve the request, or return the order to pass it on. A refusal is raised."""
        self.screen(len(self.incoming.body))
        endpoint, method = self.endpoint, self.incoming.method
        if endpoint and self._is_bridged_websocket:
            raise Failure(Code.websocket, "WebSockets are not bridged. Send a POST.")
        if endpoint and endpoint.serve and method == "POST":
            return (yield from self._post(endpoint.serve))
        if endpoint and not endpoint.serve and method == "GET" and self._knows_all_models:
            self._admit()
            self.client.reply(list_models(self.router))
            return None
        if not self._may_forward:
            paths = "/v1/messages, /v1/responses or /v1/chat/completions"
            raise Failure(Code.not_found, f"{method} is not served at this path. POST to {paths}.")
        if method == "POST" and self.router.routes:
            unbridged.refuse_if_routed(self.incoming.path, self._decompressed(), self.router)
        return Forward(None)

    @property
    def _may_forward(self) -> bool:
        """Whether the request has somewhere else to go."""
        incoming = self.incoming
        if incoming.stranger:
            return False
        if incoming.fronts_server:
            return not is_usual_path(incoming.path)
        return incoming.addressed is not None

    @property
    def _routes_everything(self) -> bool:
        return any(route.model == "*" for route in self.router.routes)

    @property
    def _knows_all_models(self) -> bool:
        """False while some models still go to the vendor, whose own list of them is then the true one."""
        return not self._may_forward or self._routes_everything

    @property
    def _is_bridged_websocket(self) -> bool:
        """Whether it opens a WebSocket on which a routed model might be asked for."""
        return bool(self.router.routes) and self.incoming.headers.get("upgrade", "").lower() == "websocket"

    def _admit(self) -> None:
        access.admit(self.incoming, self.endpoint is not None, self.router, self.keyring)

    def _post(self, serve: Serve) -> Steps[Forward | None]:
        if self._may_forward and not self.router.routes and not self._is_readable():
            return Forward(None)
        data = self._decompressed()
        only_looks_like_api = self._may_forward and not is_usual_path(self.incoming.path)
        if only_looks_like_api and b'"model"' not in data:
            return Forward(None)  # it need not even be JSON
        body = _parse(data)
        if body.get("model") is None and (only_looks_like_api or not self._knows_all_models):
            return Forward(None)  # such as a stored prompt, which no route can match

        model = self.report.model = _model(body)
        destination = self.router.find(model)
        if destination is None:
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

    def _is_readable(self) -> bool:
        try:
            _parse(self._decompressed())
        except Failure:
            return False
        return True

    def _decompressed(self) -> bytes:
        data = self.incoming.body
        encoding = self.incoming.headers.get("content-encoding")
        if encoding:
            with MALFORMED_REQUEST:
                data = decompress(data, encoding, MAX_REQUEST)
            _check_size(len(data))
        return data.removeprefix(_BYTE_ORDER_MARK)

    def _unrouted(self, data: bytes, body: Json) -> Forward:
        """Pass on a request whose model has no route, less what only the bridge could read in its history."""
        if not self._may_forward:
            fix = "Add a [[routes]] entry for it, or name a catch-all with --to or toolbridge_to."
            raise Failure(Code.no_route, f'no route matches the model "{body["model"][:200]}". {fix}')
        if not any(trace in data for trace in _TRACES):
            return Forward(None)
        cleaned = without_envelopes(body, self.client.protocol, body["model"])
        if cleaned == loads(data):
            return Forward(None)
        return Forward(dumps(cleaned))

    def _try_targets(self, job: Job, serve: Serve) -> Steps[None]:
        """Serve the job from its first target, and from the next each time that one fails in a way that may pass."""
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


def _parse(data: bytes) -> Json:
    with MALFORMED_REQUEST:
        body = loads(data)
        if not isinstance(body, dict):
            raise Malformed("the body must be a JSON object")
    return body


def _model(body: Json) -> str:
    with MALFORMED_REQUEST:
        model = need(body, "model", str)
        if len(model) > MAX_MODEL:
            raise Malformed(f"`model` is longer than {MAX_MODEL} characters")
    return model


def _is_for(searcher: Target, job: Job) -> bool:
    """Whether the request only searches, and so goes to the route's search target whole."""
    tools = job.parsed and job.parsed.get("tools")
    if isinstance(tools, list) and len(tools) > 1:
        return False  # which spares a long history a second reading
    request = job.peek()
    search = request.search
    wanted = not request.compact and (request.choice is None or request.choice.permits(WEB_SEARCH))
    return search is not None and wanted and is_search_only(request) and can_search(searcher, search)
