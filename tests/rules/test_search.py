"""Who may run a hosted search, and that none of its restrictions is weakened on the way."""

import gzip
import json

import pytest

from tests.exchange import spelling
from tests.exchange.driver import MOON, TIDES, Route, every_client, search_capture, send, streamed_and_json
from tests.exchange.spelling import of_type, request, web_search
from tests.support import requests, wire
from tests.support.samples import capture
from tests.support.script import Call, Search, Source, Text
from tests.support.upstream import Response

OPENAI = ["responses", "openai", "chatgpt"]
FILTERING = ["messages", "responses"]
TRUSTING = Route("responses", "supports_blocked_domains = true")
LEAK = Source("https://news.Blocked.example:8443/a", "Leak")

with_filters = pytest.mark.parametrize("client", FILTERING)
on_openai = pytest.mark.parametrize("profile", OPENAI)


def search_tool(body):
    [tool] = [tool for tool in body["tools"] if tool.get("type", "").startswith("web_search")]
    return {key: value for key, value in tool.items() if key != "cache_control"}


def searches(count):
    return [Search(f"query {number}", [TIDES]) for number in range(count)]


@every_client
@pytest.mark.parametrize("upstream", FILTERING)
@streamed_and_json
def test_hosted_search_does_not_become_a_function_nor_return_as_a_client_call(client, upstream, stream):
    answer = [Search("tides", [TIDES, MOON]), Text("At six.", [TIDES])]

    outcome = send(client, request(client, search={}, stream=stream), upstream, answer)

    assert search_tool(outcome.sent) == web_search(upstream)
    reply = outcome.reply
    assert reply.searches == ([] if client == "chat" else [Search("tides", [TIDES.url, MOON.url])])
    assert (reply.calls, reply.cited, reply.stop) == ([], [TIDES], "end")


@pytest.mark.parametrize("upstream", ["responses", "chat"])
def test_a_users_function_called_web_search_stays_a_function(upstream):
    body = request("messages", tools=["web_search"], tool_choice=spelling.forcing("messages", "web_search"))

    outcome = send("messages", body, upstream, Call("web_search"))

    assert [tool["type"] for tool in outcome.sent["tools"]] == ["function"]
    assert [call.name for call in outcome.reply.calls] == ["web_search"]


@pytest.mark.parametrize("client", ["responses", "chat"])
def test_a_users_web_search_function_and_hosted_search_both_reach_messages(client):
    body = request(client, tools=["web_search"], search={})

    outcome = send(client, body, "messages", lambda sent: Call(sent.json["tools"][0]["name"]))

    assert len(outcome.sent["tools"]) == 2
    assert [call.name for call in outcome.reply.calls] == ["web_search"]


@on_openai
def test_a_forced_search_is_not_rejected_since_it_is_sent_alone_and_required(profile):
    body = request("messages", tools=["read"], search={}, tool_choice=spelling.forcing("messages", "web_search"))

    sent = send("messages", body, profile).sent

    assert ([tool["type"] for tool in sent["tools"]], sent["tool_choice"]) == (["web_search"], "required")


def test_a_responses_client_can_force_a_search_on_messages():
    body = request("responses", tools=["read"], search={}, tool_choice={"type": "web_search"})

    assert send("responses", body, "messages").sent["tool_choice"] == {"type": "tool", "name": "web_search"}


@on_openai
@pytest.mark.parametrize("name", ["claude-search-forced", "claude-search-auto"])
def test_claude_codes_search_asks_for_sources_so_the_client_does_not_show_0_searches(profile, name):
    answer = [Search("tides", [TIDES]), Text("At six.", [TIDES, MOON])]

    outcome = send("messages", search_capture(name), profile, answer, headers={"user-agent": "claude-cli/2.1.358"})

    assert "web_search_call.action.sources" in outcome.sent["include"]
    found = [Source(page["url"], page["title"]) for page in of_type(outcome.reply.whole, "web_search_result")]
    assert found == [TIDES, MOON]
    assert outcome.reply.whole["usage"]["server_tool_use"]["web_search_requests"] == 1


