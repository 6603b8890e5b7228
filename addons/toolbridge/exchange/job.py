from dataclasses import dataclass

from toolbridge.config.routing import Destination
from toolbridge.exchange.client import Client
from toolbridge.exchange.commands import Incoming
from toolbridge.exchange.report import Report
from toolbridge.exchange.translation import Translation
from toolbridge.exchange.upstream import Upstream
from toolbridge.model.errors import MALFORMED_REQUEST
from toolbridge.model.json import Json, loads
from toolbridge.model.profile import ProtocolName
from toolbridge.model.request import Request


@dataclass(slots=True)
class Job:
    """A request that has a route, and the two sides that its endpoint works with."""

    incoming: Incoming
    destination: Destination
    client: Client
    upstream: Upstream
    report: Report
    data: bytes  # the body, decoded
    parsed: Json | None
    keys: list[str]  # of the body, as it came
    searches: int = 0  # that the bridge has run. A fallback does not get `max_uses` afresh.

    def body(self) -> Json:
        """A copy of the body that is the caller's to change. The first one is the parse that routing needed anyway."""
        body, self.parsed = self.parsed, None
        return loads(self.data) if body is None else body

    def read(self, upstream: ProtocolName) -> Request:
        with MALFORMED_REQUEST:
            return self.client.protocol.read_request(self.body(), upstream)

    def peek(self) -> Request:
        """The request as its own protocol sees it, to look at only. Nothing is refused."""
        self.parsed = self.body()
        with MALFORMED_REQUEST:
            return self.client.protocol.read_request(self.parsed, self.client.protocol.name)

    def note(self, translation: Translation) -> None:
        self.report.notices |= translation.request.notices
        changed = translation.plan.names.changed
        self.report.names = {
            str(tool): f"function {wire}" if tool.name == wire.name and not tool.namespace else str(wire)
            for tool, wire in changed.items()
            if tool.kind != "web_search"
        }
