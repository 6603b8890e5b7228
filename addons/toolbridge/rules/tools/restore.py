"""What goes out comes back: each call gets the name, kind and arguments that its client declared."""

import re
from collections.abc import Iterable, Mapping

from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import Close, Delta, Event, Open, Output, Stage, Start
from toolbridge.model.json import as_object, dumps
from toolbridge.model.parts import Call
from toolbridge.model.request import Request
from toolbridge.model.tools import ToolName
from toolbridge.profile.sections import ToolSupport
from toolbridge.rules.tools.ids import ClientIds
from toolbridge.rules.tools.names import Names

_WRAPPED_INPUT = re.compile(r'\s*\{\s*"input"\s*:')


def droppable_arguments(request: Request, support: ToolSupport) -> dict[ToolName, list[str]]:
    """By tool, the arguments to remove when they are `""`: those that the profile lists and the schema makes optional.

    OpenAI's models fill optional arguments with `""`, and Claude Code rejects some of those.
    """
    if request.native:
        return {}
    droppable = {}
    for tool in request.client_tools():
        listed = support.drop_empty_arguments.get(str(tool.name))
        if not listed or tool.name.kind != "function":
            continue
        required = (tool.schema or {}).get("required")
        if optional := [name for name in listed if not (isinstance(required, list) and name in required)]:
            droppable[tool.name] = optional
    return droppable


class CallRestorer:
    """Undoes, for one reply, what the rules did to the request's tools. `Restore` and the relays both use it."""

    def __init__(
        self,
        request: Request,
        names: Names,
        ids: ClientIds,
        unencrypted: set[ToolName],
        droppable: Mapping[ToolName, list[str]],
    ) -> None:
        """`unencrypted` holds the wire names of tools that asked in vain for encrypted arguments."""
        self.has_renamed = bool(names.changed)
        self._native = request.native
        self._names = names
        self._ids = ids
        self._unencrypted = unencrypted
        self._droppable = droppable

    def tool(self, wire: ToolName) -> ToolName:
        """The client's name for a tool. One that it never declared stays as it is, for the client to reject."""
        if declared := self._names.back(wire):
            return declared
        return wire if self._native else ToolName(wire.name)

    def call_id(self, upstream_id: str, reply_id: str = "") -> str:
        return self._ids.admit(upstream_id, reply_id)

    def converts(self, tool: ToolName, wire: ToolName) -> bool:
        """Whether `finish` may change the arguments, so that they cannot be streamed."""
        return tool.kind != wire.kind or tool in self._droppable

    def finish(self, call: Call, wire: ToolName) -> None:
        """Give a whole call, which has its client's name by now, the form of arguments that its kind has."""
        call.plaintext = self._names.out(call.tool) in self._unencrypted
        if not self.converts(call.tool, wire):
            return
        if call.tool.kind == "custom":
            call.arguments = _free_text(call)
        elif wire.kind == "custom" or call.tool.kind != "function":
            call.arguments = _as_json(call, wire)
        else:
            call.arguments = _without_empty(call.arguments, self._droppable.get(call.tool, []))


def _free_text(call: Call) -> str:
    """A custom tool's input, out of the function arguments that wrapped it."""
    given = as_object(call.arguments)
    if given is None:
        if _WRAPPED_INPUT.match(call.arguments) and not (call.cut or call.broken):
            raise Failure(Code.bad_reply, f"the arguments for `{call.tool}` are broken JSON.")
        return call.arguments
    values = [given["input"]] if "input" in given else list(given.values())
    if len(values) == 1 and isinstance(values[0], str):
        return values[0]
    return call.arguments


def _as_json(call: Call, wire: ToolName) -> str:
    """Arguments as an object. Free text becomes a function's `input`, or a search's `query`."""
    if wire.kind != "custom" and as_object(call.arguments) is not None:
        return call.arguments
    key = "input" if call.tool.kind == "function" else "query"
    return dumps({key: call.arguments}).decode()


def _without_empty(arguments: str, droppable: list[str]) -> str:
    given = as_object(arguments) or {}
    kept = {name: value for name, value in given.items() if value != "" or name not in droppable}
    return arguments if len(kept) == len(given) else dumps(kept).decode()


class Restore(Stage):
    """Restores the calls of a reply that is written afresh."""

    rewrites = True

    def __init__(self, restorer: CallRestorer) -> None:
        self._restorer = restorer
        self._reply_id = ""
        self._held: dict[Output, ToolName] = {}  # calls that can only be converted whole, with their wire names

    def feed(self, event: Event) -> Iterable[Event]:
        match event:
            case Delta():
                if event.part in self._held:
                    return []
            case Open(part=Call() as call):
                wire = call.tool
                call.id = self._restorer.call_id(call.id, self._reply_id)
                call.tool = self._restorer.tool(wire)
                if self._restorer.converts(call.tool, wire):
                    self._held[call] = wire
            case Close(part=Call() as call):
                self._restorer.finish(call, self._held.get(call, call.tool))
                if call in self._held and not call.cut:
                    return [Delta(call, call.arguments), event]
            case Start():
                self._reply_id = event.id
        return [event]
