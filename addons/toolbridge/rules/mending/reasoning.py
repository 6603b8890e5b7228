"""The stage that turns marked reasoning at the start of a reply's text into a reasoning part."""

from collections.abc import Iterable, Sequence
from enum import Enum, auto

from toolbridge.model.events import Close, Delta, End, Event, Open, Stage, whole_text
from toolbridge.model.parts import Call, Reasoning, Text
from toolbridge.model.text import unfinished
from toolbridge.rules.mending.marks import THINK, Mark

_MOST_SPACE = 100  # characters of white space before an opening mark


class _Place(Enum):
    """How far the text has come."""

    START = auto()  # it may still turn out to begin with a mark
    REASONING = auto()
    GAP = auto()  # past the closing mark, and before the answer
    ANSWER = auto()


class InlineReasoning(Stage):
    """Splits the text into reasoning and answer, wherever its deltas cut the marks.

    The reasoning keeps the text as the model wrote it, so that the model can be given it back in that form.
    """

    rewrites = True

    def __init__(self, marks: Sequence[Mark]) -> None:
        self._marks = marks
        self._mark = THINK  # the one that the text began with
        self._place = _Place.START
        self._held = ""  # what may be the beginning of a mark
        self._written: list[str] = []  # all that came before the answer, marks included
        self._thoughts: list[str] = []
        self._reasoning: Reasoning | None = None
        self._unopened: Text | None = None  # the upstream's text, until it has some of the answer
        self._taken: dict[Text, int] = {}  # how many characters each text has lost from its start
        self._has_called = False

    @property
    def is_over(self) -> bool:
        """Whether the answer has begun, so that all further text passes as it is."""
        return self._place is _Place.ANSWER

    def feed(self, event: Event) -> Iterable[Event]:
        match event:
            case Open(part=Text() as text) if self._place is not _Place.ANSWER and self._unopened is None:
                self._unopened = text
                self._taken[text] = 0
                return []
            case Delta(part=Text() as text) if text is self._unopened:
                self._taken[text] += len(event.text)
                return self._read(self._held + event.text)
            case Close(part=Text() as text) if text in self._taken:
                return self._close_text(text)
            case Open(part=Call()):
                self._has_called = True
                return [*self._end_reasoning(), event]
            case End():
                return [*self._end(event), event]
        return [event]

    def _read(self, text: str) -> list[Event]:
        self._held = ""
        match self._place:
            case _Place.START:
                return self._read_start(text)
            case _Place.REASONING:
                return self._read_reasoning(text)
        return self._read_gap(text)

    def _read_start(self, text: str) -> list[Event]:
        words = text.lstrip()
        space = len(text) - len(words)
        if space > _MOST_SPACE:
            return self._begin_answer(text)
        for mark in self._marks:
            if words.startswith(mark.opening):
                self._mark, self._place = mark, _Place.REASONING
                self._written.append(text[: space + len(mark.opening)])
                return self._read_reasoning(words.removeprefix(mark.opening))
        if any(mark.opening.startswith(words) for mark in self._marks):
            self._held = text
            return []
        return self._begin_answer(text)

    def _read_reasoning(self, text: str) -> list[Event]:
        closing = self._mark.closing
        end = text.find(closing)
        if end < 0:
            self._held = unfinished(text, [closing])
            return self._think(text.removesuffix(self._held))
        events = self._think(text[:end])
        self._written.append(closing)
        self._place = _Place.GAP
        return events + self._read_gap(text[end + len(closing) :])

    def _read_gap(self, text: str) -> list[Event]:
        words = text.lstrip()
        self._written.append(text[: len(text) - len(words)])
        if words.startswith(self._mark.then) and words:
            return self._begin_answer(words.removeprefix(self._mark.then))
        if self._mark.then.startswith(words):
            self._held = words
            return []
        return self._begin_answer(words)

    def _think(self, thought: str) -> list[Event]:
        if not thought:
            return []
        events: list[Event] = []
        if self._reasoning is None:
            self._reasoning = Reasoning()
            events.append(Open(self._reasoning))
        self._written.append(thought)
        self._thoughts.append(thought)
        return [*events, Delta(self._reasoning, thought)]

    def _end_reasoning(self) -> list[Event]:
        reasoning, self._reasoning = self._reasoning, None
        if reasoning is None:
            return []
        reasoning.text = "".join(self._thoughts)
        reasoning.inline = "".join(self._written) if self._mark.goes_back else None
        self._thoughts, self._written = [], []
        return [Close(reasoning)]

    def _begin_answer(self, words: str) -> list[Event]:
        text, self._unopened = self._unopened, None
        assert text
        self._place = _Place.ANSWER
        self._taken[text] -= len(words)
        events = [*self._end_reasoning(), Open(text)]
        return [*events, Delta(text, words)] if words else events

    def _close_text(self, text: Text) -> list[Event]:
        events: list[Event] = []
        if text is self._unopened:
            held, self._held = self._held, ""
            if self._place is _Place.REASONING:
                events = self._think(held)
            elif held or text.citations:
                events = self._begin_answer(held)
        taken = self._taken.pop(text)
        if text is self._unopened:  # it had nothing of the answer
            self._unopened = None
            return events
        text.drop_start(taken)
        return [*events, Close(text)]

    def _end(self, end: End) -> list[Event]:
        """Close the reasoning. A mark that is left open, with nothing to cut it short, was part of the answer."""
        is_answer = self._place is _Place.REASONING and end.stop == "done" and not self._has_called
        if not is_answer:
            return self._end_reasoning()
        answer = Text("".join(self._written))
        self._written = []
        return [*self._end_reasoning(), *whole_text(answer)]
