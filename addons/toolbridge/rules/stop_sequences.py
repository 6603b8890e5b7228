from collections.abc import Iterable, Iterator

from toolbridge.model.events import Close, Delta, End, Event
from toolbridge.model.parts import Text
from toolbridge.model.text import unfinished


class StopSequences:
    """Ends the reply at a stop sequence. It works on ordered events, so the text is the only part that is open."""

    def __init__(self, sequences: list[str]) -> None:
        self._sequences = [sequence for sequence in sequences if sequence]
        self._sent: list[str] = []
        self._held = ""

    def __call__(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            match event:
                case Delta(part=Text() as part):
                    text = self._held + event.text
                    found = [(at + len(stop), at, stop) for stop in self._sequences if (at := text.find(stop)) >= 0]
                    if found:
                        _, at, stop = min(found)  # the first to be complete, however the text was split
                        yield from self._send(part, text[:at])
                        part.text, part.citations = "".join(self._sent), ()
                        yield from (Close(part), End("sequence", sequence=stop, early=True))
                        return
                    self._held = unfinished(text, self._sequences)
                    yield from self._send(part, text.removesuffix(self._held))
                    continue
                case Close(part=Text() as part):
                    yield from self._send(part, self._held)
                    self._sent, self._held = [], ""
            yield event

    def _send(self, part: Text, text: str) -> Iterator[Event]:
        if text:
            self._sent.append(text)
            yield Delta(part, text)
