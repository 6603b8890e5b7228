"""The APIs that carry prompts and that the bridge does not translate: batches and legacy completions.

A route says that a model's prompts go somewhere else. So such a request is refused if it names a routed model.
"""

from collections.abc import Iterator

from toolbridge.config.routing import Router
from toolbridge.exchange.paths import ending
from toolbridge.model.errors import Code, Failure
from toolbridge.model.json import as_object
from toolbridge.model.limits import MAX_MODEL

_UPLOAD = "/files"  # OpenAI takes a batch's requests as a file, with one on each line
_APIS = {
    "/batches": "batches",
    _UPLOAD: "batches",
    "/completions": "legacy completions",
    "/complete": "legacy completions",
}


def is_unbridged_api(path: str) -> bool:
    """Whether the path is one of these APIs. Ask `endpoint_at` first, since /chat/completions ends the same way."""
    return ending(path, _APIS) is not None


def refuse_if_routed(path: str, body: bytes, router: Router) -> None:
    """Raise if the request, whose `body` is already decompressed, names a model that has a route."""
    name = ending(path, _APIS)
    if name is None:
        return
    models = _models_in_upload(body) if name == _UPLOAD else _models_in_json(body)
    for model in models:
        if router.find(model[:MAX_MODEL]):
            problem = f'"{model[:200]}" has a route, and {_APIS[name]} are not bridged, so nothing was sent.'
            fix = "POST each request to /v1/messages, /v1/responses or /v1/chat/completions."
            raise Failure(Code.unbridged_api, f"{problem} {fix}")


def _models_in_json(body: bytes) -> Iterator[str]:
    """The model of a completion, or those of a batch that lists its requests."""
    request = as_object(body.decode("utf-8-sig", "replace")) or {}
    yield from _models_in(request)
    entries = request.get("requests")
    if isinstance(entries, list):
        for entry in entries:
            yield from _models_in(entry)


def _models_in_upload(body: bytes) -> Iterator[str]:
    for line in body.splitlines():
        if b'"custom_id"' in line:  # which every request in a batch has
            yield from _models_in_json(line)


def _models_in(entry: object) -> Iterator[str]:
    """Anthropic puts a batched request under `params`, and OpenAI under `body`."""
    match entry:
        case {"params": {"model": str(model)}} | {"body": {"model": str(model)}} | {"model": str(model)}:
            yield model
