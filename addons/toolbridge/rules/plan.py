"""All the rules, in their order: first over the request, then as the stages that its reply passes through."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import Stage
from toolbridge.model.parts import MARK
from toolbridge.model.request import Request
from toolbridge.model.tools import WEB_SEARCH, Choice, HostedTool, ToolName
from toolbridge.model.traits import Feature
from toolbridge.profile import Profile, Target
from toolbridge.rules.checks.output_format import fit_format
from toolbridge.rules.checks.output_limit import OutputLimit
from toolbridge.rules.checks.parallel_calls import OneCall
from toolbridge.rules.checks.search_limit import SearchCount, SearchLimit
from toolbridge.rules.checks.sources import source_check
from toolbridge.rules.checks.stop_sequences import StopSequences, can_send_stops
from toolbridge.rules.checks.strict_arguments import StrictTools
from toolbridge.rules.checks.tool_choice import ChoiceCheck
from toolbridge.rules.crossing import cross, replace_extensions
from toolbridge.rules.history.compaction import Summarise, ask_for_summary, wants_summary
from toolbridge.rules.history.replay import replay
from toolbridge.rules.history.seal import Seal
from toolbridge.rules.history.well_formed import make_well_formed
from toolbridge.rules.mending import Mending
from toolbridge.rules.mending.record import Mend
from toolbridge.rules.order import InOrder
from toolbridge.rules.prefill import ask_to_continue
from toolbridge.rules.schemas import fit_schemas
from toolbridge.rules.search.ability import SearchTarget
from toolbridge.rules.search.citations import AwaitCitations
from toolbridge.rules.search.hosted import fit_search
from toolbridge.rules.settings import fit_effort, fit_output_limit
from toolbridge.rules.tools.choice import fit_choice
from toolbridge.rules.tools.count import check_tool_count
from toolbridge.rules.tools.ids import ClientIds, fit_ids
from toolbridge.rules.tools.loading import load_tools
from toolbridge.rules.tools.names import Names
from toolbridge.rules.tools.renaming import choose_names, rename
from toolbridge.rules.tools.restore import CallRestorer, Restore, droppable_arguments


@dataclass(frozen=True, slots=True)
class Situation:
    """What the rules need to know beside the request and its target."""

    searches: SearchCount = field(default_factory=SearchCount)
    bridge_tools: Collection[ToolName] = ()  # those among the request's tools that the bridge itself runs
    route_searchers: Sequence[SearchTarget] = ()
    unwatched: bool = False  # nobody reads the reply before its end
    no_more_calls: bool = False  # the model keeps asking for searches that it is denied
    for_bridge: bool = False  # the bridge itself asks, and reads the reply
    may_say_nothing: bool = False  # an empty reply is a normal end, and is not asked for again


@dataclass(frozen=True, slots=True)
class ReplyPlan:
    """How to get and handle the reply to a request that the rules have made ready."""

    names: Names
    restorer: CallRestorer
    stages: list[Stage]
    relay: bool  # the upstream's own frames can go to the client
    stream: bool  # the upstream is asked for a stream
    awaits_citations: bool  # a search that names no page reaches the client only at the end
    withheld: bool  # the client gets nothing until the whole reply has passed its checks
    holds_frames: bool  # relayed frames may pile up, so the size of the whole stream is limited
    mends: list[Mend]  # it grows as the reply is read


def apply_rules(request: Request, target: Target, situation: Situation) -> ReplyPlan:
    """Make `request` ready to be written for `target`, and plan its reply. Raises what cannot be honoured."""
    profile = target.profile
    had_turns = bool(request.turns)
    cross(request, profile.traits)
    replace_extensions(request, profile.takes_from_peer)
    _check_continuation(request)
    summarising = wants_summary(request, profile)
    if summarising:
        ask_for_summary(request, profile)

    fit_search(request, target, situation.searches.spent, situation.route_searchers)
    replay(request, target, situation.bridge_tools)
    drop_repeat = ask_to_continue(request, profile)
    mending = Mending(request, profile)
    strict_tools = StrictTools(request)
    restorer, names, choice_check = _fit_tools(request, profile, situation, summarising)
    argument_check = strict_tools.check()
    own_limit = fit_output_limit(request, profile)
    fit_effort(request, profile)
    format_check = fit_format(request, profile)
    make_well_formed(request, profile, had_turns)
    stops, own_stops = request.stop, bool(request.stop) and not can_send_stops(request, profile)
    if own_stops:
        request.stop = []
    one_call = request.parallel is False and not (request.native and profile.sends(Feature.NO_PARALLEL_CALLS))

    # The checks see the reply as the upstream sent it. The finishing stages see it as the client will.
    sources = source_check(request.search, profile)
    needs_answer = not (summarising or situation.for_bridge or situation.may_say_nothing)
    checks = _present(
        OutputLimit(own_limit) if own_limit else None,
        _search_limit(request, profile, situation),
        sources,
        mending.mender(names),
        choice_check,
        mending.silence_check() if needs_answer else None,
    )
    finishing = _present(
        OneCall(request) if one_call else None,
        argument_check,
        StopSequences(stops) if own_stops or (stops and not request.native) else None,
        format_check,
        drop_repeat,
    )

    rewritten = summarising or situation.bridge_tools or any(stage.rewrites for stage in (*checks, *finishing))
    relay = request.native and not rewritten
    if not relay:
        checks = [*mending.stages_when_off(), *checks]
    awaits_citations = not (relay or summarising) and _needs_titles(request, situation)
    if relay:
        stages = [*checks, *finishing]
    elif summarising:
        stages = [*checks, Summarise(target)]
    else:
        _check_rewritable(request, situation)
        translating = _present(
            Restore(restorer),
            AwaitCitations(always=situation.unwatched) if awaits_citations else None,
            None if request.native and request.client.returns_reasoning else Seal(target),
            InOrder(),
        )
        stages = [*checks, *translating, *finishing]

    ends_early = bool(own_limit) or own_stops or (not relay and _cuts_searches(request, profile, situation))
    stream = request.stream or ends_early or profile.server.always_stream  # only a stream can be ended early
    may_be_asked_again = not request.stream and any([choice_check, format_check, argument_check])
    hides_errors = situation.unwatched and sources is not None  # Claude Code takes one after a block for success
    withheld = may_be_asked_again or hides_errors
    holds_frames = relay and (withheld or choice_check is not None)
    return ReplyPlan(names, restorer, stages, relay, stream, awaits_citations, withheld, holds_frames, mending.mends)


def _present(*stages: Stage | None) -> list[Stage]:
    return [stage for stage in stages if stage is not None]


def _fit_tools(
    request: Request, profile: Profile, situation: Situation, summarising: bool
) -> tuple[CallRestorer, Names, ChoiceCheck | None]:
    """Declare the tools as the upstream takes them. Returns what undoes that, and the check on `tool_choice`."""
    asked = request.choice or Choice()
    declared = [tool.name for tool in request.client_tools()]
    needs_call = _needs_call(request, asked, declared)
    droppable = droppable_arguments(request, profile.tools)
    if situation.no_more_calls:
        request.choice = Choice("none")

    names = choose_names(request, profile)
    load_tools(request, profile.takes_from_peer, names)
    loosened = fit_choice(request, profile, names, declared)
    check_tool_count(request, profile)
    rename(request, profile, names)
    unencrypted = fit_schemas(request, profile)
    ids = ClientIds(request, fit_ids(request, profile.tools))
    restorer = CallRestorer(request, names, ids, unencrypted, droppable)

    restricts = asked.mode != "auto" or asked.allowed is not None
    is_trusted = request.native and not (loosened or summarising or situation.bridge_tools)
    return restorer, names, ChoiceCheck(asked, names, needs_call) if restricts and not is_trusted else None


def _needs_call(request: Request, choice: Choice, declared: list[ToolName]) -> bool:
    """Whether a reply with no call breaks `choice`.

    Not if search is all that may be called: an answer with no search behind it says so instead. Nor beside other hosted
    tools, whose use the bridge cannot see.
    """
    if choice.mode != "required" or any(isinstance(tool, HostedTool) for tool in request.tools):
        return False
    return any(choice.permits(tool) for tool in declared if tool != WEB_SEARCH)


def _search_limit(request: Request, profile: Profile, situation: Situation) -> SearchLimit | None:
    """The stage that counts hosted searches. Gateways may ignore a limit that was sent."""
    if request.search is None or profile.traits.search is None or situation.for_bridge:
        return None  # cutting the bridge's own search short would lose its findings
    return SearchLimit(situation.searches, request.search.max_uses, profile.traits.search.fails_extra_uses)


def _cuts_searches(request: Request, profile: Profile, situation: Situation) -> bool:
    """Whether ending the reply early may be all that keeps the upstream to `max_uses`."""
    if request.search is None or not request.search.max_uses or situation.for_bridge:
        return False
    return profile.traits.search is not None and not profile.traits.search.fails_extra_uses


def _needs_titles(request: Request, situation: Situation) -> bool:
    client = request.client.search
    return request.search is not None and client is not None and client.needs_titles and not situation.for_bridge


def _check_continuation(request: Request) -> None:
    if request.continues and f"_{MARK}_" in request.continues:
        problem = "`previous_response_id` names a reply that the bridge rewrote, and the upstream does not have."
        raise Failure(Code.unsupported_field, f"{problem} Send the whole history in `input`.")


def _check_rewritable(request: Request, situation: Situation) -> None:
    """Refuse what would be lost between two peers: a reply that is written afresh keeps only what is translated."""
    if not request.native:
        return
    cause = "`mend`, or a `stop`, limit or schema that cannot be sent,"
    if situation.bridge_tools:
        cause = "`search` on this route"
    problem = f"with {cause} the bridge rewrites the reply, which would lose the output of"
    for tool in request.tools:
        if isinstance(tool, HostedTool):
            raise Failure(Code.unsupported_tool, f"{problem} `{tool.type}`. Use one or the other.")
    if request.needs_relay:
        raise Failure(Code.unsupported_field, f"{problem} `{request.needs_relay[0]}`. Use one or the other.")
