"""Thought signatures return on the part that carried them, and a conversation survives any change of upstream."""

import base64
import json

import pytest
from google.genai import types

from tests.exchange import spelling
from tests.exchange.driver import TIDES, Conversation, Route, assert_continues, every_client, send, streamed_and_json
from tests.support import requests, wire
from tests.support.dialects import PROTOCOLS
from tests.support.samples import ROOT
from tests.support.script import Call, Reasoning, Search, Text
from tests.support.upstream import Response

SIGNATURE = "c2lnbmVk+/8="
STAND_IN = "skip_thought_signature_validator"
OTHERS = [protocol for protocol in PROTOCOLS if protocol != "genai"]


def model_parts(body):
    return [part for content in body["contents"] if content["role"] == "model" for part in content["parts"]]


def signed(body):
    """Each signature, by the name of its call or by its text."""
    parts = [part for part in model_parts(body) if "thoughtSignature" in part]
    return [(part.get("functionCall", {}).get("name", part.get("text")), part["thoughtSignature"]) for part in parts]


def two_calls():
    return [Reasoning("Hm.", SIGNATURE), Text("Looking."), Call("read", {"path": "a"}), Call("write", {"path": "b"})]


@every_client
@streamed_and_json
def test_a_calls_signature_returns_on_that_call(client, stream):
    conversation = Conversation(client, tools=["read", "write"], stream=stream)
    conversation.turn("gemini", two_calls())

    assert signed(conversation.turn("gemini").sent) == [("read", SIGNATURE)]


@every_client
@pytest.mark.parametrize(("stream", "text"), [(True, ""), (False, "Six.")])
def test_a_texts_signature_returns_on_that_text(client, stream, text):
    conversation = Conversation(client, stream=stream)
    conversation.turn("gemini", [Reasoning("Hm.", SIGNATURE), Text("Six.")])

    assert signed(conversation.turn("gemini").sent) == [(text, SIGNATURE)]


@pytest.mark.parametrize("client", OTHERS)
def test_another_model_gets_the_stand_in_and_the_first_its_own_signature_again(client):
    conversation = Conversation(client, tools=["read", "write"])
    conversation.turn("gemini", two_calls())

    assert signed(conversation.turn(Route("gemini", model="other")).sent) == [("read", STAND_IN)]
    assert SIGNATURE not in json.dumps(conversation.turn("anthropic").sent)
    assert signed(conversation.turn("gemini").sent) == [("read", SIGNATURE)]


@every_client
def test_a_signed_search_beside_a_call_goes_back_first(client):
    conversation = Conversation(client, tools=["read"], search={})
    route = Route("gemini", search="responses")
    calls = [Reasoning("", SIGNATURE), Call("web_search", {"query": "tides"}), Call("read", {"path": "a"})]
    conversation.turn(route, calls, [Search("tides", [TIDES]), Text("At six.")])

    sent = conversation.turn(route).sent

    assert [call.name for call in requests.calls(sent)] == ["web_search", "read"]
    assert signed(sent) == [("web_search", SIGNATURE)]


def test_a_signature_that_gemini_rejects_gives_way_to_the_stand_in():
    conversation = Conversation("messages", tools=["read", "write"])
    conversation.turn("gemini", two_calls())
    rejection = Response(wire.error("genai", "Corrupted thought signature."), 400)

    _, again = conversation.turn("gemini", rejection, Text("Done.")).asked

    assert signed(again) == [("read", STAND_IN)]


@pytest.mark.parametrize(
    "message",
    [
        "Corrupted thought signature.",
        "Invalid thought signature.",
        "Invalid value at 'contents[1].parts[0].thought_signature' (TYPE_BYTES), Base64 decoding failed",
    ],
)
def test_so_does_one_in_a_peers_history_and_nothing_else_is_lost(message):
    call = {"functionCall": {"name": "read", "args": {}}}
    said = [{"text": "Looking."}, {"toolCall": {"id": "s1"}}, call, {"text": ""}]
    history = [
        spelling.user("Hello."),
        {"role": "model", "parts": [part | {"thought_signature": SIGNATURE} for part in said]},
        {"role": "user", "parts": [{"functionResponse": {"name": "read", "response": {}}}]},
    ]
    rejection = Response(wire.error("genai", message), 400)

    outcome = send("genai", spelling.request("genai", history), "gemini", rejection, Text("Done."))

    first, again = outcome.asked
    assert [signature for _, signature in signed(first)] == [SIGNATURE] * 4
    assert model_parts(again) == [
        {"text": "Looking."},
        {"text": "[A part of type `toolCall`]\ntoolCall:\n  id: s1"},
        call | {"thoughtSignature": STAND_IN},
    ]
    assert (outcome.reply.text, outcome.noticed) == ("Done.", ["reasoning"])


