"""`search` on a route: another upstream runs the searches, and the client sees ordinary hosted search."""

import json

import pytest

from tests.exchange import spelling
from tests.exchange.driver import (
    MOON,
    TIDES,
    Conversation,
    Route,
    assert_continues,
    every_client,
    every_pair,
    search_capture,
    send,
    streamed_and_json,
)
from tests.exchange.spelling import of_type, request
from tests.exchange.vendors import chat_call, chat_reply, signed
from tests.support import requests, wire
from tests.support.model import calling
from tests.support.samples import capture
from tests.support.script import Call, Reasoning, Search, Source, Stop, Text, Usage
from tests.support.upstream import Response
from tests.support.wire import PROTOCOLS
from toolbridge.model.limits import MAX_ROUNDS, MAX_SEARCHES

FINDERS = ["responses", "chatgpt", "messages"]
FINDINGS = [Search("as the finder put it", [TIDES]), Text("High tide is at six.", [TIDES]), Usage(input=90_000)]

with_filters = pytest.mark.parametrize("client", ["messages", "responses"])
on_every_upstream = pytest.mark.parametrize("upstream", PROTOCOLS)


def asking(query="tides"):
    return Call("web_search", {"query": query})


def searching(client, **fields):
    return Conversation(client, tools=["read"], **{"search": {}} | fields)


def insatiable(sent):
    return FINDINGS if ".finder." in sent.url else asking()


@every_pair
@pytest.mark.parametrize("finder", FINDERS)
def test_a_search_only_request_goes_to_the_search_target_whole(client, upstream, finder):
    body = request(client, spelling.user("When is high tide?"), search={})

    outcome = send(client, body, Route(upstream, search=finder), FINDINGS)

    [sent] = outcome.searched
    assert (outcome.asked, sent["model"], requests.text(sent)) == ([], "search-model", "When is high tide?")
    assert outcome.reply.cited == [TIDES]
    assert outcome.result.headers["x-toolbridge-upstream"] == "finder/search-model"


@pytest.mark.parametrize("finder", FINDERS)
@pytest.mark.parametrize("name", ["claude-search-forced", "claude-search-auto"])
def test_claude_codes_search_works_while_its_model_is_on_chat(finder, name):
    outcome = send("messages", search_capture(name), Route("deepseek", search=finder), FINDINGS)

    assert outcome.reply.searches == [Search("as the finder put it", [TIDES.url])]
    assert "High tide is at six." in outcome.reply.text


@every_pair
@streamed_and_json
@pytest.mark.parametrize("finder", FINDERS)
def test_the_bridge_runs_the_models_search_and_continues_the_same_reply(client, upstream, stream, finder):
    first, last = [Text("Looking. "), asking(), Usage(100, 7)], [Text("At six."), Usage(150, 5)]

    outcome = searching(client, stream=stream).turn(Route(upstream, search=finder), first, FINDINGS, last)

    assert requests.schema(requests.tools(outcome.asked[0])["web_search"])["required"] == ["query"]
    assert "web_search_options" not in outcome.asked[0]
    assert requests.text(outcome.searched[0], "user") == "tides"
    assert all(words in requests.last_result(outcome.asked[1]) for words in ("High tide is at six.", TIDES.url))
    assert_continues(*outcome.asked)
    reply = outcome.reply
    assert (reply.text, reply.calls, reply.stop) == ("Looking. At six.", [], "end")
    assert reply.searches == ([] if client == "chat" else [Search("tides", [TIDES.url])])
    assert reply.tokens == (150, 12), "the last round's prompt is the context, and the finder's is no part of it"


@every_client
@streamed_and_json
def test_a_found_source_that_the_model_links_is_a_citation_as_in_hosted_search(client, stream):
    answer = Text(f"At six, says [the table]({TIDES.url}).")

    conversation = searching(client, stream=stream)

    outcome = conversation.turn(Route("chat", search="responses"), asking(), FINDINGS, answer)

    assert outcome.reply.cited == [TIDES]
    assert answer.text in requests.text(conversation.turn("anthropic").sent)


