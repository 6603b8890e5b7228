"""Stop sequences: withholding those that an upstream cannot take, and ending the text at one."""

from collections.abc import Iterable
from dataclasses import replace

from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import Close, Delta, End, Event, Open, Stage
from toolbridge.model.limits import MAX_STOP_LENGTH, MAX_STOPS
from toolbridge.model.parts import Call, Search, Text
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
    """Ends the reply at a stop sequence. It works on events that are in order, so the text is the only open part.

    With `awaits_call`, `tool_choice` requires a call. Until one begins, a sequence ends only the text, not the reply.
    """

    rewrites = True

    def __init__(self, sequences: list[str], awaits_call: bool) -> None:
        if len(sequences) > MAX_STOPS or max(map(len, sequences)) > MAX_STOP_LENGTH:
            most = f"{MAX_STOPS} stop sequences, of {MAX_STOP_LENGTH:,} characters each"
            raise Failure(Code.malformed_request, f"the bridge can look for at most {most}. Send fewer or shorter.")
        self._sequences = [sequence for sequence in sequences if sequence]
        self._awaits_call = awaits_call
        self._met: str | None = None  # the sequence that has ended the text before that call
        self._sent: list[str] = []
        self._held = ""  # the end of the text, which the next delta could make a stop sequence

    def feed(self, event: Event) -> Iterable[Event]:
        match event:
            case Delta(part=Text() as part):
                return [] if self._met else self._take(part, self._held + event.text)
            case Close(part=Text() as part):
                return self._close(part)
            case Open(part=Call() | Search()):
                self._awaits_call, self._met = False, None
            case End() if self._met:
                return [replace(event, stop="sequence", sequence=self._met)]
        return [event]

    def _take(self, part: Text, text: str) -> list[Event]:
        found = [sequence for sequence in self._sequences if sequence in text]
        if not found:
            self._held = unfinished(text, self._sequences)
            return self._send(part, text.removesuffix(self._held))
        # The first to be complete wins, and of two that end together the longer, however the text was split.
        self._met = min(found, key=lambda each: (text.index(each) + len(each), -len(each)))
        self._held = ""
        before = self._send(part, text[: text.index(self._met)])
        if self._awaits_call:
            return before
        return [*before, *self._close(part), End("sequence", sequence=self._met, early=True)]

    def _close(self, part: Text) -> list[Event]:
        rest = self._send(part, self._held)
        if self._met:
            part.text, part.citations = "".join(self._sent), ()
        self._sent, self._held = [], ""
        return [*rest, Close(part)]

    def _send(self, part: Text, text: str) -> list[Event]:
        self._sent.append(text)
        return [Delta(part, text)] if text else []
