"""Requests that do nothing but search, such as the one that Claude Code makes for each use of its WebSearch tool.

The model that wrote the query will read the reply, so the route's model need not be asked in between.
"""

from dataclasses import replace

from toolbridge.engines import Engine
from toolbridge.exchange.commands import Steps
from toolbridge.exchange.hosted.searcher import Searcher
from toolbridge.exchange.routed import RoutedRequest
from toolbridge.model.events import Close, End, Open, Start, whole_text
from toolbridge.model.json import digest
from toolbridge.model.parts import Search, Text
from toolbridge.model.request import Request
from toolbridge.model.search_commands import Query
from toolbridge.profile import Target
from toolbridge.rules.history.seal import seal_search
from toolbridge.rules.search.ability import able_to, lists_refusal
from toolbridge.rules.search.citations import cite_links
from toolbridge.rules.search.hosted import merge_searches, needs_search
from toolbridge.rules.search.wording import findings_text
from toolbridge.rules.tokens import BYTES_PER_TOKEN


def with_search_sent_whole(routed: RoutedRequest) -> RoutedRequest:
    """Send a request that only searches to the route's search targets in place of its model, if all are models."""
    destination = routed.destination
    if not destination.search or not _only_searches(routed.request.peek()):
        return routed
    search = routed.request.peek().search
    assert search is not None
    able = able_to(search, destination.search)
    models = [target for target in able if isinstance(target, Target)]
    if not models or len(models) < len(able):
        return routed
    honouring = [target for target in models if lists_refusal(search, target) is None]
    return replace(routed, destination=replace(destination, targets=honouring or models[:1], search=[]))


def query_for_engine(routed: RoutedRequest) -> str | None:
    """The query, if the request is nothing more than that and the route has an engine that can run it."""
    if not routed.destination.search:
        return None
    request = routed.request.peek()
    if request.search is None or not _only_searches(request) or _restricts_answer(request):
        return None
    if not any(isinstance(target, Engine) for target in able_to(request.search, routed.destination.search)):
        return None
    return routed.client.protocol.bare_query(request, routed.incoming.headers)


def answer_with_results(routed: RoutedRequest, query: str) -> Steps[None]:
    """Run the search, and give the client its findings as the answer's text, which is all that Claude Code keeps."""
    request, client = routed.request.take(), routed.client
    restrictions = merge_searches(request)
    assert restrictions is not None
    searcher = Searcher(able_to(restrictions, routed.destination.search), restrictions, routed)
    routed.report.upstream, routed.report.searches = str(searcher.targets[0]), 1
    found = yield from searcher.find(Query(query))
    if routed.report.searched:  # an empty query is sent to nobody
        routed.report.upstream = routed.report.searched[-1]["target"]

    search = replace(found, id=digest(query, found.findings), action={"query": query})
    seal_search(search, routed.destination.targets[0])
    text, end = _answer(search, request.max_tokens)
    client.begin(client.protocol.reply_writer(request), request.stream)
    for event in (Start(search.id), Open(search), Close(search), *whole_text(text)):
        client.write(event)
    client.finish(end)


def _only_searches(request: Request) -> bool:
    """Whether the request is there to search, and has no other tool."""
    return request.only_searches and needs_search(request) and not request.compact


def _restricts_answer(request: Request) -> bool:
    """Whether the request asks something of its answer that only a model can give, or that must be refused."""
    has_refusable_field = any(finding.outcome != "dropped" for finding in request.findings.values())
    return has_refusable_field or request.format is not None or bool(request.stop)


def _answer(search: Search, max_tokens: int | None) -> tuple[Text, End]:
    whole = findings_text(search)
    text = whole[: max_tokens * BYTES_PER_TOKEN] if max_tokens else whole
    return Text(text, citations=cite_links(text, search.sources)), End("done" if text == whole else "length")
