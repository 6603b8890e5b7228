"""Whether a searcher can honour the restrictions on a search. What it cannot honour is refused."""

from toolbridge.model.errors import Code, Failure
from toolbridge.model.tools import WebSearch
from toolbridge.model.traits import ListForm, SearchAbility
from toolbridge.profile import Target


def can_search(ability: SearchAbility | None, search: WebSearch) -> bool:
    """Whether it can run this kind of search at all. Cache-only search is never turned into live search."""
    return ability is not None and (search.live or ability.cached)


def who_searches(search: WebSearch, target: Target, route_searcher: Target | None) -> Target | None:
    """The one that runs a search for `target`. The route's search target comes before the model's own upstream."""
    for each in (route_searcher, target):
        if each and can_search(each.profile.search_ability, search):
            return each
    return None


def why_not(search: WebSearch, *targets: Target | None) -> str:
    """Why none of a route's searchers can run `search`, and the way to change that."""
    if search.live:
        return 'this upstream has no hosted web search. Add search = "UPSTREAM/MODEL" to this route'
    fix = 'Set web_search = "live" in Codex'
    if not any(target and target.profile.search_ability for target in targets):
        fix += ' and add search = "UPSTREAM/MODEL" to this route'
    return f"nothing on this route can search cached pages only. {fix}"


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
        problem = "its search takes no `allowed_domains`. Add `search` to this route."
        raise Failure(Code.allowed_domains, problem, upstream=upstream)

    lists = [(Code.allowed_domains, allowed, ability.allow_list), (Code.blocked_domains, blocked, ability.block_list)]
    for code, entries, form in lists:
        if problem := _misfit(entries, form, ability.most_domains):
            raise Failure(code, f"`{code.name}` {problem}", upstream=upstream)


def check_block_list(search: WebSearch, ability: SearchAbility | None, upstream: str) -> None:
    if search.blocked_domains and (ability is None or ability.block_list == "none"):
        fix = "Use `allowed_domains`, or search through an upstream that can, such as anthropic."
        problem = f"it cannot apply `blocked_domains`, so nothing was sent. {fix}"
        raise Failure(Code.blocked_domains, problem, upstream=upstream)


def _misfit(entries: list[str], form: ListForm, most: int | None) -> str:
    """What is wrong with a list for a searcher that takes lists of `form`, if anything."""
    for entry in entries:
        if form == "domains" and ("/" in entry or "*" in entry):
            return f'holds "{entry}", and it takes no paths or wildcards. List whole domains.'
    if most is not None and len(entries) > most:
        return f"has {len(entries)} entries. List at most {most}."
    return ""
