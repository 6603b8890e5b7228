"""Stand-ins for the search engines, after their docs and SDKs. Each rejects what its service rejects."""

from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from tests.support.samples import capture
from tests.support.upstream import Response

ENGINES = ["searxng", "brave", "tavily", "exa", "ollama-search"]
ENDPOINTS = {
    "http://searxng.test/search": "searxng",
    "https://api.search.brave.com/res/v1/web/search": "brave",
    "https://api.tavily.com/search": "tavily",
    "https://api.exa.ai/search": "exa",
    "https://ollama.com/api/web_search": "ollama-search",
}
_LEAD_IN = "Perform a web search for the query: "
_TAVILY_FIELDS = {"query", "max_results", "include_domains", "exclude_domains", "include_domains_mode", "time_range"}
_EXA_FIELDS = {"query", "numResults", "contents", "includeDomains", "excludeDomains", "userLocation"}


class Page(NamedTuple):
    url: str
    title: str = "A page"
    text: str = "Some words."


TIDES = Page("https://tides.example/today", "Tides", "High tide is at six.")
MOON = Page("https://moon.example/phase", "Moon", "The moon is full.")


def settings(search, profile="chat", tables=""):
    """A route to a model on `profile`, whose `search` is one name or a list."""
    return f"""
        [upstreams.{profile}]
        base_url = "http://{profile}.test/v1"
        [upstreams.searxng]
        base_url = "http://searxng.test"
        {tables}
        [[routes]]
        to = "{profile}/upstream-model"
        search = {search!r}
    """


def claude_search(query="tides", capture_name="claude-search-auto", lead_in=_LEAD_IN, **restrictions):
    """The request that Claude Code makes for one use of WebSearch."""
    tool = {"type": "web_search_20250305", "name": "web_search", "max_uses": 8} | restrictions
    message = {"role": "user", "content": [{"type": "text", "text": lead_in + query}]}
    return capture(capture_name) | {"tools": [tool], "messages": [message]}


def engine_of(sent):
    return ENDPOINTS[sent.url.partition("?")[0]]


def fields(sent):
    """What an engine was asked, in its URL or its body."""
    return sent.json or dict(parse_qsl(urlsplit(sent.url).query))


def query_of(sent):
    asked = fields(sent)
    return asked.get("q") or asked["query"]


def finding(*pages):
    """The answer of whichever engine is asked. It ignores the engine's own domain filter, as any of them may."""
    return lambda sent: Response(_REPLIES[engine_of(sent)](fields(sent), pages))


def _listed(pages):
    return {"results": [{"url": url, "title": title, "content": text} for url, title, text in pages]}


def _searxng(asked, pages):
    assert asked["format"] == "json"
    return _listed(pages) | {"query": asked["q"], "answers": [], "unresponsive_engines": []}


def _brave(asked, pages):
    assert 0 < len(asked["q"]) <= 400
    assert len(asked["q"].split()) <= 50
    assert 1 <= int(asked["count"]) <= 20
    assert asked.get("freshness", "pd") in ("pd", "pw", "pm", "py")
    results = [{"url": url, "title": title, "description": text} for url, title, text in pages]
    reply = {"type": "search", "query": {"original": asked["q"]}}
    return reply | {"web": {"type": "search", "results": results}} if pages else reply


def _tavily(asked, pages):
    assert asked.keys() <= _TAVILY_FIELDS
    assert 0 < len(asked["query"]) <= 400
    assert asked["max_results"] <= 20
    assert len(asked.get("include_domains", [])) <= 300
    assert len(asked.get("exclude_domains", [])) <= 150
    return _listed(pages)


def _exa(asked, pages):
    assert asked.keys() <= _EXA_FIELDS
    assert asked["numResults"] <= 100
    has_text = asked.get("contents", {}).get("highlights")
    return {"results": [{"url": url, "title": title, "highlights": [text] * has_text} for url, title, text in pages]}


def _ollama(asked, pages):
    assert asked.keys() <= {"query", "max_results"}
    assert asked["max_results"] <= 10
    return _listed(pages)


_REPLIES = {"searxng": _searxng, "brave": _brave, "tavily": _tavily, "exa": _exa, "ollama-search": _ollama}
