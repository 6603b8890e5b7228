"""Restrictions hold where they meet the bridge's other work: prefills, mends, searches and fallbacks."""

import json

import pytest

from tests.exchange import spelling
from tests.exchange.driver import TIDES, Route, send, streamed_and_json
from tests.exchange.spelling import assistant, request, user
from tests.learning.asking import rejecting
from tests.protocols.frames.chat import DONE, chunk, fragment
from tests.protocols.hearing import attempt
from tests.support import requests
from tests.support.dialects import PROTOCOLS
from tests.support.script import Call, Reasoning, Search, Stop, Text, Usage

ASKING = Call("web_search", {"query": "tides"})
FINDINGS = [Search("tides", [TIDES]), Text("At six.", [TIDES])]
WRITTEN = '<tool_call>{"name": "read", "arguments": {"path": "%s"}}</tool_call>'
UNASKED = {
    "messages": {"type": "advisor_20260301", "name": "advisor", "model": "a-larger-model"},
    "responses": {"type": "image_generation"},
}


def prefilled(prefill, **fields):
    return request("messages", user("Hello."), assistant(prefill), **fields)


@streamed_and_json
@pytest.mark.parametrize("upstream", ["chat", "responses"])
def test_a_stop_sequence_inside_a_prefill_does_not_end_its_continuation(upstream, stream):
    body = prefilled("```json", stop_sequences=["```"], stream=stream)

    outcome = send("messages", body, upstream, Text('```json\n{"a": 1}\n``` Done.'))

    assert "stop" not in outcome.sent
    assert (outcome.reply.text, outcome.reply.stop) == ('\n{"a": 1}\n', "stop_sequence")


@streamed_and_json
def test_the_repeated_words_of_a_prefill_do_not_use_up_a_small_limit(stream):
    def model(sent):
        """It has a token for every character."""
        return [Text("The answer is (B), because of the moon."[: sent.json["max_tokens"]]), Stop("length")]

    reply = send("messages", prefilled("The answer is (", max_tokens=1, stream=stream), "chat", model).reply

    assert (reply.text, reply.stop) == ("B", "length")


@streamed_and_json
@pytest.mark.parametrize("said", [[Text("It is (B), because of the moon.")], [Reasoning("Let me think of the moon.")]])
def test_a_limit_that_was_raised_for_a_prefill_still_holds(said, stream):
    reply = send("messages", prefilled("It is (", max_tokens=1, stream=stream), "chat", said).reply

    assert (len(reply.text + reply.reasoning), reply.stop) == (4, "length")


def test_a_schema_is_checked_against_the_prefill_and_its_continuation():
    prefill = '{"path": "' + "a/" * 30
    body = prefilled(prefill, output_config={"format": {"type": "json_schema", "schema": spelling.SCHEMA}})

    outcome = send("messages", body, "chat", Text('{"path": "whole again"}'), Text(prefill[-40:] + 'b"}'))

    assert json.loads(prefill + outcome.reply.text) == {"path": "a/" * 30 + "b"}


@streamed_and_json
@pytest.mark.parametrize(
    ("route", "answers"),
    [
        (Route("responses"), [[Text("Looking."), FINDINGS[0], Text('{"path": "a"}')]]),
        (Route("chat", search="responses"), [[Text("Looking."), ASKING], FINDINGS, Text('{"path": "a"}')]),
    ],
    ids=["hosted", "bridged"],
)
def test_words_before_a_search_do_not_spoil_the_one_text_that_must_be_json(route, answers, stream):
    body = request("chat", tools=["read"], search={}, response_format={"type": "json_object"}, stream=stream)

    assert send("chat", body, route, *answers).reply.text == '{"path": "a"}'


@pytest.mark.parametrize("peer", PROTOCOLS)
def test_a_mend_between_peers_makes_no_forbidden_call(peer):
    body = request(peer, tools=["read", "rm"], tool_choice=spelling.forcing(peer, "read"))
    slip, right = Call("functions.rm", {"path": "a"}), Call("read", {"path": "a"})

    assert send(peer, body, Route(peer, "mend = true"), slip, right).reply.called == [("read", {"path": "a"})]


@pytest.mark.parametrize("peer", ["responses", "chat"])
def test_a_mend_between_peers_makes_no_parallel_calls(peer):
    body = request(peer, tools=["read"], parallel_tool_calls=False)

    reply = send(peer, body, Route(peer, "mend = true"), Text(WRITTEN % "a" + WRITTEN % "b")).reply

    assert reply.called == [("read", {"path": "a"})]


@pytest.mark.parametrize("peer", UNASKED)
def test_a_forced_call_is_checked_beside_a_hosted_tool_that_it_rules_out(peer):
    body = request(peer, tools=["read", UNASKED[peer]], tool_choice=spelling.forcing(peer, "read"))

    assert send(peer, body, Route(peer, "forced_choice = false"), Text("No."), Text("No.")).error == "bad_reply"


@pytest.mark.parametrize("peer", UNASKED)
@pytest.mark.parametrize("settings", [{"search": "responses"}, {"table": "mend = true"}], ids=["search", "mend"])
def test_a_tool_that_an_agent_adds_unasked_does_not_stop_a_rewritten_reply(peer, settings):
    outcome = send(peer, request(peer, tools=["read", UNASKED[peer]], search={}), Route(peer, **settings), Text("Hi."))

    assert set(requests.tools(outcome.sent)) == {"read", "web_search"}
    assert UNASKED[peer]["type"] in outcome.noticed


