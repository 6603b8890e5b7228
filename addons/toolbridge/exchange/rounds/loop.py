"""Asking a model in rounds, until its answer is whole.

A round ends in calls of tools that the bridge runs, or in Anthropic's `pause_turn`. The next round is the same request
with what the client has seen so far appended, so it is translated exactly as the client's next turn will be.
"""

from dataclasses import asdict, replace

from toolbridge.exchange.commands import Steps
from toolbridge.exchange.hosted import offer_tools
from toolbridge.exchange.hosted.tool import BridgeTool
from toolbridge.exchange.media.stand_ins import fit_media
from toolbridge.exchange.outgoing import OutgoingRequest, prepare
from toolbridge.exchange.retrying.attempts import Attempt
from toolbridge.exchange.retrying.learning import adjust, remember
from toolbridge.exchange.rounds.listener import RoundListener
from toolbridge.exchange.rounds.record import Rounds
from toolbridge.exchange.rounds.summarising import is_too_long, summarise_in_pieces
from toolbridge.exchange.rounds.unsearched import remark_if_unsearched
from toolbridge.exchange.rounds.usage import usage_of, with_earlier
from toolbridge.exchange.routed import RoutedRequest
from toolbridge.exchange.together import together
from toolbridge.model.errors import MALFORMED_REPLY, Failure
from toolbridge.model.events import Close, End, Open
from toolbridge.model.limits import MAX_ROUNDS
from toolbridge.model.parts import Call, Compaction, Search
from toolbridge.model.request import Request, Turn
from toolbridge.model.tools import ToolName
from toolbridge.rules.checks.broken import BrokenRestriction
from toolbridge.rules.history.compaction import compaction_events, wants_summary
from toolbridge.rules.history.seal import seal_search
from toolbridge.rules.mending.silence import EmptyReply, follows_tool_result
from toolbridge.rules.plan import Situation
from toolbridge.rules.search.hosted import needs_search


