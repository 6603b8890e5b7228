"""The endpoint that counts a request's tokens."""

from toolbridge.exchange.commands import Steps
from toolbridge.exchange.hosted.web_fetch import offer_fetch
from toolbridge.exchange.media.stand_ins import fit_media
from toolbridge.exchange.outgoing import OutgoingRequest, prepare
from toolbridge.exchange.retrying.attempts import Attempt
from toolbridge.exchange.routed import RoutedRequest
from toolbridge.model.errors import MALFORMED_REPLY, Code, Failure
from toolbridge.model.json import Json
from toolbridge.model.request import Request
from toolbridge.model.tools import WEB_SEARCH, WebSearch
from toolbridge.protocols.base.interface import Action
from toolbridge.rules.plan import Situation
from toolbridge.rules.tokens import estimate

_NO_SUCH_ENDPOINT = (404, 405, 501)


def count_tokens(routed: RoutedRequest, attempt: Attempt) -> Steps[None]:
    """Answer with the upstream's count, or with an estimate if it has no counter."""
    request = routed.request.take()
    _leave_search_out(request)
    offer_fetch(request, routed)
    yield from fit_media(routed, request, attempt)
    outgoing = prepare(request, attempt, Situation())
    routed.note(outgoing)
    reply = None
    if attempt.target.profile.server.count_tokens and Action.COUNT_TOKENS in outgoing.protocol.paths:
        reply = yield from _ask_counter(routed, outgoing)
    if reply is None:
        routed.report.notices["input_tokens"] = "an estimate: this upstream has no counter"
        reply = routed.client.protocol.write_count(estimate(outgoing.body))
    routed.client.reply(reply)


def _leave_search_out(request: Request) -> None:
    """Take the search tool out of a request, and any choice that names it. Counters reject it."""
    request.tools = [tool for tool in request.tools if not isinstance(tool, WebSearch)]
    choice = request.choice
    if choice and WEB_SEARCH in (choice.tool, *(choice.allowed or ())):
        request.choice = None


def _ask_counter(routed: RoutedRequest, outgoing: OutgoingRequest) -> Steps[Json | None]:
    """The reply for the client, or None if the upstream turns out to have no counter."""
    native = outgoing.request.native
    sent = outgoing.protocol.write_count_request(outgoing.body, outgoing.request, outgoing.attempt.target.model)
    try:
        reply, _ = yield from routed.upstream.fetch(outgoing.attempt, Action.COUNT_TOKENS, sent, native)
        with MALFORMED_REPLY:
            return reply if native else routed.client.protocol.write_count(outgoing.protocol.read_count(reply))
    except Failure as failure:
        if failure.status in _NO_SUCH_ENDPOINT or failure.code is Code.bad_reply:
            return None
        raise
