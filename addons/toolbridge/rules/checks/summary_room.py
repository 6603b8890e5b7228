"""A history can fit its window, and yet leave no room there for its summary."""

from collections.abc import Iterable

from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import End, Event, Stage
from toolbridge.profile import Profile

_NEARLY_FULL = 0.9  # of the window, in which the bridge's own output limit leaves a margin


def check_room(end: End, profile: Profile) -> None:
    """Raise an overflow if a summary ran into the window's end. It would do so every time, unless less is read."""
    window = profile.limits.context_window
    if end.stop == "length" and window and end.usage.input + end.usage.output >= window * _NEARLY_FULL:
        raise Failure(Code.context_length_exceeded, "prompt is too long: the window has no room for its summary.")


class SummaryRoom(Stage):
    """Applies `check_room` to a reply that is to become a compaction."""

    rewrites = False

    def __init__(self, profile: Profile) -> None:
        self._profile = profile

    def feed(self, event: Event) -> Iterable[Event]:
        if isinstance(event, End):
            check_room(event, self._profile)
        return [event]
