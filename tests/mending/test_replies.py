"""Marked reasoning, empty replies, endings and usage."""

import json

import pytest
from google.genai.types import FinishReason

from tests import offline
from tests.exchange import spelling
from tests.exchange.driver import every_translation, streamed_and_json
from tests.mending.asking import question, reply_to, saying
from tests.mending.samples import CALLS, HERMES
from tests.protocols.frames.chat import DONE, HEAD, chunk, fragment
from tests.protocols.hearing import next_turn
from tests.support import requests, wire
from tests.support.script import Call, Reasoning, Text, Usage
from tests.support.upstream import Response
from toolbridge.exchange.memory import Memory

clients = pytest.mark.parametrize("client", ["messages", "responses"])


@pytest.mark.parametrize(
    "text",
    [
        "<mm:think>Hm.</mm:think>Six.",
        "[THINK]Hm.[/THINK]Six.",
        "<seed:think>Hm.</seed:think>\nSix.",
        "◁think▷Hm.◁/think▷Six.",
        "<|open|>think<|sep|>Hm.<|close|>think<|sep|><|open|>response<|sep|>Six.",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Six.",
    ],
)
def test_each_familys_marks_set_reasoning_apart(text):
    for pieces in ([text], list(text)):
        reply = reply_to(saying(*pieces))
        assert (reply.reasoning, reply.text) == ("Hm.", "Six.")


def test_a_call_may_follow_the_reasoning_of_gpt_oss():
    call = "<|start|>assistant<|channel|>commentary to=functions.ls <|constrain|>json<|message|>{}"
    reply = reply_to(saying(*f"<|channel|>analysis<|message|>Hm.<|end|>{call}"))
    assert (reply.reasoning, reply.text, reply.called) == ("Hm.", "", [("ls", {})])


def test_a_chat_upstreams_think_tags_are_reasoning_even_with_mending_off():
    reply = reply_to(saying("<think>Hm.</think>Six."), to=offline.settings("chat", "mend = false"))
    assert (reply.reasoning, reply.text) == ("Hm.", "Six.")


@clients
@pytest.mark.parametrize("content", ["<think>\nHm.\n</think>\n\n", "<think>Hm.</think>\nLet me look."])
def test_inline_reasoning_goes_back_as_it_came_and_only_to_its_own_model(client, content):
    reply = reply_to([chunk(content=content), fragment(0, "a", "ls", "{}"), chunk("tool_calls"), DONE], client=client)
    body = next_turn(client, reply)

    [sent] = reply_to(saying("Six."), client=client, body=body).result.sent
    [other] = reply_to(
        saying("Six."), client=client, body=body, to=offline.settings("chat").replace("-model", "-2")
    ).result.sent

    assert [each["content"] for each in sent.json["messages"] if each["role"] == "assistant"] == [content]
    assert "Hm." not in json.dumps(other.json)


@clients
def test_reasoning_between_two_halves_of_a_word_leaves_one_text(client):
    frames = [chunk(reasoning="Hm"), chunk(content="Si"), chunk(reasoning="."), *saying("x.")]
    reply = reply_to(frames, client=client)
    texts = spelling.of_type(reply.whole, "text" if client == "messages" else "output_text")
    assert [each["text"] for each in texts if "text" in each] == ["Six."]


@pytest.mark.parametrize(("client", "upstream"), [("responses", "messages"), ("messages", "responses")])
def test_blocks_of_text_that_reasoning_splits_in_mid_sentence_are_joined(client, upstream):
    script = [Text("First."), Reasoning("A"), Text("Si"), Reasoning("B"), Text("x"), Reasoning("C"), Text(" it is")]
    reply = reply_to(script, client=client, to=upstream)
    texts = spelling.of_type(reply.whole, "text" if client == "messages" else "output_text")
    assert ([each["text"] for each in texts if "text" in each], reply.reasoning) == (["First.", "Six it is"], "ABC")


@every_translation
@streamed_and_json
def test_a_reply_with_only_reasoning_is_asked_for_once_more(client, upstream, stream):
    body = question(client, stream=stream) | (spelling.usage_in_stream(client) if stream else {})
    reply = reply_to([Reasoning("Hm.")], [Text("Six.")], client=client, to=upstream, body=body)
    assert (reply.text, reply.stop, reply.usage.output) == ("Six.", "end", 2 * Usage().output)
    assert "retry" in reply.result.report.notices


@clients
@pytest.mark.parametrize("nothing", [[], ["\n\n"], ["<think>Hm.</think>\n"]])
def test_a_second_empty_reply_is_an_error_unless_it_follows_a_tool_result(client, nothing):
    empty = saying(*nothing)
    after_result = question(client, spelling.round_trip(client, Call("ls")))

    asked = reply_to(empty, empty, client=client)
    answered = reply_to(empty, empty, client=client, body=after_result)

    assert (asked.result.error, len(asked.result.sent)) == ("bad_reply", 2)
    assert (answered.stop, len(answered.result.sent)) == ("end", 2)


def test_the_second_try_is_mended_too():
    assert reply_to(saying(), saying(HERMES)).called == CALLS[:1]


def test_an_empty_reply_that_the_limit_cut_is_not_asked_for_again():
    assert reply_to(saying(finish="length")).stop == "length"


