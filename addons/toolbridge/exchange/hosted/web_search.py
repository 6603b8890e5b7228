"""Web search, as a function that the model calls and the bridge runs."""

from toolbridge.exchange.commands import Steps
from toolbridge.exchange.hosted.searcher import Searcher
from toolbridge.exchange.hosted.tool import BridgeTool
from toolbridge.model.json import as_object
from toolbridge.model.limits import MAX_SEARCHES
from toolbridge.model.parts import Call, Search
from toolbridge.model.search_commands import Query
from toolbridge.model.tools import WEB_SEARCH, Tool
from toolbridge.rules.checks.search_limit import SearchCount

_DESCRIPTION = (
    "Searches the live web for one query, and returns the findings with their sources. "
    "Use it for anything recent or that you are unsure of, and link the sources that you rely on."
)


class SearchTool(BridgeTool):
    """Web search for a model whose own upstream is not to run it."""

    def __init__(self, searcher: Searcher, count: SearchCount, is_permitted: bool) -> None:
        """`is_permitted` is false where `tool_choice` rules search out. Every call is then denied."""
        self._searcher = searcher
        self._count = count
        self._most = min(searcher.restrictions.max_uses or MAX_SEARCHES, MAX_SEARCHES) if is_permitted else 0

    def declaration(self) -> Tool:
        return Tool(WEB_SEARCH, _DESCRIPTION)

    def run(self, call: Call) -> Steps[Search]:
        query = (as_object(call.arguments) or {}).get("query")
        search = Search(call.id, {"query": query} if isinstance(query, str) else {}, findings="")
        if self._count.spent >= self._most:
            search.error = "max_uses_exceeded"
            return search
        self._count.spent += 1
        found = yield from self._searcher.find(Query(search.action.get("query", "")))
        search.sources, search.findings, search.error = found.sources, found.findings or "", found.error
        return search
