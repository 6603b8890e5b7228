"""Running one search on a route's search targets, each in turn until one of them answers."""

from dataclasses import replace

from toolbridge.engines import Engine
from toolbridge.exchange.commands import Steps
from toolbridge.exchange.hosted.engine_searcher import EngineSearcher
from toolbridge.exchange.hosted.model_searcher import ModelSearcher
from toolbridge.exchange.retrying.attempts import Attempt, Candidate
from toolbridge.exchange.retrying.fallbacks import ask_in_turn
from toolbridge.exchange.retrying.learning import ask_and_learn
from toolbridge.exchange.routed import RoutedRequest
from toolbridge.model.errors import Code, Failure
from toolbridge.model.parts import Search
from toolbridge.model.search_commands import Query
from toolbridge.model.tools import WebSearch
from toolbridge.rules.search.ability import SearchTarget, honouring

_ERROR_CODES = {400: "invalid_tool_input", 429: "too_many_requests"}  # of a failed search, by status


class Searcher:
    """Searches within one set of restrictions. Its callers count the uses."""

    def __init__(
        self, targets: list[SearchTarget], restrictions: WebSearch, routed: RoutedRequest, is_narrowed: bool = False
    ) -> None:
        """Targets that cannot honour the restrictions are skipped. If none can, they are refused here and now.

        With `is_narrowed` the allow list holds nothing that is blocked, so a target need not take both lists at once.
        """
        demanded = replace(restrictions, blocked_domains=[]) if is_narrowed else restrictions
        self.targets = honouring(targets, demanded)
        self.restrictions = restrictions
        self._routed = routed

    def within(self, allowed: list[str]) -> "Searcher":
        """This searcher with an allow list that has been narrowed by both of its own lists."""
        narrower = replace(self.restrictions, allowed_domains=allowed)
        return Searcher(self.targets, narrower, self._routed, is_narrowed=True)

    def find(self, query: Query) -> Steps[Search]:
        """Search once, and return the sources and findings.

        A passing fault fails only this search, in its `error`. A wrong key or a broken restriction raises Failure.
        """
        if not query.text.strip():
            return Search("", error="invalid_tool_input")
        failures: list[tuple[SearchTarget, Failure]] = []

        def find_on(candidate: Candidate[SearchTarget]) -> Steps[Search]:
            try:
                return (yield from self._find_on(candidate, query))
            except Failure as failure:
                self._note(candidate.provider, query, failure)
                failures.append((candidate.provider, failure))
                raise

        try:
            return (yield from ask_in_turn(self._routed, self.targets, find_on))
        except Failure:
            return self._failed(failures)

    def _find_on(self, candidate: Candidate[SearchTarget], query: Query) -> Steps[Search]:
        target, routed = candidate.provider, self._routed

        def search_with(attempt: Attempt) -> Steps[Search]:
            return ModelSearcher(attempt, routed).find(query, self.restrictions)

        if isinstance(target, Engine):
            found = yield from EngineSearcher(target, candidate.key, routed).find(query, self.restrictions)
        else:
            found = yield from ask_and_learn(
                routed, Candidate(target, candidate.key, candidate.clients_key), search_with
            )
        self._record(target, query, results=len(found.sources), error=found.error)
        return found

    def _note(self, target: SearchTarget, query: Query, failure: Failure) -> None:
        """Name the target in its failure, and report that. Services repeat a wrong key in their errors."""
        failure.upstream = target.upstream
        failure.message = self._routed.client.redact(failure.message)
        self._routed.report.notices["search"] = f"{target} failed with {failure.label}"
        self._record(target, query, results=0, error=failure.message)

    def _record(self, target: SearchTarget, query: Query, results: int, error: str | None) -> None:
        text = self._routed.for_report(query.text)
        self._routed.report.searched.append({"target": str(target), "query": text, "results": results, "error": error})

    def _failed(self, failures: list[tuple[SearchTarget, Failure]]) -> Search:
        """The failed search that tells the model what went wrong. What only the user can put right is raised."""
        target, last = failures[-1]
        if last.transient or last.code is Code.engine_failed:
            reasons = " ".join(f"{each}: {failure.message}" for each, failure in failures)
            return Search("", error=_ERROR_CODES.get(last.status, "unavailable"), findings=reasons)
        self._routed.report.upstream = str(target)
        if last.code is Code.upstream_error:
            last.message += f" (toolbridge: from the search target {target})"
        last.settled = True  # the route's model is not to blame, so another model would do no better
        raise last
