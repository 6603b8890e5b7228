"""Web fetch, which the bridge runs on any route that has `search`."""

from toolbridge.exchange.commands import Steps
from toolbridge.exchange.hosted.page_opener import PageOpener
from toolbridge.exchange.hosted.tool import BridgeTool
from toolbridge.exchange.routed import RoutedRequest
from toolbridge.model.errors import Code, Failure
from toolbridge.model.json import as_object
from toolbridge.model.limits import FETCHED_TOKENS, MAX_FETCHED_URL, MAX_PAGES
from toolbridge.model.pages import Fetch, NoPage, Page
from toolbridge.model.parts import Call, Declaration, ToolChange
from toolbridge.model.request import Request
from toolbridge.model.tools import WEB_FETCH, Choice, Tool, ToolName, WebFetch
from toolbridge.rules.pages.provenance import UrlTexts, is_written_in
from toolbridge.rules.pages.urls import page_url
from toolbridge.rules.pages.wording import shortened
from toolbridge.rules.search.ability import exact_rules
from toolbridge.rules.tokens import BYTES_PER_TOKEN

_DESCRIPTION = (
    "Fetches a web page or a PDF, and returns its text. "
    "The URL must have come from the user or from a tool's result, and be given exactly as it was."
)
_SCHEMA = {"type": "object", "properties": {"url": {"type": "string"}}, "required": ["url"]}


class FetchTool(BridgeTool):
    """Opens the pages that the model asks for, within the client's restrictions."""

    def __init__(self, restrictions: WebFetch, request: Request, routed: RoutedRequest, is_permitted: bool) -> None:
        """`is_permitted` is false where the request rules fetching out. Every call is then denied."""
        self._opener = PageOpener(routed, exact_rules(restrictions.allowed_domains, restrictions.blocked_domains))
        self._texts = UrlTexts(request.turns, restrictions.url_sources).texts
        self._spending = routed.spending
        self._most_uses = min(restrictions.max_uses or MAX_PAGES, MAX_PAGES) if is_permitted else 0
        self._most_bytes = (restrictions.max_content_tokens or FETCHED_TOKENS) * BYTES_PER_TOKEN

    def declaration(self) -> Tool:
        return Tool(WEB_FETCH, _DESCRIPTION, _SCHEMA)

    def run(self, call: Call) -> Steps[Fetch]:
        url = (as_object(call.arguments) or {}).get("url")
        fetch = Fetch(call.id, {"url": url} if isinstance(url, str) else {})
        try:
            page = yield from self._open(fetch.action.get("url", ""))
        except NoPage as failure:
            fetch.error = failure.code
        else:
            fetch.page = page._replace(text=shortened(page.text, self._most_bytes))
        return fetch

    def _open(self, url: str) -> Steps[Page]:
        try:
            yield from self._admit(url)
        except NoPage as refusal:
            self._opener.record(url, refusal)
            raise
        return (yield from self._opener.open(url))

    def _admit(self, url: str) -> Steps[None]:
        """Spend one use, which a failed fetch does too, and check that the model may ask for this URL."""
        if self._spending.fetches >= self._most_uses:
            raise NoPage("max_uses_exceeded", "no more fetches are allowed")
        self._spending.fetches += 1
        if len(url) > MAX_FETCHED_URL:
            raise NoPage("url_too_long", "its URL is too long")
        if not (yield from self._opener.in_worker(is_written_in, page_url(url), self._texts)):
            raise NoPage("url_not_in_prior_context", "its URL is not in the conversation")


def offer_fetch(request: Request, routed: RoutedRequest) -> FetchTool | None:
    """Replace the request's web fetch with the function that the bridge runs, if the route has `search`.

    It may have joined in mid-conversation. As for any tool, the request's own definition wins, and else the latest.
    """
    if not routed.destination.search:
        return None
    joined = [tool for each in request.declarations for tool in each.tools if isinstance(tool, WebFetch)]
    declared = [tool for tool in request.tools if isinstance(tool, WebFetch)] or joined[-1:]
    if not declared:
        return None
    _check_runnable(declared)
    [restrictions] = declared
    clients_name = ToolName(restrictions.name or WEB_FETCH.name)
    choice = request.choice or Choice()
    if choice.tool == clients_name:
        choice.tool = WEB_FETCH
    is_offered = _follow_changes(request, clients_name) or choice.forces(WEB_FETCH)

    is_permitted = is_offered and choice.permits(WEB_FETCH) and not request.compact
    tool = FetchTool(restrictions, request, routed, is_permitted)
    request.tools = [tool.declaration() if isinstance(each, WebFetch) else each for each in request.tools]
    for joining in request.declarations:
        joining.tools = [tool.declaration() if isinstance(each, WebFetch) else each for each in joining.tools]
    if restrictions.wants_citations:
        request.notice("tools.citations", "passages of a fetched page are not cited")
    return tool


def _check_runnable(declared: list[WebFetch]) -> None:
    """Refuse what the bridge cannot honour, or does not know and so may be a restriction."""
    if len(declared) > 1:
        raise Failure(Code.unsupported_tool, "`tools` holds more than one web fetch. Declare one.")
    [fetch] = declared
    if fetch.untranslatable:
        problem = f"the tool `{fetch.type}` has `{'`, `'.join(fetch.untranslatable)}`, which may restrict it"
        raise Failure(Code.unsupported_tool, f"{problem} and which the bridge does not know. Remove that.")
    if not fetch.is_direct:
        problem = f"the tool `{fetch.type}` is to be called from code, which the bridge does not run."
        raise Failure(Code.unsupported_tool, f'{problem} Set its `allowed_callers` to ["direct"].')


def _follow_changes(request: Request, clients_name: ToolName) -> bool:
    """Make the history's additions and removals of the tool name the function. Returns whether it is left on offer."""
    is_offered = True
    for part in request.parts():
        if isinstance(part, ToolChange) and part.tool == clients_name:
            part.tool, is_offered = WEB_FETCH, part.is_offered
        elif isinstance(part, Declaration) and any(isinstance(tool, WebFetch) for tool in part.tools):
            is_offered = True
    return is_offered
