"""Doing without the hosted tools that an upstream cannot run. A request that is there to use one is refused."""

from collections.abc import Callable, Collection

from toolbridge.model.errors import Code, Failure
from toolbridge.model.request import Request
from toolbridge.model.tools import AnyTool, Choice, HostedTool, Tool, ToolName

LACKS_TOOL = "this upstream has no such hosted tool"


def withhold_lacking(request: Request, types: Collection[str]) -> None:
    """Between two peers, do without the hosted tools of these types. Across protocols none is left."""
    if types:
        withhold_hosted(request, lambda tool: tool.type in types, LACKS_TOOL)


def withhold_hosted(request: Request, is_lacking: Callable[[HostedTool], bool], why: str) -> None:
    """Do without some hosted tools, wherever they are declared. Refuses a request that is there to use one."""
    lacking = [tool for tool in request.hosted_tools() if is_lacking(tool)]
    if not lacking:
        return
    gone = set(lacking)
    request.tools = _without(gone, request.tools)
    for declaration in request.declarations:
        declaration.tools = _without(gone, declaration.tools)
    has_others = bool(request.tools or request.client_tools())
    for tool in lacking:
        _withhold(tool, request, why, has_others)
    if any(tool.loads_tools for tool in lacking):  # nothing else would bring the deferred tools into sight
        for deferred in request.client_tools():
            deferred.deferred = False


def _without[T: AnyTool](gone: set[HostedTool], tools: list[T]) -> list[T | Tool]:
    kept: list[T | Tool] = []
    for tool in tools:
        kept += tool.members if isinstance(tool, HostedTool) and tool in gone else [tool]
    return kept


def _withhold(tool: HostedTool, request: Request, why: str, has_others: bool) -> None:
    if tool.members:
        request.notice(tool.type, "only the tools that the client runs are declared")
        return
    choice = request.choice or Choice()
    is_forced = choice.tool is not None and choice.tool == ToolName(tool.name or "")
    is_alone = choice.mode != "none" and not has_others
    if request.native and (is_forced or is_alone or tool.type in choice.hosted):
        raise Failure(Code.unsupported_tool, f"the request needs the hosted tool `{tool.type}`, and {why}.")
    if is_forced or is_alone or (tool.untranslatable and not request.native):
        raise untranslatable_tool(tool.type, request)
    request.notice(tool.type, f"withheld: {why}")


def untranslatable_tool(tool_type: str, request: Request) -> Failure:
    """The refusal of a request that needs a hosted tool which only its own protocol has."""
    way_out = f"Remove it, or route this model to a {request.client.name} upstream."
    return Failure(Code.unsupported_tool, f"the hosted tool `{tool_type}` cannot be translated. {way_out}")
