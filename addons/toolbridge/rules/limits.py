"""Fitting a request's settings, and then its body, to what the profile says that the upstream takes."""

from typing import get_args

from toolbridge.model.errors import Code, Failure
from toolbridge.model.json import Json
from toolbridge.model.profile import Effort, Profile
from toolbridge.model.request import Request

_EFFORTS: tuple[str, ...] = get_args(Effort.__value__)


def fit_settings(request: Request, profile: Profile) -> None:
    if asked := request.max_tokens:
        request.max_tokens = min(asked, profile.max_output_tokens or asked)
        window = profile.context_window
        if window and request.max_tokens > (window - 1 if profile.max_output_tokens else window // 2):
            request.max_tokens = window // 4 or 1  # many servers count the whole limit against the window
        if not request.native:
            request.max_tokens = max(request.max_tokens, profile.min_output_tokens)
        if request.max_tokens != asked:
            request.notice(_limit_name(request), f"clamped to {request.max_tokens}")
    _fit_effort(request, profile)
    if profile.add_when_forced and request.choice and request.choice.mode == "required":
        request.effort = None
        request.notice("thinking", "turned off for a forced tool call")
    if request.format and request.format.schema is not None and not profile.json_schema:
        raise _refusal("it cannot hold an answer to a `json_schema`")


def _fit_effort(request: Request, profile: Profile) -> None:
    asked, accepted = request.effort, profile.efforts
    if asked and request.thinking == "off":
        request.notice("thinking", "the effort applies instead")
    if asked is None and request.thinking == "off":
        request.effort = min(accepted, key=_EFFORTS.index) if accepted else None
        if request.effort != "none":
            request.notice("thinking", "cannot be turned off")
    elif asked in _EFFORTS and accepted is not None and asked not in accepted:
        wanted = _EFFORTS.index(asked)
        request.effort = min(accepted, key=lambda effort: abs(_EFFORTS.index(effort) - wanted - 0.1), default=None)
        request.notice("effort", f"{asked} became {request.effort}" if request.effort else "")
    elif asked and asked not in _EFFORTS and not request.native:
        request.effort = None
        request.notice("effort")


def fit_body(body: Json, request: Request, profile: Profile) -> Json:
    for key in profile.refuse:
        if body.pop(key, None):
            raise _refusal(f"it does not take `{key}`")
    unwanted = [*profile.remove, *(key for key, values in profile.only.items() if body.get(key) not in values)]
    for key in unwanted:
        if body.pop(key, None) is not None and (key != "stream_options" or request.native):
            request.notice(_limit_name(request) if key == "max_output_tokens" else key)
    forced = request.choice is not None and request.choice.mode == "required"
    for key, value in (profile.add | (profile.add_when_forced if forced else {})).items():
        own = body.get(key)
        if isinstance(own, list) and isinstance(value, list):
            value = own + [entry for entry in value if entry not in own]
        elif own not in (None, value):
            request.notice(key, "set by the profile")
        body[key] = value
    return body | {key: value for key, value in profile.defaults.items() if body.get(key) is None}


def _limit_name(request: Request) -> str:
    return "max_output_tokens" if request.client == "responses" else "max_tokens"


def _refusal(problem: str) -> Failure:
    return Failure(Code.unsupported_field, f"{problem}. Remove that, or route this model elsewhere.")