@every_pair
def test_an_unused_search_costs_one_request(client, upstream):
    outcome = searching(client).turn(Route(upstream, search="responses"), Call("read"))

    assert (len(outcome.asked), outcome.searched, outcome.reply.stop) == (1, [], "calls")


@every_pair
@streamed_and_json
@pytest.mark.parametrize("preamble", [[], [Text("Looking.")]], ids=["silent", "with-preamble"])
def test_findings_survive_into_the_next_turn_as_the_model_saw_them(client, upstream, stream, preamble):
    conversation, route = searching(client, stream=stream), Route(upstream, search="responses")
    rounds = [[Reasoning("One.", "b25l"), *preamble, asking("a"), asking("b")], FINDINGS, [Text("Nothing on b.")]]
    rounds += [[Reasoning("Two.", "dHdv"), asking("c")], FINDINGS, [Reasoning("Three.", "dGhyZWU="), Text("At six.")]]
    first = conversation.turn(route, *rounds)
    for item in of_type(conversation.history, "web_search_call"):
        item["action"].pop("sources", None)  # as Codex does

    second = conversation.turn(route).sent

    # A Chat message has one text, so what the model said before a search goes back after it.
    assert_continues(first.asked[0 if client == "chat" and preamble else -1], second)
    assert ("Looking." in requests.text(second, "assistant")) == bool(preamble)
    assert [call.arguments["query"] for call in requests.calls(second)] == ["a", "b", "c"]
    thoughts = ("b25l", "dHdv", "dGhyZWU=") if upstream == "genai" else ("One.", "Two.", "Three.")
    assert all(thought in json.dumps(second) for thought in thoughts)


@every_pair
@pytest.mark.parametrize("then", PROTOCOLS)
def test_findings_survive_on_a_route_that_has_no_search(client, upstream, then):
    conversation = searching(client)
    conversation.turn(Route(upstream, search="responses"), asking(), FINDINGS, Text("So."))

    seen = requests.text(conversation.turn(then).sent)

    assert all(words in seen for words in ("High tide is at six.", TIDES.url, "So."))


@every_pair
@streamed_and_json
@pytest.mark.parametrize("search_first", [True, False], ids=["search-first", "call-first"])
def test_a_turn_that_mixes_a_search_with_a_client_call_loses_neither(client, upstream, stream, search_first):
    conversation, route = searching(client, stream=stream), Route(upstream, search="responses")
    made = [asking(), call := Call("read", {"path": "a"})]

    first = conversation.turn(route, [Reasoning("Both."), *(made if search_first else made[::-1])], FINDINGS)

    assert (first.reply.calls, first.reply.stop, len(first.asked)) == ([call], "calls", 1)
    assert client == "chat" or first.reply.searches == [Search("tides", [TIDES.url])]
    results = requests.results(conversation.turn(route).sent)
    assert results.pop(call.id) == "Result of read."
    assert ["High tide is at six." in text for text in results.values()] == [True]


@every_client
@pytest.mark.parametrize("order", [["web_search"], ["web_search", "read"], ["read", "web_search"]], ids="+".join)
def test_geminis_signature_stays_on_its_call_when_one_call_is_a_search(client, order):
    made = [chat_call(Call(name, {"query": "tides"})) for name in order]
    made[0] |= signed("c2lnbmVk")
    conversation, route = searching(client), Route("gemini-chat", search="responses")
    conversation.turn(route, lambda sent: chat_reply(sent, {"tool_calls": made}), FINDINGS, Text("So."))

    sent = conversation.turn(route).sent

    replayed = [call for message in sent["messages"] for call in message.get("tool_calls", [])]
    assert [call["id"] for call in replayed if signed("c2lnbmVk").items() <= call.items()] == [made[0]["id"]]


