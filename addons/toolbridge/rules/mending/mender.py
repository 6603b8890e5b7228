"""The mending stages, joined into one."""

from collections.abc import Iterable

from toolbridge.model.events import Delta, Event, Output, Stage
from toolbridge.model.parts import Reasoning, Text
from toolbridge.rules.mending.calls import MendCalls
from toolbridge.rules.mending.marks import MARKS
from toolbridge.rules.mending.reasoning import InlineReasoning
from toolbridge.rules.mending.split_text import JoinText
from toolbridge.rules.mending.written_calls import WrittenCalls
from toolbridge.rules.stages import through


class Mender(Stage):
    """Runs the stages in their order, and lets the deltas of ordinary prose skip those that would only pass them on.

    Such deltas are nearly all of a stream, and each stage that one visits adds a few percent to its cost.
    """

    rewrites = True

    def __init__(self, written_calls: WrittenCalls | None, calls: MendCalls) -> None:
        self._join = JoinText()
        self._reasoning = InlineReasoning(MARKS)
        self._written_calls = written_calls
        self._stages = [stage for stage in (self._join, self._reasoning, written_calls, calls) if stage]
        self._ordinary: Output | None = None  # a part whose deltas can matter only to `written_calls`

    def feed(self, event: Event) -> Iterable[Event]:
        if isinstance(event, Delta):
            if event.part is self._ordinary:
                return self._written_calls.feed(event) if self._written_calls else [event]
            if self._is_ordinary(event.part):
                self._ordinary = event.part
        return through(self._stages, [event])

    def _is_ordinary(self, part: Output) -> bool:
        if isinstance(part, Text):
            return self._reasoning.is_over and not self._join.is_continuing
        return isinstance(part, Reasoning)
