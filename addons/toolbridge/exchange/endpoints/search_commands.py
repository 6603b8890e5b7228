"""The endpoint for searches with no model around them. It is held to the same restrictions as hosted search."""

from toolbridge.exchange.commands import Steps
from toolbridge.exchange.endpoints.page_commands import run_page_commands
from toolbridge.exchange.hosted.searcher import Searcher
from toolbridge.exchange.outgoing import without_envelopes
from toolbridge.exchange.retrying.attempts import Attempt
from toolbridge.exchange.routed import RoutedRequest
from toolbridge.exchange.together import together
from toolbridge.model.errors import MALFORMED_REPLY, MALFORMED_REQUEST, Failure
from toolbridge.model.limits import MAX_SEARCHES
from toolbridge.model.parts import Search
from toolbridge.model.search_commands import Query, SearchCommands
from toolbridge.model.tools import WebSearch
from toolbridge.profile import Target
from toolbridge.protocols.base.interface import Action
from toolbridge.rules.checks.sources import source_check
from toolbridge.rules.search.ability import able_to, check_block_list, who_searches, why_not
from toolbridge.rules.search.domains import narrowed
from toolbridge.rules.search.wording import findings_text
from toolbridge.rules.tokens import BYTES_PER_TOKEN

_CUT = "\n\ntoolbridge: the rest is past `max_output_tokens`. Give fewer commands at a time."


def run_search_commands(routed: RoutedRequest, attempt: Attempt) -> Steps[None]:
    """Pass the commands to the upstream's own endpoint where it can serve them, and else carry them out here."""
    protocol, target = routed.client.protocol, attempt.target
    with MALFORMED_REQUEST:
        commands = protocol.read_search_commands(routed.request.body)
    restrictions, route_searchers = commands.restrictions, routed.destination.search

    has_endpoint = target.profile.search.alpha_search and target.profile.protocol == protocol.name
    if has_endpoint and not (restrictions.blocked_domains and able_to(restrictions, route_searchers)):
        yield from _pass_on(routed, attempt, restrictions)
        return

    output = yield from _carry_out(commands, target, routed)
    routed.client.reply(protocol.write_search_output(output))


def _pass_on(routed: RoutedRequest, attempt: Attempt, restrictions: WebSearch) -> Steps[None]:
    """Have the upstream's own endpoint carry the commands out."""
    protocol, target = routed.client.protocol, attempt.target
    check_block_list(restrictions, target.profile.search_ability, target.upstream)
    sent = protocol.write_search_commands(without_envelopes(routed.request.take(), target.model))
    reply, headers = yield from routed.upstream.fetch(attempt, Action.SEARCH, sent, native=True)
    if check := source_check(restrictions, target.profile):
        with MALFORMED_REPLY:
            check.check(protocol.read_searched_pages(reply))
    routed.client.reply(reply, headers)


def _carry_out(commands: SearchCommands, target: Target, routed: RoutedRequest) -> Steps[str]:
    """The text that the client gives its model, which therefore also says what could not be done."""
    outputs = [f"toolbridge: `{name}` cannot be served on this route." for name in commands.unserved]
    searched, opened = yield from together(
        [_run_queries(commands, target, routed), run_page_commands(commands.on_pages, commands.restrictions, routed)]
    )
    outputs += searched + opened
    output = "\n\n".join(outputs) or "toolbridge: no command was given."
    return _within(output, commands.max_tokens * BYTES_PER_TOKEN) if commands.max_tokens else output


def _within(output: str, most: int) -> str:
    """At most `most` characters. The model is told of a cut, or it would take the later commands for not run."""
    if len(output) <= most:
        return output
    if most <= len(_CUT):
        return output[:most]
    return output[: most - len(_CUT)] + _CUT


def _run_queries(commands: SearchCommands, target: Target, routed: RoutedRequest) -> Steps[list[str]]:
    if not commands.queries:
        return []
    restrictions, route_searchers = commands.restrictions, routed.destination.search
    runners = who_searches(restrictions, target, route_searchers)
    if not runners:
        return [f"toolbridge: no search was run: {why_not(restrictions, target, route_searchers)}."]
    searcher = Searcher(runners, restrictions, routed)
    routed.report.upstream = str(searcher.targets[0])
    return (yield from together(_run_query(query, searcher, routed) for query in commands.queries))


def _run_query(query: Query, searcher: Searcher, routed: RoutedRequest) -> Steps[str]:
    searches = routed.spending.searches
    if query.domains and searches.spent < MAX_SEARCHES:
        restrictions = searcher.restrictions
        allowed = narrowed(restrictions.allowed_domains, restrictions.blocked_domains, query.domains)
        if not allowed:
            return f'toolbridge: "{query.text}" was not run: none of its domains is allowed.'
        try:
            searcher = searcher.within(allowed)
        except Failure as refusal:  # of the model's own list, which it can write again
            return f'toolbridge: "{query.text}" was not run: {refusal.message}'

    if searches.spent < MAX_SEARCHES:
        searches.spent += 1
        routed.report.searches = searches.spent
        search = yield from searcher.find(query)
    else:
        search = Search("", error="max_uses_exceeded")
    return f'Results for "{query.text}":\n{findings_text(search)}'
