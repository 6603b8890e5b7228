"""Every field has the one outcome that its table declares."""

import json

import pytest

from tests.exchange import spelling
from tests.exchange.driver import Route, every_translation, send
from tests.exchange.spelling import SCHEMA, assistant, request, user
from tests.support.script import Call
from tests.support.wire import PROTOCOLS, body_for
from toolbridge import protocols
from toolbridge.protocols.chat import fields as chat
from toolbridge.protocols.genai import fields as genai
from toolbridge.protocols.messages import fields as messages
from toolbridge.protocols.responses import fields as responses

TABLES = {"messages": messages.TABLES, "responses": responses.TABLES, "chat": chat.TABLES, "genai": genai.TABLES}
CLOSED = SCHEMA | {"additionalProperties": False}
# Values for the fields that the readers parse even where they drop them.
VALUES = {"user_id": "marker", "display": "omitted", "detail": "low", "prompt_cache_key": "marker", "verbosity": "low"}


def full_gemini_request():
    history = spelling.round_trip("genai", Call("read"))
    body = request("genai", history, tools=["read"], tool_choice=spelling.forcing("genai", "read"))
    body = {"model": "any"} | body_for("genai", body)
    question, called, answered = body["contents"]
    places = {
        "": body,
        "contents": question,
        "parts": question["parts"][0],
        "functionCall": called["parts"][0]["functionCall"],
        **answered["parts"][0],
    }
    places |= {"functionDeclarations": body["tools"][0]["functionDeclarations"][0]}
    for name in ("generationConfig", "toolConfig"):
        places |= {name: body[name], **body[name]}
    return body, places


def full_request(client):
    """A request with one object of each kind, and those objects by the path of their table."""
    if client == "genai":
        return full_gemini_request()
    part = spelling.image(client) if client == "responses" else spelling.text(client, "Hi.")
    message, tool, choice = user([part]), spelling.function(client, "read"), spelling.forcing(client, "read")
    history = spelling.round_trip(client, Call("read"))
    body = request(client, history, assistant("So."), message, tools=[tool], tool_choice=choice)
    places = {"": body, "tools": tool, "tool_choice": choice, spelling.HISTORY[client]: message, "content": part}
    shape = {"type": "json_schema", "schema": CLOSED}
    if client == "messages":
        body |= {"metadata": {}, "thinking": {"type": "adaptive"}, "output_config": {"format": shape}}
        places |= {"output_config.format": shape, "content.source": spelling.image(client)["source"]}
        message["content"].append({"type": "image", "source": places["content.source"]})
    elif client == "responses":
        body |= {"reasoning": {}, "text": {"format": shape | {"name": "answer"}}}
        places["text.format"] = body["text"]["format"]
    else:
        body["response_format"] = {"type": "json_schema", "json_schema": {"name": "answer", "schema": CLOSED}}
        body["stream_options"] = {}
        message["content"].append(spelling.image(client))
        places["content.image_url"] = message["content"][-1]["image_url"]
        places["response_format.json_schema"] = body["response_format"]["json_schema"]
        places |= {"tools.function": tool["function"], "messages.tool_calls": history[1]["tool_calls"][0]}
    return body, places | {key: value for key, value in body.items() if isinstance(value, dict)}


def declared(outcome):
    return [
        pytest.param(client, upstream, table.path, key, id=f"{client}-{upstream}-{table.name(key)}")
        for client, tables in TABLES.items()
        for upstream in PROTOCOLS
        for table in tables
        for key, rule in table.table.items()
        if upstream != client and rule.toward(protocols.PROTOCOLS[upstream].traits) == outcome
    ]


def send_with(client, upstream, path, **fields):
    body, places = full_request(client)
    places[path] |= fields
    return send(client, body, upstream)


@pytest.mark.parametrize(("client", "upstream", "path", "key"), declared("dropped"))
def test_a_dropped_field_is_named_in_the_notices_and_not_sent(client, upstream, path, key):
    outcome = send_with(client, upstream, path, **{key: VALUES.get(key, {"marker": 1})})

    assert f"{path}.{key}".lstrip(".") in outcome.noticed
    assert "marker" not in json.dumps(outcome.sent)


@pytest.mark.parametrize(("client", "upstream", "path", "key"), declared("refused"))
def test_a_refused_field_is_named_with_the_upstream_and_nothing_is_sent(client, upstream, path, key):
    message = send_with(client, upstream, path, **{key: "resp_1" if key == "previous_response_id" else 2}).refusal(
        "unsupported_field"
    )

    assert f"{path}.{key}".lstrip(".") in message
    assert f'"{upstream}"' in message


