"""Reads one entry of a Messages request's `tools`."""

from toolbridge.model.json import Json, maybe, need, objects
from toolbridge.model.request import Request
from toolbridge.model.tools import AnyTool, HostedTool, Tool, ToolName
from toolbridge.protocols.messages import fetch, fields, predefined, search, toolsets


def read_tool(tool: Json, request: Request) -> AnyTool:
    tool_type = maybe(tool, "type", str) or "custom"
    if tool_type == "custom":
        fields.TOOL.review(tool, request)
        return _client_tool(tool, maybe(tool, "description", str), maybe(tool, "input_schema", dict))
    if tool_type.startswith("web_search"):
        return search.read_tool(tool, request)
    if tool_type.startswith("web_fetch"):
        return fetch.read_tool(tool)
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
        is_unasked=tool_type.startswith("advisor_"),
        members=toolsets.members(tool_type, tool),
    )
