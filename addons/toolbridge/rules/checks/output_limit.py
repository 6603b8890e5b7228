"""An output limit that cannot be sent: the bridge ends the reply at its own estimate of it."""

from collections.abc import Iterable

from toolbridge.model.events import Close, Delta, End, Event, Open, Output, Stage
from toolbridge.model.parts import Call, Reasoning, Search, Text
from toolbridge.rules.tokens import BYTES_PER_TOKEN


class OutputLimit(Stage):
    """Counts the bytes of text, reasoning and arguments, and ends the reply as a length stop when they run out."""

    rewrites = True

    def __init__(self, max_tokens: int) -> None:
        self._bytes_left = max_tokens * BYTES_PER_TOKEN
        self._open: dict[Output, list[str]] = {}  # what each open part has said

    def feed(self, event: Event) -> Iterable[Event]:
        match event:
            case Delta(part=part, text=text):
                data = text.encode()
                if len(data) > self._bytes_left:
                    return self._end_with(part, data[: self._bytes_left].decode(errors="ignore"))
                self._bytes_left -= len(data)
                self._open[part].append(text)
            case Open(part=part):
                self._open[part] = []
            case Close(part=part):
                del self._open[part]
        return [event]

    def _end_with(self, last: Output, text: str) -> list[Event]:
        self._open[last].append(text)
        events: list[Event] = [Delta(last, text)] if text else []
        for part, said in self._open.items():
            _cut(part, "".join(said))
            events.append(Close(part))
        return [*events, End("length", early=True)]


def _cut(part: Output, said: str) -> None:
    """Leave `part` with only what the client was given of it."""
    match part:
        case Text():
            part.text, part.citations = said, ()
        case Reasoning():
            part.text, part.token, part.original = said, None, None
        case Call():
            part.arguments, part.cut = said, True
        case Search():
            part.sources, part.error = [], "unavailable"
