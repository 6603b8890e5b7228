"""Searching through a model whose upstream has hosted search."""

from dataclasses import replace

from toolbridge.exchange.commands import Steps
from toolbridge.exchange.outgoing import prepare
from toolbridge.exchange.retrying.attempts import Attempt
from toolbridge.exchange.routed import RoutedRequest
from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import Output
from toolbridge.model.limits import MAX_ROUNDS
from toolbridge.model.parts import Search, Text
from toolbridge.model.request import Request, Turn
from toolbridge.model.search_commands import Query
from toolbridge.model.tools import WEB_SEARCH, Choice, WebSearch
from toolbridge.rules.checks.sources import SourceCheck
from toolbridge.rules.plan import Situation
from toolbridge.rules.search.citations import add_cited_sources
from toolbridge.rules.search.domains import DomainRules

_BRIEF = (
    "You are a search engine for another model. Search the web once for the query, then report what the pages say "
    "about it: specific facts, figures and dates, each with its source. Add nothing from memory."
)


class ModelSearcher:
    """Runs searches on one model. Its answer becomes the findings."""

    def __init__(self, attempt: Attempt, routed: RoutedRequest) -> None:
        ability = attempt.target.search_ability
        assert ability is not None
        self._ability = ability
        self._attempt = attempt
        self._target = attempt.target
        self._upstream = routed.upstream
        self._report = routed.report

    def find(self, query: Query, restrictions: WebSearch) -> Steps[Search]:
        """Search once. A fault of the upstream's or a broken restriction raises Failure."""
        question = f"{query.text} (from the last {query.days} days)" if query.days else query.text
        search = self._findings((yield from self._ask(question, restrictions)))
        SourceCheck(DomainRules([], restrictions.blocked_domains)).check(search.urls)  # sent or not
        return search

    def _ask(self, query: str, restrictions: WebSearch) -> Steps[list[Output]]:
        """All that the model says, over as many rounds as its upstream pauses for."""
        said: list[Output] = []
        for _ in range(MAX_ROUNDS):
            turns = [Turn("system", [Text(_BRIEF)]), Turn("user", [Text(query)])]
            request = Request(self._target.profile.traits, self._target.model, stream=True, turns=turns)
            request.tools = [self._tool(restrictions)]
            if said:
                turns.append(Turn("assistant", list(said)))
            else:
                request.choice = Choice("required", WEB_SEARCH)
            outgoing = prepare(request, self._attempt, Situation(for_bridge=True))
            parts, end = yield from self._upstream.collect(outgoing)
            said += parts
            if end.stop != "pause":
                return said
        raise Failure(Code.bad_reply, "the search never finished.")

    def _tool(self, restrictions: WebSearch) -> WebSearch:
        """The search tool for one use. Where the target takes a limit, that use is held to one search there as well."""
        one_search = restrictions.max_uses and self._ability.use_limit == "sent"
        tool = replace(restrictions, max_uses=1 if one_search else None, original=None)
        if tool.allowed_domains and not self._ability.both_lists:
            tool.blocked_domains = []  # the allow list has been narrowed by it
        return tool

    def _findings(self, said: list[Output]) -> Search:
        texts = [part for part in said if isinstance(part, Text)]
        searches = [part for part in said if isinstance(part, Search)]
        citations = [citation for text in texts for citation in text.citations]
        if searches and all(search.error for search in searches):
            return Search("", error=searches[0].error)

        findings = "".join(text.text for text in texts).strip()
        if not searches and not citations:
            findings = f"No search was reported, so this may be from memory:\n{findings}"
            self._report.notices["search"] = f"{self._target} answered without searching"
        sources = {source.url: source for search in searches for source in search.sources}
        found = Search("", sources=list(sources.values()), findings=findings)
        add_cited_sources([found], citations)
        return found
