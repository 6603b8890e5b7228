"""The stage that joins a text which reasoning has split. Codex shows only the last message as the answer."""

from collections.abc import Iterable

from toolbridge.model.events import Close, Delta, End, Event, Open, Stage
from toolbridge.model.parts import Reasoning, Text

_SENTENCE_ENDS = tuple(".!?:\n\N{IDEOGRAPHIC FULL STOP}")


class JoinText(Stage):
    """Keeps a text open if it stops in mid-sentence, so that one which follows only reasoning can continue it.

    Gateways start a new block whenever a model's deltas change between reasoning and text. The reasoning overlaps the
    joined text, and `InOrder` puts it after that text.
    """

    rewrites = True

    def __init__(self) -> None:
        self._first: Text | None = None  # the text that is kept open
        self._pieces: list[Text] = []  # it, and those that have continued it
        self._continuing: Text | None = None  # the latest of them, while it is open
        self._has_reasoned = False  # since the last piece

    @property
    def is_continuing(self) -> bool:
        return self._continuing is not None

    def feed(self, event: Event) -> Iterable[Event]:
        if isinstance(event, Delta):
            if event.part is self._continuing and self._first:
                return [Delta(self._first, event.text)]
            return [event]
        match event:
            case Close(part=Text() as text) if self._first is None or text is self._continuing:
                return self._close_piece(text)
            case Open(part=Reasoning()):
                self._has_reasoned = True
            case Open(part=Text() as text) if self._first and self._has_reasoned and not self._continuing:
                self._continuing = text
                return []
            case Open() | End() if not self._continuing:
                return [*self._close_joined(), event]
        return [event]

    def _close_piece(self, text: Text) -> list[Event]:
        self._first = self._first or text
        self._pieces.append(text)
        self._continuing = None
        self._has_reasoned = False
        if text.text.rstrip(" ").endswith(_SENTENCE_ENDS):
            return self._close_joined()
        return []

    def _close_joined(self) -> list[Event]:
        first, pieces = self._first, self._pieces
        if first is None:
            return []
        self._first, self._pieces = None, []
        citations = []
        offset = 0
        for piece in pieces:
            citations += [each._replace(start=each.start + offset, end=each.end + offset) for each in piece.citations]
            offset += len(piece.text)
        first.text = "".join(piece.text for piece in pieces)
        first.citations = tuple(citations)
        return [Close(first)]