def test_what_a_search_round_leaves_of_a_peers_limit_is_kept_but_not_sent_below_the_floor():
    route = Route("responses", "min_output_tokens = 16", search="responses")
    body = request("responses", tools=["read"], search={}, max_output_tokens=20)

    outcome = send("responses", body, route, [ASKING, Usage(output=18)], FINDINGS, Text("x" * 60))

    assert [asked["max_output_tokens"] for asked in outcome.asked] == [20, 16]
    assert (outcome.reply.text, outcome.reply.stop) == ("x" * 8, "length")


@streamed_and_json
def test_the_output_of_a_target_that_broke_a_restriction_counts_in_its_fallbacks_usage(stream):
    settings = Route("chat").settings.replace('"chat/upstream-model"', '["chat/first", "chat/second"]')
    body = request("messages", tools=["read"], tool_choice=spelling.forcing("messages", "read"), stream=stream)
    refusing, calling = [Text("No."), Usage(output=100)], [Call("read", {"path": "a"}), Usage(input=7, output=5)]

    assert send("messages", body, settings, refusing, refusing, calling).reply.tokens == (7, 205)


@pytest.mark.parametrize("fields", [{}, {"tool_choice": {"type": "image_generation"}}], ids=["alone", "forced"])
def test_a_request_that_needs_a_hosted_tool_which_its_peer_lacks_is_refused(fields):
    body = request("responses", tools=[UNASKED["responses"], *(["read"] if fields else [])], **fields)
    route = Route("responses", 'withheld_tools = ["image_generation"]')

    assert "needs the hosted tool `image_generation`" in send("responses", body, route).refusal("unsupported_tool")


@pytest.mark.parametrize("client", PROTOCOLS)
@streamed_and_json
def test_a_reply_that_was_asked_for_again_counts_in_a_peers_own_usage(client, stream):
    body = request(client, tools=["read"], stream=stream, **(spelling.usage_in_stream(client) if stream else {}))
    body |= {"tool_choice": spelling.forcing(client, "read")}
    answers = [Text("No."), Usage(output=100)], [Call("read", {"path": "a"}), Usage(input=7, output=5)]

    assert send(client, body, Route(client, "forced_choice = false"), *answers).reply.tokens == (7, 105)


@pytest.mark.parametrize(
    ("status", "message", "asked"),
    [
        (408, "Timed out.", 2),
        (500, "model 'frist' not found", 1),
        (503, "The model `frist` does not exist.", 1),
    ],
)
def test_a_time_out_moves_a_request_to_the_fallback_and_an_unknown_model_never_does(status, message, asked):
    settings = Route("chat").settings.replace('"chat/upstream-model"', '["chat/frist", "chat/second"]')

    assert len(send("messages", request("messages"), settings, rejecting(message, status), Text("Hi.")).asked) == asked


@streamed_and_json
@pytest.mark.parametrize("first", [[ASKING, Text("Let me look.")], [Text('{"path": "a guess"}'), ASKING]])
def test_words_around_the_call_of_a_search_stay_out_of_the_one_text_that_a_schema_holds(first, stream):
    shape = {"type": "json_schema", "json_schema": {"name": "found", "schema": spelling.SCHEMA}}
    body = request("chat", tools=["read"], search={}, response_format=shape, stream=stream)
    answers = first, FINDINGS, Text('{"path": "a"}')

    assert send("chat", body, Route("messages", search="responses"), *answers).reply.text == '{"path": "a"}'


def test_no_piece_of_a_peers_forbidden_call_is_relayed_although_it_has_no_id():
    body = request("chat", tools=["read", "erase"], tool_choice=spelling.forcing("chat", "read"), stream=True)
    frames = [fragment(0, "a", "read", "{}"), fragment(1, None, "erase", "{}"), chunk("tool_calls"), DONE]

    result = attempt("chat", "ollama", frames, body=body)

    assert result.error == "bad_reply"
    assert b'"erase"' not in result.body


@streamed_and_json
@pytest.mark.parametrize("upstream", ["chat", "responses"])
def test_a_stop_sequence_before_a_forced_call_ends_the_text_and_not_the_reply(upstream, stream):
    forced = spelling.forcing("messages", "read")
    body = request("messages", tools=["read"], tool_choice=forced, stop_sequences=["END"], stream=stream)

    reply = send("messages", body, upstream, [Text("Reading. END Really."), Call("read", {"path": "a"})]).reply

    assert (reply.text, reply.called, reply.stop) == ("Reading. ", [("read", {"path": "a"})], "calls")


def test_several_answers_are_refused_where_only_the_bridge_would_hold_them_to_the_choice():
    body = request("chat", tools=["read", "erase"], tool_choice=spelling.forcing("chat", "read"), n=2)
    unforced = Route("chat", "forced_choice = false")

    assert "`n`" in send("chat", body, unforced).refusal("unsupported_field")
    assert send("chat", body, "chat").sent["n"] == 2


def test_several_candidates_are_refused_there_too():
    body = request("genai", tools=["read"], tool_choice=spelling.forcing("genai", "read"))
    body["generationConfig"] = {"candidateCount": 2}

    assert "candidateCount" in send("genai", body, Route("genai", "forced_choice = false")).refusal("unsupported_field")
