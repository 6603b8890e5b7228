"""The many dialects of a Chat Completions stream."""

import pytest

from tests.protocols.frames.chat import DONE, HEAD, chunk, fragment, usage
from tests.protocols.hearing import next_turn
from tests.support.script import Usage

UPSTREAM = "chat"
OBAN = '{"port":"Oban"}'
TIDE, MOON = ("tide", {"port": "Oban"}), ("moon", {"night": 1})
CALLED = [chunk("tool_calls"), DONE]
SIX = chunk(role="assistant", content="Six.")
translated = pytest.mark.parametrize("client", ["messages", "responses"])


def snapshot(finish=None, **message):
    return HEAD | {"choices": [{"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}]}


def whole_call(arguments):
    return {"id": "a", "type": "function", "function": {"name": "tide", "arguments": arguments}}


ONE_CALL = {
    "later id and name empty": [fragment(0, "a", "tide", OBAN[:5]), fragment(0, "", "", OBAN[5:])],
    "id and name repeated": [fragment(0, "a", "tide", OBAN[:5]), fragment(0, "a", "tide", OBAN[5:])],
    "name late": [fragment(0, "a", None, OBAN[:5]), fragment(0, None, "tide", OBAN[5:])],
    "id late": [fragment(0, None, "tide", OBAN[:5]), fragment(0, "a", None, OBAN[5:])],
    "id never sent": [fragment(0, None, "tide", OBAN[:5]), fragment(0, None, None, OBAN[5:])],
    "a new id on each fragment": [fragment(0, "a", "tide", OBAN[:5]), fragment(0, "b", None, OBAN[5:])],
    "no index and no id": [fragment(None, "a", "tide", OBAN[:5]), fragment(arguments=OBAN[5:])],
    "no index and the same id": [fragment(None, "a", "tide", OBAN[:5]), fragment(None, "a", None, OBAN[5:])],
    "an index that moves": [fragment(0, "a", "tide", OBAN[:5]), fragment(1, "a", None, OBAN[5:])],
    "huge index": [fragment(2**40, "a", "tide", OBAN)],
    "arguments as an object": [fragment(0, "a", "tide", {"port": "Oban"})],
}
TWO_CALLS = {
    "interleaved": [
        *(fragment(0, "a", "tide", OBAN[:5]), fragment(1, "b", "moon", '{"night"')),
        *(fragment(0, arguments=OBAN[5:]), fragment(1, arguments=":1}")),
    ],
    "both announced first": [
        *(fragment(0, "a", "tide", ""), fragment(1, "b", "moon", "")),
        *(fragment(1, arguments='{"night":1}'), fragment(0, arguments=OBAN)),
    ],
    "the first named last": [
        *(fragment(0, "a", None, OBAN), fragment(1, "b", "moon", '{"night":1}'), fragment(0, None, "tide"))
    ],
    "no index": [fragment(None, "a", "tide", OBAN), fragment(None, "b", "moon", '{"night":1}')],
    "no index and no ids": [fragment(None, "", "tide", OBAN), fragment(None, "", "moon", '{"night":1}')],
    "one index": [fragment(0, "a", "tide", OBAN), fragment(0, "b", "moon", '{"night":1}')],
    "one id": [fragment(0, "a", "tide", OBAN), fragment(1, "a", "moon", '{"night":1}')],
    "one index and no ids": [fragment(0, None, "tide", OBAN), fragment(0, None, "moon", '{"night":1}')],
    "one index and one id": [fragment(0, "a", "tide", OBAN), fragment(0, "a", "moon", '{"night":1}')],
    "sparse indexes": [fragment(3, "a", "tide", OBAN), fragment(70, "b", "moon", '{"night":1}')],
}


@pytest.mark.parametrize("quirk", ONE_CALL)
def test_the_fragments_of_a_call_make_one_call(heard, quirk):
    reply = heard(*ONE_CALL[quirk], *CALLED)
    assert (reply.called, reply.stop) == ([TIDE], "calls")
    assert reply.ids[0]


@pytest.mark.parametrize("quirk", TWO_CALLS)
def test_two_calls_stay_apart_and_in_order(heard, quirk):
    reply = heard(*TWO_CALLS[quirk], *CALLED)
    assert (reply.called, len(set(reply.ids))) == ([TIDE, MOON], 2)


@translated
def test_an_id_that_comes_late_is_the_calls_id(heard):
    assert heard(*ONE_CALL["id late"], *CALLED).ids == ["a"]


@translated
def test_a_legacy_function_call_is_an_ordinary_call(heard):
    pieces = [{"name": "tide", "arguments": OBAN[:5]}, {"arguments": OBAN[5:]}]
    reply = heard(*(chunk(function_call=piece) for piece in pieces), chunk("function_call"), DONE)
    assert (reply.called, reply.stop) == ([TIDE], "calls")


@translated
def test_a_call_that_finishes_with_stop_is_still_a_reason_to_stop_for_tools(heard):
    assert heard(fragment(0, "a", "tide", OBAN), chunk("stop"), DONE).stop == "calls"


@translated
def test_a_call_is_not_run_without_the_arguments_that_came_under_another_index(heard):
    reply = heard(fragment(0, "a", "tide", ""), fragment(1, None, None, OBAN), *CALLED)
    assert (reply.result.error, reply.stop) == ("bad_reply", None)


@translated
def test_null_as_a_word_does_not_finish_a_reply(heard, client):
    assert heard(chunk("null", content="Six")).result.error == "stream_truncated"
    assert heard(chunk("null", content="Six"), chunk("length"), DONE).stop == "length"


@translated
@pytest.mark.parametrize("name", [None, "", "  "])
class TestANamelessCall:
    def test_is_dropped_beside_a_named_one(self, heard, name):
        assert heard(fragment(0, "a", name, "{}"), fragment(1, "b", "tide", OBAN), *CALLED).called == [TIDE]

    def test_fails_the_reply_if_no_call_is_left(self, heard, name):
        assert heard(SIX, fragment(0, "a", name, "{}"), *CALLED).result.error == "bad_reply"

    def test_is_no_failure_at_the_token_limit(self, heard, name):
        reply = heard(SIX, fragment(0, "a", name, ""), chunk("length"), DONE)
        assert (reply.called, reply.stop) == ([], "length")


def test_the_first_finish_reason_wins_and_the_usage_after_it_counts(heard):
    reply = heard(SIX, chunk("length"), chunk("stop"), usage(9, 4), DONE)
    assert (reply.stop, reply.usage) == ("length", Usage(9, 4))


@translated
@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (usage(9, 4, prompt_cache_hit_tokens=6), Usage(9, 4, 6)),
        (usage(9, 4, total_tokens=30), Usage(9, 21)),
        (usage(9, 4, prompt_tokens_details={}, completion_tokens_details={"audio_tokens": 0}), Usage(9, 4)),
    ],
    ids=["DeepSeek's cache", "reasoning only in the total", "empty details"],
)
def test_each_vendors_usage_is_understood(heard, given, expected):
    assert heard(SIX, chunk("stop"), given, DONE).usage == expected


def test_a_finish_reason_completes_a_stream_whose_terminator_is_missing(heard):
    reply = heard(SIX, chunk("stop"))
    assert (reply.text, reply.stop) == ("Six.", "end")


@pytest.mark.parametrize(("last", "stop"), [(SIX, "end"), (fragment(0, "a", "tide", OBAN), "calls")])
def test_done_completes_a_stream_that_has_no_finish_reason(heard, last, stop):
    reply = heard(last, DONE)
    assert (reply.error, reply.stop) == (None, stop)


@pytest.mark.parametrize(
    "frames",
    [
        pytest.param([DONE], id="[DONE] alone"),
        pytest.param([usage(9, 0), DONE], id="[DONE] with no choice"),
        pytest.param([fragment(0, "a", "tide", OBAN[:5]), DONE], id="[DONE] inside arguments"),
        pytest.param([fragment(0, None, "tide", OBAN[:5]), DONE], id="[DONE] inside arguments, with no id"),
        pytest.param([SIX], id="neither"),
        pytest.param([SIX, chunk("")], id="an empty finish reason"),
    ],
)
def test_a_stream_that_never_finished_is_an_error(heard, frames):
    reply = heard(*frames)
    assert (reply.result.error, reply.stop, reply.called) == ("stream_truncated", None, [])


@pytest.mark.parametrize(
    "failure",
    [
        pytest.param({"error": {"message": "It fell over."}}, id="field"),
        pytest.param({"error": "It fell over."}, id="string"),
        pytest.param(b'event: error\ndata: {"message": "It fell over."}\n\n', id="event"),
        pytest.param(b"event: error\ndata: It fell over.\n\n", id="event in plain text"),
        pytest.param({"object": "error", "message": "It fell over."}, id="flat"),
        pytest.param(chunk("error") | {"error": {"message": "It fell over."}}, id="beside a choice"),
        pytest.param(
            HEAD | {"choices": [{"index": 0, "delta": {}, "error": {"message": "It fell over."}}]}, id="in it"
        ),
    ],
)
def test_an_in_stream_failure_is_an_error_with_the_upstreams_message(heard, failure):
    reply = heard(SIX, failure, DONE)
    assert (reply.error, reply.stop) == ("It fell over.", None)


@pytest.mark.parametrize("reason", ["error", "abort", "aborted", "network_error", "insufficient_system_resource"])
def test_a_finish_reason_that_means_failure_is_an_error(heard, reason):
    assert reason in heard(SIX, chunk(reason), DONE).error


@pytest.mark.parametrize("harmless", [None, {}, ""], ids=repr)
def test_an_empty_error_field_is_harmless(heard, harmless):
    reply = heard(SIX | {"error": harmless}, chunk("stop"), DONE)
    assert (reply.text, reply.stop) == ("Six.", "end")


def test_a_blank_first_chunk_leaves_the_id_and_model_to_later_ones(heard):
    blank = {"id": "", "object": "", "created": 0, "model": "", "choices": [], "prompt_filter_results": []}
    reply = heard(blank, SIX, chunk("stop"), DONE)
    assert (reply.text, reply.whole.get("model") or reply.whole["modelVersion"]) == ("Six.", "asked-model")
    assert reply.whole.get("id") or reply.whole["responseId"]


@translated
@pytest.mark.parametrize(
    "deltas", [[], [chunk(content="Si")], [SIX], [SIX, fragment(0, "a", "tide", OBAN[:5])]], ids=len
)
def test_a_whole_message_in_place_of_a_delta_completes_the_deltas(heard, deltas):
    reply = heard(*deltas, snapshot("tool_calls", content="Six.", tool_calls=[whole_call(OBAN)]), DONE)
    assert (reply.text, reply.called) == ("Six.", [TIDE])


@pytest.mark.parametrize(("client", "stream"), [("chat", False)])
def test_a_whole_message_replaces_the_deltas_in_a_chat_clients_json(heard):
    assert heard(chunk(content="Sev"), snapshot("stop", content="Six."), DONE).text == "Six."


@translated
def test_a_refusal_keeps_its_text_and_has_the_refusal_stop_reason(heard):
    reply = heard(chunk(refusal="N"), chunk(refusal="o."), chunk("stop"), DONE)
    assert (reply.text, reply.stop) == ("No.", "refusal")


@pytest.mark.parametrize("between", [[], [fragment(0, "a", "tide", OBAN)]], ids=["at once", "after a call"])
def test_citations_in_separate_chunks_are_all_kept(heard, between):
    urls = ["https://harbour.example/", "https://moon.example/"]
    cited = [{"url": url, "title": "A page", "start_index": 0, "end_index": 3} for url in urls]
    notes = [chunk(annotations=[{"type": "url_citation", "url_citation": each}]) for each in cited]
    assert heard(SIX, *between, *notes, chunk("stop"), DONE).cited_urls == urls


# Reasoning


@translated
@pytest.mark.parametrize(
    "thought",
    [
        {"reasoning_content": "Hm."},
        {"reasoning": "Hm."},
        {"reasoning_details": [{"type": "reasoning.text", "text": "Hm.", "index": 0}]},
        {"reasoning": "Hm.", "reasoning_details": [{"type": "reasoning.text", "text": "Hm.", "index": 0}]},
        {"reasoning": "Hm.", "reasoning_content": "Hm."},
        {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}]},
        {"content": "<think>Hm.</think>"},
    ],
    ids=lambda thought: "+".join(thought),
)
def test_reasoning_is_recognised_in_every_spelling_and_said_once(heard, thought):
    reply = heard(chunk(**thought), SIX, chunk("stop"), DONE)
    assert (reply.reasoning, reply.text) == ("Hm.", "Six.")


