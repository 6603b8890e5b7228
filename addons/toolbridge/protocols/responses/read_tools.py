"""Reads the tools of a Responses request, and its choice among them."""

from functools import cached_property

from toolbridge.model.json import Json, Malformed, maybe, need, objects
from toolbridge.model.parts import Declaration
from toolbridge.model.request import Request
from toolbridge.model.tools import WEB_SEARCH, AnyTool, Choice, HostedTool, Kind, Namespace, Tool, ToolName, WebSearch
from toolbridge.protocols.openai_shared.request import read_grammar
from toolbridge.protocols.responses import calls, fields, predefined, search


def read_tools(holder: Json, request: Request) -> list[AnyTool]:
    """Read the `tools` of a request, or of an item that declares some."""
    tools: list[AnyTool] = []
    for tool in objects(holder, "tools"):
        if search.is_tool(tool):
            tools.append(search.read_tool(tool, request))
        elif tool.get("type") == "namespace":
            tools += _namespace(tool, request)
        else:
            tools.append(_tool(tool, request, None))
    return tools


def read_declaration(item: Json, request: Request, needs: str | None) -> Declaration:
    """Read the tools in an item. A search among them joins the request's own, where the rules for search look."""
    declaration = Declaration([], item, needs)
    for tool in read_tools(item, request):
        if isinstance(tool, WebSearch):
            _declare_search(tool, request, is_update=needs == "configuration_update")
        else:
            declaration.tools.append(tool)
    request.declarations.append(declaration)
    return declaration


def _declare_search(declared: WebSearch, request: Request, is_update: bool) -> None:
    """Let a search take the place of the one before it. Only an update does so for the request's own."""
    standing = request.search
    if standing is None:
        request.tools.append(declared)
        return
    is_requests_own = any(standing.original is tool for tool in objects(request.original or {}, "tools"))
    if is_update or not is_requests_own:
        request.tools[request.tools.index(standing)] = declared


def _namespace(namespace: Json, request: Request) -> list[Tool | HostedTool]:
    """A namespace's members. One with a member that the bridge does not understand stays whole."""
    fields.TOOL.review(namespace, request)
    group = Namespace(need(namespace, "name", str), maybe(namespace, "description", str) or "", namespace)
    children = objects(namespace, "tools") or objects(namespace, "children")
    members = [_tool(child, request, group) for child in children]
    for member in members:
        if isinstance(member, HostedTool):
            known = [each for each in members if isinstance(each, Tool)]
            return [HostedTool(member.type, namespace, group.name, members=known)]
    return members


def _tool(tool: Json, request: Request, group: Namespace | None) -> Tool | HostedTool:
    kind = predefined.kind_of(tool)
    if kind is not None:
        return _predefined_tool(kind, tool, request)
    kind = _kind(tool)
    if kind is None:
        tool_type = str(tool.get("type"))
        return HostedTool(
            tool_type,
            tool,
            maybe(tool, "name", str),
            loads_tools=tool_type == "tool_search",
            is_unasked=tool_type == "image_generation",
        )
    return Tool(
        calls.read_name(tool, kind, group.name if group else None),
        maybe(tool, "description", str),
        maybe(tool, "parameters", dict),
        strict=bool(maybe(tool, "strict", bool)),
        grammar=read_grammar(maybe(tool, "format", dict) or {}),
        deferred=bool(maybe(tool, "defer_loading", bool)),
        group=group,
        original=fields.TOOL.review(tool, request),
    )


def _predefined_tool(kind: Kind, tool: Json, request: Request) -> Tool:
    if kind == "computer":
        request.needs_relay.append("computer")  # a call's pending safety checks must reach the client
    description, schema = predefined.define(kind, tool)
    original = fields.TOOL.review(tool, request)
    return Tool(predefined.name_of(kind), description, schema, original=original, is_predefined=True)


def _kind(tool: Json) -> Kind | None:
    """The kind of a tool that the client runs, or None for any other."""
    match tool.get("type"):
        case "function":
            return "function"
        case "custom":
            return "custom"
        case "tool_search" if tool.get("execution") == "client":
            return "tool_search"
    return None


def read_choice(given: object, request: Request) -> Choice | None:
    match given:
        case None:
            return None
        case "auto" | "none" | "required":
            return Choice(given, original=given)
        case dict():
            return _choice_of_tools(fields.CHOICE.review(given, request), request)
    raise Malformed("`tool_choice` must be auto, none, required or an object")


def _choice_of_tools(given: Json, request: Request) -> Choice:
    """Read a choice that names one tool, or lists those that are allowed."""
    is_list = given.get("type") == "allowed_tools"
    names, hosted = named_tools(objects(given, "tools") if is_list else [given], request)
    if not is_list:
        return Choice("required", names[0] if names else None, hosted=hosted, original=given)
    is_required = maybe(given, "mode", str) == "required"
    return Choice("required" if is_required else "auto", allowed=names, hosted=hosted, original=given)


def named_tools(entries: list[Json], request: Request) -> tuple[list[ToolName], list[str]]:
    """The tools that a choice or an update names, and the types of those that are hosted tools other than search."""
    names: list[ToolName] = []
    hosted: list[str] = []
    groups = _Groups(request)
    for entry in entries:
        entry_type = entry.get("type")
        kind = predefined.kind_of(entry)
        if entry_type in ("function", "custom", "tool_search"):
            names.append(calls.read_name(entry, entry_type, maybe(entry, "namespace", str)))
        elif entry_type == "namespace":
            names += groups.take("namespace", maybe(entry, "name", str))
        elif kind and groups.has("kind", kind):
            names += groups.take("kind", kind)
        elif search.is_tool(entry):
            names.append(WEB_SEARCH)
        else:
            hosted.append(str(entry_type))
    return names, hosted


class _Groups:
    """A request's tools by their namespace and by their kind, so that a long list of references is read quickly."""

    def __init__(self, request: Request) -> None:
        self._request = request

    def has(self, by: str, name: str) -> bool:
        return (by, name) in self._members

    def take(self, by: str, name: str | None) -> list[ToolName]:
        """A group's tools. A group that is named again adds none."""
        members = self._members.get((by, name), [])
        self._members[by, name] = []
        return members

    @cached_property
    def _members(self) -> dict[tuple[str, str | None], list[ToolName]]:
        members: dict[tuple[str, str | None], list[ToolName]] = {}
        for tool in self._request.client_tools():
            members.setdefault(("kind", tool.name.kind), []).append(tool.name)
            if tool.group:
                members.setdefault(("namespace", tool.group.name), []).append(tool.name)
        return members
