"""The stage that mends the names and arguments of calls."""

from collections.abc import Iterable
from typing import NamedTuple

from toolbridge.model.events import Close, Delta, Event, Open, Output, Stage
from toolbridge.model.json import as_object
from toolbridge.model.parts import Call
from toolbridge.model.tools import Tool
from toolbridge.rules.mending import patches
from toolbridge.rules.mending.arguments import mend_arguments, mend_patch
from toolbridge.rules.mending.record import MendLog
from toolbridge.rules.mending.toolbox import Toolbox, name_for_call


class _Held(NamedTuple):
    tool: Tool | None  # None if it was never declared
    is_json: bool  # as the upstream sent it. By the call's end, a later stage has given it the client's kind.


class MendCalls(Stage):
    """Opens each call at once, under its mended name, and gives its arguments in one piece when they are whole.

    A client cannot be made to forget arguments that it has had, and only their end shows whether they need a mend.
    """

    rewrites = True

    def __init__(self, toolbox: Toolbox, log: MendLog) -> None:
        self._toolbox = toolbox
        self._log = log
        self._held: dict[Output, _Held] = {}

    def feed(self, event: Event) -> Iterable[Event]:
        if isinstance(event, Delta):
            return [] if event.part in self._held else [event]
        match event:
            case Open(part=Call() as call):
                self._open(call)
            case Close(part=Call() as call) if call in self._held:
                self._finish(call, *self._held.pop(call))
                if call.arguments:
                    return [Delta(call, call.arguments), event]
        return [event]

    def _open(self, call: Call) -> None:
        meant = self._toolbox.find_under_debris(call.tool)
        if meant:
            self._log.add("name", str(meant.name), str(call.tool), str(meant.name))
            call.tool = name_for_call(meant, call.tool.kind)
        tool = self._toolbox.find(call.tool)
        is_json = call.tool.kind != "custom"
        if is_json or (tool and self._takes_patch(tool)):  # other free text has no schema
            self._held[call] = _Held(tool, is_json)

    def _finish(self, call: Call, tool: Tool | None, is_json: bool) -> None:
        """Mend a whole call. One that stays broken goes on all the same, so that the client tells the model."""
        if call.cut:
            return
        if tool:
            self._mend(call, tool, is_json)
        call.broken = is_json and as_object(call.arguments) is None

    def _mend(self, call: Call, tool: Tool, is_json: bool) -> None:
        arguments = call.arguments
        if self._takes_patch(tool):
            arguments = mend_patch(arguments, is_json)
        if is_json:
            arguments = mend_arguments(arguments, tool)
        if arguments != call.arguments:
            self._log.add("arguments", str(tool.name), call.arguments, arguments)
            call.arguments = arguments

    def _takes_patch(self, tool: Tool) -> bool:
        """Whether it is `apply_patch` as free text, or as a function whose one argument is `input`."""
        if self._toolbox.client_name(tool).name != patches.TOOL:
            return False
        return tool.name.kind == "custom" or (tool.schema or {}).get("required") == ["input"]
