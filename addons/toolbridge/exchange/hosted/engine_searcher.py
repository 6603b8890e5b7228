"""Searching through an engine. No model has read its results, so the domain lists can be applied to them exactly."""

from toolbridge.engines import Engine
from toolbridge.engines.faults import all_sources_failed, read_fault
from toolbridge.engines.reply import Hit, check_found_nothing, failed_sources, read_hits
from toolbridge.engines.request import Wish, write_request
from toolbridge.exchange.commands import SendUpstream, Steps
from toolbridge.exchange.routed import RoutedRequest
from toolbridge.model.errors import MALFORMED_REPLY
from toolbridge.model.json import loads_object
from toolbridge.model.limits import ENGINE_SECONDS, MAX_RESULTS
from toolbridge.model.parts import Search
from toolbridge.model.search_commands import Query
from toolbridge.model.tools import WebSearch
from toolbridge.rules.search.domains import DomainRules
from toolbridge.rules.search.wording import results_text

ENGINE = "engine"  # what the report gives as the protocol of a call to one


class EngineSearcher:
    """Runs searches on one engine, with one key."""

    def __init__(self, engine: Engine, key: str | None, routed: RoutedRequest) -> None:
        """`key` names the variable whose key is to be sent."""
        self._engine = engine
        self._key = key
        self._upstream = routed.upstream
        self._report = routed.report

    def find(self, query: Query, restrictions: WebSearch) -> Steps[Search]:
        """Search once. Any fault raises Failure, so that none passes for a search that found nothing."""
        rules = DomainRules(restrictions.allowed_domains, restrictions.blocked_domains)
        wish = Wish(query.text, rules.allowed_hosts, rules.blocked_hosts, query.days, restrictions.location or {})
        hits = self._hits_in((yield from self._ask(wish)))
        self._note_unsent_hints(wish, restrictions)

        permitted = [hit for hit in hits if rules.objection(hit.source.url) is None]
        shown = permitted[:MAX_RESULTS]
        findings = results_text(shown, excluded=len(hits) - len(permitted))
        return Search("", sources=[hit.source for hit in shown], findings=findings)

    def _ask(self, wish: Wish) -> Steps[bytes]:
        engine, upstream = self._engine, self._upstream
        request = write_request(engine, wish)
        connection = engine.connection.with_key(self._key)
        command = SendUpstream(upstream.in_flight.next_call_number, connection, *request, patience=ENGINE_SECONDS)
        number, head = yield from upstream.send(command, str(engine), ENGINE)
        body = yield from upstream.read_whole(number, head)
        if head.status != 200:
            raise read_fault(engine, self._key, head.status, head.headers, body)
        return body

    def _hits_in(self, body: bytes) -> list[Hit]:
        form = self._engine.api.reply
        with MALFORMED_REPLY:
            reply = loads_object(body)
            hits = list(read_hits(reply, form))
            if not hits:
                check_found_nothing(reply, form)
            failures = failed_sources(reply, form)
        if failures and not hits:
            raise all_sources_failed(failures)
        return hits

    def _note_unsent_hints(self, wish: Wish, restrictions: WebSearch) -> None:
        form = self._engine.api.request
        if wish.location and not (form.location_fields or form.location_headers):
            self._report.notices["tools.user_location"] = f"{self._engine} takes none"
        if restrictions.context_size:
            self._report.notices["tools.search_context_size"] = ""
        if wish.days and not form.recency:
            self._report.notices["recency"] = f"not sent to {self._engine}"
