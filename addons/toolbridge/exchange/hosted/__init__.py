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
    offered = {WEB_SEARCH: _offer_search(request, routed, target), WEB_FETCH: offer_fetch(request, routed)}
    return {name: tool for name, tool in offered.items() if tool}


def _offer_search(request: Request, routed: RoutedRequest, target: Target) -> SearchTool | None:
    search = merge_searches(request)
    if search is None:
        return None
    runners = able_to(search, routed.destination.search)
    if not runners and _searches_apart(request, target):
        runners = able_to(search, [target])
    if not runners:
        return None

    searcher = Searcher(runners, search, routed)
    is_permitted = not request.compact and (request.choice is None or request.choice.permits(WEB_SEARCH))
    tool = SearchTool(searcher, routed.spending.searches, is_permitted)
    request.tools[request.tools.index(search)] = tool.declaration()
    return tool


def _searches_apart(request: Request, target: Target) -> bool:
    """Whether the model's own upstream is to get each search as a request of its own, since it takes no limit.

    A peer's request goes as it is. So does one that only searches, which is such a request already.
    """
    ability = target.search_ability
    is_peers = request.client.name == target.profile.protocol
    return ability is not None and ability.use_limit == "once" and not (is_peers or request.only_searches)
