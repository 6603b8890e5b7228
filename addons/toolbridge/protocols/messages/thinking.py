"""A request's `thinking`. Which forms a model takes varies, and its signatures are bound to what came before."""

from toolbridge.model.json import Json, present
from toolbridge.model.parts import Reasoning
from toolbridge.model.request import Request
from toolbridge.protocols.messages.traits import MessagesDialect

_LEAST_BUDGET = 1024
_USUAL_BUDGET = 16000
_BINDING_BETA = "thinking-binding-controls-2026-08-01"


def write(body: Json, request: Request, dialect: MessagesDialect) -> Json | None:
    # Some models think unasked, and what they thought is bound to its prefix all the same.
    """The `thinking` for a request from another protocol, in the form that this model takes, or None."""
    replayed = any(isinstance(part, Reasoning) and "id" not in (part.original or ()) for part in request.parts())
    if request.thinking not in ("shown", "hidden") and not replayed:
        return None
    thinking: Json | None = {"type": "adaptive"} if dialect.thinking == "adaptive" else _budgeted(body, request)
    if thinking and request.thinking == "shown":
        thinking["display"] = "summarized"
    if thinking and dialect.drop_block:
        thinking["block_binding"] = {"prefix_mismatch_behavior": "drop_block"}
    return thinking


def refit(body: Json, request: Request, dialect: MessagesDialect, clamped: bool) -> None:
    """Change a Messages client's own `thinking` where this model, or a clamped `max_tokens`, rules it out."""
    own = body.get("thinking") or {}
    too_long = clamped and (own.get("budget_tokens") or -1) >= body["max_tokens"]
    if too_long or (own.get("type") == "adaptive" and dialect.thinking == "budget"):
        del body["thinking"]
        body |= present(thinking=_budgeted(body, request))
        request.notice("thinking", "given a budget that this model takes")


def headers_for(body: Json) -> dict[str, str]:
    """The beta header that the body's `thinking` needs, if any."""
    return {"anthropic-beta": _BINDING_BETA} if "block_binding" in (body.get("thinking") or ()) else {}


def _budgeted(body: Json, request: Request) -> Json | None:
    """A `thinking` whose budget is at most half of the output limit, or None if the request rules thinking out."""
    budget = min(_USUAL_BUDGET, (body.get("max_tokens") or 2 * _USUAL_BUDGET) // 2)
    if budget < _LEAST_BUDGET or (request.choice and request.choice.mode == "required"):
        request.notice("thinking", "ruled out by a forced tool call or a small output limit")
        return None
    return {"type": "enabled", "budget_tokens": budget}
