"""Tools that join in mid-conversation, for an upstream that cannot take them from the history.

They move to `tools`, where each is appended so that the upstream's cache holds. Deferred tools stay out until then.
"""

from toolbridge.model.json import Json
from toolbridge.model.parts import Call, Declaration, Opaque, Part, Reference, Result, Text
from toolbridge.model.profile import Profile
from toolbridge.model.request import Request, Turn
from toolbridge.model.tools import TOOL_SEARCH, Tool, ToolName
from toolbridge.rules.names import Names


class Loading:
    def __init__(self, request: Request, profile: Profile, names: Names) -> None:
        self._request = request
        self._profile = profile
        self._names = names
        self._own = {tool.name: tool for tool in request.tools if isinstance(tool, Tool)}
        self._joined: dict[object, Tool | Opaque] = {}
        # An upstream loads deferred tools only through its own kind of tool search.
        self._lowered = request.client == "responses" and names.out(TOOL_SEARCH) != TOOL_SEARCH
        hosted = any(isinstance(tool, Opaque) and tool.raw.get("type") == "tool_search" for tool in request.tools)
        self._bridge_loads = not request.native or (self._lowered and not hosted)

    def apply(self) -> list[Part]:
        """Returns the history's parts, as they then stand."""
        request = self._request
        any_deferred = any(tool.deferred for tool in self._own.values())
        parts = request.parts()
        if any_deferred or not {Reference, Declaration, Opaque}.isdisjoint(map(type, parts)):
            request.turns = [turn for turn in request.turns if self._visit(turn)]
            parts = request.parts()
            request.declarations = [part for part in parts if type(part) is Declaration]
        if request.choice and request.choice.tool:
            self._load(request.choice.tool)
        if self._bridge_loads:
            request.tools = [tool for tool in request.tools if not (isinstance(tool, Tool) and tool.deferred)]
            for tool in self._joined.values():
                if isinstance(tool, Tool):
                    tool.deferred = False
        request.tools += self._joined.values()
        return parts

    def _visit(self, turn: Turn) -> bool:
        """Whether the turn stays."""
        for part in turn.parts:
            if isinstance(part, Result):
                part.content = [piece if type(piece) is Text else self._found(piece) for piece in part.content]
            elif isinstance(part, Call):
                self._load(part.tool)
            elif isinstance(part, Declaration) and not self._is_known(part.raw):
                self._hoist(part)
                return False
            elif isinstance(part, Opaque) and part.raw.get("type") == "tool_search_call":
                return self._is_known(part.raw)
        return True

    def _found(self, part: Part) -> Part:
        """What a tool search returned, in words where the upstream has no form for it."""
        if isinstance(part, Reference) and not self._request.native:
            self._load(part.tool)
            return Text(f"Loaded the tool {self._names.out(part.tool).name}.")
        if isinstance(part, Declaration) and self._lowered:
            self._hoist(part)
            found = ", ".join(str(self._names.out(tool.name)) for tool in part.tools if isinstance(tool, Tool))
            return Text(f"Loaded these tools: {found}." if found else "No tools were found.")
        return part

    def _load(self, name: ToolName) -> None:
        if self._bridge_loads and (tool := self._own.get(name)) and tool.deferred:
            self._joined.setdefault(name, tool)

    def _hoist(self, declaration: Declaration) -> None:
        for tool in declaration.tools:
            if isinstance(tool, Tool) and tool.name in self._own:
                self._load(tool.name)
            else:
                self._joined[tool.name if isinstance(tool, Tool) else tool] = tool  # the latest definition wins

    def _is_known(self, item: Json | None) -> bool:
        """Whether the upstream takes this `additional_tools`, or this half of a hosted tool search."""
        kind = "additional_tools" if item and item.get("type") == "additional_tools" else "tool_search"
        return item is not None and kind in self._profile.tool_kinds
