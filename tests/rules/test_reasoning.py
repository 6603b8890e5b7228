"""Reasoning goes back to the model that made it, in that vendor's form, and to no other."""

import json

import pytest

from tests.exchange import spelling
from tests.exchange.driver import (
    TRANSLATED,
    Conversation,
    Route,
    every_client,
    every_pair,
    every_translation,
    send,
    streamed_and_json,
)
from tests.exchange.spelling import assistant, in_order, of_type, request, user
from tests.exchange.vendors import chat_call, chat_reply, messages_reply, signed
from tests.support import requests
from tests.support.samples import capture
from tests.support.script import Call, Reasoning, Text
from tests.support.wire import PROTOCOLS

THOUGHT = Reasoning("Think first.", "c2lnbmVk")
DETAILS = [
    {
        "type": "reasoning.text",
        "text": "Think first.",
        "signature": "c2ln",
        "format": "anthropic-claude-v1",
        "index": 0,
    },
    {"type": "reasoning.encrypted", "data": "b3BhcXVl", "format": "anthropic-claude-v1", "index": 1},
]

with_and_without_search = pytest.mark.parametrize("search", [None, "responses"], ids=["plain", "route-with-search"])


def replayed(client, profile, answer, stream, search=None):
    """The upstream's request in the turn after `answer`."""
    conversation = Conversation(client, tools=["read"], stream=stream, search={} if search else None)
    conversation.turn(Route(profile, search=search), answer)
    return conversation.turn(Route(profile, search=search)).sent


def said_by(sent):
    [message] = [message for message in sent["messages"] if message["role"] == "assistant"]
    return message


@every_pair
@streamed_and_json
@with_and_without_search
def test_reasoning_is_replayed_before_the_call_that_it_led_to(client, upstream, stream, search):
    sent = replayed(client, upstream, [THOUGHT, Call("read")], stream, search)

    if upstream == "messages":
        assert said_by(sent)["content"][0] == {
            "type": "thinking",
            "thinking": THOUGHT.text,
            "signature": THOUGHT.signature,
        }
    elif upstream == "responses":
        assert [item.get("type") for item in sent["input"][1:3]] == ["reasoning", "function_call"]
        assert sent["input"][1]["encrypted_content"] == THOUGHT.signature
    elif upstream == "genai":
        assert sent["contents"][1]["parts"][-1]["thoughtSignature"] == THOUGHT.signature
    else:
        assert said_by(sent)["reasoning_content"] == THOUGHT.text


@every_client
@streamed_and_json
@with_and_without_search
def test_redacted_and_empty_thinking_return_unchanged_and_in_order(client, stream, search):
    blocks = [
        {"type": "redacted_thinking", "data": "b3BhcXVl"},
        {"type": "thinking", "thinking": "", "signature": "c2ln"},
    ]
    blocks.append({"type": "tool_use", "id": "toolu_1", "name": "read", "input": {"path": "a"}})

    sent = replayed(client, "anthropic", lambda sent: messages_reply(sent, blocks, "tool_use"), stream, search)

    assert said_by(sent)["content"] == blocks


@pytest.mark.parametrize("client", ["messages", "chat"])
def test_a_responses_upstream_stores_nothing_and_is_asked_for_encrypted_reasoning(client):
    sent = send(client, request(client), "responses").sent

    assert (sent["store"], sent["include"]) == (False, ["reasoning.encrypted_content"])


@pytest.mark.parametrize("client", ["messages", "chat"])
def test_reasoning_that_led_to_nothing_is_not_replayed_to_responses(client):
    assert of_type(replayed(client, "openai", [THOUGHT], stream=True), "reasoning") == []


@pytest.mark.parametrize("client", ["messages", "chat"])
def test_replayed_text_has_its_phase(client):
    conversation = Conversation(client, tools=["read"])
    conversation.turn("openai", [Text("Looking."), Call("read")])
    conversation.turn("openai", Text("Found."))

    said = [item for item in conversation.turn("openai").sent["input"] if item.get("role") == "assistant"]

    assert [item["phase"] for item in said] == ["commentary", "final_answer"]


@every_pair
@streamed_and_json
def test_foreign_reasoning_is_dropped_after_a_switch(client, upstream, stream):
    conversation = Conversation(client, tools=["read"], stream=stream)
    conversation.turn(upstream, [THOUGHT, Text("Looking."), Call("read")])
    others = [Route(other) for other in PROTOCOLS if other != upstream]
    others += [] if client == upstream else [Route(upstream, model="another-model")]

    for route in others:
        sent = send(client, conversation.body, route).sent
        assert THOUGHT.signature not in json.dumps(sent)
        assert THOUGHT.text not in json.dumps(sent)
        assert in_order(sent, "Looking.", "Result of read.")


@every_translation
def test_reasoning_is_there_again_after_a_detour_to_another_upstream(client, upstream):
    conversation = Conversation(client, tools=["read"])
    conversation.turn(upstream, [THOUGHT, Call("read")])
    conversation.turn(client, Call("read"))

    assert (THOUGHT.signature if upstream == "genai" else THOUGHT.text) in json.dumps(conversation.turn(upstream).sent)


@every_client
@streamed_and_json
def test_a_value_in_the_clients_own_protocol_is_never_wrapped(client, stream):
    assert b"tb1." not in send(client, request(client, stream=stream), client, [THOUGHT, Text("So.")]).result.body


