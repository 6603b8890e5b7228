"""A request's `thinking`. Which forms a model takes varies, and its signatures are bound to what came before."""

from toolbridge.model.effort import EFFORTS, effort_for, least_effort
from toolbridge.model.json import Json, present, without
from toolbridge.model.parts import Reasoning
from toolbridge.model.request import Request
from toolbridge.profile import Profile
from toolbridge.protocols.messages.traits import MessagesDialect

_LEAST_BUDGET = 1024
_USUAL_BUDGET = 16000
_BINDING_BETA = "thinking-binding-controls-2026-08-01"
_OFF = ("disabled", "between_tools")  # the latter allows only remarks between calls


def write(body: Json, request: Request, dialect: MessagesDialect) -> Json | None:
    """The `thinking` for a request from another protocol, in the form that this model takes, or None.

    Some models think unasked. What they thought is bound to its prefix all the same, and may hold words for the user.
    """
    replayed = any(isinstance(part, Reasoning) and "id" not in (part.original or ()) for part in request.parts())
    may_remark = dialect.remarks_in_thinking and bool(request.tools)
    if request.thinking not in ("shown", "hidden") and not replayed and not may_remark:
        return None
    thinking: Json | None = {"type": "adaptive"} if dialect.thinking == "adaptive" else _budgeted(body, request)
    if thinking and (request.thinking == "shown" or dialect.remarks_in_thinking):
        thinking["display"] = "summarized"
    if thinking and dialect.drop_block:
        thinking["block_binding"] = {"prefix_mismatch_behavior": "drop_block"}
    return thinking


def refit(body: Json, request: Request, profile: Profile, clamped: bool) -> None:
    """Change a Messages client's own `thinking` where this model, or a clamped `max_tokens`, rules it out."""
    dialect = profile.dialect_as(MessagesDialect)
    own = body.get("thinking") or {}
    kind = own.get("type")
    is_rejected = dialect.thinking_types is not None and kind not in dialect.thinking_types
    too_long = clamped and (own.get("budget_tokens") or -1) >= body["max_tokens"]
    if kind in _OFF:
        _keep_off(body, request, profile, is_rejected)
    elif kind == "enabled" and is_rejected:
        _adapt(body, request, profile)
    elif too_long or (kind == "adaptive" and (is_rejected or dialect.thinking == "budget")):
        del body["thinking"]
        body |= present(thinking=_budgeted(body, request))
        request.notice("thinking", "given a budget that this model takes")


def headers_for(body: Json) -> dict[str, str]:
    """The beta header that the body's `thinking` needs, if any."""
    return {"anthropic-beta": _BINDING_BETA} if "block_binding" in (body.get("thinking") or ()) else {}


def _keep_off(body: Json, request: Request, profile: Profile, is_rejected: bool) -> None:
    """Turn thinking off in the way that the model takes. A model that always thinks gets its lowest effort."""
    dialect = profile.dialect_as(MessagesDialect)
    if is_rejected:
        ways = [kind for kind in dialect.thinking_types or () if kind in _OFF]
        if not ways:
            del body["thinking"]
            if request.effort is None:
                _set_effort(body, least_effort(profile.limits.efforts))
            request.notice("thinking", "cannot be turned off")
            return
        body["thinking"] = {"type": ways[0]}
        request.notice("thinking", f"became {ways[0]}")

    most = dialect.max_effort_without_thinking
    if request.effort in EFFORTS[EFFORTS.index(most) + 1 :]:
        _set_effort(body, most)
        request.notice("effort", f"{request.effort} became {most}, as thinking is off")


def _adapt(body: Json, request: Request, profile: Profile) -> None:
    """Replace a budget with adaptive thinking, and with the effort that the budget stands for."""
    kept = without(body["thinking"], "budget_tokens")
    body["thinking"] = {"display": "summarized"} | kept | {"type": "adaptive"}  # models with a budget show it unasked
    effort = effort_for(request.thinking_budget or _USUAL_BUDGET)
    if request.effort is None and effort in (profile.limits.efforts or ()):
        _set_effort(body, effort)
    request.notice("thinking", "the budget became adaptive thinking")


def _set_effort(body: Json, effort: str | None) -> None:
    if effort:
        body["output_config"] = body.get("output_config", {}) | {"effort": effort}


def _budgeted(body: Json, request: Request) -> Json | None:
    """A `thinking` whose budget is at most half of the output limit, or None if the request rules thinking out."""
    budget = min(_USUAL_BUDGET, (body.get("max_tokens") or 2 * _USUAL_BUDGET) // 2)
    if budget < _LEAST_BUDGET or request.requires_call:
        request.notice("thinking", "ruled out by a forced tool call or a small output limit")
        return None
    return {"type": "enabled", "budget_tokens": budget}
