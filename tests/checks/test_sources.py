"""Domain lists and `max_uses` hold on an upstream that ignores them, and an answer with no search says so."""

import json

import pytest

from tests import offline
from tests.exchange import spelling
from tests.exchange.driver import MOON, TIDES, Route, every_client, send, streamed_and_json
from tests.exchange.spelling import request
from tests.support import wire
from tests.support.samples import capture
from tests.support.script import Call, Search, Source, Stop, Text
from tests.support.upstream import Response
from toolbridge.rules.search.domains import DomainRules

with_lists = pytest.mark.parametrize("client", ["messages", "responses"])
on_plain_profiles = pytest.mark.parametrize("upstream", ["messages", "responses"])
LEAKS = {
    "source": [Search("tides", [TIDES, MOON]), Text("At six.")],
    "citation": [Search("tides", [TIDES]), Text("At six.", [MOON])],
}


@with_lists
@on_plain_profiles
@streamed_and_json
@pytest.mark.parametrize("leak", LEAKS)
@pytest.mark.parametrize(
    "rule", [{"allowed_domains": ["tides.example"]}, {"blocked_domains": ["moon.example"]}], ids=str
)
def test_an_excluded_page_fails_the_reply(client, upstream, stream, leak, rule):
    body = request(client, search=dict(rule), stream=stream)

    outcome = send(client, body, Route(upstream, "supports_blocked_domains = true"), LEAKS[leak])

    assert outcome.error == "blocked_source"
    assert b"message_stop" not in outcome.result.body
    assert b"response.completed" not in outcome.result.body
    assert MOON.title.encode() not in outcome.result.body


def test_a_source_that_only_the_final_response_names_is_not_relayed():
    events = wire.stream("responses", [Search("tides", [TIDES]), Text("At six.")])
    events[-1] = events[-1].replace(TIDES.url.encode(), MOON.url.encode())
    body = request("responses", search={"allowed_domains": ["tides.example"]}, stream=True)

    outcome = send("responses", body, "responses", Response(events))

    assert (outcome.error, MOON.url.encode() in outcome.result.body) == ("blocked_source", False)


@on_plain_profiles
def test_claude_code_gets_an_http_error_since_it_takes_one_after_a_text_for_success(upstream):
    answer = [Text("Let me search."), *LEAKS["source"]]

    outcome = send("messages", capture("claude-search-auto"), upstream, answer, headers={"user-agent": "claude-cli/2"})

    assert (outcome.result.status, outcome.error) == (424, "blocked_source")


@pytest.mark.parametrize("profile", ["anthropic", "openai", "chatgpt"])
def test_the_vendors_own_allow_lists_are_trusted(profile):
    body = request("messages", search={"allowed_domains": ["tides.example"]})

    assert send("messages", body, profile, LEAKS["source"]).error is None


@with_lists
@on_plain_profiles
def test_a_plain_profile_refuses_a_block_list(client, upstream):
    assert send(client, request(client, search={"blocked_domains": ["a.example"]}), upstream).refusal("blocked_domains")


@pytest.mark.parametrize(
    ("entry", "url", "covered"),
    [
        ("a.example", "https://a.example/x", True),
        ("a.example", "https://docs.A.Example.:8443/x", True),
        ("A.example.", "http://user@a.example", True),
        ("a.example", "https://nota.example/", False),
        ("a.example", "https://a.example.evil.example/", False),
        ("a.example", "https://evil.example/a.example", False),
        ("a.example", "https://a.example@evil.example/", False),
        ("a.example", "https://evil.example\\@a.example/", False),
        ("bücher.example", "https://xn--bcher-kva.example/", True),
        ("xn--bcher-kva.example", "https://www.BÜCHER.example/", True),
        ("xn--bcher-kva.example", "https://a_b.bücher.example/", True),
        ("☃.example", "https://xn--n3h.example/", True),
        ("a.example", "https://www\u3002a\u3002example\u3002/", True),
        ("a.example/caf\u00e9", "https://a.example/cafe%CC%81", True),
        ("a.example/docs", "https://a.example/docs/api?x=1", True),
        ("a.example/docs/", "https://a.example/docs", True),
        ("a.example/docs", "https://a.example/docsify", False),
        ("a.example/docs", "https://a.example/docs/../secret", False),
        ("a.example/docs", "https://a.example/x/../%64ocs/a", True),
        ("a.example/*/posts", "https://a.example/2026/posts/1", True),
        ("https://a.example", "https://a.example/x", True),
    ],
)
def test_both_lists_agree_on_what_an_entry_covers(entry, url, covered):
    assert (DomainRules([entry], []).objection(url) is None) == covered
    assert (DomainRules([], [entry]).objection(url) is not None) == covered


@pytest.mark.parametrize("url", ["https://[", "https:///x"])
def test_an_address_that_cannot_be_read_passes_neither_list(url):
    assert DomainRules(["a.example"], []).objection(url)
    assert DomainRules([], ["[", "a..b"]).objection(url)


