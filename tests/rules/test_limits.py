"""Output limits, sampling, effort, structured output and stop sequences."""

import pytest

from tests.exchange import spelling
from tests.exchange.driver import TRANSLATED, Route, every_client, every_pair, send, streamed_and_json
from tests.exchange.spelling import LIMIT, SCHEMA, effort_of, request
from tests.support import requests
from tests.support.script import Text

CLOSED = SCHEMA | {"additionalProperties": False}


def shaped(protocol, schema):
    spec = {"name": "output", "schema": schema, "strict": True}
    return {
        "messages": {"output_config": {"format": {"type": "json_schema", "schema": schema}}},
        "responses": {"text": {"format": {"type": "json_schema", **spec}}},
        "chat": {"response_format": {"type": "json_schema", "json_schema": spec}},
        "genai": {"responseMimeType": "application/json", "responseJsonSchema": schema},
    }[protocol]


def stopping(client, sequences, **fields):
    name = {"messages": "stop_sequences", "genai": "stopSequences"}.get(client, "stop")
    return request(client, **{name: sequences}, **fields)


@every_pair
def test_the_output_limit_and_sampling_settings_are_mapped(client, upstream):
    unthinking = {"thinkingConfig": {}} if client == "genai" else {}  # Messages takes no sampling while it thinks
    body = request(client, temperature=0, top_p=0.5, **{LIMIT[client]: 700}, **unthinking)

    sent = requests.settings(send(client, body, upstream).sent)

    assert (sent[LIMIT[upstream]], sent["temperature"], sent["top_p"]) == (700, 0, 0.5)


@every_pair
def test_an_output_limit_past_the_models_is_clamped_with_a_notice(client, upstream):
    outcome = send(
        client, request(client, **{LIMIT[client]: 128000}), Route(upstream, limits="max_output_tokens = 900")
    )

    assert (requests.settings(outcome.sent)[LIMIT[upstream]], outcome.noticed) == (900, [LIMIT[client]])


@pytest.mark.parametrize("client", ["responses", "chat"])
def test_messages_gets_an_output_limit_that_the_client_did_not_give(client):
    assert 0 < send(client, request(client), Route("messages", "max_output_tokens = 8000")).sent["max_tokens"] <= 8000


@every_client
@pytest.mark.parametrize("profile", ["openai", "chatgpt", "anthropic", "kimi"])
def test_sampling_settings_that_a_model_rejects_are_dropped_with_a_notice(client, profile):
    outcome = send(client, request(client, temperature=0.2, top_p=0.5), profile)

    assert {"temperature", "top_p"}.isdisjoint(outcome.sent)
    assert {"temperature", "top_p"} <= set(outcome.noticed)


def test_a_temperature_past_the_range_of_messages_moves_to_the_nearest():
    outcome = send("chat", request("chat", temperature=1.6), "messages")

    assert (outcome.sent["temperature"], outcome.noticed) == (1, ["temperature"])


@every_pair
@pytest.mark.parametrize(
    ("asked", "accepted", "given"),
    [
        ("high", '["low", "high"]', "high"),
        ("max", '["low", "medium"]', "medium"),
        ("low", '["high"]', "high"),
        ("low", "[]", None),
    ],
)
def test_an_effort_moves_to_the_nearest_that_the_model_takes(client, upstream, asked, accepted, given):
    outcome = send(client, request(client, **spelling.effort(client, asked)), Route(upstream, f"efforts = {accepted}"))

    assert effort_of(outcome.sent) == given
    assert ("effort" in outcome.notices) == (asked != given)


@pytest.mark.parametrize("upstream", ["responses", "chat"])
def test_a_larger_thinking_budget_is_a_higher_effort(upstream):
    bodies = [request("messages", thinking={"type": "enabled", "budget_tokens": n}) for n in (1024, 10000, 31999)]

    assert [effort_of(send("messages", body, upstream).sent) for body in bodies] == ["low", "medium", "high"]


@pytest.mark.parametrize("fields", [{}, spelling.effort("messages", "high")], ids=["alone", "beside-an-effort"])
@pytest.mark.parametrize("model", ["gpt-5.5", "o3"])
def test_disabled_thinking_turns_reasoning_off_or_gets_a_notice(model, fields):
    outcome = send(
        "messages", request("messages", thinking={"type": "disabled"}, **fields), Route("openai", model=model)
    )

    assert effort_of(outcome.sent) == "none" or "thinking" in outcome.noticed


