"""Declaring the client's tools as the upstream can take them, and renaming them all through the request."""

from toolbridge.model.errors import Code, Failure
from toolbridge.model.json import Json, dumps
from toolbridge.model.parts import Call, Declaration, Opaque, Part, Reference, Result, Text
from toolbridge.model.profile import Profile
from toolbridge.model.request import Request
from toolbridge.model.tools import TOOL_SEARCH, WEB_SEARCH, Choice, Tool, ToolName, WebSearch
from toolbridge.rules.names import Names

_FREE_TEXT: Json = {
    "type": "object",
    "properties": {"input": {"type": "string", "description": "The tool's whole input, as raw text."}},
    "required": ["input"],
}
_QUERY: Json = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}


def map_tools(request: Request, profile: Profile) -> Names:
    hosted = (tool.raw.get("name") for tool in request.tools if isinstance(tool, Opaque))
    reserved = [name for name in hosted if isinstance(name, str)]
    if request.search and profile.protocol == "messages":
        reserved.append(WEB_SEARCH.name)
    declared = [tool.name for tool in request.client_tools()]
    names = Names(declared, profile, request.native, reserved)

    # An upstream loads deferred tools only through its own kind of tool search.
    _gather(request, profile, names, bridge_loads=not request.native or _lowers_tool_search(request, names))
    _choose(request, profile, names, declared)
    described = set()
    for tool in request.client_tools():
        if tool.group and (tool.name in names.changed or "namespace" not in profile.tool_kinds):
            if tool.group.name not in described:
                described.add(tool.group.name)
                tool.description = "\n\n".join(filter(None, [tool.group.description, tool.description])) or None
            tool.group = None
        if wire := names.changed.get(tool.name):
            _rename_tool(tool, wire, request)
    _rename_history(request, names)
    return names


def _lowers_tool_search(request: Request, names: Names) -> bool:
    hosted = any(isinstance(tool, Opaque) and tool.raw.get("type") == "tool_search" for tool in request.tools)
    return request.client == "responses" and names.out(TOOL_SEARCH) != TOOL_SEARCH and not hosted


def _gather(request: Request, profile: Profile, names: Names, bridge_loads: bool) -> None:
    """Move to `tools` what the upstream cannot take from the history. Each is appended, so the cache holds."""
    own = {tool.name: tool for tool in request.tools if isinstance(tool, Tool)}
    joined: dict[object, Tool | Opaque] = {}
    emptied = set()

    def load(name: ToolName) -> None:
        if bridge_loads and name in own and own[name].deferred:
            joined.setdefault(name, own[name])

    def hoist(declaration: Declaration) -> list[ToolName]:
        for tool in declaration.tools:
            if isinstance(tool, Tool) and tool.name in own:
                load(tool.name)
            else:
                joined[tool.name if isinstance(tool, Tool) else tool] = tool  # the latest definition wins
        return [tool.name for tool in declaration.tools if isinstance(tool, Tool)]

    def loaded(part: Part) -> Part:
        if isinstance(part, Reference) and not request.native:
            load(part.tool)
            return Text(f"Loaded the tool {names.out(part.tool).name}.")
        if isinstance(part, Declaration) and names.out(TOOL_SEARCH) != TOOL_SEARCH:
            found = ", ".join(str(names.out(name)) for name in hoist(part))
            return Text(f"Loaded these tools: {found}." if found else "No tools were found.")
        return part

    for turn in request.turns:
        for part in turn.parts:
            if isinstance(part, Result):
                part.content = [piece if type(piece) is Text else loaded(piece) for piece in part.content]
            elif isinstance(part, Call):
                load(part.tool)
            elif isinstance(part, Declaration) and not _stays(part.raw, profile):
                hoist(part)
                emptied.add(turn)
            elif (
                isinstance(part, Opaque)
                and part.raw.get("type") == "tool_search_call"
                and not _stays(part.raw, profile)
            ):
                emptied.add(turn)
    request.turns = [turn for turn in request.turns if turn not in emptied]
    if request.choice and request.choice.tool:
        load(request.choice.tool)

    if bridge_loads:
        request.tools = [tool for tool in request.tools if not (isinstance(tool, Tool) and tool.deferred)]
        for tool in joined.values():
            if isinstance(tool, Tool):
                tool.deferred = False
    request.tools += joined.values()


def _stays(item: Json | None, profile: Profile) -> bool:
    """Whether the upstream knows this `additional_tools`, or this half of a hosted tool search."""
    kind = "additional_tools" if item and item.get("type") == "additional_tools" else "tool_search"
    return item is not None and kind in profile.tool_kinds


def _choose(request: Request, profile: Profile, names: Names, declared: list[ToolName]) -> None:
    if not (choice := request.choice):
        return
    offered = [*declared, WEB_SEARCH] if request.search else declared
    if choice.tool and choice.tool not in offered and not request.native:
        raise Failure(Code.malformed_request, f"`tool_choice` names `{choice.tool}`, which is not in `tools`.")
    if choice.tool and not profile.named_choice:
        request.choice = choice = Choice("required", allowed=[choice.tool])
    if choice.allowed is not None and not (choice.raw and names.changed.keys().isdisjoint(choice.allowed)):
        restrict(request, choice.allowed)
        request.choice = Choice(choice.mode)
    elif choice.tool and (choice.tool in names.changed or _names_a_lost_namespace(choice, profile)):
        request.choice = Choice(choice.mode, names.out(choice.tool))


def _names_a_lost_namespace(choice: Choice, profile: Profile) -> bool:
    return isinstance(choice.raw, dict) and "namespace" in choice.raw and "namespace" not in profile.tool_kinds


def restrict(request: Request, allowed: list[ToolName]) -> None:
    """A tool that is not declared cannot be called, on any upstream."""
    names = set(allowed)
    request.tools = [
        tool
        for tool in request.tools
        if (WEB_SEARCH if isinstance(tool, WebSearch) else getattr(tool, "name", None)) in names
    ]
    for part in request.parts():
        if isinstance(part, Declaration):
            part.tools = [tool for tool in part.tools if isinstance(tool, Tool) and tool.name in names]


def _rename_tool(tool: Tool, wire: ToolName, request: Request) -> None:
    if wire.kind != tool.name.kind:
        tool.raw = None
        tool.schema = dict(_FREE_TEXT if tool.name.kind == "custom" else tool.schema or _QUERY)
        if tool.grammar:
            syntax, definition = tool.grammar
            tool.description = (
                f"{tool.description or ''}\n\n`input` must follow this {syntax} grammar:\n{definition}".lstrip()
            )
            request.notice("tools.format", "the grammar is described and not enforced")
    tool.name = wire


def _rename_history(request: Request, names: Names) -> None:
    called: dict[str, ToolName] = {}  # on the wire, by call id
    for part in request.parts():
        match part:
            case Text():
                pass
            case Call():
                wire = called[part.id] = names.out(part.tool)
                if part.tool.kind == "custom" and wire.kind == "function":
                    part.arguments = dumps({"input": part.arguments}).decode()
                part.tool = wire
            case Result() if part.call_id in called:
                wire = called[part.call_id]
                part.kind = wire.kind
                if part.raw and part.raw.get("name") not in (None, wire.name):
                    part.raw.pop("namespace", None)
                    part.raw["name"] = wire.name
            case Reference():
                part.tool = names.out(part.tool)
            case Opaque():
                for reference in part.references:
                    reference.tool = names.out(reference.tool)