class RoundLoop:
    """Asks one attempt's model until the answer is whole, and writes all of it but its End to the client."""

    def __init__(self, routed: RoutedRequest, attempt: Attempt, only_compacts: bool) -> None:
        self._routed = routed
        self._attempt = attempt
        self._only_compacts = only_compacts
        self._rounds = Rounds()
        self._keeps_writer = False  # later rounds go on with the writer that the client has

        request = routed.request.peek()
        self._streaming = request.stream and not only_compacts
        self._unwatched = routed.client.protocol.is_unwatched(request, routed.incoming.headers)
        self._follows_result = follows_tool_result(request)
        self._needs_search = needs_search(request) and not (request.compact or only_compacts)

    def run(self) -> Steps[End]:
        """Play the rounds. Returns the answer's End, with the usage of them all."""
        if self._streaming:  # for the keep-alives while images and files are read, before the rules choose a writer
            client = self._routed.client
            client.begin(client.protocol.reply_writer(self._routed.request.peek()), streaming=True)
        routed, rounds = self._routed, self._rounds
        try:
            end = yield from self._play_rounds()
        finally:
            routed.spending.usage = with_earlier(rounds.usage, routed.spending.usage)
        remember(routed, self._attempt)
        routed.report.usage, routed.report.searches = routed.spending.usage, len(rounds.searches)
        remark = remark_if_unsearched(routed, rounds, end) if self._needs_search else None
        return replace(end, usage=routed.spending.usage, remark=remark)

    def _play_rounds(self) -> Steps[End]:
        while self._rounds.finished < MAX_ROUNDS:
            request = self._read()
            end = self._rounds.ending(request, self._routed.spending.searches.spent)
            if end is None:
                end = yield from self._play_round(request)
            if end is not None:
                return end
        return End("pause")

    def _play_round(self, request: Request) -> Steps[End | None]:
        """Ask the model once. Returns the end of the answer, or None if the model is to be asked again."""
        rounds = self._rounds
        rounds.extend(request)
        yield from fit_media(self._routed, request, self._attempt)
        tools = offer_tools(request, self._routed, self._attempt.target)
        outgoing = self._prepare(request, tools)
        listener = RoundListener(self._routed.client, rounds, holds=outgoing.plan.withheld)
        try:
            end = yield from self._ask(outgoing, listener)
        except BrokenRestriction as broken:
            rounds.add_usage(usage_of(broken.end, outgoing, listener.texts, self._routed.report))
            if not self._may_ask_again(broken, listener):
                raise
            rounds.reminder = broken.reminder
            self._routed.report.notices["retry"] = broken.notice
            return None
        except Failure as failure:
            if self._adjusts_to(failure, listener):
                return None
            if not (is_too_long(failure) and self._summarises(request)):
                raise
            return (yield from self._summarise_in_pieces())

        rounds.add_usage(usage_of(end, outgoing, listener.texts, self._routed.report))
        calls = listener.bridge_calls if end.stop == "done" else []
        yield from self._run_calls(calls, tools)
        rounds.finished += 1
        rounds.paused = end.stop == "pause" and not outgoing.plan.relay
        goes_on = (calls or rounds.paused) and not rounds.called_client
        return None if goes_on else end

    def _read(self) -> Request:
        """A fresh reading of the client's request, for one round."""
        request = self._routed.request.take()
        request.earlier_output = self._routed.spending.usage.output + self._rounds.usage.output
        if self._only_compacts:
            request.compact = True
            request.turns.append(Turn("user", [Compaction("")]))
        return request

    def _prepare(self, request: Request, tools: dict[ToolName, BridgeTool]) -> OutgoingRequest:
        """Make a round's request ready. The first one also decides how the answer is written."""
        routed = self._routed
        situation = Situation(
            searches=routed.spending.searches,
            bridge_tools=tools.keys(),
            route_searchers=routed.destination.search,
            is_later_round=self._rounds.finished > 0,
            unwatched=self._unwatched,
            no_more_calls=self._rounds.allows_no_more_calls,
            may_say_nothing=self._follows_result and self._rounds.reminder is not None,
        )
        outgoing = prepare(request, self._attempt, situation)
        routed.note(outgoing)
        if not self._keeps_writer:
            protocol, plan = routed.client.protocol, outgoing.plan
            writer = protocol.relay(request, plan.restorer) if plan.relay else protocol.reply_writer(request)
            routed.client.begin(writer, self._streaming)
            self._keeps_writer = not plan.relay  # a relay passes on one reply, so a second try gets its own
        return outgoing

    def _ask(self, outgoing: OutgoingRequest, listener: RoundListener) -> Steps[End]:
        """Send one round's request, and give its reply to `listener`."""
        client, upstream = self._routed.client, self._routed.upstream
        call = yield from upstream.ask(outgoing)
        client.pass_back(call.returned_headers)
        try:
            end = yield from upstream.listen(outgoing, call, listener.take, client.flush)
        except Failure:
            if listener.has_delivered:
                client.flush()  # what came before the failure
            raise
        finally:
            self._routed.report.notices |= outgoing.request.notices  # reading the reply may have added to them
            self._routed.report.mends += map(asdict, outgoing.plan.mends)
        with MALFORMED_REPLY:
            listener.release()
        return end

    def _may_ask_again(self, broken: BrokenRestriction, listener: RoundListener) -> bool:
        """Whether to ask once more after a reply that broke a restriction. The client must have none of it."""
        has_answer = listener.has_delivered and not isinstance(broken, EmptyReply)
        if self._rounds.reminder or has_answer or not broken.end.is_complete:
            return False
        return self._routed.spending.spend_retry()

    def _adjusts_to(self, failure: Failure, listener: RoundListener) -> bool:
        """Adjust the attempt to the rejection of a later round, and say whether that could be done.

        The earlier rounds then stand. A rejection of the first round is left to `learning`, which starts over.
        """
        if not self._rounds.finished or listener.has_delivered:
            return False
        adjusted = adjust(self._routed, self._attempt, failure)
        self._attempt = adjusted or self._attempt
        return adjusted is not None

    def _run_calls(self, calls: list[Call], tools: dict[ToolName, BridgeTool]) -> Steps[None]:
        """Run a round's calls of the bridge's own tools together, and show each in order as its hosted tool's use."""
        if not calls:
            return
        client, rounds = self._routed.client, self._rounds
        client.flush()
        uses = yield from together(tools[call.tool].run(call) for call in calls)
        for use in uses:
            use.round, use.mixed = rounds.finished, rounds.called_client
            if isinstance(use, Search):
                seal_search(use, self._attempt.target)
                rounds.sources += use.sources
            rounds.said.append(use)
            client.write(Open(use))
            client.write(Close(use))
        client.flush()
        if any(use.was_denied for use in uses):
            rounds.denials += 1

    def _summarises(self, request: Request) -> bool:
        return wants_summary(request, self._attempt.target.profile)

    def _summarise_in_pieces(self) -> Steps[End]:
        summary, usage = yield from summarise_in_pieces(self._routed, self._attempt)
        self._rounds.add_usage(usage)
        for event in compaction_events(summary, self._attempt.target):
            self._routed.client.write(event)
        return End()
