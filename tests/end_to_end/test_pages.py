"""Real clients open pages through a real mitmdump. The pages are on loopback, which the tests' own script admits."""

import re

import anthropic
import pytest

from tests.pages.web import page, redirect
from tests.support import requests
from tests.support.bridge import Bridge, route, upstream_table
from tests.support.model import calling
from tests.support.samples import ROOT
from tests.support.script import Call, Text
from tests.support.upstream import Response, Upstream
from toolbridge.model.limits import MB

WEB_FETCH = {"type": "web_fetch_20250910", "name": "web_fetch"}


@pytest.fixture(scope="module")
def shared_site():
    with Upstream() as server:
        yield server


@pytest.fixture
def site(shared_site):
    shared_site.forget()
    return shared_site


@pytest.fixture(scope="module")
def settings(shared_upstream):
    engine = f'[upstreams.searxng]\nbase_url = "{shared_upstream.url}"\n'
    return engine + upstream_table("main", shared_upstream, "chat") + route("main/model", extra='search = "searxng"')


@pytest.fixture(scope="module")
def admitting(tmp_path_factory, authority, settings):
    script = ["-s", ROOT / "tests/pages/admit_loopback.py"]
    with Bridge(tmp_path_factory.mktemp("bridge"), authority, settings, arguments=script) as running:
        yield running


def converse(bridge, messages):
    client = anthropic.Anthropic(base_url=bridge.url, api_key="the-clients-key", max_retries=0)
    with client, client.messages.stream(model="any", max_tokens=999, tools=[WEB_FETCH], messages=messages) as stream:
        return stream.get_final_message()


def test_the_sdk_gets_a_fetched_page_and_sends_it_back(admitting, upstream, site):
    site.enqueue(redirect("/tides", **{"set-cookie": "who=me"}), page())
    upstream.enqueue(Call("web_fetch", {"url": f"{site.url}/old"}), Text("Early."), Text("At 06:12."))
    messages = [{"role": "user", "content": f"What does {site.url}/old say?"}]

    first = converse(admitting, messages)
    converse(admitting, [*messages, {"role": "assistant", "content": first.content}, messages[0]])

    result = first.content[1].content
    assert (result.url, result.content.title) == (f"{site.url}/tides", "Tide tables")
    assert first.usage.server_tool_use.web_fetch_requests == 1
    assert not {"cookie", "authorization", "x-api-key"} & {name.lower() for name in site.requests[1].headers}
    _, after_fetch, next_turn = (request.json["messages"] for request in upstream.requests)
    assert "High tide is **at 06:12**." in after_fetch[-1]["content"]
    assert next_turn[: len(after_fetch)] == after_fetch


def test_an_endless_page_is_stopped_and_its_connection_closed(admitting, upstream, site):
    site.enqueue(Response([b"a" * MB] * 10_000, headers={"content-type": "text/plain"}))
    upstream.enqueue(Call("web_fetch", {"url": site.url}), Text("Too long."))

    reply = converse(admitting, [{"role": "user", "content": site.url}])

    assert reply.content[1].content.error_code == "content_too_large"
    assert site.requests[0].peer_closed()


def test_without_the_tests_script_a_page_on_loopback_is_refused(start_bridge, settings, upstream, site):
    upstream.enqueue(Call("web_fetch", {"url": site.url}), Text("I cannot."))

    reply = converse(start_bridge(settings), [{"role": "user", "content": site.url}])

    assert reply.content[1].content.error_code == "url_not_allowed"
    assert site.requests == []


def test_codex_with_live_search_opens_a_result_and_finds_a_phrase_in_it(codex, admitting, upstream, site):
    def on_last_url(commands):
        """The model's next step, on the URL that its last result gave."""

        def answer(request):
            url = re.search(r"URL: (http://[\w.:/]+)", requests.last_result(request.json))[1]
            return calling("exec", f"text(await tools.web__run({commands % url}))")(request)

        return answer

    site.always(page())
    upstream.enqueue(
        calling("exec", 'text(await tools.web__run({search_query: [{q: "tides in Brest"}]}))'),
        Response({"results": [{"url": f"{site.url}/tides", "title": "Tide tables", "content": "Times of tides."}]}),
        on_last_url('{open: [{ref_id: "%s"}]}'),
        on_last_url('{find: [{ref_id: "%s", pattern: "high tide is at"}]}'),
        on_last_url('{click: [{ref_id: "%s", id: 0}]}'),
        Text("At 06:12."),
    )

    codex.run(admitting, "When is high tide in Brest?", built_in=True, config={"web_search": "live"})

    _, opened, found, _ = requests.results(upstream.requests[-1].json).values()
    assert "L2: See 【0†the moon】." in opened
    assert "L1: High tide is **at 06:12**." in found
    assert "is on L1." in found
    assert [request.path for request in site.requests] == ["/tides", "/tides", "/tides", "/moon"]
