"""The APIs that carry prompts and that the bridge does not translate: batches, legacy completions and interactions."""

from collections.abc import Iterator

from toolbridge.model.json import as_object
from toolbridge.wire.paths import ending, plain_path

_UPLOAD = "/files"  # OpenAI takes a batch's requests as a file, with one on each line
_MODEL_IN_PATH = ":batchgeneratecontent"  # Google's, after /models/MODEL
_APIS = {
    "/batches": "batches",
    _UPLOAD: "batches",
    "/completions": "legacy completions",
    "/complete": "legacy completions",
    _MODEL_IN_PATH: "batches",
    "/interactions": "interactions",
}


def unbridged_api_at(path: str) -> str | None:
    """The name of the API at a path. Ask `endpoint_at` first, since /chat/completions ends the same way."""
    name = ending(path, _APIS)
    return _APIS[name] if name else None


def models_named(path: str, body: bytes) -> Iterator[str]:
    """The models in a request to one of these APIs, whose `body` is already decompressed."""
    if ending(path, _APIS) == _UPLOAD:
        return _models_in_upload(body)
    if ending(path, _APIS) == _MODEL_IN_PATH:
        return iter([plain_path(path).rpartition(":")[0].partition("/models/")[2]])
    return _models_in_json(body)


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
    """The model of one request. Anthropic puts a batched request under `params`, and OpenAI under `body`."""
    match entry:
        case {"params": {"model": str(model)}} | {"body": {"model": str(model)}} | {"model": str(model)}:
            yield model
