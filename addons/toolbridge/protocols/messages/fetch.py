"""Web fetch as Messages spells it: the tool, and the pair of blocks that each use makes."""

import re
from datetime import UTC, datetime
from typing import Literal

from toolbridge.model.json import Json, Malformed, maybe, need
from toolbridge.model.pages import Fetch, Page
from toolbridge.model.parts import MARK
from toolbridge.model.tools import ToolFilter, UrlSources, WebFetch
from toolbridge.protocols.base.search import ToolOptions, Uses

_DIRECT = ("web_fetch_20250910",)
_IN_CODE = ("web_fetch_20260209", "web_fetch_20260309", "web_fetch_20260318")  # called from code unless told otherwise
_CALLER = {"type": "direct"}
# The blocks have no field for an envelope. So the id that the bridge makes holds what the next turn needs to repeat
# this one exactly: the round, whether it was mixed, and the model's own id for the call, in hexadecimal.
_MINTED = re.compile(rf"srvtoolu_{MARK}_[0-9a-f]+_(?P<round>[0-9]{{1,6}})(?P<mixed>m?)_(?P<id>(?:[0-9a-f]{{2}})*)")


class _Reference(ToolOptions):
    type: Literal["tool_reference"]
    name: str


class _UserInput(ToolOptions):
    type: Literal["all", "none"]


class _Filter(ToolOptions):
    type: Literal["all", "none", "only", "except"] = "all"
    tools: list[_Reference] | None = None

    def neutral(self) -> ToolFilter:
        names = [tool.name for tool in self.tools or ()] if self.type in ("only", "except") else []
        return ToolFilter(only=self.type in ("only", "none"), names=frozenset(names))


class _Sources(ToolOptions):
    user_input: _UserInput | None = None
    client_tool_results: _Filter | None = None
    server_tool_results: _Filter | None = None

    def neutral(self) -> UrlSources:
        return UrlSources(
            user_input=self.user_input is None or self.user_input.type == "all",
            client_tools=(self.client_tool_results or _Filter()).neutral(),
            hosted_tools=(self.server_tool_results or _Filter()).neutral(),
        )


class _Tool(ToolOptions):
    type: str
    name: str = "web_fetch"
    allowed_domains: list[str] | None = None
    blocked_domains: list[str] | None = None
    max_uses: Uses | None = None
    max_content_tokens: Uses | None = None
    url_sources: _Sources | None = None
    allowed_callers: list[str] | None = None
    citations: Json | None = None
    use_cache: bool | None = None  # the bridge has no cache
    response_inclusion: Literal["full", "excluded"] | None = None  # it concerns only calls from code
    cache_control: Json | None = None
    defer_loading: bool | None = None
    strict: bool | None = None


def read_tool(declared: Json) -> WebFetch:
    """Read a client's fetch tool. What is not understood is listed and not refused, since a peer may take it."""
    try:
        tool = _Tool.read(declared)
    except Malformed as error:
        problem = str(error).replace("`", "")
        return WebFetch(declared["type"], declared, maybe(declared, "name", str), untranslatable=[problem])
    untranslatable = tool.unknown()
    if tool.type not in _DIRECT + _IN_CODE:
        untranslatable.append(f"version {tool.type}")
    return WebFetch(
        tool.type,
        declared,
        tool.name,
        untranslatable=untranslatable,
        allowed_domains=tool.allowed_domains or [],
        blocked_domains=tool.blocked_domains or [],
        max_uses=tool.max_uses,
        max_content_tokens=tool.max_content_tokens,
        url_sources=(tool.url_sources or _Sources()).neutral(),
        is_direct=tool.type in _DIRECT if tool.allowed_callers is None else "direct" in tool.allowed_callers,
        wants_citations=bool((tool.citations or {}).get("enabled")),
    )


def is_use(block: Json) -> bool:
    """Whether a block is the first of a pair: the one that holds the URL."""
    return block.get("type") == "server_tool_use" and block.get("name") == "web_fetch"


def is_bridges(block: Json) -> bool:
    """Whether either block of a pair was made by the bridge. Anthropic would reject it."""
    use_id = block.get("id" if is_use(block) else "tool_use_id")
    return isinstance(use_id, str) and _MINTED.fullmatch(use_id) is not None


def read_result(result: Json, use: Json) -> Fetch:
    """One fetch that the bridge ran, from its two blocks. `use` is empty if the client has lost that one."""
    minted = _MINTED.fullmatch(result["tool_use_id"])
    assert minted is not None
    url = (maybe(use, "input", dict) or {}).get("url")
    fetch = Fetch(bytes.fromhex(minted["id"]).decode(errors="replace"), {"url": url} if isinstance(url, str) else {})
    fetch.round, fetch.mixed = int(minted["round"]), bool(minted["mixed"])
    content = need(result, "content", dict)
    fetch.page = read_page(content)
    if fetch.page is None:
        fetch.error = maybe(content, "error_code", str) or "unavailable"
    return fetch


def read_page(content: object) -> Page | None:
    """The page in a result's content, unless the fetch failed. A PDF that Anthropic fetched has no text."""
    match content:
        case {"url": str(url), "content": {"source": {"type": "text", "data": str(text)}} as document}:
            title = document.get("title")
            return Page(url, title if isinstance(title, str) else None, text)
        case {"url": str(url)}:
            return Page(url, None, "")
    return None


def write_pair(fetch: Fetch, id_prefix: str) -> tuple[Json, Json]:
    use_id = f"{id_prefix}_{fetch.round}{'m' if fetch.mixed else ''}_{fetch.id.encode(errors='replace').hex()}"
    return (
        {"type": "server_tool_use", "id": use_id, "name": "web_fetch", "input": fetch.action, "caller": _CALLER},
        {"type": "web_fetch_tool_result", "tool_use_id": use_id, "content": _content(fetch), "caller": _CALLER},
    )


def _content(fetch: Fetch) -> Json:
    if fetch.page is None:
        return {"type": "web_fetch_tool_result_error", "error_code": fetch.error}
    source = {"type": "text", "media_type": "text/plain", "data": fetch.page.text}
    return {
        "type": "web_fetch_result",
        "url": fetch.page.url,
        "retrieved_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "content": {"type": "document", "title": fetch.page.title, "source": source},
    }