@pytest.mark.parametrize(
    "reason", ["MALFORMED_FUNCTION_CALL", "network-error", "timeout", "invalid_tool_call", "overloaded", "interrupted"]
)
def test_a_finish_reason_that_means_failure_is_an_error_however_it_is_spelled(reason):
    beside_stop = HEAD | {"choices": [{"delta": {}, "finish_reason": "stop", "native_finish_reason": reason}]}
    message = wire.reply("messages", [Text("Si")]) | {"stop_reason": reason}
    assert reason in reply_to(saying("Si", finish=reason)).error
    assert reason in reply_to([chunk(content="Si"), beside_stop, DONE]).error
    assert reason in reply_to(Response(message), to="messages").error


@pytest.mark.parametrize(
    ("reasons", "stop"),
    [
        ("max_output_tokens max_length context_window_exceeded max_new_tokens model_length ERROR_LIMIT", "length"),
        ("content_policy_violation blocked ERROR_TOXIC guardrail_intervened content-filter", "refusal"),
        ("eos eos_token COMPLETE end_turn stop_sequence FINISH_REASON_UNSPECIFIED other", "end"),
    ],
)
def test_other_vendors_finish_reasons_keep_their_meaning(reasons, stop):
    stops = {reason: reply_to(saying("Si", finish=reason)).stop for reason in reasons.split()}

    assert stops == dict.fromkeys(reasons.split(), stop)


@pytest.mark.parametrize(("reason", "asked_next"), [("MALFORMED_FUNCTION_CALL", "first"), ("overloaded", "second")])
def test_a_spoiled_reply_does_not_make_its_target_rest_as_a_failure_of_the_server_does(reason, asked_next):
    to, memory = offline.settings("chat").replace('"main/upstream-model"', '["main/first", "main/second"]'), Memory()
    ended = {"choices": [{"message": {"content": ""}, "finish_reason": reason}]}
    offline.run("responses", question("responses"), to, Response(ended), Text("Hi."), memory=memory)

    later = offline.run("responses", question("responses"), to, Text("Hi."), memory=memory)

    assert later.sent[0].json["model"] == asked_next


@pytest.mark.parametrize("reason", sorted(FinishReason.__members__.keys() - {"STOP", "FINISH_REASON_UNSPECIFIED"}))
def test_none_of_geminis_other_finish_reasons_is_a_normal_end_behind_a_gateway(reason):
    heard = reply_to(saying("Si", finish=reason))

    assert heard.result.error or heard.stop in ("length", "refusal")


@pytest.mark.parametrize("client", ["responses", "chat", "messages"])
@pytest.mark.parametrize("strict", [True, False])
def test_no_call_of_a_reply_that_failed_its_schema_is_completed(client, strict):
    made = [Call("ls"), Call("ls", {"a": 1})] if strict else [Call("ls", {"a": 1})]
    frames = [
        frame.replace(b'"stop_reason": "tool_use"', b'"stop_reason":"tool_use"')
        for frame in wire.stream("messages", made)
    ]
    failed = [
        frame.replace(b'"stop_reason":"tool_use"', b'"stop_reason":"schema_enforcement_failed"') for frame in frames
    ]
    schema = {"type": "object", "properties": {}, "additionalProperties": False}
    body = spelling.request(client, tools=[spelling.function(client, "ls", schema, strict=strict)], stream=True)

    reply = reply_to(Response(failed), client=client, to="anthropic", body=body)

    assert (reply.result.error, reply.stop) == ("bad_reply", None)
    assert b"output_item.done" not in reply.result.body
    assert b"content_block_stop" not in reply.result.body


def test_usage_is_read_from_inside_a_choice():
    last = HEAD | {
        "choices": [{"delta": {}, "finish_reason": "stop", "usage": {"prompt_tokens": 9, "completion_tokens": 4}}]
    }
    assert reply_to([chunk(content="Six."), last, DONE]).usage == Usage(9, 4)


@clients
def test_missing_usage_is_estimated_with_a_notice(client):
    body = question(client, spelling.user("word " * 4000))
    reply = reply_to([chunk(content="Six. " * 80), chunk("stop"), DONE], client=client, body=body)
    assert 5000 < reply.usage.input < 5500
    assert reply.usage.output == 100
    assert "usage" in reply.result.report.notices


_SI, _X, _STOP = (json.dumps(each).encode() for each in (chunk(content="Si"), chunk(content="x."), chunk("stop")))
ODD_FRAMING = {
    "no blank lines": b"data: %s\ndata: %s\ndata: %s\ndata: [DONE]\n" % (_SI, _X, _STOP),
    "keep-alives as data": b"data: %s\n\ndata: null\n\ndata: keep-alive\n\ndata: %s\n\ndata: %s\n\n" % (_SI, _X, _STOP),
    "lines of JSON": b"%s\n%s\n%s\n" % (_SI, _X, _STOP),
}


@pytest.mark.parametrize("framing", ODD_FRAMING)
def test_a_stream_with_odd_framing_is_read_however_it_is_split(framing):
    data = ODD_FRAMING[framing]
    for reads in ([data], [bytes([byte]) for byte in data]):
        reply = reply_to(reads)
        assert (reply.text, reply.stop) == ("Six.", "end")


@clients
def test_a_peers_inline_reasoning_goes_back_as_it_came(client):
    to, content = offline.settings(client, "mend = true"), "<think>Hm.</think>\n\nAt six."
    first = reply_to(Text(content), client=client, to=to)

    second = reply_to(Text("Done."), client=client, to=to, body=next_turn(client, first))

    assert (first.reasoning, first.text) == ("Hm.", "At six.")
    assert requests.text(second.result.sent[0].json, "assistant") == content
