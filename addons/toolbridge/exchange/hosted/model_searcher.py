"""Searching through a model whose upstream has hosted search."""

from dataclasses import replace

from toolbridge.exchange.attempts import attempts_on, attributed_to
from toolbridge.exchange.commands import Steps
from toolbridge.exchange.hosted.searcher import Searcher
from toolbridge.exchange.outgoing import prepare
from toolbridge.exchange.routed import RoutedRequest
from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import Output
from toolbridge.model.limits import MAX_ROUNDS
from toolbridge.model.parts import Search, Text
from toolbridge.model.request import Request, Turn
from toolbridge.model.tools import WEB_SEARCH, Choice, WebSearch
from toolbridge.profile import Target
from toolbridge.rules.checks.sources import SourceCheck
from toolbridge.rules.plan import Situation
from toolbridge.rules.search.citations import add_cited_sources
from toolbridge.rules.search.domains import DomainRules

_BRIEF = (
    "You are a search engine for another model. Search the web once for the query, then report what the pages say "
    "about it: specific facts, figures and dates, each with its source. Add nothing from memory."
)


class ModelSearcher(Searcher):
    def __init__(self, target: Target, routed: RoutedRequest) -> None:
        ability = target.profile.search_ability
        assert ability is not None
        super().__init__(target.upstream, ability)
        self._target = target
        self._upstream = routed.upstream
        self._report = routed.report

    def find(self, query: str, restrictions: WebSearch) -> Steps[Search]:
        if not query.strip():
            return Search("", error="invalid_tool_input")
        try:
            with attributed_to(self._target, native=False):
                search = self._findings((yield from self._ask(query, restrictions)))
                SourceCheck(DomainRules([], restrictions.blocked_domains)).check(search.urls)  # sent or not
        except Failure as failure:
            if failure.transient:
                self._report.notices["search"] = f"{self._target} failed with {failure.status} {failure.code.name}"
                return Search("", error="too_many_requests" if failure.status == 429 else "unavailable")
            self._report.upstream = str(self._target)
            if failure.code is Code.upstream_error:
                failure.message += f" (toolbridge: from the search target {self._target})"
            raise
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
            outgoing = prepare(request, attempts_on(self._target)[0], Situation(for_bridge=True))
            parts, end = yield from self._upstream.collect(outgoing)
            said += parts
            if end.stop != "pause":
                return said
        raise Failure(Code.bad_reply, "the search never finished.")

    def _tool(self, restrictions: WebSearch) -> WebSearch:
        """The search tool for one use. Where the target takes a limit, that use is held to one search there as well."""
        one_search = restrictions.max_uses and self.ability.use_limit == "sent"
        tool = replace(restrictions, max_uses=1 if one_search else None, original=None)
        if tool.allowed_domains and not self.ability.both_lists:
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