@pytest.mark.parametrize(("client", "upstream", "path", "key"), declared("refused") + declared("dropped"))
def test_a_null_field_asks_for_nothing(client, upstream, path, key):
    outcome = send_with(client, upstream, path, **{key: None})

    assert outcome.error is None
    assert f"{path}.{key}".lstrip(".") not in outcome.noticed


@pytest.mark.parametrize(
    ("client", "upstream", "path"),
    [(c, upstream, path) for c in PROTOCOLS for upstream in PROTOCOLS if upstream != c for path in full_request(c)[1]],
)
def test_an_unknown_field_at_any_depth_is_dropped_with_a_notice(client, upstream, path):
    outcome = send_with(client, upstream, path, novel="marker")

    assert "marker" not in json.dumps(outcome.sent)
    assert any(name.endswith("novel") for name in outcome.noticed)


@every_translation
def test_a_request_of_mapped_fields_gets_no_notice(client, upstream):
    history = spelling.round_trip(client, Call("read"))
    body = request(client, history, tools=["read"], **spelling.effort(client, "high"), **{spelling.LIMIT[client]: 900})

    assert send(client, body, upstream).notices == ""


@pytest.mark.parametrize(
    ("client", "fields"),
    [
        ("chat", {"n": 1, "logprobs": False, "modalities": ["text"], "store": False, "presence_penalty": 0}),
        ("responses", {"store": False, "background": False, "truncation": "disabled", "top_logprobs": 0}),
        ("messages", {"mcp_servers": [], "service_tier": "auto"}),
    ],
)
def test_default_values_are_neither_refused_nor_noticed(client, fields):
    for upstream in set(PROTOCOLS) - {client}:
        outcome = send(client, request(client, **fields), upstream)
        assert (outcome.error, outcome.notices) == (None, "")


@pytest.mark.parametrize(
    ("client", "field", "value"),
    [("responses", "previous_response_id", "resp_1"), ("responses", "conversation", "conv_1"), ("chat", "n", 2)],
)
def test_what_a_stateless_bridge_cannot_do_across_protocols_is_refused_by_name(client, field, value):
    for upstream in set(PROTOCOLS) - {client}:
        assert f"`{field}`" in send(client, request(client, **{field: value}), upstream).refusal("unsupported_field")


@every_translation
def test_a_field_name_cannot_break_the_notices_header(client, upstream):
    odd = {"a\r\nx-injected: 1": 1, "é, 🌊": 1} | {f"field{number}{'x' * 500}": 1 for number in range(500)}

    notices = send(client, request(client, **odd), upstream).notices

    assert notices.isascii()
    assert notices.isprintable()
    assert 0 < len(notices) < 8000


@pytest.mark.parametrize(
    ("client", "fields", "upstream", "expected"),
    [
        ("chat", {"verbosity": "low"}, "responses", {"text": {"verbosity": "low"}}),
        ("chat", {"prompt_cache_key": "k"}, "responses", {"prompt_cache_key": "k"}),
        ("chat", {"max_completion_tokens": 99}, "messages", {"max_tokens": 99}),
        ("chat", {"max_completion_tokens": 99}, "responses", {"max_output_tokens": 99}),
        ("messages", {"thinking": {"type": "adaptive"}}, "responses", {"reasoning": {"summary": "auto"}}),
        (
            "messages",
            {"output_format": {"type": "json_schema", "schema": CLOSED}},
            "responses",
            {"text": {"format": {"type": "json_schema", "name": "output", "schema": CLOSED, "strict": True}}},
        ),
    ],
)
def test_a_mapped_field_takes_the_upstreams_spelling(client, fields, upstream, expected):
    assert expected.items() <= send(client, request(client, **fields), upstream).sent.items()


def test_the_user_id_becomes_a_stable_cache_key_that_does_not_reveal_it():
    def key_for(user_id):
        return send("messages", request("messages", metadata={"user_id": user_id}), "responses").sent[
            "prompt_cache_key"
        ]

    assert key_for("ada" * 50) == key_for("ada" * 50) != key_for("bob")
    assert len(key_for("ada" * 50)) <= 64
    assert "adaada" not in key_for("ada" * 50)


def test_an_images_detail_crosses_between_the_two_openai_protocols():
    image = spelling.image("responses") | {"detail": "low"}

    sent = send("responses", request("responses", user([image])), Route("chat")).sent

    assert sent["messages"][0]["content"][0]["image_url"]["detail"] == "low"


def test_a_formats_description_reaches_the_model_or_the_notices():
    shape = {"type": "json_schema", "name": "answer", "description": "Paths only.", "schema": CLOSED}

    outcome = send("responses", request("responses", text={"format": shape}), "messages")

    assert "Paths only." in json.dumps(outcome.sent) or "description" in outcome.notices