@pytest.mark.parametrize(("profile", "live"), [("chatgpt", True), ("responses", None)])
def test_chatgpt_alone_is_asked_for_live_access_so_search_results_are_not_stale(profile, live):
    assert search_tool(send("messages", capture("claude-search-auto"), profile).sent).get("external_web_access") is live


@pytest.mark.parametrize("client", [*FILTERING, "chat"])
@pytest.mark.parametrize("upstream", FILTERING)
def test_the_users_location_is_kept(client, upstream):
    place = {"city": "Oslo", "country": "NO", "timezone": "Europe/Oslo"}
    location = {"type": "approximate", **({"approximate": place} if client == "chat" else place)}

    sent = send(client, request(client, search={"user_location": location}), upstream).sent

    assert search_tool(sent)["user_location"] == {"type": "approximate", **place}


@with_filters
@pytest.mark.parametrize("profile", ["messages", *OPENAI])
def test_allowed_domains_are_kept(client, profile):
    domains = [f"site{number}.example" for number in range(100)]

    tool = search_tool(send(client, request(client, search={"allowed_domains": domains}), profile).sent)

    assert tool.get("filters", tool)["allowed_domains"] == domains


@with_filters
@on_openai
@pytest.mark.parametrize(
    "domains",
    [["a.example/docs"], ["*.a.example"], [f"{n}.example" for n in range(101)]],
    ids=["path", "wildcard", "101"],
)
def test_an_allow_list_that_openai_cannot_apply_is_refused(client, profile, domains):
    message = send(client, request(client, search={"allowed_domains": domains}), profile).refusal("allowed_domains")

    assert "allowed_domains" in message
    assert f'"{profile}"' in message


@with_filters
@on_openai
@streamed_and_json
def test_blocked_domains_are_refused_on_openai(client, profile, stream):
    body = request(client, tools=["read"], search={"blocked_domains": ["a.example"]}, stream=stream)

    assert "blocked_domains" in send(client, body, profile).refusal("blocked_domains")


@with_filters
@pytest.mark.parametrize(
    "rule", [{"blocked_domains": ["a.example"]}, {"allowed_domains": ["a.example/b*"]}, {"max_uses": 2}]
)
def test_anthropic_applies_every_restriction_natively(client, rule):
    sent = send(client, request(client, tools=["read"], search=dict(rule)), "anthropic").sent

    assert search_tool(sent) == web_search("messages", **rule)


@pytest.mark.parametrize(
    ("client", "upstream"), [("messages", "responses"), ("messages", "messages"), ("responses", "messages")]
)
def test_an_empty_list_is_no_list_so_there_are_no_bad_domain_filters(client, upstream):
    sent = send(
        client, request(client, search={"allowed_domains": ["a.example"], "blocked_domains": []}), upstream
    ).sent

    assert search_tool(sent) == web_search(upstream, allowed_domains=["a.example"])


@with_filters
@pytest.mark.parametrize("route", [Route("anthropic"), TRUSTING], ids=str)
def test_both_domain_lists_are_never_sent(client, route):
    body = request(client, search={"allowed_domains": ["a.example"], "blocked_domains": ["b.a.example"]})

    assert "both" in send(client, body, route).refusal("blocked_domains")


@with_filters
def test_a_restriction_on_any_of_two_search_tools_is_not_lost(client):
    body = request(client, tools=[web_search(client)], search={"allowed_domains": ["a.example"]})

    assert send(client, body, "responses" if client == "messages" else "messages").refusal("unsupported_tool")


@on_openai
@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"allowed_callers": ["code_execution_20260120"]}, "allowed_callers"),
        ({"allowed_callers": ["direct", "code_execution_20260120"]}, "allowed_callers"),
        ({"type": "web_search_20260209"}, "allowed_callers"),
        (
            {"type": "web_search_20260318", "allowed_callers": ["direct"], "response_inclusion": "full"},
            "response_inclusion",
        ),
        ({"type": "web_search_20990101"}, "web_search_20990101"),
        ({"safe_search": False}, "safe_search"),
        ({"user_location": {"type": "approximate", "radius": 5}}, "user_location.radius"),
    ],
)
def test_an_unknown_version_field_or_caller_of_search_is_refused(profile, fields, named):
    assert named in send("messages", request("messages", search=dict(fields)), profile).refusal("unsupported_tool")


