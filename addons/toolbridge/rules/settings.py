"""Fitting a request's output limit and effort to what the model takes."""

from toolbridge.model.effort import EFFORTS, Effort, least_effort
from toolbridge.model.errors import Code, Failure
from toolbridge.model.request import Request
from toolbridge.model.traits import Feature
from toolbridge.profile import Profile
from toolbridge.profile.sections import ModelLimits


def fit_output_limit(request: Request, profile: Profile, is_remainder: bool) -> int | None:
    """Fit the limit for the wire. Returns the client's limit if the upstream will not keep to it.

    A peer's own limit is not raised to the upstream's floor. What is left of it in a later round is.
    """
    asked = request.max_tokens
    goes_as_it_is = request.native and profile.sends(Feature.OUTPUT_LIMIT)
    if asked == 0 and not goes_as_it_is:  # it asks only to warm the cache, and other protocols reject it
        asked = profile.limits.min_output_tokens
        request.notice("max_tokens", f"0 became {asked}")
    if not asked:
        return None
    name = request.client.carries.get(Feature.OUTPUT_LIMIT, ("max_tokens",))[0]
    if asked < 0:
        raise Failure(Code.malformed_request, f"the request is malformed: `{name}` must not be negative")
    request.max_tokens = _clamped(asked, profile.limits)
    if is_remainder or not request.native:
        request.max_tokens = max(request.max_tokens, profile.limits.min_output_tokens)

    if request.max_tokens > asked or not profile.sends(Feature.OUTPUT_LIMIT):
        request.notice(name, "enforced by the bridge's estimate")
        return asked
    if request.max_tokens < asked:
        request.notice(name, f"clamped to {request.max_tokens}")
    return None


def _clamped(asked: int, limits: ModelLimits) -> int:
    """Lower a limit to the model's own, and leave room for the prompt: many servers count both against the window."""
    limit = min(asked, limits.max_output_tokens or asked)
    window = limits.context_window
    if window is None or limits.shared_window:  # such a window is fitted to the prompt, once that is written
        return limit
    most = window - 1 if limits.max_output_tokens else window // 2
    return limit if limit <= most else max(window // 4, 1)


def fit_effort(request: Request, profile: Profile) -> None:
    """Move the effort to the nearest that the model takes."""
    accepted = profile.limits.efforts
    turned_off = request.thinking == "off" and not request.native
    if turned_off and request.effort:
        request.notice("thinking", "the effort applies instead")

    if turned_off and request.effort is None:
        request.effort = least_effort(accepted)
        if request.effort != "none":
            request.notice("thinking", "cannot be turned off")
    elif request.effort in EFFORTS:
        _move_to_nearest(request, request.effort, accepted)
    elif request.effort and not request.native:
        request.effort = None
        request.notice("effort")

    if profile.body.add_when_forced and request.requires_call:
        request.effort = None
        request.notice("thinking", "turned off for a forced tool call")


def _move_to_nearest(request: Request, asked: str, accepted: list[Effort] | None) -> None:
    if accepted is None or asked in accepted:
        return

    def distance(effort: str) -> tuple[int, int]:
        """Of two that are equally near, the higher wins."""
        steps = EFFORTS.index(effort) - EFFORTS.index(asked)
        return abs(steps), -steps

    request.effort = min(accepted, key=distance, default=None)
    request.notice("effort", f"{asked} became {request.effort}" if request.effort else "")
