"""Fitting a request's output limit to what the model takes."""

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
