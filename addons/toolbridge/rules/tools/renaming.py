"""Giving the client's tools their names and kinds on the wire, all through the request."""

from toolbridge.model.json import Json, dumps
from toolbridge.model.parts import Call, Opaque, Reference, Result, ToolChange
from toolbridge.model.request import Request
from toolbridge.model.tools import HostedTool, Tool, ToolName
from toolbridge.profile import Profile
from toolbridge.rules.tools.names import Names

_FREE_TEXT: Json = {
    "type": "object",
    "properties": {"input": {"type": "string", "description": "The tool's whole input, as raw text."}},
    "required": ["input"],
}
_QUERY: Json = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}


def choose_names(request: Request, profile: Profile) -> Names:
    """Choose a wire name for each tool, apart from the names that hosted tools occupy."""
    reserved = [tool.name for tool in request.tools if isinstance(tool, HostedTool) and tool.name]
    hosted_search = profile.traits.search
    if request.search and hosted_search and hosted_search.tool_name:
        reserved.append(hosted_search.tool_name)
    return Names([tool.name for tool in request.client_tools()], profile, request.native, reserved)


def rename(request: Request, profile: Profile, names: Names) -> None:
    """Apply `names` to the declarations and the history."""
    has_namespaces = "namespace" in profile.tools.tool_kinds
    described: set[str] = set()
    for tool in request.client_tools():
        if tool.name in names.changed or not has_namespaces:
            _leave_namespace(tool, described)
        if tool.name in names.changed:
            _rename_tool(tool, names.changed[tool.name], request)
    _rename_history(request, names)


def _leave_namespace(tool: Tool, described: set[str]) -> None:
    """Take a tool out of its namespace. The first to leave one takes its description along."""
    group, tool.group = tool.group, None
    if group and group.name not in described:
        described.add(group.name)
        tool.description = _joined(group.description, tool.description)


def _rename_tool(tool: Tool, wire: ToolName, request: Request) -> None:
    if wire.kind != tool.name.kind or tool.is_predefined:
        _make_function(tool, request)
    tool.name = wire


def _make_function(tool: Tool, request: Request) -> None:
    """Declare a tool of a kind that the upstream lacks as a plain function."""
    tool.original = None
    if tool.name.kind == "custom":
        tool.schema = _FREE_TEXT
    elif not tool.schema:
        tool.schema = _QUERY
    if tool.grammar:
        syntax, definition = tool.grammar
        tool.description = _joined(tool.description, f"`input` must follow this {syntax} grammar:\n{definition}")
        request.notice("tools.format", "the grammar is described and not enforced")


def _joined(*paragraphs: str | None) -> str | None:
    return "\n\n".join(filter(None, paragraphs)) or None


def _rename_history(request: Request, names: Names) -> None:
    called: dict[str, ToolName] = {}  # on the wire, by call id
    for part in request.parts():
        if isinstance(part, Call):
            wire = called[part.id] = names.out(part.tool)
            if part.tool.kind == "custom" and wire.kind == "function":
                part.arguments = dumps({"input": part.arguments}).decode()
            part.tool = wire
        elif isinstance(part, Result) and part.call_id in called:
            part.tool = called[part.call_id]
            part.kind = part.tool.kind
        elif isinstance(part, (Reference, ToolChange)) and part.tool is not None:
            part.tool = names.out(part.tool)
        elif isinstance(part, Opaque):
            for reference in part.references:
                reference.tool = names.out(reference.tool)
