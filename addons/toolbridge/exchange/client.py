"""The reply to the client. Nothing is sent until there is content, so that an early failure is an HTTP error."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from toolbridge.exchange.commands import Command, Headers, Respond, SendClient
from toolbridge.exchange.report import Report, notice_list, plain
from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import End, Event
from toolbridge.model.json import Json, dumps, loads
from toolbridge.model.limits import USUAL_RETRY_AFTER
from toolbridge.protocols.base.interface import Fold, WireProtocol
from toolbridge.protocols.base.writing import ReplyWriter

_STREAM_HEADERS = {"content-type": "text/event-stream; charset=utf-8", "cache-control": "no-cache"}
_RETRIED_ANYWAY = (408, 409)  # statuses that the official SDKs retry


@dataclass(slots=True)
class _Answer:
    """A model's answer, while it is being written."""

    writer: ReplyWriter
    fold: Fold | None  # for a client that wants JSON
    headers: Headers  # passed back from the upstream


class ClientReply:
    """Turns an answer's events, a whole reply or a failure into the commands that send it to the client."""

    def __init__(
        self, protocol: WireProtocol, report: Report, out: list[Command], redact: Callable[[str], str]
    ) -> None:
        self.protocol = protocol
        self.committed = False  # the client has had a byte
        self._answer: _Answer | None = None
        self._joiner = protocol.joiner()
        self._report = report
        self._out = out
        self.redact = redact

    # A model's answer

    def begin(self, writer: ReplyWriter, streaming: bool) -> None:
        """Write the answer with `writer` from here on. If keep-alives have begun a stream, it continues that."""
        if self.committed:
            self._joiner.expect_new_stream()
        self._answer = _Answer(writer, None if streaming else self.protocol.fold(), {})

    def start_over(self) -> bool:
        """Get ready for another attempt. False if the client already has content from the last one.

        A stream that only keep-alives have begun goes on. The last writer keeps it alive until the next one begins.
        """
        if not self.committed:
            self._answer = None
            return True
        self.flush()
        return not self._joiner.has_content

    def pass_back(self, headers: Headers) -> None:
        """Give the answer these headers of the upstream's, unless it has begun already."""
        assert self._answer
        self._answer.headers = headers

    def write(self, event: Event) -> None:
        assert self._answer
        self._answer.writer.write(event)

    def flush(self, last: bool = False, pause: float = 0) -> None:
        """Send what has been written, or fold it for a client that wants JSON."""
        answer = self._answer
        assert answer
        frames = answer.writer.take()
        if answer.fold:
            for frame in frames:
                answer.fold.add(frame)
        elif frames or last:
            data = self.protocol.encode(self._joiner.pass_on(frames))
            if not self.committed:
                self._respond(200, answer.headers, _STREAM_HEADERS, None)
            self._out.append(SendClient(data, last, pause))

    def finish(self, end: End, reshape: Callable[[Json], Json] | None = None) -> None:
        """End the answer. `reshape` makes the JSON reply of an endpoint that has a shape of its own."""
        answer = self._answer
        assert answer
        answer.writer.write(end)
        self.flush(last=True)
        if answer.fold:
            body = answer.fold.result()
            self.reply(reshape(body) if reshape else body, answer.headers)

    def keep_alive(self) -> None:
        if self._answer and not self._answer.fold:
            self._answer.writer.keep_alive()
            self.flush()

    # Whole replies

    def reply(self, body: Json, headers: Headers | None = None, status: int = 200) -> None:
        self._respond(status, headers or {}, {"content-type": "application/json"}, dumps(body))

    def fail(self, failure: Failure) -> None:
        """Tell the client of a failure: as an HTTP error, or as the last event of a stream that has begun."""
        failure = self._redacted(failure)
        report = self._report
        report.error, report.message, report.scope = failure.code.name, str(failure), failure.scope
        report.refused = failure.code.status < 500 and not failure.reported

        if self.committed and self._answer:
            self._answer.writer.take()  # whatever is left was being written as things went wrong
            self._answer.writer.fail(failure)
            can_wait = failure.code is not Code.shutting_down
            self.flush(last=True, pause=self.protocol.pause_before_error if can_wait else 0)
            return
        status, body = self.protocol.write_error(failure)
        headers = failure.headers | _retry_headers(failure) | {"x-toolbridge-error": failure.code.name}
        self.reply(body, headers, status)

    def _redacted(self, failure: Failure) -> Failure:
        """A copy of a failure with no key in it. Upstreams repeat a wrong key in their errors."""
        return replace(
            failure,
            message=self.redact(failure.message),
            kind=failure.kind and self.redact(failure.kind),
            upstream_body=failure.upstream_body and loads(self.redact(dumps(failure.upstream_body).decode()).encode()),
        )

    def _respond(self, status: int, passed_back: Headers, ours: Headers, body: bytes | None) -> None:
        report = self._report
        headers = {name: self.redact(value) for name, value in passed_back.items()} | ours
        if report.upstream:
            headers["x-toolbridge-upstream"] = plain(report.upstream[:200]).strip()
        if report.notices:
            headers["x-toolbridge-notices"] = notice_list(report.notices)
        self.committed = True
        self._out.append(Respond(status, headers, body))


def _retry_headers(failure: Failure) -> Headers:
    """The headers that tell a client whether and when to ask again, where the upstream's own do not."""
    headers = {}
    is_upstreams_own = failure.code is Code.upstream_error and not failure.foreign
    if failure.lasting or not (failure.transient or failure.status in _RETRIED_ANYWAY or is_upstreams_own):
        headers["x-should-retry"] = "false"
    delay = failure.retry_after
    if delay is None and failure.status == 429 and failure.transient:
        delay = USUAL_RETRY_AFTER  # Codex gives up at once on a 429 that names no delay
    if delay is not None and "retry-after" not in failure.headers:
        headers["retry-after"] = str(math.ceil(delay))
    return headers
