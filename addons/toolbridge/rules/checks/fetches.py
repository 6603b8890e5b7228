"""The restrictions on a web fetch that a peer is to run itself."""

from collections.abc import Iterable

from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import Close, Event, Stage
from toolbridge.model.pages import Fetch, Page
from toolbridge.model.request import Request
from toolbridge.model.tools import WebFetch
from toolbridge.profile import Target
from toolbridge.rules.checks.sources import SourceCheck
from toolbridge.rules.search.ability import exact_rules

_LET_BRIDGE_FETCH = "Add `search` to this route, so that the bridge opens the pages itself."


def fetch_check(request: Request, target: Target) -> "FetchCheck | None":
    """The check that the request's web fetch needs, if it has one. Refuses a block list that would not be applied."""
    fetch = next((tool for tool in request.hosted_tools() if isinstance(tool, WebFetch)), None)
    if fetch is None:
        return None
    support = target.profile.search
    if fetch.blocked_domains and not support.supports_blocked_domains:
        problem = "it cannot apply `blocked_domains` to web fetch, so nothing was sent."
        raise Failure(Code.blocked_domains, f"{problem} {_LET_BRIDGE_FETCH}", upstream=target.upstream)
    allowed = [] if support.trusted_allow_list else fetch.allowed_domains
    return FetchCheck(SourceCheck(exact_rules(allowed, fetch.blocked_domains)), fetch.max_uses)


class FetchCheck(Stage):
    """Fails a reply that has opened an excluded page, or one page too many. Only fetches that succeeded count."""

    rewrites = False

    def __init__(self, sources: SourceCheck, max_uses: int | None) -> None:
        self._sources = sources
        self._max_uses = max_uses
        self._uses = 0

    def feed(self, event: Event) -> Iterable[Event]:
        match event:
            case Close(part=Fetch(page=Page(url=url))):
                self._sources.check([url])
                self._uses += 1
                if self._max_uses is not None and self._uses > self._max_uses:
                    raise Failure(Code.max_uses, f"it fetched more pages than `max_uses` allows. {_LET_BRIDGE_FETCH}")
        return [event]
