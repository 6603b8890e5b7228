"""Gemini's paths, which name the model and the action: `/v1beta/models/MODEL:generateContent`."""

from typing import NamedTuple
from urllib.parse import quote

from toolbridge.protocols.base.interface import Action
from toolbridge.wire.paths import plain_path

_VERSIONS = ("", "/v1", "/v1beta", "/v1alpha")
_MODELS = "/models"
_VERBS = {
    "generatecontent": (Action.ANSWER, False),
    "streamgeneratecontent": (Action.ANSWER, True),
    "counttokens": (Action.COUNT_TOKENS, False),
}


class Asked(NamedTuple):
    action: Action
    model: str | None
    stream: bool
    is_usual: bool  # Vertex and gateways have prefixes of their own


def read_path(path: str) -> Asked | None:
    """What a path asks for, if it is one of Gemini's. A model's name may itself hold slashes and colons."""
    bare = plain_path(path)
    if bare.lower().removesuffix(_MODELS) in _VERSIONS and bare.lower().endswith(_MODELS):
        return Asked(Action.LIST_MODELS, None, stream=False, is_usual=True)
    resource, _, verb = bare.rpartition(":")
    prefix, _, model = resource.partition(f"{_MODELS}/")
    if verb.lower() not in _VERBS or not model:
        return None
    action, stream = _VERBS[verb.lower()]
    return Asked(action, model, stream, prefix.lower() in _VERSIONS)


def write_path(action: Action, model: str, stream: bool) -> str:
    """The path for an action.

    The model's name may be the client's own, so it is escaped: it must not lead the key to another endpoint.
    """
    resource = f"{_MODELS}/{quote(model.removeprefix('models/'), safe='')}"
    if action is Action.COUNT_TOKENS:
        return f"{resource}:countTokens"
    return f"{resource}:streamGenerateContent?alt=sse" if stream else f"{resource}:generateContent"
