"""Each of the client's tools, paired with the tool that the upstream got for it."""

from toolbridge.model.json import Json
from toolbridge.model.request import Request
from toolbridge.model.tools import WEB_FETCH, WEB_SEARCH, AnyTool, Tool, WebFetch, WebSearch


def name_of(tool: AnyTool) -> str:
    """A hosted search or fetch has the name of the function that the bridge offers in its place."""
    match tool:
        case Tool():
            return str(tool.name)
        case WebSearch():
            return str(WEB_SEARCH)
        case WebFetch():
            return str(WEB_FETCH)
    return tool.name or tool.type


def paired(client: Request, upstream: Request, renamed: dict[str, str]) -> list[tuple[Json, Json]]:
    """The two sides of each tool, in the client's order. Those that only the upstream got come last.

    `renamed` is the report's `names`.
    """
    unpaired: dict[str, list[AnyTool]] = {}
    for tool in _all_tools(upstream):
        unpaired.setdefault(name_of(tool), []).append(tool)

    pairs = []
    for tool in _all_tools(client):
        name = name_of(tool)
        wire_name = renamed.get(name, name).removeprefix("function ")  # the report's way to say that its kind changed
        counterparts = unpaired.get(wire_name)
        if counterparts:
            pairs.append((_shown(tool), _shown(counterparts.pop(0))))
        else:
            pairs.append((_shown(tool), {"note": "not sent as a tool"}))
    for added in unpaired.values():
        pairs += [({"note": "not among the client's tools"}, _shown(tool)) for tool in added]
    return pairs


def _all_tools(request: Request) -> list[AnyTool]:
    in_history = [tool for declaration in request.declarations for tool in declaration.tools]
    return [*request.tools, *in_history]


def _shown(tool: AnyTool) -> Json:
    return {f"tool {name_of(tool)}": tool.original or {}}
