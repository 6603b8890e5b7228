"""Domain lists: no source or citation may lie outside them."""

from collections.abc import Iterable

from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import Cited, Close, Event, Stage
from toolbridge.model.parts import Search, Text
from toolbridge.model.tools import WebSearch
from toolbridge.profile import Profile
from toolbridge.rules.search.domains import DomainRules


class SourceCheck(Stage):
    """Fails a reply that names an excluded page. The model has read that page, so removing it would not be enough."""

    rewrites = False

    def __init__(self, rules: DomainRules) -> None:
        self._rules = rules

    def feed(self, event: Event) -> Iterable[Event]:
        match event:
            case Cited(url=url):
                self.check([url])
            case Close(part=Text(citations=citations)):
                self.check(citation.url for citation in citations)
            case Close(part=Search() as search):
                self.check(search.urls)
        return [event]

    def check(self, urls: Iterable[str]) -> None:
        for url in filter(None, urls):
            if objection := self._rules.objection(url):
                raise Failure(Code.blocked_source, f"the reply used a source in {objection}.")


def source_check(search: WebSearch | None, profile: Profile) -> SourceCheck | None:
    """The check that a search on this upstream needs, if any."""
    if search is None:
        return None
    allowed = [] if profile.search.trusted_allow_list else search.allowed_domains
    if not allowed and not search.blocked_domains:
        return None
    return SourceCheck(DomainRules(allowed, search.blocked_domains))
