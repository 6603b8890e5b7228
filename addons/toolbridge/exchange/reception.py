"""Deciding what becomes of a request: it is served by its route's targets, refused, or passed on to its own host."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from urllib.parse import unquote

from toolbridge.config.credentials import Keyring
from toolbridge.config.routing import DEFAULT_MODEL_HEADER, Destination, Router
from toolbridge.exchange import access
from toolbridge.exchange.calls.upstream import UpstreamCalls
from toolbridge.exchange.client import ClientReply
from toolbridge.exchange.commands import Forward, Incoming, Steps
from toolbridge.exchange.endpoints.answering import answer, compact
from toolbridge.exchange.endpoints.counting import count_tokens
from toolbridge.exchange.endpoints.search_commands import run_search_commands
from toolbridge.exchange.hosted.bare_search import answer_with_results, query_for_engine, with_search_sent_whole
from toolbridge.exchange.memory import Clock, Memory
from toolbridge.exchange.outgoing import without_envelopes
from toolbridge.exchange.report import Report
from toolbridge.exchange.retrying.attempts import Attempt
from toolbridge.exchange.retrying.fallbacks import serve_in_turn
from toolbridge.exchange.routed import ClientRequest, RoutedRequest
from toolbridge.model.errors import MALFORMED_REQUEST, Code, Failure
from toolbridge.model.json import Json, Malformed, dumps, loads_object
from toolbridge.model.limits import MAX_MODEL, MAX_REQUEST, MB
from toolbridge.model.parts import MARK
from toolbridge.protocols import answer_paths
from toolbridge.protocols.base.interface import Action, Endpoint
from toolbridge.protocols.unbridged import models_named, unbridged_api_at
from toolbridge.wire.compression import decompress

_SERVED_BY: dict[Action, Callable[[RoutedRequest, Attempt], Steps[None]]] = {
    Action.ANSWER: answer,
    Action.COUNT_TOKENS: count_tokens,
    Action.COMPACT: compact,
    Action.SEARCH: run_search_commands,
}
_TRACES = (f'"{MARK}'.encode(), f"_{MARK}_".encode())  # of an envelope, and of an id that the bridge made
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


@dataclass(frozen=True, slots=True)
class Reception:
    incoming: Incoming
    endpoint: Endpoint | None
    router: Router
    keyring: Keyring
    client: ClientReply
    upstream: UpstreamCalls
    report: Report
    memory: Memory
    clock: Clock

    def screen(self, size: int) -> None:
        """Refuse what need not wait for the whole body, of which `size` bytes are known."""
        if self.endpoint or not self._may_forward:  # an upload to the vendor may be of any size
            _check_size(size)
        if not self._may_forward and not self._is_health_check:
            self._admit()

    def run(self) -> Steps[Forward | None]:
        """Serve the request, or return the command to pass it on. A refusal is raised."""
        self.screen(len(self.incoming.body))
        if self._is_health_check:
            self.client.reply({"status": "ok"}, {"cache-control": "no-store"})
            return None
        endpoint, method = self.endpoint, self.incoming.method
        if endpoint and self._is_bridged_websocket:
            raise Failure(Code.websocket, "WebSockets are not bridged. Send a POST.")
        if endpoint and endpoint.action in _SERVED_BY and method == "POST":
            return (yield from self._post(endpoint))
        if endpoint and endpoint.action is Action.LIST_MODELS and method == "GET" and self._knows_all_models:
            self._admit()
            self.client.reply(endpoint.protocol.write_models(self.router.models()))
            return None
        if not self._may_forward:
            raise Failure(Code.not_found, f"{method} is not served at this path. POST to {answer_paths()}.")
        if method == "POST" and self.router.routes:
            self._refuse_unbridged_api()
        return Forward(None)

    @property
    def _is_health_check(self) -> bool:
        """Whether it asks the bridge itself if it is up. The answer tells nothing more, so it needs no key."""
        incoming = self.incoming
        if incoming.method not in ("GET", "HEAD") or incoming.addressed or incoming.fronts_server:
            return False
        return incoming.path.partition("?")[0] == "/health"

    @property
    def _may_forward(self) -> bool:
        """Whether the request has somewhere else to go."""
        incoming = self.incoming
        if incoming.stranger:
            return False
        if incoming.fronts_server:
            return not (self.endpoint and self.endpoint.is_usual)
        return incoming.addressed is not None

    @property
    def _knows_all_models(self) -> bool:
        """False while some models still go to the vendor, whose own list of them is then the true one."""
        return not self._may_forward or any(route.model == "*" for route in self.router.routes)

    @property
    def _is_bridged_websocket(self) -> bool:
        """Whether it opens a WebSocket on which a routed model might be asked for."""
        return bool(self.router.routes) and self.incoming.headers.get("upgrade", "").lower() == "websocket"

    def _admit(self) -> None:
        access.admit(self.incoming, self.endpoint is not None, self.router, self.keyring)

    def _refuse_unbridged_api(self) -> None:
        """A route says that a model's prompts go somewhere else, also those in a batch or a legacy completion."""
        api = unbridged_api_at(self.incoming.path)
        if api is None:
            return
        for model in models_named(self.incoming.path, self._decompressed()):
            if self.router.find(model[:MAX_MODEL]):
                problem = f'"{model[:200]}" has a route, and {api} are not bridged, so nothing was sent.'
                raise Failure(Code.unbridged_api, f"{problem} POST each request to {answer_paths()}.")

    def _post(self, endpoint: Endpoint) -> Steps[Forward | None]:
        if self._may_forward and not self.router.routes and not self._is_readable():
            return Forward(None)
        data = self._decompressed()
        only_looks_like_api = self._may_forward and not endpoint.is_usual
        if only_looks_like_api and not endpoint.model and b'"model"' not in data and not self._is_readable():
            return Forward(None)  # it need not even be JSON
        body = _parse(data)
        named = endpoint.protocol.model_of(body, endpoint)
        if named is None and (only_looks_like_api or not self._knows_all_models):
            return Forward(None)  # such as a stored prompt, which no route can match

        model = self.report.model = _checked_model(named)
        request = ClientRequest(body, endpoint)
        destination = self._destination(model)
        if destination is None:
            return self._unrouted(model, request, data)
        self._admit()
        if self.router.settings.client_key_env:
            self.incoming.addressed = None  # its credential is the bridge's own key, which goes nowhere
        self.report.route = destination.route
        routed = RoutedRequest(
            self.incoming,
            request,
            destination,
            self.client,
            self.upstream,
            self.report,
            self.keyring,
            self.memory,
            self.clock,
        )
        if endpoint.action is Action.ANSWER:
            query = query_for_engine(routed)
            if query is not None:
                yield from answer_with_results(routed, query)
                return None
            routed = with_search_sent_whole(routed)
        serve = partial(_SERVED_BY[endpoint.action], routed)
        yield from serve_in_turn(routed, serve)
        return None

    def _destination(self, model: str) -> Destination | None:
        """The model's route. For a model that has none, a client may name another in a header."""
        destination = self.router.find(model)
        default = self.incoming.headers.get(DEFAULT_MODEL_HEADER)
        if destination is None and default:
            return self.router.find(_checked_model(unquote(default)))
        return destination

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

    def _unrouted(self, model: str, request: ClientRequest, data: bytes) -> Forward:
        """Pass on a request whose model has no route, less what only the bridge could read in its history."""
        if not self._may_forward:
            fix = "Add a [[routes]] entry for it, or name a catch-all with --to or toolbridge_to."
            raise Failure(Code.no_route, f'no route matches the model "{model[:200]}". {fix}')
        if not any(trace in data for trace in _TRACES):
            return Forward(None)
        cleaned = without_envelopes(request.take(), model)
        if cleaned == request.body:
            return Forward(None)
        return Forward(dumps(cleaned))


def _check_size(size: int) -> None:
    if size > MAX_REQUEST:
        fix = "Compact the conversation, or send fewer files."
        raise Failure(Code.request_too_large, f"the request is larger than {MAX_REQUEST // MB} MB. {fix}")


def _parse(data: bytes) -> Json:
    with MALFORMED_REQUEST:
        return loads_object(data)


def _checked_model(named: object) -> str:
    with MALFORMED_REQUEST:
        if not isinstance(named, str):
            raise Malformed("`model` must be a string")
        if len(named) > MAX_MODEL:
            raise Malformed(f"`model` is longer than {MAX_MODEL} characters")
    return named