@pytest.mark.parametrize("upstream", PROTOCOLS)
@pytest.mark.parametrize("signature", ["tb1.", "tb1.!!!", "tb1.bnVsbA==", "tb1.é", "tb2.e30="])
def test_a_damaged_or_later_envelope_costs_only_its_reasoning(upstream, signature):
    said = [{"type": "thinking", "thinking": "Hm.", "signature": signature}, spelling.text("messages", "So.")]

    sent = send("messages", request("messages", user("One?"), assistant(said), user("Two?")), upstream).sent

    assert requests.text(sent, "assistant") == "So."
    assert "Hm." not in json.dumps(sent)


@every_client
@streamed_and_json
@with_and_without_search
@pytest.mark.parametrize(
    ("profile", "given", "expected"),
    [
        ("deepseek", {"reasoning_content": "Think first."}, {"reasoning_content": "Think first."}),
        ("kimi", {"reasoning_content": "Think first."}, {"reasoning_content": "Think first."}),
        ("openrouter", {"reasoning": "Think first.", "reasoning_details": DETAILS}, {"reasoning_details": DETAILS}),
        ("gemini-chat", signed("b24tbWVzc2FnZQ=="), signed("b24tbWVzc2FnZQ==")),
        ("groq", {"reasoning": "Think first."}, {}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_vendor_gets_its_own_reasoning_fields_back_and_no_others(client, stream, search, profile, given, expected):
    def answer(sent):
        return chat_reply(sent, given | {"tool_calls": [chat_call(Call("read"))]})

    message = said_by(replayed(client, profile, answer, stream, search))

    assert {key: message[key] for key in message.keys() - {"role", "content", "tool_calls"}} == expected


@every_client
@streamed_and_json
@with_and_without_search
def test_geminis_signature_returns_on_the_same_call(client, stream, search):
    made = [chat_call(Call("read"), **signed("Zmlyc3Q=")), chat_call(Call("read"))]

    sent = replayed(
        client, "gemini-chat", lambda sent: chat_reply(sent, {"content": "So.", "tool_calls": made}), stream, search
    )

    assert said_by(sent)["tool_calls"] == made


@every_client
@streamed_and_json
def test_mistral_gets_its_thinking_back_as_content(client, stream):
    content = [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}, {"type": "text", "text": "So."}]

    assert (
        said_by(replayed(client, "mistral", lambda sent: chat_reply(sent, {"content": content}), stream))["content"]
        == content
    )


def test_gemini_gets_a_stand_in_signature_for_another_models_calls():
    message = said_by(send("messages", capture("claude-thinking-image"), "gemini-chat").sent)

    assert signed("skip_thought_signature_validator").items() <= message["tool_calls"][0].items()


@every_client
@pytest.mark.parametrize("profile", ["deepseek", "kimi"])
def test_thinking_is_turned_off_only_where_it_would_reject_a_forced_call(client, profile):
    forced = request(client, tools=["read"], tool_choice=spelling.forcing(client, "read"))

    assert send(client, forced, profile).sent["thinking"] == {"type": "disabled"}
    assert "thinking" not in send(client, request(client, tools=["read"]), profile).sent


@pytest.mark.parametrize("client", ["responses", "chat"])
@pytest.mark.parametrize("model", ["claude-opus-5-6", "claude-haiku-4-5"])
@pytest.mark.parametrize("asks", [True, False], ids=["asked", "unasked"])
def test_anthropic_is_asked_to_drop_thinking_that_a_change_of_tools_unbinds(client, model, asks):
    conversation = Conversation(client, tools=["read"], **(spelling.effort(client, "high") if asks else {}))
    conversation.turn(Route("anthropic", model=model), [THOUGHT, Call("read")])

    sent = conversation.turn(Route("anthropic", model=model)).sent

    assert sent["thinking"]["block_binding"] == {"prefix_mismatch_behavior": "drop_block"}
    assert sent["thinking"]["type"] == ("enabled" if "4-5" in model else "adaptive")


@pytest.mark.parametrize("client", PROTOCOLS)
@pytest.mark.parametrize("limit", [500, 1500, 3000, 128000])
@pytest.mark.parametrize("mode", ["auto", "required"])
def test_a_thinking_budget_fits_the_output_limit_and_yields_to_a_forced_call(client, limit, mode):
    fields = {"thinking": {"type": "adaptive"}} if client == "messages" else spelling.effort(client, "high")
    body = request(client, tools=["read"], tool_choice=spelling.choice(client, mode), **fields)

    outcome = send(client, body | {spelling.LIMIT[client]: limit}, Route("anthropic", model="claude-haiku-4-5"))

    assert "thinking" in outcome.sent or "thinking" in outcome.noticed
    assert outcome.sent.get("thinking", {}).get("type") != "adaptive"


@pytest.mark.parametrize(("client", "upstream"), TRANSLATED)
@streamed_and_json
def test_the_client_can_read_the_reasoning_too(client, upstream, stream):
    reply = send(client, request(client, stream=stream), upstream, [THOUGHT, Text("So.")]).reply

    assert THOUGHT.text in json.dumps(reply.entries)
    assert reply.text == "So."


@pytest.mark.parametrize("profile", ["openai", "chatgpt"])
def test_foreign_reasoning_content_from_another_responses_server_is_not_sent_to_openai(profile):
    plain = {"type": "reasoning", "id": "rs_1", "summary": [], "content": [{"type": "reasoning_text", "text": "Hm."}]}
    body = request("responses", user("One?"), plain, assistant("So."), user("Two?"), store=False)

    assert of_type(send("responses", body, profile).sent, "reasoning") == []


def test_unsigned_thinking_from_another_messages_server_is_not_sent_to_anthropic():
    said = [{"type": "thinking", "thinking": "Hm.", "signature": ""}, spelling.text("messages", "So.")]

    sent = send("messages", request("messages", user("One?"), assistant(said), user("Two?")), "anthropic").sent

    assert of_type(sent, "thinking") == []
