"""A prefill is the beginning of the answer, which the client has written and will put in front of the reply.

Other protocols take it for a finished message, and newer models reject it. So the model is asked to go on from its last
words, and those words are taken off the reply again.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from toolbridge.model.events import Close, Delta, Event, Stage
from toolbridge.model.parts import Text
from toolbridge.model.request import Request, Turn
from toolbridge.profile import Profile

_REPEATED = 40  # characters. Repeating them shows where the continuation begins, even in the middle of a word.
_SMALL_LIMIT = 1000  # tokens
_INSTRUCTION = (
    "Your last message is not finished. Write the rest of it, with no comment and no code fence of your own. "
    "Begin by repeating exactly these characters, with which it ends, and go straight on:\n"
)


@dataclass(frozen=True, slots=True)
class Prefill:
    text: str
    ending: str  # which the model is asked to repeat
    space: str  # the white space after that, which the client has too
    limit: int | None  # the client's output limit, if it was raised to make room for that


def ask_to_continue(request: Request, profile: Profile) -> Prefill | None:
    """Add the request to continue. Returns the prefill, unless an earlier round has continued it."""
    place = next((index for index, turn in enumerate(request.turns) if turn.is_prefill), None)
    if place is None or (request.native and profile.server.assistant_last != "rejected"):
        return None
    written = "".join(part.text for part in request.turns[place].parts if isinstance(part, Text)).lstrip()
    prefill = written.rstrip()
    ending = prefill[-_REPEATED:].lstrip()
    later = request.turns[place + 1 :]
    request.turns.insert(place + 1, Turn("user", [Text(_INSTRUCTION + ending)]))
    if any(isinstance(part, Text) for turn in later if turn.role == "assistant" for part in turn.parts):
        return None
    return Prefill(prefill, ending, written.removeprefix(prefill), _make_room(request, ending))


def _make_room(request: Request, ending: str) -> int | None:
    """Raise an output limit that the repeated words would eat into. Returns the limit that was asked for, if so."""
    asked = request.max_tokens
    if not asked or asked >= _SMALL_LIMIT:
        return None
    request.max_tokens = asked + len(ending.encode())  # no token is shorter than a byte
    return asked


class DropRepeat(Stage):
    """Takes the whole prefill, or else its ending, off the start of the reply's first text."""

    rewrites = True

    def __init__(self, prefill: Prefill) -> None:
        self._repeats = [prefill.text + prefill.space, prefill.text, prefill.ending + prefill.space, prefill.ending]
        self._held: str | None = ""  # None once it is known how the text begins
        self._dropped = 0

    def feed(self, event: Event) -> Iterable[Event]:
        match event:
            case Delta(part=Text() as part) if self._held is not None:
                self._held += event.text
                beginning = self._held.lstrip()
                may_grow = any(each.startswith(beginning) and each != beginning for each in self._repeats)
                return [] if may_grow else self._decide(part, self._held)
            case Close(part=Text() as part):
                rest = self._decide(part, self._held) if self._held else []
                part.drop_start(self._dropped)
                self._dropped = 0
                return [*rest, event]
        return [event]

    def _decide(self, part: Text, text: str) -> list[Event]:
        self._held = None
        beginning = text.lstrip()
        repeat = next((each for each in self._repeats if beginning.startswith(each)), None)
        rest = text if repeat is None else beginning.removeprefix(repeat)
        self._dropped = len(text) - len(rest)
        return [Delta(part, rest)] if rest else []
