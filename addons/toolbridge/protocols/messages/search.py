"""Hosted web search as Messages spells it: the tool, and the pair of blocks that each use makes."""

import re

from toolbridge.model.json import Json, maybe, need, objects, present
from toolbridge.model.parts import MARK, Search, Source
from toolbridge.model.request import Finding, Request
from toolbridge.model.tools import WebSearch
from toolbridge.protocols.base.search import Location, ToolOptions, Uses, read_action, write_location

_DIRECT = ("web_search", "web_search_20250305")
_IN_CODE = ("web_search_20260209", "web_search_20260318")  # these search from code execution unless told otherwise
_MINTED = re.compile(rf"srvtoolu_{MARK}_[0-9a-f]+_")
_CALLER = {"type": "direct"}


class _Tool(ToolOptions):
    type: str
    name: str = "web_search"
    allowed_domains: list[str] | None = None
    blocked_domains: list[str] | None = None
    max_uses: Uses | None = None
    user_location: Location | None = None
    allowed_callers: list[str] | None = None
    cache_control: Json | None = None
    defer_loading: bool | None = None
    strict: bool | None = None


def read_tool(declared: Json, request: Request) -> WebSearch:
    """Read a client's search tool, and list what in it no other protocol could honour."""
    tool = _Tool.read(declared)
    untranslatable = tool.unknown()
    is_direct = tool.type in _DIRECT if tool.allowed_callers is None else tool.allowed_callers == ["direct"]
    if tool.type not in _DIRECT + _IN_CODE:
        untranslatable.append(f"version {tool.type}")
    elif not is_direct:
        untranslatable.append('allowed_callers other than ["direct"]')
    for hint in ("cache_control", "defer_loading", "strict"):
        if declared.get(hint):
            request.findings[f"tools.{hint}"] = Finding("dropped")
    return WebSearch(
        tool.allowed_domains or [],
        tool.blocked_domains or [],
        tool.max_uses,
        location=tool.user_location.place() if tool.user_location else None,
        untranslatable=untranslatable,
        original=declared,
    )


def write_tool(search: WebSearch) -> Json:
    """Declare a search with the restrictions that the rules left on it. A peer's other fields are kept."""
    ours = present(type=_DIRECT[-1], name="web_search", user_location=write_location(search.location))
    tool = dict(search.original or ours)
    for key in ("allowed_domains", "blocked_domains"):
        tool.pop(key, None)  # an empty list is a 400
    domains = present(allowed_domains=search.allowed_domains or None, blocked_domains=search.blocked_domains or None)
    return tool | domains | present(max_uses=search.max_uses)


def is_use(block: Json) -> bool:
    """Whether a block is the first of a pair: the one that holds the query."""
    return block.get("type") == "server_tool_use" and block.get("name") == "web_search"


def read_pair(use: Json, result: Json) -> Search:
    """One search from its two blocks. An id that the bridge made gives back the upstream's id within it."""
    action = read_action(maybe(use, "input", dict) or {})
    search = Search(_MINTED.sub("", need(result, "tool_use_id", str)), action)
    content = result.get("content")
    if isinstance(content, dict):
        search.error = maybe(content, "error_code", str) or "unavailable"
    else:
        found = objects(result, "content")
        search.sources = [
            Source(need(page, "url", str), maybe(page, "title", str), maybe(page, "page_age", str)) for page in found
        ]
        if found:
            search.token = maybe(found[0], "encrypted_content", str)
    return search


def is_anthropics(use: Json, result: Json | None) -> bool:
    """Whether Anthropic itself made a search in the history. It rejects any other."""
    use_id = need(use, "id", str)
    if not re.fullmatch(r"srvtoolu_\w+", use_id) or _MINTED.match(use_id):
        return False
    if not result or not isinstance(result.get("content"), list):
        return True
    return all(page.get("encrypted_content") for page in objects(result, "content"))


def write_pair(search: Search, id_prefix: str) -> tuple[Json, Json]:
    """The two blocks of a search. Its token travels in the first page's `encrypted_content`."""
    use_id = f"{id_prefix}_{re.sub(r'[^A-Za-z0-9_]', '_', search.id)}"
    sources = search.sources
    if not sources and "url" in search.action:
        sources = [Source(search.action["url"])]
    pages = [
        {"type": "web_search_result", "url": url, "title": title or url, "encrypted_content": "", "page_age": age}
        for url, title, age in sources
    ]
    if pages and search.token:
        pages[0]["encrypted_content"] = search.token
    content = {"type": "web_search_tool_result_error", "error_code": search.error} if search.error else pages
    return (
        {"type": "server_tool_use", "id": use_id, "name": "web_search", "input": search.action, "caller": _CALLER},
        {"type": "web_search_tool_result", "tool_use_id": use_id, "content": content, "caller": _CALLER},
    )


def write_denial(use_id: str) -> Json:
    """The result of a search that came past `max_uses`."""
    error = {"type": "web_search_tool_result_error", "error_code": "max_uses_exceeded"}
    return {"type": "web_search_tool_result", "tool_use_id": use_id, "content": error}
