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
from toolbridge.rules.checks.fetches import fetch_check
from toolbridge.rules.checks.output_format import FormatCheck, fit_format
from toolbridge.rules.checks.output_limit import OutputLimit
from toolbridge.rules.checks.parallel_calls import OneCall
from toolbridge.rules.checks.search_limit import SearchCount, SearchLimit
from toolbridge.rules.checks.sources import source_check
from toolbridge.rules.checks.stop_sequences import StopSequences, withhold_stops
from toolbridge.rules.checks.strict_arguments import ArgumentCheck, StrictTools
from toolbridge.rules.checks.summary_room import SummaryRoom
from toolbridge.rules.checks.tool_choice import ChoiceCheck, check_one_answer
from toolbridge.rules.crossing import cross
from toolbridge.rules.extensions import replace_extensions
from toolbridge.rules.history.compaction import Summarise, ask_for_summary, wants_summary
from toolbridge.rules.history.replay import replay
from toolbridge.rules.history.seal import Seal
from toolbridge.rules.history.well_formed import make_well_formed
from toolbridge.rules.mending import Mending
from toolbridge.rules.mending.record import Mend
from toolbridge.rules.mending.sealing import SealInline
from toolbridge.rules.prefill import DropRepeat, Prefill, ask_to_continue
from toolbridge.rules.schemas import fit_schemas
from toolbridge.rules.search.ability import SearchTarget
from toolbridge.rules.search.citations import AwaitCitations
from toolbridge.rules.search.hosted import fit_search
from toolbridge.rules.settings.effort import fit_effort
from toolbridge.rules.settings.output_limit import fit_output_limit
from toolbridge.rules.stages import InOrder
from toolbridge.rules.tools.choice import fit_choice
from toolbridge.rules.tools.count import check_choice_size, check_tool_count
from toolbridge.rules.tools.ids import ClientIds, fit_ids
from toolbridge.rules.tools.loading import load_tools
from toolbridge.rules.tools.names import Names
from toolbridge.rules.tools.renaming import choose_names, rename
from toolbridge.rules.tools.restore import CallRestorer, Restore, droppable_arguments
from toolbridge.rules.tools.withholding import withhold_hosted, withhold_lacking


@dataclass(frozen=True, slots=True)
class Situation:
    """What the rules need to know beside the request and its target."""

    searches: SearchCount = field(default_factory=SearchCount)
    bridge_tools: Collection[ToolName] = ()  # those among the request's tools that the bridge itself runs
    route_searchers: Sequence[SearchTarget] = ()
    is_later_round: bool = False  # its output limit is what the earlier rounds have left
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
    awaits_citations: bool  # a search with no sources is held until the reply ends, so that citations can supply some
    withheld: bool  # the client gets nothing until the whole reply has passed its checks
    holds_frames: bool  # relayed frames may pile up, so the size of the whole stream is limited
    mends: list[Mend]  # it grows as the reply is read


@dataclass(frozen=True, slots=True)
class _Duties:
    """What the rules have left for the reply's stages to undo or to check."""

    summarising: bool  # the reply is to become a compaction
    mending: Mending
    names: Names
    restorer: CallRestorer
    prefill: Prefill | None
    own_limit: int | None  # an output limit that the upstream will not keep to
    own_stops: list[str]  # the stop sequences that were not sent
    requires_call: bool
    choice_check: ChoiceCheck | None
    argument_check: ArgumentCheck | None
    format_check: FormatCheck | None


def apply_rules(request: Request, target: Target, situation: Situation) -> ReplyPlan:
    """Make `request` ready to be written for `target`, and plan its reply. Raises what cannot be honoured."""
    duties = _fit_request(request, target, situation)
    return _plan_reply(request, target, situation, duties)


# The request


def _fit_request(request: Request, target: Target, situation: Situation) -> _Duties:
    profile = target.profile
    had_turns = bool(request.turns)
    check_choice_size(request)
    cross(request, profile.traits)
    replace_extensions(request, profile.takes_from_peer)
    withhold_lacking(request, profile.tools.withheld_tools)
    _check_continuation(request)
    summarising = wants_summary(request, profile)
    if summarising:
        ask_for_summary(request, profile)

    fit_search(request, target, situation.searches.spent, situation.route_searchers)
    replay(request, target, situation.bridge_tools)
    prefill = ask_to_continue(request, profile)

    mending = Mending(request, profile)
    strict_tools = StrictTools(request)
    requires_call = request.requires_call
    is_trusted = request.native and not (summarising or situation.bridge_tools or mending.is_on)
    restorer, names, choice_check = _fit_tools(request, profile, situation, is_trusted)
    argument_check = strict_tools.check()

    own_limit = fit_output_limit(request, profile, is_remainder=situation.is_later_round)
    own_stops = withhold_stops(request, profile, always=prefill is not None)  # the repeated words might hold one
    fit_effort(request, profile)
    format_check = fit_format(
        request, profile, prefill.text if prefill else "", has_rounds=bool(situation.bridge_tools)
    )
    make_well_formed(request, profile, had_turns)
    return _Duties(
        summarising,
        mending,
        names,
        restorer,
        prefill,
        own_limit,
        own_stops,
        requires_call,
        choice_check,
        argument_check,
        format_check,
    )


def _check_continuation(request: Request) -> None:
    if request.continues and f"_{MARK}_" in request.continues:
        problem = "`previous_response_id` names a reply that the bridge rewrote, and the upstream does not have."
        raise Failure(Code.unsupported_field, f"{problem} Send the whole history in `input`.")


