"""A request's web search, when the model's own upstream is to run it."""

from collections.abc import Sequence

from toolbridge.model.errors import Code, Failure
from toolbridge.model.request import Request
from toolbridge.model.tools import WEB_SEARCH, Choice, WebSearch
from toolbridge.model.traits import Feature, SearchAbility
from toolbridge.profile import Target
from toolbridge.rules.search.ability import SearchTarget, can_search, check_lists, check_translatable, why_not


def merge_searches(request: Request) -> WebSearch | None:
    """Leave one search tool of those that a request declares, with the smallest `max_uses`, and return it."""
    searches = [tool for tool in request.tools if isinstance(tool, WebSearch)]
    if len(searches) < 2:
        return request.search
    if len({(tuple(s.allowed_domains), tuple(s.blocked_domains), s.live, *s.untranslatable) for s in searches}) > 1:
        raise Failure(Code.unsupported_tool, "`tools` holds web searches with different restrictions. Declare one.")
    first = searches[0]
    first.max_uses = min((search.max_uses for search in searches if search.max_uses), default=None)
    request.tools = [tool for tool in request.tools if tool is first or not isinstance(tool, WebSearch)]
    return first


def needs_search(request: Request) -> bool:
    """Whether the request is there to search: it forces a search, or has no other tool and does not forbid it."""
    choice = request.choice or Choice()
    if request.search is None or not choice.permits(WEB_SEARCH):
        return False
    return choice.forces(WEB_SEARCH) or request.only_searches


def fit_search(request: Request, target: Target, spent: int, route_searchers: Sequence[SearchTarget]) -> None:
    """Keep the search tool if `target` can honour it, withhold it if it is optional, and else refuse the request.

    `spent` searches have been run for this request already. `route_searchers` only help to word the advice.
    """
    search = merge_searches(request)
    if search is None:
        return
    ability = target.profile.search_ability
    if not request.native:
        check_translatable(search, target.upstream)

    if ability is None or not can_search(ability, search):
        reason = why_not(search, target, route_searchers)
        if needs_search(request):
            raise Failure(Code.search_unavailable, f"the request needs `web_search`, and {reason}.")
        _withhold(request, search, reason)
        return

    check_lists(search, ability, target.upstream)
    if search.max_uses:
        _check_limit(request, ability)
        search.max_uses -= spent
        if search.max_uses <= 0:
            _withhold(request, search, "earlier attempts have spent `max_uses`")
    if search.context_size and Feature.SEARCH_CONTEXT_SIZE not in target.profile.traits.carries:
        request.notice("tools.search_context_size")


def _withhold(request: Request, search: WebSearch, reason: str) -> None:
    request.tools.remove(search)
    if request.choice and request.choice.forces(WEB_SEARCH):
        request.choice = Choice("none")
    request.notice("web_search", f"withheld: {reason}")


def _check_limit(request: Request, ability: SearchAbility) -> None:
    """Refuse a `max_uses` that cannot be kept.

    Cutting the stream loses whatever would have followed, so it is relied on only where no tool call could follow.
    """
    safe_to_cut = needs_search(request) or request.only_searches
    if ability.use_limit == "none" or (ability.use_limit == "cut" and not safe_to_cut):
        fix = "Force the search, offer it as the only tool, or add `search` to this route."
        raise Failure(Code.max_uses, f"it cannot apply `max_uses` to a search that is one tool among others. {fix}")
