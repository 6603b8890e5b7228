"""A request that has found its route: its body, what it has spent, and all that is needed to serve it."""

from dataclasses import dataclass, field

from toolbridge.config.credentials import Keyring
from toolbridge.config.routing import Destination
from toolbridge.exchange.calls.upstream import UpstreamCalls
from toolbridge.exchange.client import ClientReply
from toolbridge.exchange.commands import Incoming
from toolbridge.exchange.memory import Clock, Memory
from toolbridge.exchange.outgoing import OutgoingRequest
from toolbridge.exchange.report import Report
from toolbridge.model.errors import MALFORMED_REQUEST, Failure
from toolbridge.model.events import Usage
from toolbridge.model.json import Json
from toolbridge.model.limits import MAX_RETRIES
from toolbridge.model.request import Request
from toolbridge.model.tools import ToolName
from toolbridge.protocols.base.interface import Endpoint
from toolbridge.rules.checks.search_limit import SearchCount

_LONGEST_RECORDED = 400  # characters


class ClientRequest:
    """The body of a client's request, from which each attempt and round takes a reading of its own."""

    def __init__(self, body: Json, endpoint: Endpoint) -> None:
        self.body = body
        self._endpoint = endpoint
        self._unused: Request | None = None

    def peek(self) -> Request:
        """A reading to look at only. The next `take` gets the same one, so a usual request is read just once."""
        if self._unused is None:
            with MALFORMED_REQUEST:
                self._unused = self._endpoint.protocol.read_request(self.body, self._endpoint)
        return self._unused

    def take(self) -> Request:
        """A reading that is the caller's to change."""
        request, self._unused = self.peek(), None
        return request


@dataclass(slots=True)
class Spending:
    """What one request has used up, over all its attempts. A retry or a fallback gets none of it afresh."""

    searches: SearchCount = field(default_factory=SearchCount)
    usage: Usage = field(default_factory=Usage)
    fetches: int = 0
    retries: int = 0

    def spend_retry(self) -> bool:
        """Take one from the small budget that all reasons to ask again share. False if it is empty."""
        if self.retries >= MAX_RETRIES:
            return False
        self.retries += 1
        return True


@dataclass(frozen=True, slots=True)
class RoutedRequest:
    """A request that has a route, and all that is needed to serve it."""

    incoming: Incoming
    request: ClientRequest
    destination: Destination
    client: ClientReply
    upstream: UpstreamCalls
    report: Report
    keyring: Keyring
    memory: Memory
    clock: Clock
    spending: Spending = field(default_factory=Spending)

    @property
    def now(self) -> float:
        return self.clock.now

    def for_report(self, text: str) -> str:
        """A query or a URL that the model wrote, with no key in it and short enough to keep."""
        return self.client.redact(text)[:_LONGEST_RECORDED]

    def note_failure(self, provider: str, key: str | None, failure: Failure, adjustment: Json | None = None) -> None:
        """Report an attempt that failed and that another follows. `adjustment` is what that one changes."""
        message = self.client.redact(failure.message)
        outcome = {"status": failure.status, "code": failure.code.name, "message": message}
        self.report.failed_attempts.append({"target": provider, "key": key, **outcome, "adjustment": adjustment})

    def note(self, outgoing: OutgoingRequest) -> None:
        """Report what the rules did to the request."""
        self.report.notices |= outgoing.request.notices
        changed = outgoing.plan.names.changed
        self.report.names = {str(tool): _wire_label(tool, wire) for tool, wire in changed.items() if not tool.is_hosted}


def _wire_label(tool: ToolName, wire: ToolName) -> str:
    changed_only_kind = tool.name == wire.name and not tool.namespace
    return f"function {wire}" if changed_only_kind else str(wire)
