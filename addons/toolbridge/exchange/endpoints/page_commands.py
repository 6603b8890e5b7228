"""The commands that open a page, find a phrase in one, or follow one of its links.

Nothing is stored between requests. A page is named by its URL, and is fetched anew by each request that names it.
"""

from toolbridge.exchange.commands import Steps
from toolbridge.exchange.hosted.page_opener import PageOpener
from toolbridge.exchange.routed import RoutedRequest
from toolbridge.exchange.together import together
from toolbridge.model.limits import MAX_PAGES
from toolbridge.model.pages import NoPage, Page
from toolbridge.model.search_commands import Click, Find, OpenPage, PageCommand
from toolbridge.model.tools import WebSearch
from toolbridge.rules.pages.lines import link_target, show_from, show_matches
from toolbridge.rules.search.ability import check_translatable, exact_rules


def run_page_commands(commands: list[PageCommand], restrictions: WebSearch, routed: RoutedRequest) -> Steps[list[str]]:
    """The text for each command, which also says what could not be done."""
    if not commands:
        return []
    if not routed.destination.search:
        return ["toolbridge: no page was opened: only a route with `search` opens pages. Pass --search tavily."]
    if not restrictions.live:
        return ['toolbridge: no page was opened: that needs live search. Set web_search = "live" in Codex.']
    check_translatable(restrictions, routed.destination.search[0].upstream)
    opener = PageOpener(routed, exact_rules(restrictions.allowed_domains, restrictions.blocked_domains))

    by_url: dict[str, list[PageCommand]] = {}
    for command in commands[:MAX_PAGES]:
        by_url.setdefault(command.url, []).append(command)
    for_each_page = yield from together(_run_on_page(url, its_own, opener) for url, its_own in by_url.items())
    outputs = [output for of_one_page in for_each_page for output in of_one_page]
    if len(commands) > MAX_PAGES:
        outputs.append(f"toolbridge: only the first {MAX_PAGES} commands on pages were run.")
    return outputs


def _run_on_page(url: str, commands: list[PageCommand], opener: PageOpener) -> Steps[list[str]]:
    """Fetch a page once, for all the commands that name it."""
    try:
        page = yield from opener.open(url)
    except NoPage as failure:
        advice = " Give a page's URL as `ref_id`." if failure.code == "invalid_tool_input" else ""
        return [f'toolbridge: "{url}" was not opened: {failure.reason}.{advice}']
    return (yield from together(_run(command, page, opener) for command in commands))


def _run(command: PageCommand, page: Page, opener: PageOpener) -> Steps[str]:
    try:
        match command:
            case OpenPage():
                return (yield from opener.in_worker(show_from, page, command.line))
            case Find():
                return (yield from opener.in_worker(show_matches, page, command.pattern))
            case Click():
                return (yield from _follow(command.link, page, opener))
    except NoPage as failure:
        what = f"link {command.link} of {page.url}" if isinstance(command, Click) else page.url
        return f"toolbridge: {what} was not opened: {failure.reason}."


def _follow(link: int, page: Page, opener: PageOpener) -> Steps[str]:
    url = yield from opener.in_worker(link_target, page, link)
    if url is None:
        raise NoPage("invalid_tool_input", "there is no such link")
    linked = yield from opener.open(url)
    return (yield from opener.in_worker(show_from, linked, 0))
