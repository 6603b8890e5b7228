"""Making a request ready for one attempt: the rules, then the upstream protocol's writer, then the profile's edits."""

from dataclasses import dataclass
from functools import partial

from toolbridge.config.upstreams import vendor_profile
from toolbridge.exchange.retrying.attempts import Attempt
from toolbridge.model.errors import MALFORMED_REQUEST
from toolbridge.model.json import Json
from toolbridge.model.request import Request
from toolbridge.profile import Target
from toolbridge.protocols import PROTOCOLS
from toolbridge.protocols.base.interface import WireProtocol
from toolbridge.rules.history.replay import replay
from toolbridge.rules.plan import ReplyPlan, Situation, apply_rules
from toolbridge.rules.settings.body import edit_body
from toolbridge.rules.settings.window import leave_room_for_prompt


@dataclass(frozen=True, slots=True)
class OutgoingRequest:
    """A request as one upstream is to get it, with the plan for its reply."""

    attempt: Attempt
    protocol: WireProtocol
    request: Request
    body: Json
    plan: ReplyPlan


def prepare(request: Request, attempt: Attempt, situation: Situation) -> OutgoingRequest:
    """Apply the rules to `request`, which changes it, and write its body for the attempt's upstream."""
    target = attempt.target
    protocol = PROTOCOLS[target.profile.protocol]
    with MALFORMED_REQUEST:  # the envelopes in the history are read only now
        plan = apply_rules(request, target, situation)
        body = protocol.write_request(request, target, plan.stream)
        if leave_room_for_prompt(body, request, target.profile):
            body = protocol.write_request(request, target, plan.stream)
    body = protocol.edit_body(body, partial(edit_body, request=request, profile=target.profile))
    return OutgoingRequest(attempt, protocol, request, body, plan)


def without_envelopes(request: Request, model: str) -> Json:
    """A request as its own vendor can take it: without the envelopes, ids and search blocks that the bridge made."""
    target = Target("", model, vendor_profile(request.client.name))
    with MALFORMED_REQUEST:
        replay(request, target)
        return PROTOCOLS[request.client.name].write_request(request, target, request.stream)