def as_gemini_cli_keeps(content):
    """It drops thoughts, and the signature of any text but the first chunk."""
    parts = [part for part in content["parts"] if not part.get("thought") and part.get("text") != ""]
    return content | {"parts": [{"text": part["text"]} if "text" in part else part for part in parts]}


def as_the_sdk_keeps(content):
    """It makes a content of each chunk, and encodes signatures again in the URL-safe alphabet."""
    parsed = types.Content.model_validate_json(json.dumps(content))
    parts = parsed.model_dump(mode="json", exclude_none=True)["parts"]
    return [{"role": "model", "parts": [part]} for part in parts]


@pytest.mark.parametrize("keep", [lambda content: [as_gemini_cli_keeps(content)], as_the_sdk_keeps])
def test_claudes_thinking_comes_back_first_from_geminis_clients(keep):
    conversation = Conversation("genai", tools=["read", "write"], stream=True)
    conversation.turn("anthropic", [Reasoning("Hm??>>~~", SIGNATURE), *two_calls()[1:]])
    conversation.history[1:2] = keep(conversation.history[1])

    content = conversation.turn("anthropic").sent["messages"][1]["content"]

    assert [block["type"] for block in content] == ["thinking", "text", "tool_use", "tool_use"]
    assert (content[0]["thinking"], content[0]["signature"]) == ("Hm??>>~~", SIGNATURE)


def test_the_bridges_signature_is_standard_base64():
    reply = send("genai", spelling.request("genai", tools=["read", "write"]), "anthropic", two_calls()).reply

    [signature] = reply.signatures
    assert base64.b64encode(base64.b64decode(signature, validate=True)).decode() == signature


@pytest.mark.parametrize("then", ["anthropic", "openai", "deepseek", "gemini"])
@pytest.mark.parametrize("left", [STAND_IN, "tb1x", "tb1x!!!", "tb1xW1sx"], ids=["resumed", "empty", "damaged", "cut"])
def test_a_conversation_goes_on_without_its_envelopes(then, left):
    conversation = Conversation("genai", tools=["read", "write"])
    conversation.turn("anthropic", two_calls())
    content = conversation.history[1] = as_gemini_cli_keeps(conversation.history[1])
    content["parts"][1]["thoughtSignature"] = left

    sent = conversation.turn(then).sent

    assert list(requests.results(sent).values()) == ["Result of read.", "Result of write."]


@pytest.mark.parametrize("upstream", PROTOCOLS)
def test_a_search_returns_to_its_place_in_the_text(upstream):
    conversation, route = Conversation("genai", tools=["read"], search={}), Route(upstream, search="responses")
    asking = [Text("Let me see."), Call("web_search", {"query": "tides"})]
    first = conversation.turn(route, asking, [Search("tides", [TIDES]), Text("At six.")], Text("It is at six."))

    assert first.reply.text == "Let me see.\n\nIt is at six."
    assert_continues(first.asked[-1], conversation.turn(route).sent)


@pytest.mark.parametrize("client", OTHERS)
def test_a_conversation_from_googles_chat_layer_goes_on(client):
    conversation = Conversation(client, tools=["read", "write"])
    settings = (ROOT / "fixtures/settings/0.1-gemini.toml").read_text()
    before = conversation.turn(settings, two_calls(), vendor="gemini-chat")

    after = conversation.turn(Route("gemini", model="gemini-3-pro-preview"))

    assert before.result.sent[0].url.endswith("/v1beta/openai/chat/completions")
    assert signed(after.sent) == [("read", STAND_IN)]
