"""Declaring the client's tools as the upstream can take them, and renaming them all through the request."""

from toolbridge.model.errors import Code, Failure
from toolbridge.model.json import Json, dumps, objects
from toolbridge.model.parts import Call, Opaque, Part, Reference, Result
from toolbridge.model.profile import Profile
from toolbridge.model.request import Request
from toolbridge.model.tools import WEB_SEARCH, Choice, Tool, ToolName, WebSearch
from toolbridge.rules.loading import Loading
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

    history = Loading(request, profile, names).apply()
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
    _rename_history(history, names)
    return names


def _choose(request: Request, profile: Profile, names: Names, declared: list[ToolName]) -> None:
    if not (choice := request.choice):
        return
    offered = [*declared, WEB_SEARCH] if request.search else declared
    if choice.tool and choice.tool not in offered and not request.native:
        raise Failure(Code.malformed_request, f"`tool_choice` names `{choice.tool}`, which is not in `tools`.")
    if choice.tool and not profile.named_choice:
        choice = Choice("required", allowed=[choice.tool])
    elif choice.mode == "none" and not profile.named_choice:
        choice = Choice("none", allowed=[])
    if choice.allowed is not None and not (choice.raw and names.changed.keys().isdisjoint(choice.allowed)):
        _restrict(request, choice)
        names.withheld = set(declared) - {*choice.allowed, WEB_SEARCH}
        request.choice = Choice(choice.mode)
    elif choice.tool and (choice.tool in names.changed or _names_a_lost_namespace(choice, profile)):
        request.choice = Choice(choice.mode, names.out(choice.tool))


def _names_a_lost_namespace(choice: Choice, profile: Profile) -> bool:
    return isinstance(choice.raw, dict) and "namespace" in choice.raw and "namespace" not in profile.tool_kinds


def _restrict(request: Request, choice: Choice) -> None:
    """Declare only the allowed tools, which works on any upstream."""
    names = set(choice.allowed or ())
    hosted = [tool.get("type") for tool in objects(choice.raw, "tools")] if isinstance(choice.raw, dict) else []

    def is_allowed(tool: Tool | WebSearch | Opaque) -> bool:
        if isinstance(tool, Opaque):
            return tool.raw.get("type") in hosted
        return (WEB_SEARCH if isinstance(tool, WebSearch) else tool.name) in names

    request.tools = [tool for tool in request.tools if is_allowed(tool)]
    for declaration in request.declarations:
        declaration.tools = [tool for tool in declaration.tools if is_allowed(tool)]


def _rename_tool(tool: Tool, wire: ToolName, request: Request) -> None:
    if wire.kind != tool.name.kind:
        tool.raw = None
        tool.schema = dict(_FREE_TEXT if tool.name.kind == "custom" else tool.schema or _QUERY)
        if tool.grammar:
            syntax, definition = tool.grammar
            grammar = f"`input` must follow this {syntax} grammar:\n{definition}"
            tool.description = f"{tool.description}\n\n{grammar}" if tool.description else grammar
            request.notice("tools.format", "the grammar is described and not enforced")
    tool.name = wire


def _rename_history(parts: list[Part], names: Names) -> None:
    called: dict[str, ToolName] = {}  # on the wire, by call id
    for part in parts:
        if type(part) is Call:
            wire = called[part.id] = names.out(part.tool)
            if part.tool.kind == "custom" and wire.kind == "function":
                part.arguments = dumps({"input": part.arguments}).decode()
            part.tool = wire
        elif type(part) is Result and part.call_id in called:
            wire = called[part.call_id]
            part.kind = wire.kind
            if part.raw and part.raw.get("name") not in (None, wire.name):
                part.raw.pop("namespace", None)
                part.raw["name"] = wire.name
        elif type(part) is Reference:
            part.tool = names.out(part.tool)
        elif type(part) is Opaque:
            for reference in part.references:
                reference.tool = names.out(reference.tool)
