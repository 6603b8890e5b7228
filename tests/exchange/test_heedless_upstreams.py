"""An upstream or its model may ignore what it was told. What the bridge itself promised must hold all the same."""

import pytest

from tests import offline
from tests.exchange import spelling
from tests.exchange.driver import TIDES, Route, every_client, send
from tests.exchange.spelling import request
from tests.support import requests, wire
from tests.support.script import Call, Search, Text
from tests.support.upstream import Response

SEARCHING = Route("chat", search="responses")
ASKING = Call("web_search", {"query": "tides"})
FINDINGS = [Search("tides", [TIDES]), Text("At six.", [TIDES])]


@pytest.mark.parametrize("client", ["messages", "responses", "chat"])  # Gemini's choice is about functions alone
@pytest.mark.parametrize("tools", [["read"], []], ids=["beside-others", "alone"])
def test_the_bridge_runs_no_search_that_tool_choice_forbids(client, tools):
    body = request(client, tools=tools, search={}, tool_choice=spelling.choice(client, "none"))
    outcome = send(client, body, SEARCHING, ASKING, Text("From memory."))

    assert (outcome.searched, outcome.reply.text) == ([], "From memory.")


@pytest.mark.parametrize("upstream", ["messages", "chat"])
def test_a_call_outside_the_allowed_tools_fails_the_reply(upstream):
    allowed = {"type": "allowed_tools", "mode": "auto", "tools": [{"type": "function", "name": "read"}]}
    outcome = send(
        "responses", request("responses", tools=["read", "rm"], tool_choice=allowed), upstream, Call("rm"), Call("rm")
    )

    assert outcome.error == "bad_reply"
    assert "`rm`" in outcome.result.json["error"]["message"]


@every_client
def test_a_server_that_ignores_tool_choice_is_offered_no_tool_when_none_may_be_called(client):
    outcome = send(client, request(client, tools=["read"], tool_choice=spelling.choice(client, "none")), "ollama")

    assert "tools" not in outcome.sent


def test_a_search_target_that_does_not_search_is_not_believed():
    body = request("messages", tools=["read"], search={})
    outcome = send("messages", body, SEARCHING, ASKING, Text("Six, I think."), Text("Done."))

    assert "may be from memory" in requests.last_result(outcome.asked[1])
    assert "search" in outcome.noticed


def test_a_fallback_does_not_get_max_uses_afresh():
    settings = SEARCHING.settings.replace('"chat/upstream-model"', '["chat/first", "chat/second"]')
    busy = Response(wire.error("chat", "Busy."), 503)
    body = request("messages", tools=["read"], search={"max_uses": 1})
    result = offline.run("messages", body, settings, ASKING, FINDINGS, busy, ASKING, Text("Done."))

    assert result.status == 200
    assert [sent.json["model"] for sent in result.sent] == ["first", "search-model", "first", "second", "second"]


def test_half_of_a_patch_is_not_run_although_the_upstream_calls_it_finished():
    body = request("responses", tools=[{"type": "custom", "name": "patch"}])
    half = Call("patch", '{"input":"*** Begin')

    assert send("responses", body, Route("chat", "mend = false"), half).error == "bad_reply"
    assert send("responses", body, "chat", half).reply.called == [("patch", half.raw)]  # which is no patch


@pytest.mark.parametrize("client", ["messages", "chat"])
def test_a_response_that_completes_in_the_middle_of_a_call_is_truncated(client):
    events = wire.stream("responses", [Call("read", '{"path":"x')])
    unfinished = [event for event in events[:-1] if b".done" not in event]
    completed = b'data: {"type":"response.completed","response":{"output":[]}}\n\n'
    outcome = send(
        client, request(client, tools=["read"], stream=True), "responses", Response([*unfinished, completed])
    )

    assert outcome.error == "stream_truncated"


def test_an_output_limit_past_the_window_is_not_mistaken_for_an_overflow():
    said = "'max_tokens' is too large: 128000. This model's maximum context length is 32768 tokens."
    body = request("messages", max_tokens=128000)

    outcome = send("messages", body, "chat", Response(wire.error("chat", said), 400), Text("Hi."))

    assert (outcome.reply.text, outcome.asked[1]["max_tokens"]) == ("Hi.", 8192)


def test_an_unknown_item_in_a_reply_is_dropped_with_a_notice():
    reply = wire.reply("responses", [Text("Hello.")])
    reply["output"].append({"type": "hologram", "id": "holo_1"})
    outcome = send("messages", request("messages"), "responses", Response(reply))

    assert (outcome.reply.text, outcome.noticed) == ("Hello.", ["output.hologram"])
