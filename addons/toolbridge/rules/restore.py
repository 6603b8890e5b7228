"""What goes out comes back: each call gets the name, kind and arguments that its client declared."""

import re
from collections.abc import Iterable, Iterator

from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import Close, Delta, Event, Open, Output, Start
from toolbridge.model.json import Json, as_object, dumps
from toolbridge.model.parts import Call
from toolbridge.model.request import Request
from toolbridge.model.tools import WEB_SEARCH, ToolName
from toolbridge.rules.ids import ClientIds
from toolbridge.rules.names import Names

# Optional arguments that OpenAI's models fill with "", which Claude Code then rejects.
_NEVER_EMPTY = {ToolName("Read"): "pages"}
_WRAPPED = re.compile(r'\s*\{\s*"input"\s*:')


class Restore:
    """A stage for translated replies. A relay calls its three methods itself."""

    def __init__(self, request: Request, names: Names, ids: ClientIds, encrypted: set[ToolName]) -> None:
        self.declared: Json | None = None
        self.searches: list[Call] = []  # calls of the bridge's own search function, which the client never sees
        self._native = request.native
        self._names = names
        self._ids = ids
        self._encrypted = encrypted
        self._held: dict[Output, ToolName] = {}  # calls whose arguments can only be converted whole

    def tool(self, wire: ToolName) -> ToolName:
        tool = self._names.back(wire) or (wire if self._native else ToolName(wire.name))
        if tool in self._names.withheld:
            raise Failure(Code.bad_reply, f"the model called `{tool}`, which `tool_choice` does not allow.")
        return tool

    def call_id(self, upstream_id: str) -> str:
        return self._ids.admit(upstream_id)

    def finish(self, call: Call, wire: ToolName) -> None:
        call.plaintext = self._names.out(call.tool) in self._encrypted
        if not self._converts(call, wire):
            return
        given = None if wire.kind == "custom" else as_object(call.arguments)
        if call.tool.kind == "custom":
            values = [given["input"]] if given and "input" in given else list((given or {}).values())
            if len(values) == 1 and isinstance(values[0], str):
                call.arguments = values[0]
            elif given is None and not call.cut and _WRAPPED.match(call.arguments):
                raise Failure(Code.bad_reply, f"the arguments for `{call.tool}` are broken JSON.")
        elif wire.kind == "custom" or (given is None and call.tool.kind != "function"):
            call.arguments = dumps({"input" if call.tool.kind == "function" else "query": call.arguments}).decode()
        elif given and given.get(key := _NEVER_EMPTY.get(call.tool, "")) == "":
            call.arguments = dumps({name: value for name, value in given.items() if name != key}).decode()

    def __call__(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            match event:
                case Delta():
                    if event.part in self._held:
                        continue
                case Open(part=Call() as call):
                    wire, call.id = call.tool, self.call_id(call.id)
                    call.tool = self.tool(wire)
                    if self._converts(call, wire):
                        self._held[call] = wire
                    if call.tool == WEB_SEARCH:
                        continue
                case Close(part=Call() as call):
                    self.finish(call, self._held.get(call, call.tool))
                    if call.tool == WEB_SEARCH:
                        self.searches.append(call)
                        continue
                    if call in self._held and not call.cut:
                        yield Delta(call, call.arguments)
                case Start():
                    self._ids.reply_id = event.id
            yield event

    def _converts(self, call: Call, wire: ToolName) -> bool:
        return call.tool.kind != wire.kind or (call.tool in _NEVER_EMPTY and not self._native)