@pytest.mark.parametrize(
    ("client", "fields", "named"),
    [
        ("responses", {"type": "web_search_2099_01_01"}, "web_search_2099_01_01"),
        ("responses", {"filters": {"languages": ["en"]}}, "filters.languages"),
        ("chat", {"safe_search": True}, "safe_search"),
    ],
)
def test_an_unknown_version_or_field_of_search_is_refused_toward_messages(client, fields, named):
    assert named in send(client, request(client, search=dict(fields)), "messages").refusal("unsupported_tool")


@pytest.mark.parametrize("version", ["web_search_20260209", "web_search_20260318"])
def test_a_newer_version_works_when_its_caller_is_direct(version):
    body = request("messages", search={"type": version, "allowed_callers": ["direct"]})

    assert send("messages", body, "responses").sent["tools"] == [{"type": "web_search"}]


@with_filters
@pytest.mark.parametrize("tools", [[], ["read"]], ids=["alone", "beside-others"])
def test_max_uses_becomes_max_tool_calls(client, tools):
    assert send(client, request(client, tools=tools, search={"max_uses": 3}), "responses").sent["max_tool_calls"] == 3


@with_filters
def test_max_uses_is_refused_on_chatgpt_where_search_is_unforced_beside_other_tools(client):
    assert "max_uses" in send(client, request(client, tools=["read"], search={"max_uses": 3}), "chatgpt").refusal(
        "max_uses"
    )


@with_filters
@pytest.mark.parametrize("route", [Route("messages"), Route("chatgpt"), Route("chat", search="responses")], ids=str)
@pytest.mark.parametrize("limit", [0, -1])
def test_a_limit_of_no_searches_is_not_read_as_no_limit(client, route, limit):
    body = request(client, tools=["read"], search={"max_uses": limit})

    outcome = send(client, body, route)

    assert outcome.result.sent == [] or "web_search" not in requests.tools(outcome.sent)


@with_filters
@streamed_and_json
@pytest.mark.parametrize(("profile", "forced"), [("chatgpt", False), ("chatgpt", True), ("responses", False)])
def test_the_search_past_max_uses_is_cut_and_the_upstream_closed(client, stream, profile, forced):
    fields = {"tools": ["read"], "tool_choice": spelling.forcing(client, "web_search")} if forced else {}
    body = request(client, search={"max_uses": 2}, stream=stream, **fields)

    outcome = send(client, body, profile, [*searches(4), Text("Too late.")])

    assert ("max_tool_calls" in outcome.sent) == (profile != "chatgpt")
    refused = ["failed"] if client == "messages" else []  # Responses itself shows no attempt past its limit
    assert [search.sources for search in outcome.reply.searches] == [[TIDES.url], [TIDES.url], *refused]
    assert (outcome.reply.text, outcome.reply.stop, outcome.result.sent[0].cancelled) == ("", "end", True)
    if client == "messages":
        assert outcome.reply.whole["content"][-1]["content"]["error_code"] == "max_uses_exceeded"
        assert outcome.reply.whole["usage"]["server_tool_use"]["web_search_requests"] == 2


@with_filters
def test_a_reply_that_spends_exactly_max_uses_is_whole(client):
    outcome = send(client, request(client, search={"max_uses": 2}), "chatgpt", [*searches(2), Text("At six.")])

    assert (len(outcome.reply.searches), outcome.reply.text, outcome.result.sent[0].cancelled) == (2, "At six.", False)


