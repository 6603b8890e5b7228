"""A reply that ends with nothing said. An agent takes it for the end of its task, and exits with no answer."""

from collections.abc import Iterable

from toolbridge.model.errors import Code
from toolbridge.model.events import Close, End, Event, Stage
from toolbridge.model.parts import Reasoning, Result, Text
from toolbridge.model.request import Request
from toolbridge.rules.checks.broken import BrokenRestriction

_PROBLEM = "the model ended its reply with no text and no call. Try again, or use another model."
_REMINDER = "Your last reply had no text and no tool call. Go on with the task: call a tool, or give your answer."


class EmptyReply(BrokenRestriction):
    """A reply with no text and no call.

    The client has had at most reasoning and white space of it, so a second reply can follow in the same stream.
    """

    notice = "the first reply was empty"


class SilenceCheck(Stage):
    """Raises EmptyReply at the normal end of a reply that had nothing but reasoning and white space."""

    rewrites = True  # a relay could not join a second reply to the first

    def __init__(self) -> None:
        self._has_spoken = False

    def feed(self, event: Event) -> Iterable[Event]:
        if isinstance(event, Close):
            part = event.part
            is_blank = isinstance(part, Text) and not part.text.strip()
            self._has_spoken |= not (is_blank or isinstance(part, Reasoning))
        elif isinstance(event, End) and event.stop == "done" and not self._has_spoken:
            raise EmptyReply(Code.bad_reply, _PROBLEM, scope="model", reminder=_REMINDER, end=event)
        return [event]


def follows_tool_result(request: Request) -> bool:
    """Whether the last thing that the model is told is a tool's result, after which it may have nothing to add."""
    last = next((turn for turn in reversed(request.turns) if turn.role != "system"), None)
    return last is not None and any(isinstance(part, Result) for part in last.parts)
