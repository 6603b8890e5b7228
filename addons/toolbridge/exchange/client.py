"""The client's side of an exchange. Nothing is sent until there is content, so an early failure is an HTTP error."""

from collections.abc import Callable

from toolbridge.exchange.commands import Command, Headers, Respond, SendClient
from toolbridge.exchange.report import Report, notice_list, plain
from toolbridge.model.errors import Code, Failure
from toolbridge.model.json import Json, dumps, loads
from toolbridge.protocols import sse
from toolbridge.protocols.protocol import Protocol
from toolbridge.protocols.writing import ReplyWriter

_STREAM = {"content-type": "text/event-stream; charset=utf-8", "cache-control": "no-cache"}


class Client:
    def __init__(self, protocol: Protocol, report: Report, out: list[Command], redact: Callable[[str], str]) -> None:
        self.protocol = protocol
        self.streaming = False
        self.committed = False  # it has had a byte
        self.headers: Headers = {}  # passed back from the upstream
        self.writer: ReplyWriter | None = None
        self._fold = protocol.fold()
        self._report = report
        self._out = out
        self._redact = redact

    def begin(self, writer: ReplyWriter | None) -> None:
        """Start a reply. A fallback starts over, and what the last upstream left is forgotten."""
        self.writer, self._fold, self.headers = writer, self.protocol.fold(), {}

    def flush(self, last: bool = False) -> None:
        frames = self.writer.take() if self.writer else []
        if not self.streaming:
            for frame in frames:
                self._fold.add(frame)
        elif frames or last:
            data = sse.encode(frames)
            if not self.committed:
                self._respond(200, _STREAM, None)
            self._out.append(SendClient(data, last))

    def finish(self) -> Json | None:
        """End a stream, or return the reply that a JSON client is to get."""
        self.flush(last=True)
        return None if self.streaming else self._fold.result()

    def keep_alive(self) -> None:
        if self.writer and self.streaming:
            self.writer.keep_alive()
            self.flush()

    def reply(self, body: Json, status: int = 200) -> None:
        self._respond(status, {"content-type": "application/json"}, dumps(body))

    def fail(self, failure: Failure) -> None:
        failure.message = self._redact(failure.message)
        failure.kind = failure.kind and self._redact(failure.kind)
        failure.raw = failure.raw and loads(self._redact(dumps(failure.raw).decode()).encode())
        report = self._report
        report.error, report.message = failure.code.name, str(failure)
        report.refused = failure.code.status < 500 and not failure.reported

        if self.committed and self.writer:
            self.writer.take()  # whatever is left was being written as things went wrong
            self.writer.fail(failure)
            self.flush(last=True)
            return
        status, body = self.protocol.write_error(failure)
        self.headers = failure.headers | {"x-toolbridge-error": failure.code.name}
        retried = failure.transient or failure.status in (408, 409)
        if not retried and (failure.foreign or failure.code is not Code.upstream_error):
            self.headers["x-should-retry"] = "false"
        self.reply(body, status)

    def _respond(self, status: int, headers: Headers, body: bytes | None) -> None:
        report = self._report
        headers = {name: self._redact(value) for name, value in self.headers.items()} | headers
        if report.upstream:
            headers["x-toolbridge-upstream"] = plain(report.upstream[:200]).strip()
        if report.notices:
            headers["x-toolbridge-notices"] = notice_list(report.notices)
        self.committed = True
        self._out.append(Respond(status, headers, body))
