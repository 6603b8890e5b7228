"""`tool_choice`: a forbidden call is never delivered, and a required one must come."""

from collections.abc import Iterable

from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import End, Event, Open, Stage
from toolbridge.model.parts import Call, Search
from toolbridge.model.request import Request
from toolbridge.model.tools import WEB_SEARCH, Choice, ToolName
from toolbridge.rules.checks.broken import broken
from toolbridge.rules.tools.names import Names


def check_one_answer(request: Request) -> None:
    """Refuse a request for several answers whose `tool_choice` is left to the bridge, which reads only the first."""
    name = request.several_answers
    if name:
        problem = f"the bridge has to check `tool_choice` here, and with `{name}` it would see only the first answer."
        raise Failure(Code.unsupported_field, f"{problem} Send one request for each answer.")


class ChoiceCheck(Stage):
    """Holds the reply back until it has begun as `choice` allows, so that one that does not can be asked for again.

    After a forbidden call nothing more is passed on. The reply is still read to its end, for its usage.
    """

    rewrites = False

    def __init__(self, choice: Choice, names: Names, needs_call: bool) -> None:
        self._choice = choice
        self._names = names
        self._needs_call = needs_call
        self._held: list[Event] | None = []  # None once the reply flows
        self._forbidden: ToolName | None = None

    def feed(self, event: Event) -> Iterable[Event]:
        if isinstance(event, End):
            return self._end(event)
        if isinstance(event, Open) and not self._forbidden:
            self._examine(event)
        if self._forbidden:
            return []
        if self._held is None:
            return [event]
        self._held.append(event)
        return self._release() if isinstance(event, Open) and not self._needs_call else []

    def _examine(self, event: Open) -> None:
        match event.part:
            case Call(tool=wire):
                tool = self._names.back(wire) or wire
                is_denied_later = tool.is_hosted  # the bridge runs it, and tells the model that it may not
            case Search():
                tool, is_denied_later = WEB_SEARCH, False
            case _:
                return
        if self._choice.permits(tool):
            self._needs_call = False
        elif not is_denied_later:
            self._forbidden = tool

    def _release(self) -> list[Event]:
        held, self._held = self._held or [], None
        return held

    def _end(self, end: End) -> list[Event]:
        if self._forbidden:
            problem = f"the model called `{self._forbidden}`, which `tool_choice` does not allow."
            raise broken(problem, self._reminder(), end)
        if self._needs_call and end.is_complete:
            problem = "the model called no tool, although `tool_choice` requires a call."
            raise broken(problem, self._reminder(), end)
        return [*self._release(), end]

    def _reminder(self) -> str:
        choice = self._choice
        allowed = [choice.tool] if choice.tool else choice.allowed
        if choice.mode == "none" or allowed == []:
            return "Answer in text. Do not call any tool."
        listed = ", ".join(self._names.out(tool).name for tool in allowed or ())
        if choice.mode == "auto":
            return f"Call no tools but these: {listed}."
        if listed:
            return f"You must answer with a tool call, and only of these tools: {listed}."
        return "You must answer with a tool call."
