"""Who runs a request's web search, and whether they can honour every restriction on it."""

from dataclasses import replace

from toolbridge.model.errors import Code, Failure
from toolbridge.model.parts import Opaque
from toolbridge.model.profile import Target
from toolbridge.model.request import Request
from toolbridge.model.tools import WEB_SEARCH, Tool, WebSearch

_MOST_DOMAINS = 100
_FUNCTION = (
    "Searches the live web for one query, and returns the findings with their sources. "
    "Use it for anything recent or that you are unsure of, and link the sources that you rely on."
)


def can_search(target: Target | None, search: WebSearch) -> bool:
    """Cache-only search is never turned into live search."""
    return target is not None and target.profile.web_search and (search.live or target.profile.cached_search)


def who_searches(search: WebSearch, target: Target, searcher: Target | None) -> Target | None:
    """The route's search target comes before the model's own upstream."""
    return next((each for each in (searcher, target) if can_search(each, search)), None)


def is_search_only(request: Request) -> bool:
    only_search = bool(request.tools) and all(isinstance(tool, WebSearch) for tool in request.tools)
    return only_search and not request.declarations


def why_not(search: WebSearch, *targets: Target | None) -> str:
    if search.live:
        fix = 'Add search = "UPSTREAM/MODEL" to this route'
        return f"this upstream has no hosted web search. {fix}"
    fix = 'Set web_search = "live" in Codex'
    if not any(target and target.profile.web_search for target in targets):
        fix += ' and add search = "UPSTREAM/MODEL" to this route'
    return f"nothing on this route can search cached pages only. {fix}"


def plan_search(request: Request, target: Target, searcher: Target | None) -> WebSearch | None:
    """Returns the search if the bridge is to run it on `searcher`. The model then gets a function in its place."""
    if not (search := _the_one(request)):
        return None
    choice = request.choice
    forced = choice is not None and choice.mode == "required" and [WEB_SEARCH] in ([choice.tool], choice.allowed)
    needed = forced or is_search_only(request)
    position = request.tools.index(search)

    if searcher and can_search(searcher, search):
        check(search, searcher)
        request.tools[position] = Tool(WEB_SEARCH, _FUNCTION)
        _forget_limit(request)
        return search if choice is None or choice.permits(WEB_SEARCH) else replace(search, max_uses=0)
    if can_search(target, search):
        check(search, target, request.native)
        _check_limit(search, target, needed)
        if search.context_size and target.profile.protocol == "messages":
            request.notice("tools.search_context_size")
        return None
    if not request.native:
        _check_known(search, target)
    if needed and not (choice and choice.mode == "none"):
        problem = f"the request needs `web_search`, and {why_not(search, target, searcher)}."
        raise Failure(Code.search_unavailable, problem)
    del request.tools[position]
    _forget_limit(request)
    request.notice("web_search", f"withheld: {why_not(search, target, searcher)}")
    return None


def check(search: WebSearch, target: Target, native: bool = False) -> None:
    """Refuse what `target` could not honour."""

    def refuse(code: Code, problem: str) -> Failure:
        return Failure(code, problem, upstream=target.upstream)

    profile = target.profile
    if not native:
        _check_known(search, target)
    if search.blocked_domains and (not profile.supports_blocked_domains or profile.protocol == "chat"):
        fix = "Use `allowed_domains`, or search through an upstream that can, such as anthropic."
        raise refuse(Code.blocked_domains, f"it cannot apply `blocked_domains`, so nothing was sent. {fix}")
    if search.blocked_domains and search.allowed_domains:
        raise refuse(Code.blocked_domains, "it takes `allowed_domains` or `blocked_domains`, not both. Keep one.")
    if profile.protocol == "chat" and search.allowed_domains:
        raise refuse(Code.allowed_domains, "Chat has no `allowed_domains`. Add `search` to this route.")
    if profile.protocol == "responses":
        _check_list(search.allowed_domains, Code.allowed_domains, target)
        _check_list(search.blocked_domains, Code.blocked_domains, target)


def _check_list(domains: list[str], code: Code, target: Target) -> None:
    problem = ""
    if odd := next((domain for domain in domains if "/" in domain or "*" in domain), None):
        problem = f'holds "{odd}", and it takes no paths or wildcards. List whole domains.'
    elif len(domains) > _MOST_DOMAINS:
        problem = f"has {len(domains)} entries. List at most {_MOST_DOMAINS}."
    if problem:
        raise Failure(code, f"`{code.name}` {problem}", upstream=target.upstream)


def _check_known(search: WebSearch, target: Target) -> None:
    if search.untranslatable:
        problem = f"the web search tool has `{'`, `'.join(search.untranslatable)}`, which may restrict it"
        fix = "Remove that, or route this model to an upstream of the client's own protocol."
        raise Failure(Code.unsupported_tool, f"{problem} and cannot be translated. {fix}", upstream=target.upstream)


def _check_limit(search: WebSearch, target: Target, safe_to_cut: bool) -> None:
    """Cutting the stream loses whatever would have followed, so it is done only where no tool call could."""
    profile = target.profile
    if search.max_uses and (profile.protocol == "chat" or not (profile.limits_search or safe_to_cut)):
        fix = "Force the search, offer it as the only tool, or add `search` to this route."
        raise Failure(Code.max_uses, f"it cannot apply `max_uses` to a search that is one tool among others. {fix}")


def _the_one(request: Request) -> WebSearch | None:
    searches = [tool for tool in request.tools if isinstance(tool, WebSearch)]
    if len(searches) < 2:
        return next(iter(searches), None)
    first = searches[0]
    if len({(tuple(s.allowed_domains), tuple(s.blocked_domains), s.live, *s.untranslatable) for s in searches}) > 1:
        raise Failure(Code.unsupported_tool, "`tools` holds web searches with different restrictions. Declare one.")
    first.max_uses = min((search.max_uses for search in searches if search.max_uses), default=None)
    request.tools = [tool for tool in request.tools if tool is first or not isinstance(tool, WebSearch)]
    return first


def _forget_limit(request: Request) -> None:
    if request.raw and not any(isinstance(tool, Opaque) for tool in request.tools):
        request.raw.pop("max_tool_calls", None)
