"""A peer is blamed only for what it sent, in words that name the field. Every other exception is the bridge's bug."""

import json
from base64 import urlsafe_b64encode

import pytest
from pydantic import ValidationError

from tests import offline
from tests.exchange.driver import every_pair, send, streamed_and_json
from tests.exchange.spelling import assistant, request, user
from tests.protocols.frames import chat, messages, responses
from tests.protocols.hearing import attempt
from tests.support.script import Text
from tests.support.wire import PROTOCOLS

WITH_A_FALLBACK = """
[upstreams.first]
profile = "{0}"
base_url = "http://first.test/v1"
[upstreams.second]
profile = "{0}"
base_url = "http://second.test/v1"
[[routes]]
to = ["first/model", "second/model"]
"""
# A function of each layer, the client and upstream that reach it, and how many requests are sent before it runs.
LAYERS = {
    "request reader": ("protocols.chat.read_history._turn", "chat", "messages", 0),
    "rule": ("rules.plan.fit_effort", "messages", "chat", 0),
    "request writer": ("protocols.chat.write_request.write_messages", "messages", "chat", 0),
    "reply reader": ("protocols.chat.read_reply.ChatReader.read", "messages", "chat", 1),
    "stage": ("rules.stages.InOrder.feed", "messages", "chat", 1),
    "reply writer": ("protocols.messages.write_reply.MessagesWriter.delta", "messages", "chat", 1),
    "relay": ("protocols.chat.relay.ChatRelay.relay", "chat", "chat", 1),
    "fold": ("protocols.chat.fold.ChatFold.result", "chat", "messages", 1),
}
BUGS = [ValueError, TypeError, KeyError, IndexError, AttributeError, AssertionError, ValidationError]


@pytest.mark.parametrize("bug", BUGS)
@pytest.mark.parametrize("layer", LAYERS)
def test_a_bug_is_an_internal_error_with_a_traceback_and_no_fallback(monkeypatch, caplog, layer, bug):
    function, client, upstream, sent_before = LAYERS[layer]

    def broken(*arguments):
        raise bug.from_exception_data("planted", []) if bug is ValidationError else bug("planted")

    monkeypatch.setattr(f"toolbridge.{function}", broken)
    result = offline.run(client, request(client), WITH_A_FALLBACK.format(upstream), Text("One."), Text("Two."))
    assert (result.status, result.error, len(result.sent)) == (500, "internal_error", sent_before)
    assert [record.exc_info[0] for record in caplog.records] == [bug]


def test_a_malformed_reply_still_leads_to_the_fallback(caplog):
    result = attempt("messages", WITH_A_FALLBACK.format("chat"), [{"choices": [1]}], Text("Two."))
    assert (result.status, len(result.sent), caplog.records) == (200, 2, [])


@every_pair
@pytest.mark.parametrize("field", ["temperature", "top_p"])
@pytest.mark.parametrize("value", ["0.5", True, [1]], ids=str)
def test_a_sampling_setting_must_be_a_number(client, upstream, field, value):
    outcome = send(client, request(client, **{field: value}), upstream)
    name = "topP" if (client, field) == ("genai", "top_p") else field
    assert f"`{name}` must be a number" in outcome.refusal("malformed_request")


SEARCH_RESULT = {"type": "web_search_tool_result", "tool_use_id": [], "content": []}
MISTYPED_REQUESTS = [
    ("messages", "max_tokens", {"max_tokens": True}),
    ("messages", "thinking", {"thinking": "on"}),
    ("messages", "budget_tokens", {"thinking": {"type": "enabled", "budget_tokens": "9"}}),
    ("messages", "strict", {"tools": [{"name": "tide", "strict": "false"}]}),
    ("messages", "tool_use_id", {"messages": [user("Hi."), assistant([SEARCH_RESULT])]}),
    ("messages", "user_location", {"search": {"user_location": 1}}),
    ("responses", "role", {"input": [{"role": [], "content": "Hi."}]}),
    ("responses", "type", {"input": [{"type": [1]}]}),
    ("responses", "include", {"include": 1, "search": {}}),
    ("chat", "content", {"messages": [user("Hi."), assistant(1)]}),
]


@pytest.mark.parametrize("upstream", PROTOCOLS)
@pytest.mark.parametrize(("client", "name", "fields"), MISTYPED_REQUESTS)
def test_a_clients_wrong_type_is_refused_by_the_fields_name(client, upstream, name, fields):
    result = attempt(client, upstream, body=request(client, **fields))
    assert (result.error, result.sent) == ("malformed_request", [])
    assert f"`{name}`" in result.report.message


FOUND = {"kind": "search", "id": "1", "action": {"query": "tides"}, "sources": []}
MISTYPED_ENVELOPES = [
    ("chat", "sources", FOUND | {"sources": [1]}),
    ("chat", "query", FOUND | {"action": {"query": 1}}),
    ("messages", "type", {"kind": "reasoning", "raw": {"signature": "x"}}),
    ("responses", "type", {"kind": "reasoning", "raw": {"summary": []}}),
]


@pytest.mark.parametrize(("upstream", "name", "contents"), MISTYPED_ENVELOPES)
def test_a_wrong_type_inside_an_envelope_is_refused_by_the_fields_name(upstream, name, contents):
    envelope = contents | {"protocol": upstream, "from": "main/upstream-model"}
    token = "tb1." + urlsafe_b64encode(json.dumps(envelope).encode()).decode()
    said = assistant("Six.") | {"reasoning_details": [{"type": "reasoning.encrypted", "data": token}]}
    result = attempt("chat", upstream, body=request("chat", user("When?"), said, user("And?")))
    assert result.error == "malformed_request"
    assert f"`{name}`" in result.report.message


MISTYPED_REPLIES = [
    ("messages", "index", [messages.start(), {"type": "content_block_delta", "index": 3, "delta": {}}]),
    ("responses", "item_id", [responses.delta("Six.", {"item_id": []})]),
    ("chat", "delta", [{"choices": [{"delta": "Six."}]}]),
    ("chat", "prompt_tokens", [chat.usage("many", 1)]),
]


@streamed_and_json
@pytest.mark.parametrize("client", PROTOCOLS)
@pytest.mark.parametrize(("upstream", "name", "frames"), MISTYPED_REPLIES)
def test_an_upstreams_wrong_type_is_a_bad_reply_that_names_the_field(client, upstream, stream, name, frames):
    result = attempt(client, upstream, frames, stream=stream)
    assert result.error == "bad_reply"
    assert f"`{name}`" in result.report.message
