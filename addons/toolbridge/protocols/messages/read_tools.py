"""Reads one entry of a Messages request's `tools`."""

from toolbridge.model.json import Json, maybe, need, objects
from toolbridge.model.request import Request
from toolbridge.model.tools import AnyTool, HostedTool, Tool, ToolName
from toolbridge.protocols.messages import fields, predefined, search, toolsets

_FETCH_VERSIONS = ("web_fetch_20250910", "web_fetch_20260209", "web_fetch_20260309", "web_fetch_20260318")
_FETCH_FIELDS = {
    *("type", "name", "allowed_callers", "cache_control", "defer_loading", "strict", "citations", "use_cache"),
    *("allowed_domains", "blocked_domains", "max_uses", "max_content_tokens", "url_sources", "response_inclusion"),
}


def read_tool(tool: Json, request: Request) -> AnyTool:
    tool_type = maybe(tool, "type", str) or "custom"
    if tool_type == "custom":
        fields.TOOL.review(tool, request)
        return _client_tool(tool, maybe(tool, "description", str), maybe(tool, "input_schema", dict))
    if tool_type.startswith("web_search"):
        return search.read_tool(tool, request)
    definition = predefined.define(tool_type, tool)
    if definition is None or "name" not in tool:
        return _hosted_tool(tool_type, tool)
    fields.TOOL.review(tool, request)
    return _client_tool(tool, *definition, is_predefined=True)


def _client_tool(tool: Json, description: str | None, schema: Json | None, is_predefined: bool = False) -> Tool:
    return Tool(
        ToolName(need(tool, "name", str)),
        description,
        schema,
        strict=bool(maybe(tool, "strict", bool)) and not is_predefined,
        deferred=bool(maybe(tool, "defer_loading", bool)),
        examples=objects(tool, "input_examples"),
        is_predefined=is_predefined,
        original=tool,
    )


def _hosted_tool(tool_type: str, tool: Json) -> HostedTool:
    return HostedTool(
        tool_type,
        tool,
        maybe(tool, "name", str),
        loads_tools=tool_type.startswith("tool_search_tool"),
        members=toolsets.members(tool_type, tool),
        untranslatable=_unknown_in_fetch(tool_type, tool),
    )


def _unknown_in_fetch(tool_type: str, tool: Json) -> list[str]:
    """The version or the fields of a web fetch that may be restrictions, for all that the bridge knows."""
    if not tool_type.startswith("web_fetch"):
        return []
    if tool_type not in _FETCH_VERSIONS:
        return [f"version {tool_type}"]
    return [key for key, value in tool.items() if key not in _FETCH_FIELDS and value is not None]