@every_pair
def test_a_json_schema_is_mapped_whole_and_strict(client, upstream):
    sent = send(client, request(client, **shaped(client, CLOSED)), upstream).sent

    assert shaped(upstream, CLOSED).items() <= requests.settings(sent).items()


@pytest.mark.parametrize("upstream", ["responses", "chat"])
def test_a_schema_outside_openais_strict_subset_is_sent_unchanged_and_not_strict(upstream):
    optional = CLOSED | {"required": []}

    outcome = send("messages", request("messages", **shaped("messages", optional)), upstream)

    [spec] = [each for each in spelling.within(outcome.sent) if "schema" in each]
    assert (spec["schema"], spec["strict"]) == (optional, False)


def test_any_json_object_can_be_asked_of_openai():
    body = request("chat", response_format={"type": "json_object"})

    assert send("chat", body, "responses").sent["text"] == {"format": {"type": "json_object"}}


@pytest.mark.parametrize(
    ("client", "upstream", "key"), [("messages", "chat", "stop"), ("chat", "messages", "stop_sequences")]
)
def test_stop_sequences_go_to_an_upstream_that_has_them(client, upstream, key):
    assert send(client, stopping(client, ["END", "FIN"]), upstream).sent[key] == ["END", "FIN"]


@streamed_and_json
@pytest.mark.parametrize(("client", "upstream"), [pair for pair in TRANSLATED if pair[0] != "responses"])
def test_stop_sequences_that_the_upstream_cannot_take_are_enforced(client, upstream, stream):
    body = stopping(client, ["A1", "B2", "C3", "D4", "\n\n", "THE END"], stream=stream)

    outcome = send(client, body, upstream, Text("Nine long THE END and more"))

    assert {"stop", "stop_sequences", "stopSequences"}.isdisjoint(requests.settings(outcome.sent))
    assert outcome.reply.text == "Nine long "
    assert outcome.reply.stop == ("stop_sequence" if client == "messages" else "end")
    assert outcome.result.sent[0].cancelled


@streamed_and_json
def test_stop_sequences_are_enforced_for_a_chat_client_on_a_chat_upstream_that_takes_none(stream):
    outcome = send("chat", stopping("chat", ["END"], stream=stream), "xai", Text("Before END after"))

    assert "stop" not in outcome.sent
    assert outcome.reply.text == "Before "


@pytest.mark.parametrize(("client", "upstream"), TRANSLATED)
def test_an_unknown_effort_is_dropped_with_a_notice(client, upstream):
    outcome = send(client, request(client, **spelling.effort(client, "ultra")), upstream)

    assert (effort_of(outcome.sent), outcome.noticed) == (None, ["effort"])


@pytest.mark.parametrize(("window", "sent"), [(32768, 8192), (131072, 32768), (1_000_000, 128000)])
def test_an_output_limit_leaves_room_in_the_window_for_the_prompt(window, sent):
    route = Route("chat", limits=f"context_window = {window}")

    assert send("messages", request("messages", max_tokens=128000), route).sent["max_tokens"] == sent


def test_json_mode_keeps_the_system_prompt_where_openai_looks_for_the_word():
    prompt = spelling.system("Reply in JSON.")
    body = request("chat", prompt, spelling.user("Hello."), response_format={"type": "json_object"})

    assert "JSON" in str(send("chat", body, "openai").sent["input"])


def test_a_forced_call_on_deepseek_has_thinking_off_and_no_effort():
    body = request("chat", tools=["read"], tool_choice="required", reasoning_effort="high")
    outcome = send("chat", body, "deepseek")

    assert (outcome.sent["thinking"], outcome.sent.get("reasoning_effort")) == ({"type": "disabled"}, None)
    assert "thinking" in outcome.noticed


def test_a_response_id_that_the_bridge_made_is_refused_by_name():
    body = request("responses", previous_response_id="resp_tb1_0123456789abcdef")

    assert "previous_response_id" in send("responses", body, "responses").refusal("unsupported_field")
