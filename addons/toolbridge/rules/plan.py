"""All the rules, in their order: first over the request, then as the stages that its reply passes through."""

from dataclasses import dataclass

from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import Stage
from toolbridge.model.json import Json
from toolbridge.model.parts import MARK, Opaque
from toolbridge.model.profile import Profile, Target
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

_RESHAPING = ("n", "logprobs", "top_logprobs", "audio", "functions", "background", "mcp_servers")


@dataclass(slots=True)
class Plan:
    names: Names
    restore: Restore
    stages: list[Stage]
    relay: bool  # the upstream's own frames can go to the client
    delegated: WebSearch | None  # the search that the bridge runs for the model
    holds_searches: bool  # one that names no page reaches the client only at the end


def plan(request: Request, target: Target, searcher: Target | None = None, unwatched: bool = False) -> Plan:
    """Make `request` ready to be written for `target`. `unwatched` says that nobody reads a search-only reply live."""
    profile = target.profile
    summarising = request.compact and not compaction.is_the_upstreams(request, target)
    unwatched = unwatched and is_search_only(request)
    if summarising:
        # The tools stay, for the cache, except on Chat, where many servers would let the model call one.
        request.choice, request.format = Choice("none", allowed=[] if profile.protocol == "chat" else None), None

    if f"_{MARK}_" in str((request.raw or {}).get("previous_response_id")):
        problem = "`previous_response_id` names a reply that the bridge rewrote, and the upstream does not have."
        raise Failure(Code.unsupported_field, f"{problem} Send the whole history in `input`.")

    delegated = plan_search(request, target, searcher if summarising or not request.compact else None)
    replay(request, target, search_function=delegated is not None)
    names = map_tools(request, profile)
    encrypted = fit_schemas(request, profile)
    restore = Restore(request, names, ClientIds(request, fit_ids(request, profile)), encrypted)
    fit_settings(request, profile)
    stops = _stops_to_enforce(request, profile)
    relay = request.native and not (delegated or summarising or stops)
    if request.raw and not (relay or summarising):
        _check_rewritable(request.raw, request, "`search` on this route" if delegated else "`stop`")

    holds_searches = request.client == "messages" and request.search is not None and not (relay or summarising)
    stages: list[Stage] = []
    if (search := request.search) and profile.protocol == "responses":
        if search.max_uses and request.client != "bridge":  # cutting its own search would lose the findings
            stages.append(Budget(search.max_uses))  # also behind `max_tool_calls`, which gateways may ignore
            request.stream |= not relay  # only a stream can be ended early
        if search.blocked_domains:
            stages.append(BlockList(search.blocked_domains))
    if summarising:
        stages.append(compaction.Summarise(target))
    elif not relay:
        stages.append(restore)
        if holds_searches:
            stages.append(AwaitCitations(always=unwatched))
        if not request.native or request.client == "chat":  # Chat has no field of its own that always comes back
            stages.append(Seal(target))
        stages.append(InOrder())
    if stops:
        stages.append(StopSequences(stops))
    request.stream |= profile.always_stream
    return Plan(names, restore, stages, relay, delegated, holds_searches)


def _stops_to_enforce(request: Request, profile: Profile) -> list[str]:
    """Those that the upstream cannot take are withheld. Across protocols the bridge also watches for the rest."""
    stops = request.stop
    too_many = profile.max_stop_sequences is not None and len(stops) > profile.max_stop_sequences
    blank = not request.native and profile.protocol == "messages" and not all(map(str.strip, stops))
    if too_many or blank:
        request.stop, request.stream = [], True
    return stops if too_many or not request.native else []


def _check_rewritable(body: Json, request: Request, cause: str) -> None:
    """A same-protocol reply that the bridge must rewrite keeps only what a translated one would."""
    problem = f"with {cause} the bridge rewrites the reply, which would lose the output of"
    for tool in request.tools:
        if isinstance(tool, Opaque):
            raise Failure(Code.unsupported_tool, f"{problem} `{tool.raw.get('type')}`. Use one or the other.")
    for key in _RESHAPING:
        if body.get(key) and (key != "n" or body[key] != 1):
            raise Failure(Code.unsupported_field, f"{problem} `{key}`. Use one or the other.")
