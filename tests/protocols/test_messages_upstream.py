"""The edges of a Messages stream."""

import pytest

from tests.protocols.frames.messages import STOP, block, call, ending, message, start, text, use
from tests.protocols.hearing import hear, next_turn
from tests.support.dialects.reply import Found
from tests.support.script import Search, Source, Stop, Text, Usage
from tests.support.upstream import Response

UPSTREAM = "messages"
SIX = [start(), *text(0, "Six.")]
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
TIDES, MOON = Source("https://harbour.example/tides", "Tides"), Source("https://moon.example/", "Moon")
translated = pytest.mark.parametrize("client", ["responses", "chat"])


@pytest.mark.parametrize("deltas", [[], [{"type": "input_json_delta", "partial_json": ""}]], ids=len)
@pytest.mark.parametrize("given", [{"port": "Oban"}, {}], ids=["input", "none"])
def test_input_that_comes_only_in_the_block_start_is_used(heard, given, deltas):
    reply = heard(start(), *block(0, use("tide", **given), *deltas), ending("tool_use"), STOP)
    assert (reply.called, reply.stop) == ([("tide", given)], "calls")


def test_a_stop_reason_completes_a_stream_whose_terminator_is_missing(heard):
    reply = heard(*SIX, ending())
    assert (reply.text, reply.stop) == ("Six.", "end")


@pytest.mark.parametrize(
    "frames",
    [
        pytest.param([start()], id="no output"),
        pytest.param(SIX, id="after text"),
        pytest.param([*SIX, ending(None)], id="after usage with no stop reason"),
        pytest.param([*SIX, *call(1, "tide", '{"port":')[:-1]], id="inside a call"),
        pytest.param([*SIX, *call(1, "tide", '{"port":')[:-1], STOP], id="message_stop inside a call"),
    ],
)
def test_a_stream_that_ends_earlier_is_an_error(heard, frames):
    reply = heard(*frames)
    assert (reply.result.error, reply.stop, reply.called) == ("stream_truncated", None, [])


@pytest.mark.parametrize("before", [[], [start()], SIX], ids=["first", "after the start", "after text"])
def test_an_in_stream_failure_is_an_error_with_the_upstreams_message(heard, before):
    reply = heard(*before, OVERLOADED, ending(), STOP)
    assert (reply.error, reply.stop) == ("Overloaded", None)
    assert before == SIX or reply.result.status == 529


def test_an_error_after_message_stop_is_no_second_ending(heard):
    reply = heard(*SIX, ending(), STOP, OVERLOADED)
    assert (reply.error, reply.stop) == (None, "end")


@translated
@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ({}, Usage(35, 7, 20)),
        ({"input_tokens": 0, "cache_read_input_tokens": 0, "cache_creation_input_tokens": None}, Usage(35, 7, 20)),
        ({"input_tokens": 8}, Usage(38, 7, 20)),
    ],
    ids=["output only", "zeros", "a new count"],
)
def test_usage_is_merged_from_the_start_and_the_end_and_zero_replaces_nothing(heard, later, expected):
    opening = start(input_tokens=5, cache_read_input_tokens=20, cache_creation_input_tokens=10)
    assert heard(opening, *text(0, "Six."), ending(**later), STOP).usage == expected


@translated
@pytest.mark.parametrize(
    ("reason", "stop"),
    [
        ("refusal", "refusal"),
        ("max_tokens", "length"),
        ("model_context_window_exceeded", "length"),
        ("stop_sequence", "end"),
        ("a_new_reason", "end"),
    ],
)
def test_each_stop_reason_has_its_counterpart(heard, reason, stop):
    reply = heard(*SIX, ending(reason), STOP)
    assert (reply.text, reply.stop) == ("Six.", stop)


THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "signed"}


@translated
@pytest.mark.parametrize(
    ("thought", "returns"),
    [
        pytest.param(THINKING, True, id="signed"),
        pytest.param(THINKING | {"thinking": ""}, True, id="signed and empty"),
        pytest.param({"type": "redacted_thinking", "data": "hidden"}, True, id="redacted"),
        pytest.param(THINKING | {"signature": ""}, False, id="unsigned"),
    ],
)
def test_thinking_goes_back_unchanged_if_it_is_signed(client, stream, thought, returns):
    reply = hear(client, UPSTREAM, Response(message(thought, use("tide"), stop="tool_use")), stream=stream)
    [sent] = hear(client, UPSTREAM, Text("Six."), body=next_turn(client, reply)).result.sent
    assert sent.json["messages"][1]["content"][:-1] == [thought] * returns


@translated
def test_unknown_blocks_deltas_and_events_are_dropped_in_translation(heard):
    unknown = block(1, {"type": "hologram"}, {"type": "hologram_delta", "text": "x"})
    reply = heard(*SIX, *unknown, {"type": "weather_report"}, ending(), STOP)
    assert (reply.text, reply.stop) == ("Six.", "end")


@pytest.mark.parametrize("content", [["Six."], [None], "Six.", None], ids=repr)
def test_a_json_reply_whose_blocks_are_not_objects_is_an_error(client, stream, content):
    reply = hear(client, UPSTREAM, Response(message() | {"content": content}), stream=stream)
    assert (reply.result.status, reply.result.error) == (502, "bad_reply")


@pytest.mark.parametrize("content", ["Six.", None, []], ids=repr)
def test_a_streamed_block_that_is_not_an_object_is_an_error(heard, content):
    assert heard(start(), *block(0, content), ending(), STOP).result.error == "bad_reply"


# Search


def test_a_search_is_one_finished_item_and_no_call_for_the_client(stream):
    reply = hear("responses", UPSTREAM, [Search("tides", [TIDES]), Text("Six.")], stream=stream, search=True)
    assert (reply.found, reply.called, reply.stop) == ([Found("tides", [TIDES.url])], [], "end")


def test_a_failed_search_is_a_failed_item_in_a_reply_that_ends_normally(stream):
    used = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "tides"}}
    error = {"type": "web_search_tool_result_error", "error_code": "too_many_requests"}
    failed = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": error}
    reply = hear("responses", UPSTREAM, Response(message(used, failed)), stream=stream, search=True)
    assert (reply.found, reply.stop) == ([Found("tides", [], "failed")], "end")


@translated
def test_citations_in_separate_blocks_each_keep_their_address_title_and_words(client, stream):
    script = [Search("tides", [TIDES, MOON]), Text("🌊 "), Text("At six", [TIDES]), Text(", full moon.", [MOON])]
    reply = hear(client, UPSTREAM, script, stream=stream, search=True)
    assert reply.citations == [(TIDES.url, "Tides", "At six"), (MOON.url, "Moon", ", full moon.")]
    if stream and client == "responses":
        streamed = [event["annotation"] for event in reply.result.events if "annotation" in event]
        assert streamed == reply.whole["output"][-1]["content"][0]["annotations"]


@translated
def test_a_paused_turn_is_continued_and_never_looks_finished(client, stream):
    paused = [Search("tides", [TIDES]), Text("So far, "), Stop("pause")]
    reply = hear(client, UPSTREAM, paused, Text("six."), stream=stream, search=True)
    assert (reply.text, reply.stop, len(reply.result.sent)) == ("So far, six.", "end", 2)


def test_input_in_a_blocks_start_is_not_lost_to_a_placeholder_after_it():
    made = block(0, use("tide", port="Oban"), {"type": "input_json_delta", "partial_json": "{}"})
    reply = hear("responses", UPSTREAM, [start(), *made, ending("tool_use"), STOP])
    assert reply.called == [("tide", {"port": "Oban"})]
