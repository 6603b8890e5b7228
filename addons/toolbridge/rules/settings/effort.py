"""Fitting a request's effort to what the model takes."""

from toolbridge.model.effort import EFFORTS, Effort, least_effort
from toolbridge.model.request import Request
from toolbridge.profile import Profile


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
