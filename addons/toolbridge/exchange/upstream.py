"""The upstream's side of an exchange: one HTTP request at a time, as steps that wait for its bytes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from toolbridge.config.credentials import uses_login
from toolbridge.exchange import headers
from toolbridge.exchange.commands import Closed, Command, DropUpstream, Head, Headers, Incoming, SendUpstream, Steps
from toolbridge.exchange.report import MAX_KEPT, Report, UpstreamCall
from toolbridge.exchange.translation import Translation
from toolbridge.model.errors import MALFORMED_REPLY, Code, Failure
from toolbridge.model.events import End, Event
from toolbridge.model.json import Json, Malformed, dumps, loads
from toolbridge.model.profile import Target
from toolbridge.protocols.errors import excerpt, upstream_failure
from toolbridge.protocols.framing import Body, Framing
from toolbridge.rules.pipeline import Pipeline


class Upstream:
    def __init__(self, incoming: Incoming, report: Report, out: list[Command]) -> None:
        self.call: int | None = None  # the number of the call in flight
        self.headers: Headers = {}  # of the last reply, for the client
        self._incoming = incoming
        self._report = report
        self._out = out

    def ask(self, translation: Translation) -> Steps[Head]:
        protocol, native = translation.protocol, translation.request.native
        extra = {} if native else protocol.headers_for(translation.body)
        return self._open(translation.target, protocol.path, translation.body, native, extra)

    def listen(
        self, translation: Translation, head: Head, take: Callable[[Event], None], flush: Callable[[], None]
    ) -> Steps[End]:
        """Pass each event of the reply to `take`, and call `flush` after each read."""
        framing = Framing(head.headers, translation.protocol.unfold)
        reader = translation.protocol.reader(translation.request)
        reader.relaying, reader.amending = translation.plan.relay, translation.plan.holds_searches
        pipeline = Pipeline(translation.plan.stages, take)
        with MALFORMED_REPLY:
            while True:
                data = yield
                try:
                    if isinstance(data, bytes):
                        reader.feed(framing.feed(data))
                    else:
                        reader.feed(framing.close(), last=True)
                except (Failure, Malformed):
                    # What came before the failure counts, however the bytes were split. It may even end the reply.
                    if not (end := pipeline.run(reader.take())):
                        raise
                else:
                    end = pipeline.run(reader.take())
                if end:
                    self.drop(cancel=end.early)
                    return end
                flush()

    def fetch(self, target: Target, path: str, body: Json, native: bool) -> Steps[Json]:
        """A request whose reply is one JSON object."""
        data = yield from self._whole((yield from self._open(target, path, body, native, {})))
        with MALFORMED_REPLY:
            reply = loads(data)
            if not isinstance(reply, dict):
                raise Malformed("the body must be a JSON object")
        return reply

    def drop(self, cancel: bool) -> None:
        if self.call is not None:
            self._out.append(DropUpstream(self.call, cancel))
            self.call = None

    @contextmanager
    def answering(self, target: Target, native: bool) -> Iterator[None]:
        """A failure in here is `target`'s, and ends any request to it."""
        try:
            yield
        except Failure as failure:
            self.drop(cancel=True)
            if failure.upstream is None:
                failure.upstream, failure.foreign = target.upstream, not native
                if failure.reported and (hint := target.profile.hints.get(failure.status)):
                    failure.message, failure.raw = f"{failure.message} (toolbridge: {hint})", None
                failure.raw = failure.raw if native else None
            raise

    def _open(self, target: Target, path: str, body: Json, native: bool, extra: Headers) -> Steps[Head]:
        incoming, profile = self._incoming, target.profile
        url = headers.url_for(incoming, profile, path, native)
        sent = headers.for_upstream(incoming, profile, native, bool(body.get("stream"))) | extra
        clients_own = headers.clients_own(incoming, profile)
        order = SendUpstream(len(self._report.calls), profile, "POST", url, sent, dumps(body), clients_own)
        head = yield from self._send(order, target)
        if head.status == 401 and uses_login(profile):
            self.drop(cancel=True)
            head = yield from self._send(replace(order, call=len(self._report.calls), renew=True), target)
        self.headers = headers.for_client(head.headers, native)
        if not 200 <= head.status < 300:
            raise (yield from self._failure(head))
        return head

    def _send(self, order: SendUpstream, target: Target) -> Steps[Head]:
        kept = order.body[:MAX_KEPT] if self._report.keeps_bodies else b""
        call = UpstreamCall(str(target), order.profile.protocol, order.url.partition("?")[0], order.headers, kept)
        call.method = order.method
        self._report.calls.append(call)
        self._out.append(order)
        self.call = order.call
        head = yield
        if isinstance(head, Closed) and head.stale and not order.new_connection:
            self.drop(cancel=True)
            again = replace(order, call=len(self._report.calls), renew=False, new_connection=True)
            return (yield from self._send(again, target))
        if not isinstance(head, Head):
            reason = head.reason if isinstance(head, Closed) else "it sent no headers"
            raise Failure(Code.upstream_unreachable, f"no reply from {call.url}: {reason}")
        call.status, call.reply_headers = head.status, head.headers if self._report.keeps_bodies else {}
        return head

    def _whole(self, head: Head) -> Steps[bytes]:
        body = Body(head.headers)
        while isinstance(data := (yield), bytes):
            body.add(data)
        self.drop(cancel=False)
        with MALFORMED_REPLY:
            return body.decoded()

    def _failure(self, head: Head) -> Steps[Failure]:
        if not 300 <= head.status < 600:
            return Failure(Code.bad_reply, f"it answered with the status {head.status}. Check base_url.")
        if head.status < 400:
            where = excerpt(head.headers.get("location", "").partition("?")[0].encode(errors="replace"))
            problem = f'it answered {head.status}, a redirect to "{where}", which is never followed with a key.'
            return Failure(Code.redirect, f"{problem} Set base_url to the final address.")
        try:
            data = yield from self._whole(head)
        except Failure:
            data = b""  # the status alone says enough
        try:
            failure = upstream_failure(loads(data), head.status)
        except ValueError:
            failure = upstream_failure(excerpt(data), head.status)
        if head.status == 404 and not failure.raw:  # not the API's own word, so probably not the API's path
            failure.message += f" (toolbridge: from {self._report.calls[-1].url}. Check base_url and profile.)"
        failure.headers |= self.headers
        return failure