def test_finished_page_opens_and_finds_spend_none_of_max_uses():
    def action(number, **fields):
        item = {"type": "web_search_call", "id": f"ws_{number}"}
        done = item | {"status": "completed", "action": fields}
        return [
            {"type": f"response.output_item.{state}", "item": each} for state, each in (("added", item), ("done", done))
        ]

    events = action(1, type="search", query="a") + action(2, type="open_page", url=TIDES.url)
    events += action(3, type="find_in_page", url=TIDES.url, pattern="six") + action(4, type="search", query="b")
    events += action(5, type="open_page", url=MOON.url)

    outcome = send(
        "messages", request("messages", search={"max_uses": 2}), "chatgpt", Response([*map(wire.sse.event, events)])
    )

    assert [search.sources == "failed" for search in outcome.reply.searches] == [False] * 4 + [True]


@pytest.mark.parametrize("opened", ["web_search_call", "function_call"])
def test_a_cut_closes_a_search_in_flight_but_fails_on_any_other_open_block(opened):
    items = [{"type": "web_search_call", "id": "ws_1"}, {"type": opened, "id": "x", "call_id": "c", "name": "read"}]
    items.append({"type": "web_search_call", "id": "ws_3"})
    events = [wire.sse.event({"type": "response.output_item.added", "item": item}) for item in items]

    outcome = send("messages", request("messages", search={"max_uses": 1}), "chatgpt", Response(events))

    assert outcome.result.sent[0].cancelled
    if opened == "function_call":
        assert outcome.error == "stream_truncated"
    else:
        codes = [error["error_code"] for error in of_type(outcome.reply.whole, "web_search_tool_result_error")]
        assert codes == ["unavailable", "max_uses_exceeded"]


@every_client
def test_a_search_only_request_is_refused_with_the_fix_where_nothing_can_search(client):
    assert 'search = "' in send(client, request(client, search={}), "chat").refusal("search_unavailable")


@pytest.mark.parametrize(
    ("client", "choice"),
    [
        ("messages", {"type": "tool", "name": "web_search"}),
        ("responses", {"type": "web_search"}),
        ("responses", {"type": "allowed_tools", "mode": "required", "tools": [{"type": "web_search"}]}),
    ],
    ids=["messages", "responses", "allowed-tools"],
)
def test_a_forced_search_is_refused_where_nothing_can_search(client, choice):
    assert send(client, request(client, tools=["read"], search={}, tool_choice=choice), "chat").refusal(
        "search_unavailable"
    )


@every_client
@pytest.mark.parametrize("upstream", wire.PROTOCOLS)
def test_an_optional_search_is_withheld_with_a_notice_where_nothing_can_search(client, upstream):
    search = {"max_uses": 2} if client in FILTERING else {}

    outcome = send(client, request(client, tools=["read"], search=search), Route(upstream, "web_search = false"))

    assert list(requests.tools(outcome.sent)) == ["read"]
    assert {"web_search_options", "max_tool_calls"}.isdisjoint(outcome.sent)
    assert outcome.noticed == ["web_search"]


@pytest.mark.parametrize("route", [Route("messages"), Route("chat"), Route("chat", search="messages")], ids=str)
def test_cache_only_search_is_never_turned_into_live_search(route):
    outcome = send("responses", capture("codex-tool-search"), route)

    assert "web_search" not in json.dumps(outcome.sent)
    assert 'web_search = "live"' in outcome.notices
    alone = send("responses", request("responses", search={"external_web_access": False}), route)
    assert 'web_search = "live"' in alone.refusal("search_unavailable")


def test_cache_only_search_stays_so_on_chatgpt():
    assert search_tool(send("responses", capture("codex-tool-search"), "chatgpt").sent)["external_web_access"] is False


def test_hints_that_messages_lacks_are_dropped_from_the_search_with_a_notice():
    body = request("responses", search={"search_content_types": ["text", "image"], "search_context_size": "low"})

    outcome = send("responses", body, "messages", Search("tides", [TIDES]))

    assert search_tool(outcome.sent) == web_search("messages")
    assert set(outcome.noticed) == {"tools.search_content_types", "tools.search_context_size"}


@with_filters
@streamed_and_json
def test_an_upstream_that_supports_blocked_domains_gets_them_and_is_asked_for_its_sources(client, stream):
    near = [Source("https://notblocked.example/blocked.example", "Near"), Source("https://blocked.example.org", "Miss")]
    body = request(client, search={"blocked_domains": ["blocked.example"]}, stream=stream)

    outcome = send(client, body, TRUSTING, [Search("q", near), Text("Fine.", near)])

    assert search_tool(outcome.sent)["filters"] == {"blocked_domains": ["blocked.example"]}
    assert "web_search_call.action.sources" in outcome.sent["include"]
    assert outcome.reply.cited == near


