"""Hosted tools that the bridge runs itself. The model gets a plain function, and the client sees its hosted tool."""

from toolbridge.exchange.hosted.searcher import Searcher
from toolbridge.exchange.hosted.tool import BridgeTool
from toolbridge.exchange.hosted.web_fetch import offer_fetch
from toolbridge.exchange.hosted.web_search import SearchTool
from toolbridge.exchange.routed import RoutedRequest
from toolbridge.model.request import Request
from toolbridge.model.tools import WEB_FETCH, WEB_SEARCH, ToolName
from toolbridge.profile import Target
from toolbridge.rules.history.compaction import upstream_compacts
from toolbridge.rules.search.ability import able_to
from toolbridge.rules.search.hosted import merge_searches


def offer_tools(request: Request, routed: RoutedRequest, target: Target) -> dict[ToolName, BridgeTool]:
    """Replace each hosted tool that the route has the bridge run with its function, and return those tools."""
    if request.compact and upstream_compacts(request, target.profile):
        return {}  # the upstream's own compaction must be relayed
    offered = {WEB_SEARCH: _offer_search(request, routed), WEB_FETCH: offer_fetch(request, routed)}
    return {name: tool for name, tool in offered.items() if tool}


def _offer_search(request: Request, routed: RoutedRequest) -> SearchTool | None:
    search = merge_searches(request)
    runners = able_to(search, routed.destination.search) if search else []
    if search is None or not runners:
        return None

    searcher = Searcher(runners, search, routed)
    is_permitted = not request.compact and (request.choice is None or request.choice.permits(WEB_SEARCH))
    tool = SearchTool(searcher, routed.spending.searches, is_permitted)
    request.tools[request.tools.index(search)] = tool.declaration()
    return tool