@every_pair
def test_a_users_own_web_search_function_is_not_run_by_the_bridge(client, upstream):
    def both(sent):
        return [Call(name, {"query": name}) for name in requests.tools(sent.json)]

    body = request(client, tools=["web_search"], search={})

    outcome = send(client, body, Route(upstream, search="responses"), both, FINDINGS)

    assert [(call.name, call.arguments) for call in outcome.reply.calls] == [("web_search", {"query": "web_search"})]
    assert len(outcome.searched) == 1


@with_filters
@on_every_upstream
def test_a_forced_search_forces_the_function_once(client, upstream):
    conversation = searching(client, tool_choice=spelling.forcing(client, "web_search"))

    first, second = conversation.turn(Route(upstream, search="responses"), asking(), FINDINGS, Text("So.")).asked

    assert '"web_search"' in json.dumps(requests.settings(first)["tool_choice"])
    assert requests.settings(second)["tool_choice"] == spelling.choice(upstream, "auto")


@with_filters
@pytest.mark.parametrize(
    ("finder", "rule"), [*((finder, "allowed_domains") for finder in FINDERS), ("anthropic", "blocked_domains")]
)
def test_domain_rules_and_the_location_go_to_the_search_target(client, finder, rule):
    location = {"type": "approximate", "country": "NO"}
    domains = ["tides.example" if rule == "allowed_domains" else "a.example"]
    conversation = searching(client, search={rule: domains, "user_location": location})

    outcome = conversation.turn(Route("chat", search=finder), asking(), FINDINGS, Text("So."))

    [tool] = outcome.searched[0]["tools"]
    assert (tool.get("filters", tool)[rule], tool["user_location"]) == (domains, location)


@with_filters
@on_every_upstream
@pytest.mark.parametrize("tools", [[], ["read"]], ids=["alone", "beside-others"])
@pytest.mark.parametrize(
    ("rule", "code"),
    [
        ({"blocked_domains": ["a.example"]}, "blocked_domains"),
        ({"allowed_domains": ["a.example/docs"]}, "allowed_domains"),
        ({"safe_search": True}, "unsupported_tool"),
    ],
    ids=["blocked", "path", "unknown"],
)
def test_a_rule_that_the_search_target_cannot_honour_is_refused_before_the_model_is_asked(
    client, upstream, tools, rule, code
):
    outcome = send(
        client, request(client, tools=tools, search=dict(rule)), Route(upstream, search="responses"), FINDINGS
    )

    if (client, tools, code) == ("responses", [], "unsupported_tool"):
        assert outcome.searched[0]["tools"][0]["safe_search"] is True
    else:
        assert '"finder"' in outcome.refusal(code)


@with_filters
@streamed_and_json
def test_a_blocked_source_from_the_search_target_reaches_neither_model_nor_client(client, stream):
    route = Route("chat", search="responses", search_table="supports_blocked_domains = true")
    body = searching(client, search={"blocked_domains": ["tides.example"]}, stream=stream).body

    outcome = send(client, body, route, asking(), FINDINGS)

    assert (outcome.error, len(outcome.asked)) == ("blocked_source", 1)
    assert TIDES.url.encode() not in outcome.result.body


def test_cache_only_search_stays_cache_only_on_the_search_target():
    outcome = send(
        "responses", capture("codex-tool-search"), Route("chat", search="chatgpt"), asking(), FINDINGS, Text("So.")
    )

    assert outcome.searched[0]["tools"][0]["external_web_access"] is False


@with_filters
@streamed_and_json
@pytest.mark.parametrize("upstream", [*PROTOCOLS, "chatgpt"])
def test_max_uses_is_exact_and_the_model_still_answers(client, stream, upstream):
    rounds = [asking("a"), FINDINGS, [asking("b"), asking("c")], FINDINGS, Text("At six.")]

    outcome = searching(client, search={"max_uses": 2}, stream=stream).turn(Route(upstream, search="chatgpt"), *rounds)

    assert len(outcome.searched) == 2
    assert outcome.reply.searches == [Search("a", [TIDES.url]), Search("b", [TIDES.url]), Search("c", "failed")]
    assert (outcome.reply.text, outcome.reply.stop) == ("At six.", "end")
    assert "limit" in requests.last_result(outcome.asked[-1])
    assert not any("max_tool_calls" in body for body in outcome.asked)
    if client == "messages":
        assert of_type(outcome.reply.whole, "web_search_tool_result_error")[0]["error_code"] == "max_uses_exceeded"
        assert outcome.reply.whole["usage"]["server_tool_use"]["web_search_requests"] == 2