@with_filters
@streamed_and_json
@pytest.mark.parametrize("entry", ["blocked.example", "BLOCKED.example.", "news.blocked.example"])
@pytest.mark.parametrize(
    "answer", [[Search("q", [LEAK])], [Search("q"), Text("So.", [LEAK])]], ids=["source", "citation"]
)
def test_a_source_or_citation_from_a_blocked_domain_fails_the_reply(client, stream, entry, answer):
    outcome = send(client, request(client, search={"blocked_domains": [entry]}, stream=stream), TRUSTING, answer)

    assert outcome.error == "blocked_source"
    assert b"message_stop" not in outcome.result.body
    assert b"response.completed" not in outcome.result.body


@with_filters
@streamed_and_json
def test_a_compressed_stream_is_refused_because_it_could_not_be_cut(client, stream):
    events = gzip.compress(b"".join(wire.stream("responses", searches(3))))
    body = request(client, search={"max_uses": 1}, stream=stream)

    outcome = send(client, body, "chatgpt", Response([events], headers={"content-encoding": "gzip"}))

    assert outcome.result.sent[0].headers["accept-encoding"] == "identity"
    assert (outcome.error, outcome.result.status) == ("compressed_sse", 424 if client == "messages" else 400)


@every_client
def test_a_chat_upstream_that_can_search_gets_web_search_options(client):
    outcome = send(client, request(client, search={}), Route("chat", "web_search = true"), Text("At six.", [TIDES]))

    assert (outcome.sent["web_search_options"], "tools" in outcome.sent) == ({}, False)
    assert outcome.reply.cited == [TIDES]


@with_filters
@pytest.mark.parametrize(
    "rule", [{"allowed_domains": ["a.example"]}, {"blocked_domains": ["a.example"]}, {"max_uses": 1}]
)
def test_a_chat_upstream_that_can_search_is_refused_every_restriction(client, rule):
    [name] = rule

    assert name in send(client, request(client, search=dict(rule)), Route("chat", "web_search = true")).refusal(name)


@with_filters
def test_a_forced_search_is_not_weakened_on_a_chat_upstream_that_can_search(client):
    body = request(client, tools=["read"], search={}, tool_choice=spelling.forcing(client, "web_search"))

    assert "tools" not in send(client, body, Route("chat", "web_search = true")).sent


def test_a_search_declared_inside_the_input_meets_the_same_rules():
    tools = [web_search("responses", blocked_domains=["a.example"]), spelling.function("responses", "read")]
    body = request("responses", {"type": "additional_tools", "role": "developer", "tools": tools}, spelling.user("Hi."))

    assert send("responses", body, "chatgpt").refusal("blocked_domains")
    assert search_tool(send("responses", body, "anthropic").sent)["blocked_domains"] == ["a.example"]
    assert send("responses", body, "chat").noticed == ["web_search"]


def test_max_tool_calls_still_limits_other_hosted_tools_when_search_is_withheld():
    body = request("responses", tools=[{"type": "image_generation"}], search={"max_uses": 2})

    assert send("responses", body, Route("responses", "web_search = false")).sent["max_tool_calls"] == 2


def test_max_tool_calls_is_not_dropped_in_silence_for_other_hosted_tools_on_chatgpt():
    tools = [{"type": "image_generation"}]

    outcome = send("responses", request("responses", tools=tools, max_tool_calls=2), "chatgpt")

    assert "max_tool_calls" in outcome.refusal("unsupported_field")


def test_of_two_limits_on_the_same_search_the_smallest_wins():
    body = request("messages", tools=[web_search("messages", max_uses=5)], search={"max_uses": 2})

    sent = send("messages", body, "responses").sent

    assert (len(sent["tools"]), sent["max_tool_calls"]) == (1, 2)