@with_lists
@on_plain_profiles
@streamed_and_json
def test_a_search_past_max_uses_ends_the_reply(client, upstream, stream):
    answer = [Search("one", [TIDES]), Search("two", [MOON]), Text("From both.")]

    outcome = send(client, request(client, search={"max_uses": 1}, stream=stream), upstream, answer)

    assert [search.sources for search in outcome.reply.searches if search.sources != "failed"] == [[TIDES.url]]
    assert outcome.reply.text == ""
    assert outcome.result.sent[0].cancelled


@with_lists
def test_the_extra_search_that_anthropic_itself_fails_does_not_end_the_reply(client):
    reply = wire.reply("messages", [Search("one", [TIDES]), Search("two"), Text("From one.")])
    reply["content"][3]["content"] = {"type": "web_search_tool_result_error", "error_code": "max_uses_exceeded"}

    outcome = send(client, request(client, search={"max_uses": 1}), "anthropic", Response(reply))

    assert outcome.reply.text == "From one."


def test_a_fallback_gets_only_the_hosted_searches_that_are_left():
    settings = Route("responses").settings.replace('"responses/upstream-model"', '["responses/one", "responses/two"]')
    cut = Response(wire.stream("responses", [Search("one", [TIDES]), Text("At six.")])[:-3])

    result = offline.run("messages", request("messages", search={"max_uses": 3}), settings, cut, LEAKS["source"])

    assert [sent.json["max_tool_calls"] for sent in result.sent] == [3, 2]


@every_client
@pytest.mark.parametrize("upstream", ["messages", "responses", Route("chat", "web_search = true")], ids=str)
@streamed_and_json
@pytest.mark.parametrize("stop", ["end", "length"])
def test_an_answer_with_no_search_behind_it_says_so(client, upstream, stream, stop):
    body = request(client, search={}, stream=stream)

    reply = send(client, body, upstream, [Text("Six, I think."), Stop(stop)]).reply

    assert reply.text.startswith("Six, I think.\n\n[toolbridge: not searched.")
    assert reply.stop == stop


@with_lists
@pytest.mark.parametrize("route", ["responses", Route("chat", search="responses")], ids=str)
def test_so_does_one_whose_search_was_forced_beside_other_tools(client, route):
    body = request(client, tools=["read"], search={}, tool_choice=spelling.forcing(client, "web_search"))

    assert "not searched" in send(client, body, route, Text("Six.")).reply.text


@with_lists
@on_plain_profiles
@pytest.mark.parametrize(
    ("tools", "choice", "answer"),
    [
        ([], "auto", [Search("tides", [TIDES]), Text("Six.")]),
        ([], "auto", Text("Six.", [Source("https://a.example", "A")])),
        ([], "none", Text("Six.")),
        (["read"], "auto", Text("Six.")),
    ],
    ids=["searched", "cited", "forbidden", "optional"],
)
def test_no_other_answer_is_marked(client, upstream, tools, choice, answer):
    body = request(client, tools=tools, search={}, tool_choice=spelling.choice(client, choice))

    assert "toolbridge" not in send(client, body, upstream, answer).reply.text


def test_a_server_that_takes_the_search_tool_for_a_function_has_not_searched():
    outcome = send("messages", capture("claude-search-auto"), "messages", Call("web_search", {"query": "tides"}))

    assert "not searched" in outcome.reply.text


def searching_alone(route, *answers, domains=(), **filters):
    query = {"q": "tides", "domains": list(domains)}
    body = {"model": "m", "commands": {"search_query": [query]}, "settings": {"filters": filters}}
    return send("responses", body, route, *answers, path="/v1/alpha/search")


@pytest.mark.parametrize(
    "domain", ["other.example/a.docs.example", "other.example?.docs.example", "docs.example@other.example"]
)
def test_a_querys_own_domains_cannot_widen_the_allow_list(domain):
    outcome = searching_alone(Route("chat", search="anthropic"), domains=[domain], allowed_domains=["docs.example"])

    assert (outcome.result.sent, "was not run" in outcome.result.json["output"]) == ([], True)


@pytest.mark.parametrize("profile", ["openai", "chatgpt"])
def test_a_block_list_is_not_passed_to_an_endpoint_that_cannot_be_held_to_it(profile):
    assert searching_alone(profile, blocked_domains=["moon.example"]).refusal("blocked_domains")


def test_where_it_is_passed_on_the_results_are_checked():
    output = f"Moon ({MOON.url})\n\ue200cite\ue202turn0search0\ue201 Full."
    route = Route("openai", "supports_blocked_domains = true")

    outcome = searching_alone(route, Response({"output": output}), blocked_domains=["moon.example"])

    assert outcome.error == "blocked_source"


@pytest.mark.parametrize(
    ("found", "error"), [(TIDES, None), (Source("https://ads.tides.example", "A"), "blocked_source")]
)
def test_a_block_list_and_a_querys_own_domains_are_both_applied(found, error):
    outcome = searching_alone(
        Route("openai", search="anthropic"),
        [Search("tides", [found]), Text("Six.")],
        domains=["tides.example", "moon.example"],
        blocked_domains=["moon.example", "ads.tides.example"],
    )

    assert outcome.searched[0]["tools"][0]["allowed_domains"] == ["tides.example"]
    assert (outcome.error, found.url in json.dumps(outcome.result.json)) == (error, error is None)