@every_pair
def test_a_model_that_never_stops_searching_meets_the_stated_bound_and_does_not_look_finished(client, upstream):
    outcome = searching(client).turn(Route(upstream, search="responses"), *[insatiable] * 100)

    assert len(outcome.searched) == MAX_SEARCHES
    assert len(outcome.asked) <= MAX_ROUNDS
    assert requests.settings(outcome.asked[-1])["tool_choice"] == spelling.choice(upstream, "none")
    assert outcome.reply.stop in ("pause", "length")


@every_pair
def test_the_output_limit_covers_all_the_rounds_together(client, upstream):
    conversation = searching(client, **{spelling.LIMIT[client]: 100})
    rounds = [[asking(), Usage(output=60)], FINDINGS, [asking(), Usage(output=40)], FINDINGS]

    outcome = conversation.turn(Route(upstream, search="responses"), *rounds)

    assert [requests.settings(body)[spelling.LIMIT[upstream]] for body in outcome.asked] == [100, 40]
    assert outcome.reply.stop == "length"


@every_client
@streamed_and_json
@pytest.mark.parametrize("status", [429, 503])
def test_a_passing_fault_at_the_search_target_fails_that_search_and_not_the_turn(client, stream, status):
    conversation, route = searching(client, stream=stream), Route("chat", search="responses")

    outcome = conversation.turn(route, asking(), Response(wire.error("responses", "busy"), status), Text("No luck."))

    assert "failed" in requests.last_result(outcome.asked[1])
    assert outcome.reply.text == "No luck."
    assert client in ("chat", "genai") or outcome.reply.searches == [Search("tides", "failed")]
    assert_continues(outcome.asked[1], conversation.turn(route).sent)


@every_client
def test_a_wrong_key_for_the_search_target_is_shown_and_blamed_on_it(client):
    denied = Response(wire.error("responses", "Incorrect API key"), 401)

    outcome = send(client, searching(client).body, Route("chat", search="responses"), asking(), denied)

    assert outcome.result.status == 401
    assert "finder" in outcome.result.headers["x-toolbridge-upstream"] + outcome.result.json["error"]["message"]


@every_client
@pytest.mark.parametrize("arguments", [{}, {"query": " "}, {"query": ["a"]}], ids=str)
def test_a_search_without_a_query_fails_without_being_run(client, arguments):
    outcome = searching(client).turn(Route("chat", search="responses"), Call("web_search", arguments), Text("Sorry."))

    assert (outcome.searched, outcome.reply.text) == ([], "Sorry.")
    assert "failed" in requests.last_result(outcome.asked[1])


def test_a_pause_at_the_search_target_is_continued():
    paused, rest = [Search("a", [TIDES]), Stop("pause")], [Search("b", [MOON]), Text("Both matter.")]

    outcome = searching("responses").turn(Route("chat", search="messages"), asking(), paused, rest, Text("So."))

    assert outcome.reply.searches == [Search("tides", [TIDES.url, MOON.url])]
    assert "Both matter." in requests.last_result(outcome.asked[1])


def test_a_source_that_the_search_target_only_cites_is_a_source_with_its_title():
    found = [Search("a"), Text("At six.", [TIDES])]

    reply = searching("messages").turn(Route("chat", search="responses"), asking(), found, Text("So.")).reply

    assert [Source(page["url"], page["title"]) for page in of_type(reply.whole, "web_search_result")] == [TIDES]


