"""Writes one entry of a Messages request's `tools`."""

from toolbridge.model.json import Json, present
from toolbridge.model.tools import AnyTool, HostedTool, WebSearch
from toolbridge.protocols.messages import search


def write_tool(tool: AnyTool) -> Json:
    if isinstance(tool, WebSearch):
        return search.write_tool(tool)
    if isinstance(tool, HostedTool):
        return tool.original
    declared = dict(tool.original or present(description=tool.description, strict=tool.strict or None))
    if declared.get("defer_loading") and not tool.deferred:
        del declared["defer_loading"]
    if declared.get("strict") and not tool.strict:
        del declared["strict"]
    if tool.original and tool.is_predefined:
        return declared
    return declared | present(name=tool.name.name, input_schema=tool.schema)
