"""When both sides speak one protocol, whatever the bridge need not touch passes through."""

import pytest

from tests.exchange import spelling
from tests.exchange.driver import TIDES, Conversation, Route, every_client, send, streamed_and_json
from tests.exchange.spelling import assistant, request, system, user, within
from tests.support import wire
from tests.support.samples import CAPTURES, capture
from tests.support.script import Call, Reasoning, Search, Text

ODDITIES = {
    "messages": [
        {"tools": [{"type": "web_fetch_20250910", "name": "web_fetch", "max_uses": 2}]},
        {"tools": [{"type": "web_search_20260318", "name": "web_search", "response_inclusion": "excluded"}]},
        {"tools": [{"type": "web_search_20990101", "name": "web_search", "blocked_domains": ["a.example/b*"]}]},
        {"mcp_servers": [{"type": "url", "url": "https://mcp.example"}], "container": "c", "top_k": 3},
        {"thinking": {"type": "enabled", "budget_tokens": 2048}, "stop_sequences": ["\n"], "temperature": 0},
        {"messages": [user([{"type": "hologram"}]), assistant("Prefill")]},
        {"messages": [user("One."), user("Two."), assistant("Three."), assistant("Four."), system("Five.")]},
    ],
    "responses": [
        {"tools": [{"type": "code_interpreter", "container": {"type": "auto"}}], "max_tool_calls": 2},
        {"tools": [{"type": "web_search_preview", "novel": 1}], "tool_choice": {"type": "web_search_preview"}},
        {"tools": [{"type": "tool_search"}, spelling.function("responses", "read", defer_loading=True)]},
        {"previous_response_id": "resp_1", "store": True, "background": True, "max_output_tokens": 1},
        {"input": "Hi.", "instructions": "Be brief.", "text": {"format": {"type": "json_object"}}},
        {"input": [{"type": "item_reference", "id": "msg_1"}, {"type": "hologram"}, user([{"type": "hologram"}])]},
    ],
    "chat": [
        {"n": 2, "logprobs": True, "logit_bias": {"5": 1}, "stop": "END", "max_completion_tokens": 9},
        {
            "functions": [{"name": "read"}],
            "messages": [user("Hi."), {"role": "function", "name": "read", "content": "x"}],
        },
        {"tools": [{"type": "function", "function": {"name": "bare"}}, {"type": "custom", "custom": {"name": "raw"}}]},
        {"messages": [{"role": "developer", "content": "A."}, user([{"type": "hologram"}]), system("B."), user("C.")]},
        {"messages": [user("One."), assistant("Two."), assistant("Three.") | {"name": "other"}, user("Four.")]},
        {"stream": True},
    ],
}


# The settings for a gateway that has all of its vendor's extensions.
EXTENSIONS = {
    "messages": "supports_blocked_domains = true\nbilling_stamp = true",
    "responses": """
        tool_kinds = ["namespace", "custom", "tool_search", "additional_tools", "agent_message"]
        cached_search = true
    """,
    "chat": "",
    "genai": "",
}


def assert_unchanged(client, body):
    outcome = send(client, body, Route(client, EXTENSIONS[client]))
    assert outcome.sent == wire.body_for(client, body | {"model": "upstream-model"})
    assert set(outcome.noticed) <= {"search"}  # of an answer that came with no search


@pytest.mark.parametrize("name", [name for name in CAPTURES if name not in ("codex-alpha-search", "codex-compaction")])
def test_a_capture_changes_in_nothing_but_its_model(name):
    assert_unchanged("messages" if name.startswith("claude") else "responses", capture(name))


@pytest.mark.parametrize(("client", "fields"), [(client, each) for client in ODDITIES for each in ODDITIES[client]])
def test_what_no_other_protocol_has_passes_through(client, fields):
    assert_unchanged(client, request(client) | fields)


@every_client
def test_unknown_fields_pass_through_at_every_depth(client):
    call = Call("read")
    history = [user([spelling.text(client, "Look."), spelling.image(client)]), *spelling.calls(client, call)]
    history += [*spelling.results(client, (call, [spelling.text(client, "Seen.")])), assistant("So."), user("And?")]
    tools = [spelling.function(client, "read", {"type": "object", "properties": {}})]
    body = request(client, history, tools=tools, tool_choice=spelling.forcing(client, "read"))
    body = {"model": "any"} | wire.body_for(client, body | spelling.effort(client, "high"))
    for holder in list(within(body)):
        if "functionDeclarations" not in holder:  # beside that, a field would be another tool
            holder["novel"] = [1, None]

    assert_unchanged(client, body)


@every_client
@streamed_and_json
def test_the_upstreams_own_reasoning_calls_and_searches_go_back_as_it_sent_them(client, stream):
    conversation = Conversation(client, tools=["read"], stream=stream, search=None if client == "chat" else {})
    conversation.turn(client, [Reasoning("Hm."), Search("tides", [TIDES]), Text("Six.", [TIDES]), Call("read")])

    assert_unchanged(client, conversation.body)


@every_client
def test_limits_apply_on_a_same_protocol_route(client):
    body = request(client, **{spelling.LIMIT[client]: 9000}, **spelling.effort(client, "max"))

    outcome = send(client, body, Route(client, limits='max_output_tokens = 500\nefforts = ["low", "high"]'))

    fitted = request(client, model="upstream-model", **{spelling.LIMIT[client]: 500}, **spelling.effort(client, "high"))
    assert outcome.sent == wire.body_for(client, fitted)
