"""Tools that join in mid-conversation, for an upstream that cannot take them from the history.

They move to the request's `tools`, where each is appended so that the upstream's cache holds. A deferred tool stays out
until the history shows that it was loaded, and one that the history withdraws is taken out.
"""

from collections.abc import Collection

from toolbridge.model.parts import Call, Declaration, Part, Reference, Result, Text, ToolChange
from toolbridge.model.request import Request, Turn
from toolbridge.model.tools import TOOL_SEARCH, WEB_SEARCH, AnyTool, Choice, HostedTool, Tool, ToolName, WebSearch
from toolbridge.rules.tools.names import Names


def load_tools(request: Request, kinds: Collection[str], names: Names) -> None:
    """Apply the history's changes of tools to the request. `kinds` is what the upstream takes from a peer as it is."""
    _Loader(request, kinds, names).apply()


def _chosen(choice: Choice) -> list[ToolName]:
    """The tools that a choice names, unless it leaves the model a tool search with which to load them itself."""
    if choice.tool:
        return [choice.tool]
    return [] if choice.allowed is None or TOOL_SEARCH in choice.allowed else choice.allowed


class _Loader:
    """Goes through a history in order, and gathers the tools that join and leave."""

    def __init__(self, request: Request, kinds: Collection[str], names: Names) -> None:
        self._request = request
        self._kinds = kinds
        self._names = names
        self._declared = {tool.name: tool for tool in request.tools if isinstance(tool, Tool)}
        self._joined: dict[ToolName | HostedTool, Tool | HostedTool] = {}
        self._offered: dict[ToolName, bool] = {}  # the last change of each tool
        self._are_others_offered = True

        # An upstream loads deferred tools only through its own kind of tool search.
        has_tool_search = TOOL_SEARCH.kind in request.client.tool_kinds
        self._search_is_function = has_tool_search and names.out(TOOL_SEARCH) != TOOL_SEARCH
        upstream_searches = any(isinstance(tool, HostedTool) and tool.loads_tools for tool in request.tools)
        self._bridge_loads = not request.native or (self._search_is_function and not upstream_searches)

    def apply(self) -> None:
        request = self._request
        if self._has_work():
            request.turns = [turn for turn in request.turns if self._visit(turn)]
        if request.declarations:
            request.declarations = [part for part in request.parts() if isinstance(part, Declaration)]
        for name in _chosen(request.choice or Choice()):
            self._load(name)
        if self._bridge_loads:
            request.tools = [tool for tool in request.tools if not (isinstance(tool, Tool) and tool.deferred)]
            for tool in self._joined.values():
                if isinstance(tool, Tool):
                    tool.deferred = False
        request.tools += self._joined.values()
        if self._offered or not self._are_others_offered:
            request.tools = [tool for tool in request.tools if self._is_offered(tool)]
            for declaration in request.declarations:
                declaration.tools = [tool for tool in declaration.tools if self._is_offered(tool)]

    def _has_work(self) -> bool:
        """Whether the history may change the tools. Most do not, and this is far quicker than a visit of each turn."""
        if any(tool.deferred for tool in self._declared.values()):
            return True
        return not {Declaration, Reference, ToolChange}.isdisjoint(map(type, self._request.parts()))

    def _visit(self, turn: Turn) -> bool:
        """Take in the tools that a turn loads or declares, and say whether the turn stays."""
        parts: list[Part] = []
        for part in turn.parts:
            if isinstance(part, Result):
                part.content = [self._in_words(piece) for piece in part.content]
            elif isinstance(part, Call):
                self._load(part.tool)
            elif isinstance(part, Reference):
                part = self._in_words(part)
            elif isinstance(part, (Declaration, ToolChange)) and not self._upstream_takes(part):
                self._take_in(part)
                continue
            parts.append(part)
        was_empty = not turn.parts
        turn.parts = parts
        return was_empty or bool(parts)

    def _take_in(self, part: Declaration | ToolChange) -> None:
        if isinstance(part, Declaration):
            self._hoist(part)
        elif part.tool is None:
            self._offered.clear()
            self._are_others_offered = part.is_offered
        else:
            self._offered[part.tool] = part.is_offered
            self._load(part.tool)
            if part.tool in self._declared and not self._bridge_loads:
                self._declared[part.tool].deferred = False

    def _is_offered(self, tool: AnyTool) -> bool:
        """Whether the history leaves a tool to the model. One that `tool_choice` names stays in any case."""
        if isinstance(tool, WebSearch):
            name = WEB_SEARCH
        elif isinstance(tool, HostedTool):
            name = ToolName(tool.name or tool.type)
        else:
            name = tool.name
        choice = self._request.choice
        return self._offered.get(name, self._are_others_offered) or (choice is not None and choice.tool == name)

    def _in_words(self, part: Part) -> Part:
        """What a tool search returned, as text where the upstream has no form for it."""
        if isinstance(part, Reference) and not self._request.native:
            self._load(part.tool)
            return Text(f"Loaded the tool {self._names.out(part.tool).name}.")
        if isinstance(part, Declaration) and self._search_is_function:
            self._hoist(part)
            found = ", ".join(str(self._names.out(tool.name)) for tool in part.tools if isinstance(tool, Tool))
            return Text(f"Loaded these tools: {found}." if found else "No tools were found.")
        return part

    def _load(self, name: ToolName) -> None:
        """Let a deferred tool join."""
        tool = self._declared.get(name)
        if self._bridge_loads and tool and tool.deferred:
            self._joined.setdefault(name, tool)

    def _hoist(self, declaration: Declaration) -> None:
        """Let a declaration's tools join. Of two with one name, the request's own wins, and else the later."""
        for tool in declaration.tools:
            if isinstance(tool, HostedTool):
                self._joined[tool] = tool
            elif tool.name in self._declared:
                self._load(tool.name)
            else:
                self._joined[tool.name] = tool
            if isinstance(tool, Tool) and (tool.name in self._offered or not self._are_others_offered):
                self._offered[tool.name] = True

    def _upstream_takes(self, part: Declaration | ToolChange) -> bool:
        return self._request.native and part.needs in self._kinds
