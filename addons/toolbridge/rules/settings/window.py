"""Leaving room for the prompt, on a server that counts the output limit against the model's window."""

from toolbridge.model.json import Json
from toolbridge.model.request import Request
from toolbridge.model.traits import Feature
from toolbridge.profile import Profile
from toolbridge.rules.tokens import estimate

_TEMPLATE_TOKENS = 256  # what a server adds around the prompt
_ENOUGH_OUTPUT = 8192


def limit_in(body: Json, request: Request, profile: Profile) -> int | None:
    """The output limit that `body` asks for. A writer may have put one there although the client gave none."""
    for key in profile.traits.carries.get(Feature.OUTPUT_LIMIT, ()):
        if isinstance(body.get(key), int):
            return int(body[key])
    return request.max_tokens if profile.sends(Feature.OUTPUT_LIMIT) else None


def leave_room_for_prompt(body: Json, request: Request, profile: Profile) -> bool:
    """Lower the request's output limit to what the window has left. Returns whether `body` must be written again."""
    window = profile.limits.context_window
    if not (profile.limits.shared_window and window):
        return False
    limit = limit_in(body, request, profile)
    if limit is None:
        return False
    room = _room(window, estimate(body))
    if limit <= room:
        return False
    request.max_tokens = room
    request.notices[request.client.carries[Feature.OUTPUT_LIMIT][0]] = f"clamped to {room}, to fit the window"
    return True


def _room(window: int, estimated_prompt: int) -> int:
    """The output that probably fits. The estimate is rough, so it alone never makes the limit very small."""
    if_prompt_is_half_as_long_again = window - estimated_prompt * 3 // 2 - _TEMPLATE_TOKENS
    half_of_the_rest = (window - estimated_prompt) // 2
    least = min(window // 8, _ENOUGH_OUTPUT)
    return max(if_prompt_is_half_as_long_again, half_of_the_rest, least, 1)
