"""All the rules, in their order: first over the request, then as the stages that its reply passes through."""

from dataclasses import dataclass

from toolbridge.model.events import Stage
from toolbridge.model.profile import Target
from toolbridge.model.request import Request
from toolbridge.model.tools import Choice, WebSearch
from toolbridge.rules import compaction
from toolbridge.rules.history import Seal, replay
from toolbridge.rules.ids import ClientIds, fit_ids
from toolbridge.rules.limits import fit_settings
from toolbridge.rules.names import Names
from toolbridge.rules.order import InOrder
from toolbridge.rules.restore import Restore
from toolbridge.rules.schemas import fit_schemas
from toolbridge.rules.search import is_search_only, plan_search
from toolbridge.rules.search_reply import AwaitCitations, BlockList, Budget
from toolbridge.rules.stop_sequences import StopSequences
from toolbridge.rules.tools import map_tools


@dataclass(slots=True)
class Plan:
    names: Names
    restore: Restore
    stages: list[Stage]
    relay: bool  # the upstream's own frames can go to the client
    delegated: WebSearch | None  # the search that the bridge runs for the model


def plan(request: Request, target: Target, searcher: Target | None = None, unwatched: bool = False) -> Plan:
    """Make `request` ready to be written for `target`. `unwatched` says that nobody reads a search-only reply live."""
    profile = target.profile
    summarising = request.compact and not compaction.is_the_upstreams(request, target)
    unwatched = unwatched and is_search_only(request)

    delegated = plan_search(request, target, searcher if summarising or not request.compact else None)
    replay(request, target, search_function=delegated is not None)
    if summarising:
        request.choice, request.format = Choice("none"), None
    names = map_tools(request, profile)
    encrypted = fit_schemas(request, profile)
    restore = Restore(request, names, ClientIds(request, fit_ids(request, profile)), encrypted)
    fit_settings(request, profile)
    relay = request.native and not delegated and not summarising

    stages: list[Stage] = []
    cuts = False  # the bridge may have to end the reply early, which takes a stream
    if (search := request.search) and profile.protocol == "responses":
        if search.max_uses:
            stages.append(Budget(search.max_uses))  # also behind `max_tool_calls`, which gateways may ignore
            cuts = not relay
        if search.blocked_domains:
            stages.append(BlockList(search.blocked_domains))
    if summarising:
        stages.append(compaction.Summarise(target))
    elif not relay:
        stages.append(restore)
        if request.client == "messages" and request.search:
            stages.append(AwaitCitations(always=unwatched))
        if not request.native:
            stages.append(Seal(target))
        stages.append(InOrder())
    if request.stop and not request.native:
        stages.append(StopSequences(request.stop))
        too_many = profile.max_stop_sequences is not None and len(request.stop) > profile.max_stop_sequences
        if too_many or (profile.protocol == "messages" and not all(map(str.strip, request.stop))):
            request.stop, cuts = [], True
    request.stream |= profile.always_stream or cuts
    return Plan(names, restore, stages, relay, delegated)
