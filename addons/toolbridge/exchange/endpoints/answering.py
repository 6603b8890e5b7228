"""The endpoints whose reply the model writes: an answer, and a compaction of the history."""

from toolbridge.exchange.commands import Steps
from toolbridge.exchange.media.stand_ins import fit_media
from toolbridge.exchange.outgoing import prepare
from toolbridge.exchange.retrying.attempts import Attempt
from toolbridge.exchange.rounds.loop import RoundLoop
from toolbridge.exchange.routed import RoutedRequest
from toolbridge.model.errors import MALFORMED_REPLY
from toolbridge.protocols.base.interface import Action
from toolbridge.rules.history.compaction import upstream_compacts
from toolbridge.rules.plan import Situation


def answer(routed: RoutedRequest, attempt: Attempt) -> Steps[None]:
    """Have the attempt's model answer the client."""
    end = yield from RoundLoop(routed, attempt, only_compacts=False).run()
    with MALFORMED_REPLY:
        routed.client.finish(end)


def compact(routed: RoutedRequest, attempt: Attempt) -> Steps[None]:
    """Compact a history with the upstream's own endpoint, or else by asking its model for a summary."""
    if upstream_compacts(routed.request.peek(), attempt.target.profile):
        request = routed.request.take()
        yield from fit_media(routed, request, attempt)
        outgoing = prepare(request, attempt, Situation())
        routed.note(outgoing)
        sent = {key: value for key, value in outgoing.body.items() if key in routed.request.body}
        reply, headers = yield from routed.upstream.fetch(attempt, Action.COMPACT, sent, native=True)
        routed.client.reply(reply, headers)
        return
    end = yield from RoundLoop(routed, attempt, only_compacts=True).run()
    with MALFORMED_REPLY:
        routed.client.finish(end, reshape=routed.client.protocol.write_compaction)
