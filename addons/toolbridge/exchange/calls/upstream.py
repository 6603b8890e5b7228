"""An exchange's HTTP calls to upstreams, as steps that wait for their bytes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import inf

from toolbridge.config.credentials import uses_login
from toolbridge.discovery import SERVERS, advice_if_down
from toolbridge.exchange import headers
from toolbridge.exchange.calls.cut_prompts import PromptGuard, guard_prompt
from toolbridge.exchange.calls.in_flight import InFlight
from toolbridge.exchange.commands import (
    Closed,
    Command,
    Discover,
    Head,
    Headers,
    Incoming,
    SendUpstream,
    Steps,
    wait,
)
from toolbridge.exchange.outgoing import OutgoingRequest
from toolbridge.exchange.report import MAX_KEPT, Report, UpstreamCall
from toolbridge.exchange.retrying.attempts import Attempt
from toolbridge.model.errors import MALFORMED_REPLY, Code, Failure, Sent
from toolbridge.model.events import Close, End, Event, Output
from toolbridge.model.json import Json, Malformed, dumps, loads, loads_object
from toolbridge.model.limits import MAX_OUTPUT, MB
from toolbridge.protocols import PROTOCOLS
from toolbridge.protocols.base.interface import Action
from toolbridge.protocols.base.reading import ReplyReader
from toolbridge.rules.stages import through
from toolbridge.wire.delays import delay_in_headers
from toolbridge.wire.errors import excerpt, upstream_failure
from toolbridge.wire.framing import Body, Framing


@dataclass(frozen=True, slots=True)
class OpenCall:
    """A call whose reply has begun."""

    number: int
    head: Head
    returned_headers: Headers  # those that the client may be given
    guard: PromptGuard | None = None  # if its server may have cut the prompt


@contextmanager
def _answering(outgoing: OutgoingRequest) -> Iterator[None]:
    """Let a failure show which request it answers, so that the bridge can learn from it."""
    try:
        yield
    except Failure as failure:
        failure.sent = Sent(outgoing.request, outgoing.body)
        raise


class UpstreamCalls:
    """Sends requests to models and engines, and reads their replies."""

    def __init__(self, incoming: Incoming, report: Report, out: list[Command]) -> None:
        self.in_flight = InFlight(report, out)
        self._incoming = incoming
        self._report = report
        self._out = out
        self._has_asked_peer = False

    def ask(self, outgoing: OutgoingRequest, for_bridge: bool = False) -> Steps[OpenCall]:
        """Send a request for an answer, and wait until its reply begins. `listen` must follow."""
        native, stream = outgoing.request.native, outgoing.plan.stream
        extra = {} if native else outgoing.protocol.headers_for(outgoing.body)
        extra |= headers.for_session(self._incoming, outgoing.attempt.profile, outgoing.request)
        if outgoing.attempt.target.connection.discovery in SERVERS:
            self._out.append(Discover(outgoing.attempt.target))
        guard = yield from guard_prompt(outgoing, self.in_flight, for_bridge)
        with _answering(outgoing):
            call = yield from self._open(outgoing.attempt, Action.ANSWER, outgoing.body, native, stream, extra)
        return replace(call, guard=guard) if guard else call

    def listen(
        self, outgoing: OutgoingRequest, call: OpenCall, take: Callable[[Event], None], flush: Callable[[], None]
    ) -> Steps[End]:
        """Read a reply through its stages. Each event before the End goes to `take`, and `flush` follows each read."""
        if call.guard:
            return call.guard.watch(lambda guarded: self._listen(outgoing, call, guarded, flush), take)
        return self._listen(outgoing, call, take, flush)

    def _listen(
        self, outgoing: OutgoingRequest, call: OpenCall, take: Callable[[Event], None], flush: Callable[[], None]
    ) -> Steps[End]:
        """Read one reply, over as many calls as its upstream spreads it."""
        plan = outgoing.plan
        reader = outgoing.protocol.reply_reader(outgoing.request, plan.relay, plan.awaits_citations)
        while True:
            end = yield from self._read_call(outgoing, call, reader, take, flush)
            if end:
                return end
            call = yield from self.ask(replace(outgoing, body=outgoing.body | reader.take_continuation()))

    def _read_call(
        self,
        outgoing: OutgoingRequest,
        call: OpenCall,
        reader: ReplyReader,
        take: Callable[[Event], None],
        flush: Callable[[], None],
    ) -> Steps[End | None]:
        """Read one call's body. Returns None if the reply goes on in another."""
        plan, record = outgoing.plan, self._report.calls[call.number]
        with self.in_flight.cancelling_on_failure(call.number), _answering(outgoing), MALFORMED_REPLY:
            framing = Framing(call.head.headers, outgoing.protocol.unfold)
            room = MAX_OUTPUT if plan.holds_frames else inf
            while True:
                data = yield from wait(call.number)
                room -= len(data) if isinstance(data, bytes) else 0
                if room < 0:
                    raise Failure(Code.reply_too_large, f"the reply is larger than {MAX_OUTPUT // MB} MB.")
                failure = None
                try:
                    if isinstance(data, bytes):
                        reader.feed(framing.feed(data))
                    else:
                        reader.feed(framing.close(), last=True)
                except (Failure, Malformed) as error:
                    failure = error
                # What came before a failure counts, however the bytes were split. It may even end the reply.
                events = reader.take()
                if record.first_token_at is None:
                    record.note_events(events)
                for event in through(plan.stages, events):
                    if isinstance(event, End):
                        record.output_tokens = event.usage.output
                        self.in_flight.drop(call.number, cancel=event.early)
                        return event
                    take(event)
                if failure:
                    raise failure
                flush()
                if reader.continuation:
                    self.in_flight.drop(call.number, cancel=False)
                    return None

    def collect(self, outgoing: OutgoingRequest) -> Steps[tuple[list[Output], End]]:
        """Ask a model something on the bridge's own behalf. Returns the finished parts of its reply, and its End."""
        said: list[Output] = []

        def take(event: Event) -> None:
            if isinstance(event, Close):
                said.append(event.part)

        call = yield from self.ask(outgoing, for_bridge=True)
        end = yield from self.listen(outgoing, call, take, flush=lambda: None)
        return said, end

    def fetch(self, attempt: Attempt, action: Action, body: Json, native: bool) -> Steps[tuple[Json, Headers]]:
        """Make a call whose reply is one JSON object. Returns that, and the headers that the client may be given."""
        call = yield from self._open(attempt, action, body, native, stream=False, extra={})
        data = yield from self.read_whole(call.number, call.head)
        with MALFORMED_REPLY:
            reply = loads_object(data)
        return reply, call.returned_headers

    def _open(
        self, attempt: Attempt, action: Action, body: Json, native: bool, stream: bool, extra: Headers
    ) -> Steps[OpenCall]:
        """Make a call, and wait for a head with a good status. A login that was rejected is renewed once."""
        incoming, target, profile = self._incoming, attempt.target, attempt.profile
        path = PROTOCOLS[profile.protocol].path_for(action, target.model, stream)
        url = headers.url_for(incoming, profile, path, native)
        sent = headers.for_upstream(incoming, profile, native, stream) | extra
        if self._has_asked_peer:  # with the same key, another body would get the first one's reply
            sent.pop("idempotency-key", None)
        self._has_asked_peer |= native
        clients_own = headers.clients_own(incoming, profile.connection)
        command = SendUpstream(
            self.in_flight.next_call_number, profile.connection, "POST", url, sent, dumps(body), clients_own
        )

        number, head = yield from self.send(command, str(target), profile.protocol)
        if head.status == 401 and uses_login(profile.connection):
            self.in_flight.drop(number, cancel=True)
            renewed = replace(command, call=self.in_flight.next_call_number, renew=True)
            number, head = yield from self.send(renewed, str(target), profile.protocol)
        returned = headers.with_clients_model(head.headers, target, self._report.model)
        call = OpenCall(number, head, headers.for_client(returned, native))
        if not 200 <= head.status < 300:
            with self.in_flight.cancelling_on_failure(number):
                raise (yield from self._failure(call))
        return call

    def send(self, command: SendUpstream, target: str, protocol: str) -> Steps[tuple[int, Head]]:
        """Start a call and wait for its head. Returns its number too, since a stale connection makes it a new call."""
        kept = command.body[:MAX_KEPT] if self._report.keeps_bodies else b""
        address = command.url.partition("?")[0]
        record = UpstreamCall(target, protocol, address, command.headers, kept, command.method)
        head = yield from self.in_flight.start_call(command, record)
        if isinstance(head, Head):
            return command.call, head

        self.in_flight.drop(command.call, cancel=True)
        if isinstance(head, Closed) and head.stale and not command.new_connection:
            again = replace(command, call=self.in_flight.next_call_number, renew=False, new_connection=True)
            return (yield from self.send(again, target, protocol))
        reason = head.reason if isinstance(head, Closed) else "it sent no headers"
        message, advice = f"no reply from {address}: {reason}", advice_if_down(command.connection)
        raise Failure(Code.upstream_unreachable, f"{message.rstrip('.')}. {advice}" if advice else message)

    def read_whole(self, number: int, head: Head) -> Steps[bytes]:
        """Wait for the rest of a call's body, and decode it."""
        body = Body(head.headers)
        with self.in_flight.cancelling_on_failure(number):
            data = yield from wait(number)
            while isinstance(data, bytes):
                body.add(data)
                data = yield from wait(number)
        self.in_flight.drop(number, cancel=False)
        with MALFORMED_REPLY:
            return body.decoded()

    def _failure(self, call: OpenCall) -> Steps[Failure]:
        """Read the reply to a call whose status is not a success."""
        status = call.head.status
        if not 300 <= status < 600:
            return Failure(Code.bad_reply, f"it answered with the status {status}. Check base_url.")
        if status < 400:
            where = excerpt(call.head.headers.get("location", "").partition("?")[0].encode(errors="replace"))
            problem = f'it answered {status}, a redirect to "{where}", which is never followed with a key.'
            return Failure(Code.redirect, f"{problem} Set base_url to the final address.")
        try:
            data = yield from self.read_whole(call.number, call.head)
        except Failure:
            data = b""  # the status alone says enough
        try:
            error = loads(data)
        except Malformed:
            error = excerpt(data)
        failure = upstream_failure(error, status)
        if status == 404 and not failure.upstream_body:  # not the API's own word, so probably not the API's path
            failure.message += f" (toolbridge: from {self._report.calls[call.number].url}. Check base_url and profile.)"
        failure.headers |= call.returned_headers
        delay = delay_in_headers(call.head.headers)
        if delay is not None:
            failure.retry_after = delay
        return failure
