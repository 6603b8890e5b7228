"""An answer is held to its format and its output limit, and continues its prefill."""

import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.exchange.driver import Route, every_client, every_translation, send, streamed_and_json
from tests.exchange.spelling import LIMIT, assistant, request, user
from tests.support import requests, wire
from tests.support.script import Call, Reasoning, Stop, Text
from tests.support.upstream import Response

SCHEMA = {
    "type": "object",
    "properties": {"hour": {"type": "integer", "maximum": 23}, "note": {"type": "string"}},
    "required": ["hour"],
    "additionalProperties": False,
}
RIGHT = '{"hour": 6}'
WRONG = {"prose": "At six.", "bounds": '{"hour": 66}', "extra": '{"hour": 6, "x": 1}', "tail": f"{RIGHT} Enjoy!"}


def shaped(client, stream=False, **fields):
    spec = {"name": "tide", "schema": SCHEMA}
    format_ = {
        "messages": {"output_config": {"format": {"type": "json_schema", "schema": SCHEMA}}},
        "responses": {"text": {"format": {"type": "json_schema", **spec}}},
        "chat": {"response_format": {"type": "json_schema", "json_schema": spec}},
        "genai": {"responseMimeType": "application/json", "responseJsonSchema": SCHEMA},
    }
    return request(client, stream=stream, **format_[client], **fields)


@every_translation
@streamed_and_json
@pytest.mark.parametrize("wrong", WRONG)
def test_an_answer_outside_the_schema_never_arrives_as_a_good_one(client, upstream, stream, wrong):
    outcome = send(client, shaped(client, stream), upstream, Text(WRONG[wrong]), Text(WRONG[wrong]))

    assert outcome.error == "bad_reply"
    assert b"content_block_stop" not in outcome.result.body
    assert b"output_item.done" not in outcome.result.body


@every_client
@streamed_and_json
def test_deepseek_is_told_the_schema_and_is_asked_once_more_after_a_wrong_answer(client, stream):
    first = [Reasoning("Hm."), Text(WRONG["bounds"])]

    outcome = send(client, shaped(client, stream), "deepseek", first, Text(f"```json\n{RIGHT}\n```"))

    assert outcome.reply.text == RIGHT
    assert outcome.asked[0]["response_format"] == {"type": "json_object"}
    assert '"maximum":23' in requests.text(outcome.asked[0], "system")
    assert "/hour" in requests.text(outcome.asked[1], "user")


@pytest.mark.parametrize(("answer", "error"), [(RIGHT, None), ("[1]", "bad_reply"), ("Six.", "bad_reply")])
def test_any_json_object_can_be_asked_of_messages(answer, error):
    body = request("chat", response_format={"type": "json_object"})

    outcome = send("chat", body, "anthropic", Text(answer), Text(answer))

    assert outcome.error == error
    assert "JSON object" in json.dumps(outcome.asked[0]["system"])


@every_translation
def test_json_streams_as_it_arrives_from_an_upstream_that_was_sent_the_schema(client, upstream):
    events = wire.stream(upstream, [Text('{"hour": 6, "note": "early"}')])
    up_to_the_text = events[: max(number for number, event in enumerate(events[:-4]) if b"hour" in event) + 1]

    outcome = send(client, shaped(client, stream=True), upstream, Response(up_to_the_text))

    assert (outcome.error, b"hour" in outcome.result.body) == ("stream_truncated", True)


@every_translation
@pytest.mark.parametrize(
    "answer",
    [[Text("Let me look."), Call("read")], [Text('{"ho'), Stop("length")], [Text("No."), Stop("refusal")]],
    ids=["call", "length", "refusal"],
)
def test_only_a_final_answer_is_held_to_the_schema(client, upstream, answer):
    outcome = send(client, shaped(client, tools=["read"]), upstream, answer)

    assert (outcome.reply.text, len(outcome.asked)) == (answer[0].text, 1)


@every_client
def test_between_two_peers_a_schema_that_was_sent_is_the_upstreams_business(client):
    assert send(client, shaped(client), client, Text("At six.")).reply.text == "At six."


@every_client
@streamed_and_json
@pytest.mark.parametrize("route", [Route("chatgpt"), Route("chat", 'remove = ["max_tokens"]')], ids=str)
def test_a_limit_that_cannot_be_sent_ends_the_reply(client, stream, route):
    body = request(client, stream=stream) | {LIMIT[client]: 5}

    outcome = send(client, body, route, Text("The tide is höch. " * 1400))

    assert (outcome.reply.text, outcome.reply.stop) == ("The tide is höch. T", "length")
    assert outcome.result.sent[0].cancelled
    assert "clamped" not in outcome.notices


def test_so_does_one_below_the_upstreams_smallest():
    outcome = send("messages", request("messages", max_tokens=2), "openai", Text("Sixteen tokens would hold this."))

    assert (outcome.sent["max_output_tokens"], outcome.reply.text, outcome.reply.stop) == (16, "Sixteen ", "length")