@translated
def test_think_tags_never_leak_wherever_the_chunks_cut_them(heard):
    text = "\n<think>a < b</think>\n\nSix."
    for cut in range(len(text)):
        reply = heard(chunk(content=text[:cut]), *(chunk(content=each) for each in text[cut:]), chunk("stop"))
        assert (reply.reasoning, reply.text) == ("a < b", "Six.")


@translated
@pytest.mark.parametrize("text", ["<thin", "<thing>", "Use <think>x</think> tags.", "  indented"])
def test_text_that_only_resembles_a_leading_think_tag_is_kept(heard, text):
    reply = heard(*(chunk(content=each) for each in text), chunk("stop"))
    assert (reply.reasoning, reply.text) == ("", text)


@translated
def test_a_think_tag_that_the_token_limit_leaves_open_is_still_reasoning(heard):
    reply = heard(chunk(content="<think>Hm</th"), chunk("length"))
    assert (reply.reasoning, reply.text, reply.stop) == ("Hm</th", "", "length")


@translated
def test_reasoning_that_arrives_after_a_call_began_goes_back_with_that_call(heard, client):
    frames = [fragment(0, "a", "tide", OBAN[:5]), chunk(reasoning_content="Hm."), fragment(0, arguments=OBAN[5:])]
    reply = heard(*frames, *CALLED)
    assert (reply.reasoning, reply.called) == ("Hm.", [TIDE])

    [sent] = heard(SIX, DONE, body=next_turn(client, reply)).result.sent
    [message] = [message for message in sent.json["messages"] if message["role"] == "assistant"]
    assert (message["reasoning_content"], len(message["tool_calls"])) == ("Hm.", 1)


@pytest.mark.parametrize(
    ("own", "usual"),
    [("model_length", "length"), ("model_context_window_exceeded", "length"), ("sensitive", "content_filter")],
)
def test_a_vendors_own_word_for_a_cut_reply_counts_as_the_usual_one(heard, own, usual):
    stops = [heard(SIX, chunk(reason), DONE).stop for reason in (own, usual, "stop")]
    assert stops[1] != stops[2]
    assert stops[0] in (stops[1], own)  # a Chat client gets the word as it came


@translated
def test_a_placeholder_gives_way_to_the_arguments_of_a_final_snapshot(heard):
    assert heard(
        fragment(0, "a", "tide", "{}"), snapshot("tool_calls", tool_calls=[whole_call(OBAN)]), DONE
    ).called == [TIDE]
