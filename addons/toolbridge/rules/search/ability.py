"""Whether a searcher can honour the restrictions on a search. What it cannot honour is refused."""

from collections.abc import Sequence

from toolbridge.engines import Engine
from toolbridge.model.errors import Code, Failure
from toolbridge.model.tools import WebSearch
from toolbridge.model.traits import ListForm, SearchAbility
from toolbridge.profile import Target
from toolbridge.rules.search.domains import DomainRules, Place

type SearchTarget = Target | Engine  # a model whose upstream has hosted search, or an engine

_ADD_SEARCH = 'Add search = "tavily" to this route, or pass --search tavily. That engine needs no key'
_GO_LIVE = 'Set web_search = "live" in Codex'


def can_search(ability: SearchAbility | None, search: WebSearch) -> bool:
    """Whether it can run this kind of search at all. Cache-only search is never turned into live search."""
    return ability is not None and (search.live or ability.cached)


def able_to(search: WebSearch, targets: Sequence[SearchTarget]) -> list[SearchTarget]:
    """Those of `targets` that can run this kind of search."""
    return [target for target in targets if can_search(target.search_ability, search)]


def who_searches(search: WebSearch, target: Target, route_searchers: Sequence[SearchTarget]) -> list[SearchTarget]:
    """Those that run a search for `target`, in turn: the route's search targets, or else the model's own upstream."""
    return able_to(search, route_searchers) or able_to(search, [target])


def why_not(search: WebSearch, target: Target, route_searchers: Sequence[SearchTarget]) -> str:
    """Why nothing on a route can run `search`, and the shortest way to change that."""
    if search.live:
        return f"this upstream has no hosted web search. {_ADD_SEARCH}"
    problem = "nothing on this route can search cached pages only"
    if route_searchers or target.search_ability:
        return f"{problem}. {_GO_LIVE}, or search through brave or searxng"
    return f"{problem}. {_GO_LIVE} and pass --search tavily, which needs no key. Or pass --search brave, with its key"


def honouring(targets: Sequence[SearchTarget], search: WebSearch) -> list[SearchTarget]:
    """Those of `targets` that can honour a search's restrictions. If none can, the first one's refusal is raised."""
    check_translatable(search, targets[0].upstream)
    refusals = [lists_refusal(search, target) for target in targets]
    if refusals[0] and all(refusals):
        raise refusals[0]
    return [target for target, refusal in zip(targets, refusals, strict=True) if refusal is None]


def lists_refusal(search: WebSearch, target: SearchTarget) -> Failure | None:
    """The refusal of a search's domain lists, if `target` could not apply them."""
    ability = target.search_ability
    assert ability is not None
    try:
        check_lists(search, ability, target.upstream)
    except Failure as refusal:
        return refusal.with_traceback(None)
    return None


def check_translatable(search: WebSearch, upstream: str) -> None:
    """Refuse a search with fields that the bridge does not know, since any of them may be a restriction."""
    if search.untranslatable:
        problem = f"the web search tool has `{'`, `'.join(search.untranslatable)}`, which may restrict it"
        fix = "Remove that, or route this model to an upstream of the client's own protocol."
        raise Failure(Code.unsupported_tool, f"{problem} and cannot be translated. {fix}", upstream=upstream)


def check_lists(search: WebSearch, ability: SearchAbility, upstream: str) -> None:
    """Refuse domain lists that the searcher on `upstream` could not apply."""
    allowed, blocked = search.allowed_domains, search.blocked_domains
    check_block_list(search, ability, upstream)
    if blocked and allowed and not ability.both_lists:
        problem = "it takes `allowed_domains` or `blocked_domains`, not both. Keep one."
        raise Failure(Code.blocked_domains, problem, upstream=upstream)
    if allowed and ability.allow_list == "none":
        problem = "its search takes no `allowed_domains`. Search through an engine, as with --search tavily."
        raise Failure(Code.allowed_domains, problem, upstream=upstream)

    lists = [(Code.allowed_domains, allowed, ability.allow_list), (Code.blocked_domains, blocked, ability.block_list)]
    for code, entries, form in lists:
        if problem := _misfit(entries, form, ability.most_domains):
            raise Failure(code, f"`{code.name}` {problem}", upstream=upstream)


def exact_rules(allowed: list[str], blocked: list[str]) -> DomainRules:
    """Domain lists that the bridge itself applies to pages. Any domain or path will do as an entry."""
    for code, entries in [(Code.allowed_domains, allowed), (Code.blocked_domains, blocked)]:
        if problem := _misfit(entries, "paths", most=None):
            raise Failure(code, f"`{code.name}` {problem}")
    return DomainRules(allowed, blocked)


def check_block_list(search: WebSearch, ability: SearchAbility | None, upstream: str) -> None:
    """Refuse a block list if the searcher on `upstream` takes none."""
    if search.blocked_domains and (ability is None or ability.block_list == "none"):
        fix = "Use `allowed_domains`, or search through an engine, as with --search tavily."
        problem = f"it cannot apply `blocked_domains`, so nothing was sent. {fix}"
        raise Failure(Code.blocked_domains, problem, upstream=upstream)


def _misfit(entries: list[str], form: ListForm, most: int | None) -> str:
    """What is wrong with a list for a searcher that takes lists of `form`, if anything."""
    for entry in entries:
        if form == "domains" and ("/" in entry or "*" in entry):
            return f'holds "{entry}", and it takes no paths or wildcards. List whole domains.'
        if not Place.parse(entry).host:
            return f'holds "{entry[:200]}", which names no domain. Write each entry as "example.com".'
        if "?" in entry:
            return f'holds "{entry[:200]}", but a list cannot tell queries apart. End the entry at its path.'
    if most is not None and len(entries) > most:
        return f"has {len(entries)} entries. List at most {most}."
    return ""
