"""One request, made ready for one target."""

from dataclasses import dataclass
from functools import cache

from toolbridge.config.upstreams import Upstream
from toolbridge.model.errors import MALFORMED_REQUEST
from toolbridge.model.json import Json
from toolbridge.model.profile import Profile, ProtocolName, Target
from toolbridge.model.request import Request
from toolbridge.protocols import PROTOCOLS
from toolbridge.protocols.protocol import Protocol
from toolbridge.rules.history import replay
from toolbridge.rules.limits import fit_body
from toolbridge.rules.plan import Plan, plan


@dataclass(slots=True)
class Translation:
    request: Request
    target: Target
    plan: Plan
    body: Json

    @property
    def protocol(self) -> Protocol:
        return PROTOCOLS[self.request.upstream]


def translate(request: Request, target: Target, searcher: Target | None = None, unwatched: bool = False) -> Translation:
    with MALFORMED_REQUEST:
        planned = plan(request, target, searcher, unwatched)
        body = PROTOCOLS[request.upstream].write_request(request, target)
    return Translation(request, target, planned, fit_body(body, request, target.profile))


def without_envelopes(body: Json, protocol: Protocol, model: str) -> Json:
    """A request as its own vendor can take it: without the envelopes, ids and search blocks that the bridge made."""
    target = Target("", model, _vendor(protocol.name))
    with MALFORMED_REQUEST:
        request = protocol.read_request(body, protocol.name)
        replay(request, target)
        return protocol.write_request(request, target)


@cache
def _vendor(protocol: ProtocolName) -> Profile:
    return Upstream("", {"profile": protocol, "base_url": "https://unused.invalid", "compaction": True}).profile("", {})