def _fit_tools(
    request: Request, profile: Profile, situation: Situation, is_trusted: bool
) -> tuple[CallRestorer, Names, ChoiceCheck | None]:
    """Declare the tools as the upstream takes them. Returns what undoes that, and the check on `tool_choice`.

    With `is_trusted`, a choice that is sent as the client made it is the upstream's own business.
    """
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
    needs_check = restricts and (loosened or not is_trusted)
    if not needs_check:
        return restorer, names, None
    check_one_answer(request)
    return restorer, names, ChoiceCheck(asked, names, needs_call)


def _needs_call(request: Request, choice: Choice, declared: list[ToolName]) -> bool:
    """Whether a reply with no call breaks `choice`.

    Not if search is all that may be called: an answer with no search behind it says so instead. Nor if another hosted
    tool may be, since the bridge cannot see its use.
    """
    hosted = [tool for tool in request.tools if isinstance(tool, HostedTool)]
    if choice.mode != "required" or any(choice.permits_hosted(tool) for tool in hosted):
        return False
    return any(choice.permits(tool) for tool in declared if tool != WEB_SEARCH)


# The reply


def _plan_reply(request: Request, target: Target, situation: Situation, duties: _Duties) -> ReplyPlan:
    profile = target.profile
    sources = source_check(request.search, profile)
    checks = _checks(request, target, situation, duties, sources)
    finishing = _finishing(request, profile, duties)

    rewritten = duties.summarising or situation.bridge_tools or any(stage.rewrites for stage in (*checks, *finishing))
    relay = request.native and not rewritten
    awaits_citations = not (relay or duties.summarising) and _needs_titles(request, situation)
    if relay:
        stages = [*checks, *finishing]
    elif duties.summarising:
        stages = [*duties.mending.stages_when_off(), *checks, SummaryRoom(profile), Summarise(target)]
    else:
        _make_rewritable(request, situation)
        translating = _translating(request, target, situation, duties.restorer, awaits_citations)
        stages = [*duties.mending.stages_when_off(), *checks, *translating, *finishing]

    cuts_searches = not relay and _cuts_searches(request, profile, situation)
    ends_early = bool(duties.own_limit or duties.own_stops) or cuts_searches
    may_be_asked_again = not request.stream and any([duties.choice_check, duties.format_check, duties.argument_check])
    hides_errors = situation.unwatched and sources is not None  # Claude Code takes one after a block for success
    withheld = may_be_asked_again or hides_errors
    return ReplyPlan(
        duties.names,
        duties.restorer,
        stages,
        relay=relay,
        stream=request.stream or ends_early or profile.server.always_stream,  # only a stream can be ended early
        awaits_citations=awaits_citations,
        withheld=withheld,
        holds_frames=relay and (withheld or duties.choice_check is not None),
        mends=duties.mending.mends,
    )


def _checks(
    request: Request, target: Target, situation: Situation, duties: _Duties, sources: Stage | None
) -> list[Stage]:
    """The stages that see the reply as the upstream sent it."""
    needs_answer = not (duties.summarising or situation.for_bridge or situation.may_say_nothing)
    return _present(
        OutputLimit(duties.own_limit) if duties.own_limit else None,
        _search_limit(request, target.profile, situation),
        sources,
        fetch_check(request, target),
        duties.mending.mender(duties.names),
        duties.choice_check,
        duties.mending.silence_check() if needs_answer else None,
    )


def _translating(
    request: Request, target: Target, situation: Situation, restorer: CallRestorer, awaits_citations: bool
) -> list[Stage]:
    """The stages that make the upstream's reply into the client's."""
    return _present(
        Restore(restorer),
        AwaitCitations(always=situation.unwatched) if awaits_citations else None,
        SealInline(target) if request.native and request.client.returns_reasoning else Seal(target),
        InOrder(),
    )


def _finishing(request: Request, profile: Profile, duties: _Duties) -> list[Stage]:
    """The stages that see the reply as the client will."""
    # Mending can make several calls of one text, which no upstream could have prevented.
    keeps_to_one_call = request.native and profile.sends(Feature.NO_PARALLEL_CALLS) and not duties.mending.is_on
    stops = duties.own_stops
    if not stops and not request.native:  # across protocols the bridge also watches for those that it sent
        stops = request.stop
    prefill = duties.prefill
    return _present(
        OneCall(request) if request.parallel is False and not keeps_to_one_call else None,
        duties.argument_check,
        DropRepeat(prefill) if prefill else None,
        OutputLimit(prefill.limit) if prefill and prefill.limit else None,
        StopSequences(stops, duties.requires_call) if stops else None,
        duties.format_check,
    )


def _present(*stages: Stage | None) -> list[Stage]:
    return [stage for stage in stages if stage is not None]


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


def _make_rewritable(request: Request, situation: Situation) -> None:
    """Refuse what would be lost between two peers: a reply that is written afresh keeps only what is translated.

    A tool that agents add unasked is withheld instead, or none of their requests could be served.
    """
    if not request.native:
        return
    if len(request.client_tools()) > len(situation.bridge_tools):  # the client has tools of its own, as agents do
        withhold_hosted(request, lambda tool: tool.is_unasked, "a reply that the bridge rewrites would lose its output")
    cause = "`mend`, or a `stop`, limit or schema that cannot be sent,"
    if situation.bridge_tools:
        cause = "`search` on this route"
    problem = f"with {cause} the bridge rewrites the reply, which would lose the output of"
    for tool in request.tools:
        if isinstance(tool, HostedTool):
            raise Failure(Code.unsupported_tool, f"{problem} `{tool.type}`. Use one or the other.")
    if request.needs_relay:
        raise Failure(Code.unsupported_field, f"{problem} `{request.needs_relay[0]}`. Use one or the other.")
