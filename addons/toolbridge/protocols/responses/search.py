"""Hosted web search as Responses spells it: the tool, and the item that each use makes."""

from toolbridge.model.json import Json, dumps, maybe, objects, present
from toolbridge.model.parts import Search, Source
from toolbridge.model.request import Finding, Request
from toolbridge.model.tools import WebSearch
from toolbridge.protocols.base.search import Location, ToolOptions, read_action, write_location
from toolbridge.protocols.responses.traits import ResponsesDialect

_VERSIONS = ("web_search", "web_search_2025_08_26", "web_search_preview", "web_search_preview_2025_03_11")
# A failed call has no code of its own. The first wording that its error holds decides.
_ERROR_WORDS = {
    "max_uses_exceeded": ("max_uses", "max uses", "max_tool_calls"),
    "too_many_requests": ("too_many_requests", "too many requests", "rate_limit", "rate limit", "429"),
    "query_too_long": ("query_too_long", "query too long", "query is too long"),
    "request_too_large": ("request_too_large", "too large"),
    "invalid_tool_input": ("invalid",),
}


class _Filters(ToolOptions):
    allowed_domains: list[str] | None = None
    blocked_domains: list[str] | None = None


class _Tool(ToolOptions):
    type: str
    filters: _Filters | None = None
    external_web_access: bool | None = None
    user_location: Location | None = None
    search_context_size: str | None = None
    search_content_types: list[str] | None = None
    image_settings: Json | None = None
    allowed_callers: list[str] | None = None


def is_tool(tool: Json) -> bool:
    return str(tool.get("type")).startswith("web_search")


def read_tool(declared: Json, request: Request) -> WebSearch:
    """Read a client's search tool, and list what in it no other protocol could honour."""
    tool = _Tool.read(declared)
    filters = tool.filters or _Filters()
    untranslatable = tool.unknown()
    if tool.type not in _VERSIONS:
        untranslatable.append(f"version {tool.type}")
    if tool.allowed_callers not in (None, ["direct"]):
        untranslatable.append('allowed_callers other than ["direct"]')
    for hint in ("search_content_types", "image_settings"):
        if getattr(tool, hint):
            request.findings[f"tools.{hint}"] = Finding("dropped")
    return WebSearch(
        filters.allowed_domains or [],
        filters.blocked_domains or [],
        live=tool.external_web_access is not False,
        location=tool.user_location.place() if tool.user_location else None,
        context_size=tool.search_context_size,
        untranslatable=untranslatable,
        original=declared,
    )


def write_tool(search: WebSearch, dialect: ResponsesDialect) -> Json:
    """Declare a search with the fields that this upstream takes, under its names for them."""
    declared = search.original or _declaration(search, dialect.ask_live_search)
    written = {key: value for key, value in declared.items() if key not in dialect.remove_from_search}
    if search.blocked_domains:
        filters = written["filters"] = dict(declared["filters"])
        filters[dialect.block_list_field] = filters.pop("blocked_domains")
    return written


def dropped_fields(search: WebSearch, dialect: ResponsesDialect) -> list[str]:
    declared = search.original or _declaration(search, dialect.ask_live_search)
    return [key for key in dialect.remove_from_search if key in declared]


def _declaration(search: WebSearch, ask_live: bool) -> Json:
    """Write a search tool. `ask_live` is for an upstream that searches only cached pages unless told otherwise."""
    filters = present(allowed_domains=search.allowed_domains or None, blocked_domains=search.blocked_domains or None)
    return present(
        type="web_search",
        filters=filters or None,
        user_location=write_location(search.location),
        search_context_size=search.context_size,
        external_web_access=search.live if ask_live or not search.live else None,
    )


def read_item(item: Json, search: Search) -> Search:
    """Fill in a new `search` from its item: what was done, the pages that were found, and any error."""
    action = maybe(item, "action", dict) or {}
    search.action = read_action(action)
    sources = {}
    for page in objects(action, "sources") + objects(item, "results") + objects(item, "sources"):
        url = maybe(page, "url", str)
        if url:
            sources[url] = Source(url, maybe(page, "title", str), maybe(page, "page_age", str))
    search.sources = list(sources.values())
    if item.get("error") or item.get("status") not in (None, "completed"):
        search.error = _error_code(item.get("error"))
    return search


def _error_code(error: object) -> str:
    said = dumps(error).decode().lower()
    for code, wordings in _ERROR_WORDS.items():
        if any(wording in said for wording in wordings):
            return code
    return "unavailable"


def write_item(search: Search) -> Json:
    action: Json = {"type": search.kind, **search.action}
    if search.kind == "search":
        action |= present(sources=[{"type": "url", "url": source.url} for source in search.sources] or None)
        action.setdefault("query", "")
    return {"type": "web_search_call", "status": "failed" if search.error else "completed", "action": action}
