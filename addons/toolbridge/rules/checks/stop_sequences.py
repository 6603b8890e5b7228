"""Stop sequences: withholding those that an upstream cannot take, and ending the text at one."""

from collections.abc import Iterable

from toolbridge.model.events import Close, Delta, End, Event, Stage
from toolbridge.model.parts import Text
from toolbridge.model.request import Request
from toolbridge.model.text import unfinished
from toolbridge.model.traits import Feature
from toolbridge.profile import Profile


def withhold_stops(request: Request, profile: Profile, always: bool) -> list[str]:
    """Take the stop sequences out of a request whose upstream cannot be given them, and return them."""
    if not request.stop or (_can_send(request, profile) and not always):
        return []
    stops, request.stop = request.stop, []
    return stops


def _can_send(request: Request, profile: Profile) -> bool:
    most = profile.limits.max_stop_sequences
    if not profile.sends(Feature.STOP_SEQUENCES) or (most is not None and len(request.stop) > most):
        return False
    has_blank = not all(sequence.strip() for sequence in request.stop)
    return request.native or profile.traits.takes_blank_stops or not has_blank


class StopSequences(Stage):
    """Ends the reply at a stop sequence. It works on events that are in order, so the text is the only open part."""

    rewrites = True

    def __init__(self, sequences: list[str]) -> None:
        self._sequences = [sequence for sequence in sequences if sequence]
        self._sent: list[str] = []
        self._held = ""  # the end of the text, which the next delta could make a stop sequence

    def feed(self, event: Event) -> Iterable[Event]:
        match event:
            case Delta(part=Text() as part):
                return self._take(part, self._held + event.text)
            case Close(part=Text() as part):
                rest = self._send(part, self._held)
                self._sent, self._held = [], ""
                return [*rest, event]
        return [event]

    def _take(self, part: Text, text: str) -> list[Event]:
        found = [sequence for sequence in self._sequences if sequence in text]
        if not found:
            self._held = unfinished(text, self._sequences)
            return self._send(part, text.removesuffix(self._held))
        # The first to be complete wins, and of two that end together the longer, however the text was split.
        sequence = min(found, key=lambda each: (text.index(each) + len(each), -len(each)))
        before = self._send(part, text[: text.index(sequence)])
        part.text, part.citations = "".join(self._sent), ()
        return [*before, Close(part), End("sequence", sequence=sequence, early=True)]

    def _send(self, part: Text, text: str) -> list[Event]:
        self._sent.append(text)
        return [Delta(part, text)] if text else []