@every_client
def test_a_call_that_the_limit_cuts_is_not_finished(client):
    body = request(client, tools=["read"], stream=True) | {LIMIT[client]: 2}

    events = send(client, body, "chatgpt", Call("read", {"path": "a long way off"})).result.events

    assert not [event for event in events if event.get("type") in ("content_block_stop", "response.output_item.done")]
    assert "tool_calls" not in [choice["finish_reason"] for event in events for choice in event.get("choices", ())]


@pytest.mark.parametrize("upstream", ["responses", "chat"])
@streamed_and_json
@pytest.mark.parametrize(
    ("prefill", "said", "whole"),
    [
        ("{", '{"a": 1}', '{"a": 1}'),
        ("{", '"a": 1}', '{"a": 1}'),
        ("[", "[[1], [2]]", "[[1], [2]]"),
        ("The tide is hi", "\nThe tide is high.", "The tide is high."),
        ("Once. " * 20 + "And", "Once. " * 6 + "And twice.", "Once. " * 20 + "And twice."),
    ],
)
def test_a_reply_continues_the_prefill(upstream, stream, prefill, said, whole):
    outcome = send(
        "messages", request("messages", user("Go."), assistant(prefill), stream=stream), upstream, Text(said)
    )

    assert prefill + outcome.reply.text == whole
    assert prefill in requests.text(outcome.sent, "assistant")


@given(
    prefill=st.text("ab{", min_size=1, max_size=5), rest=st.text("ab{ ", max_size=8), cuts=st.sets(st.integers(0, 12))
)
def test_however_the_repeated_prefill_is_split_only_the_rest_arrives(prefill, rest, cuts):
    said = prefill + rest
    places = sorted({0, *cuts, 99})
    chunks = [{"choices": [{"delta": {"content": said[a:b]}}]} for a, b in pairwise(places)]
    chunks.append({"choices": [{"delta": {}, "finish_reason": "stop"}]})
    answer = Response([b"data: %b\n\n" % json.dumps(chunk).encode() for chunk in chunks])

    outcome = send("messages", request("messages", user("Go."), assistant(prefill), stream=True), "chat", answer)

    assert outcome.reply.text == rest


@pytest.mark.parametrize("said", ["```python\nprint(1)", "```pythonprint(1)", "print(1)"])
def test_the_white_space_that_ends_a_prefill_is_not_said_twice(said):
    prefill = assistant("```python\n") | {"prefix": True}
    body = request("chat", user("Print one."), prefill, stream=True)

    assert send("chat", body, "responses", Text(said)).reply.text == "print(1)"


@pytest.mark.parametrize("upstream", ["chat", "messages", "responses", "chatgpt"])
def test_a_negative_output_limit_is_no_limit_on_chat_and_malformed_elsewhere(upstream):
    unlimited = send("chat", request("chat", max_tokens=-1), upstream, Text("High tide is at six."))
    negative = send("messages", request("messages", max_tokens=-1), upstream)

    assert (unlimited.reply.text, unlimited.reply.stop) == ("High tide is at six.", "end")
    assert "`max_tokens`" in negative.refusal("malformed_request")


@pytest.mark.parametrize(
    ("client", "field"),
    [("messages", "max_tokens"), ("responses", "max_output_tokens"), ("chat", "max_completion_tokens")],
)
def test_an_output_limit_of_zero_is_the_floor_even_where_no_limit_can_be_sent(client, field):
    reply = send(client, request(client, **{field: 0}), "chatgpt", Text("Word " * 100)).reply

    assert (len(reply.text), reply.stop) == (64, "length")


def closed(**properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def asking_for(schema):
    return request("messages", output_config={"format": {"type": "json_schema", "schema": schema}})


@pytest.mark.parametrize("field", [{"type": ["object", "null"]}, {"oneOf": [{"type": "null"}]}, {"allOf": [{}]}])
def test_a_schema_that_openais_strict_mode_rejects_is_not_sent_as_strict(field):
    sent = send("messages", asking_for(closed(a=field)), "openai", Text('{"a": null}')).sent

    assert (sent["text"]["format"]["schema"], sent["text"]["format"]["strict"]) == (closed(a=field), False)


@pytest.mark.parametrize("schema", [{"type": "array"}, {"anyOf": [{"type": "array"}, closed()]}])
def test_a_root_that_is_no_object_is_told_to_openai_and_sent_to_a_local_server(schema):
    told = send("messages", asking_for(schema), "openai", Text("1"), Text("[]"))
    sent = send("messages", asking_for(schema), "llamacpp", Text("[]")).sent

    assert (told.reply.text, "text" in told.asked[0]) == ("[]", False)
    assert '"array"' in requests.text(told.asked[0])
    assert sent["response_format"]["json_schema"]["schema"] == schema
