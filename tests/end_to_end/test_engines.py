"""The real clients search through a real engine, while their model is on Chat."""

import json
from urllib.parse import parse_qs, urlsplit

import httpx2
import pytest

from tests.engines.searx import searx
from tests.engines.services import MOON, TIDES, Page, claude_search
from tests.support import requests
from tests.support.bridge import KEY, Bridge, route, upstream_table
from tests.support.model import calling
from tests.support.script import Text
from tests.support.upstream import Response, Upstream

QUESTION = "When is high tide in Brest?"
LOAD_SEARCH = calling("ToolSearch", {"query": "select:WebSearch", "max_results": 1})
SPAM = Page("https://www.Spam.example/tides", "Buy tides", "Cheap tides for sale.")


@pytest.fixture(scope="module")
def source():
    with Upstream() as server:
        yield server


@pytest.fixture(autouse=True)
def _pages(source):
    source.forget()
    source.always(Response({"hits": [page._asdict() for page in (SPAM, TIDES, MOON)]}))


@pytest.fixture(scope="module")
def bridge(tmp_path_factory, authority, shared_upstream, source):
    with searx(tmp_path_factory.mktemp("searx"), source) as url:
        settings = upstream_table("chat", shared_upstream) + f'[upstreams.searxng]\nbase_url = "{url}"\n'
        options = {"toolbridge_to": "chat/upstream-model", "toolbridge_search": "searxng"}
        with Bridge(tmp_path_factory.mktemp("bridge"), authority, settings, options=options) as started:
            yield started


def queries(source):
    return [parse_qs(urlsplit(request.path).query)["q"][0] for request in source.requests]


def test_claude_code_searches_with_a_block_list_and_gets_only_the_allowed_sources(claude, bridge, upstream, source):
    search = calling("WebSearch", {"query": "tides in Brest", "blocked_domains": ["spam.example"]})
    upstream.enqueue(LOAD_SEARCH, search, Text("At six."))

    run = claude.run(bridge, QUESTION, "--allowedTools", "WebSearch")

    _, _, after = upstream.requests  # none of them was for the search
    result = requests.last_result(after.json)
    assert all(said in result for said in (*TIDES, *MOON))
    assert not any(said.lower() in result.lower() for said in SPAM)
    assert queries(source) == ["tides in Brest"]
    assert run.stdout.strip() == "At six."


@pytest.mark.parametrize(
    ("model", "call"),
    [
        pytest.param("gpt-5.5", calling("web_search", {"query": "tides"}), id="hosted"),
        pytest.param(None, calling("exec", 'text(await tools.web__run({search_query: [{q: "tides"}]}))'), id="alpha"),
    ],
)
def test_codex_searches_on_its_default_settings(codex, bridge, upstream, model, call):
    upstream.enqueue(call, Text("At six."))

    run = codex.run(bridge, QUESTION, model=model, built_in=True)

    _, after = upstream.requests
    assert all(said in requests.last_result(after.json) for said in TIDES)
    assert run.stdout.strip() == "At six."


def test_words_that_searx_has_as_options_reach_its_engines_as_words(bridge, source):
    words = ["!!g", ":fr", "<3", "!fx", "?fx", "tides"]

    reply = httpx2.post(f"{bridge.url}/v1/messages", json=claude_search(" ".join(words)))

    [query] = queries(source)
    assert query.replace('"', "").split() == words
    assert TIDES.url in reply.text


def test_claude_codes_model_hears_that_every_engine_failed(claude, bridge, upstream, source):
    source.always(Response(b"not JSON"))
    upstream.enqueue(LOAD_SEARCH, calling("WebSearch", {"query": "tides"}), Text("I cannot search."))

    claude.run(bridge, QUESTION, "--allowedTools", "WebSearch")

    assert "the engines that it asks failed (fixture" in requests.last_result(upstream.requests[-1].json)


def test_an_engines_key_is_sent_to_it_alone_and_its_echo_reaches_no_client(start_bridge, upstream):
    settings = upstream_table("brave", upstream) + upstream_table("tavily", upstream).replace('"UPSTREAM_KEY"', '""')
    bridge = start_bridge(settings + route("ollama/model", extra='search = ["brave", "tavily"]'))
    upstream.always(Response(json.dumps({"error": f"No credit on {KEY}"}).encode(), 402))

    reply = httpx2.post(f"{bridge.url}/v1/messages", json=claude_search(), headers={"x-api-key": "the-clients-key"})

    brave, tavily = (request.headers for request in upstream.requests)
    assert (brave["x-subscription-token"], brave["x-api-key"]) == (KEY, None)
    assert (tavily["x-tavily-access-mode"], tavily["authorization"]) == ("keyless", None)
    assert "No credit on [redacted]" in reply.text
    assert KEY not in reply.text + bridge.log
