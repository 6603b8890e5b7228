"""The endpoints that the bridge serves, and the work of the smaller ones."""

from collections.abc import Callable
from dataclasses import dataclass

from toolbridge.config.routing import Router
from toolbridge.exchange.alpha_search import alpha_search
from toolbridge.exchange.answer import Answer, answer
from toolbridge.exchange.commands import Steps
from toolbridge.exchange.job import Job
from toolbridge.exchange.paths import ending, has_usual_prefix
from toolbridge.exchange.translation import translate
from toolbridge.model.errors import MALFORMED_REPLY, Code, Failure
from toolbridge.model.json import Json, need, present
from toolbridge.model.profile import ProtocolName, Target
from toolbridge.model.tools import WEB_SEARCH, WebSearch
from toolbridge.rules.tokens import estimate

_NO_SUCH_ENDPOINT = (404, 405, 501)


def count_tokens(job: Job, target: Target) -> Steps[None]:
    """Answer with the upstream's count of the request's tokens, or with an estimate if it has no counter."""
    request = job.read(target.profile.protocol)
    request.tools = [tool for tool in request.tools if not isinstance(tool, WebSearch)]  # counters reject it
    if request.choice and WEB_SEARCH in (request.choice.tool, *(request.choice.allowed or ())):
        request.choice = None
        (request.raw or {}).pop("tool_choice", None)
    translation = translate(request, target)
    job.note(translation)
    counter, body = translation.protocol.counter, translation.body
    if counter and target.profile.count_tokens:
        sent = {key: body[key] for key in (job.keys if request.native else counter.fields) if key in body}
        try:
            reply = yield from job.upstream.fetch(target, counter.path, sent, request.native)
            with MALFORMED_REPLY:
                return job.client.reply(reply if request.native else _count(job, need(reply, "input_tokens", int)))
        except Failure as failure:
            if failure.status not in _NO_SUCH_ENDPOINT and failure.code is not Code.bad_reply:
                raise
    job.report.notices["input_tokens"] = "an estimate: this upstream has no counter"
    return job.client.reply(_count(job, estimate(body)))


def _count(job: Job, tokens: int) -> Json:
    kind = "response.input_tokens" if job.client.protocol.name == "responses" else None
    return present(object=kind, input_tokens=tokens)


def compact(job: Job, target: Target) -> Steps[None]:
    """Compact a history with the upstream's own endpoint, or else by asking its model for a summary."""
    if target.profile.compaction and target.profile.protocol == job.client.protocol.name:
        translation = translate(job.read(target.profile.protocol), target)
        job.note(translation)
        sent = {key: translation.body[key] for key in job.keys if key in translation.body}
        reply = yield from job.upstream.fetch(target, "/responses/compact", sent, native=True)
        job.client.headers = job.upstream.headers
    else:
        response = (yield from Answer(job, target, compact=True).run()) or {}
        reply = {key: response[key] for key in ("id", "created_at", "output", "usage")}
        reply["object"] = "response.compaction"
    job.client.reply(reply)


def list_models(router: Router) -> Json:
    """List the routed models, in one body that has what each client looks for.

    `models`, which Codex reads, stays empty. Any entry there would replace Codex's own catalogue.
    """
    names = router.models()
    common = {
        "object": "model",
        "type": "model",
        "created": 0,
        "created_at": "1970-01-01T00:00:00Z",
        "owned_by": "toolbridge",
        "lifecycle": "active",
    }
    data = [{"id": name, "display_name": name, **common} for name in names]
    ends = {"first_id": next(iter(names), None), "last_id": next(reversed(names), None), "has_more": False}
    return {"object": "list", "data": data, "models": [], **ends}


type Serve = Callable[[Job, Target], Steps[None]]


@dataclass(frozen=True, slots=True)
class Endpoint:
    protocol: ProtocolName
    serve: Serve | None  # None for the list of models, which names no model to route by


ENDPOINTS = {
    "/messages": Endpoint("messages", answer),
    "/messages/count_tokens": Endpoint("messages", count_tokens),
    "/responses": Endpoint("responses", answer),
    "/responses/input_tokens": Endpoint("responses", count_tokens),
    "/responses/compact": Endpoint("responses", compact),
    "/alpha/search": Endpoint("responses", alpha_search),
    "/chat/completions": Endpoint("chat", answer),
    "/models": Endpoint("chat", None),
}


def endpoint_at(path: str) -> Endpoint | None:
    """The endpoint that a request's path ends in. Gateways put the same APIs under prefixes of their own."""
    name = ending(path, ENDPOINTS)
    if name is None:
        return None
    endpoint = ENDPOINTS[name]
    if endpoint.serve is None and not has_usual_prefix(path, name):
        return None  # such as chatgpt.com's /backend-api/models, which is another list
    return endpoint


def is_usual_path(path: str) -> bool:
    """Whether the path is an endpoint's as the vendors spell it.

    Any other path may only look like one, as OpenAI's /v1/threads/ID/messages does.
    """
    name = ending(path, ENDPOINTS)
    return name is not None and has_usual_prefix(path, name)