@pytest.mark.parametrize(
    ("client", "fields"),
    [("chat", {"n": 2}), ("chat", {"logprobs": True}), ("responses", {"background": True})],
    ids=str,
)
def test_what_a_same_protocol_reply_would_lose_beside_the_routes_search_is_refused(client, fields):
    outcome = send(client, searching(client, **fields).body, Route(client, search="messages"))

    assert next(iter(fields)) in outcome.refusal("unsupported_field")


@streamed_and_json
@pytest.mark.parametrize(
    ("client", "tool", "made"),
    [
        ("responses", {"type": "image_generation"}, {"type": "image_generation_call", "id": "ig_1", "result": "aW1n"}),
        (
            "messages",
            {"type": "code_execution_20250825", "name": "code_execution"},
            {"type": "server_tool_use", "id": "srvtoolu_1", "name": "code_execution", "input": {"code": "aW1n"}},
        ),
    ],
    ids=["responses", "messages"],
)
def test_another_hosted_tools_output_is_not_lost_beside_the_routes_search(client, stream, tool, made):
    answer = wire.reply(client, [Text("Here.")])
    answer["output" if client == "responses" else "content"].insert(0, made)

    outcome = send(
        client,
        request(client, tools=[tool], search={}, stream=stream),
        Route(client, search="chatgpt"),
        Response(answer),
    )

    assert tool["type"] in outcome.refusal("unsupported_tool") if outcome.error else b"aW1n" in outcome.result.body


@on_every_upstream
@streamed_and_json
def test_codexs_own_kinds_of_tool_still_come_back_beside_the_routes_search(upstream, stream):
    body = capture("codex-after-tool-search") | {"stream": stream}
    of_type(body, "web_search")[0]["external_web_access"] = True
    wanted = {"apply_patch": "*** Begin Patch", "tool_search": {"query": "goals"}, "spawn_agent": {"message": "Hi."}}

    def calling_each(sent):
        return [calling(name, arguments)(sent) for name, arguments in wanted.items()]

    reply = send("responses", body, Route(upstream, search="messages"), asking(), FINDINGS, calling_each).reply

    assert {call.name: call.arguments for call in reply.calls} == wanted
    assert [(call.kind, call.namespace) for call in reply.calls] == [
        ("custom", None),
        ("tool_search", None),
        ("function", "multi_agent_v1"),
    ]


@streamed_and_json
def test_a_messages_phase_goes_back_to_openai_beside_the_routes_search(stream):
    conversation, route = searching("responses", stream=stream), Route("openai", search="messages")
    answer = wire.reply("responses", [Text("Looking."), asking()])
    answer["output"][0]["phase"] = "commentary"

    first = conversation.turn(route, Response(answer), FINDINGS, Text("So."))

    for body in (first.asked[1], conversation.turn(route).sent):
        assert body["input"][1].get("phase") == "commentary"


@every_client
def test_a_search_in_a_reply_that_was_cut_off_is_not_run(client):
    outcome = searching(client).turn(
        Route("chat", search="responses"), [Call("web_search", '{"query": "ti'), Stop("length")]
    )

    assert (outcome.searched, outcome.reply.calls, outcome.reply.stop) == ([], [], "length")


@every_client
def test_text_from_two_rounds_does_not_run_together(client):
    outcome = searching(client).turn(
        Route("chat", search="responses"), [Text("Looking"), asking()], FINDINGS, Text("Six")
    )

    entries = outcome.reply.entries
    texts = (
        [entries[0]["content"]]
        if client == "chat"
        else [part["text"] for part in spelling.within(entries) if "text" in part]
    )
    assert " ".join(texts).split() == ["Looking", "Six"]


@every_pair
def test_a_search_in_the_turn_after_another_reaches_the_model_too(client, upstream):
    conversation, route = searching(client), Route(upstream, search="responses")
    conversation.turn(route, asking("first"), FINDINGS, Text("At six."))

    outcome = conversation.turn(route, asking("second"), FINDINGS, Text("At seven."))

    assert [call.arguments["query"] for call in requests.calls(outcome.asked[-1])] == ["first", "second"]
