"""Function calls from a Responses upstream: each comes out once, whole, and in order."""

import pytest

from tests.protocols.frames.responses import (
    CREATED,
    added,
    arguments,
    at,
    call,
    delta,
    done,
    ended,
    event,
    incomplete,
    message,
    response,
)
from tests.protocols.hearing import attempt, hear
from tests.support.upstream import Response

UPSTREAM = "responses"
A, B = at("fc_1", 0), at("fc_2", 1)
OBAN = '{"port":"Oban"}'
TIDE, BEGUN = call("tide", OBAN), added(call("tide"))
ARGUMENTS_DONE = event("function_call_arguments.done", A, arguments=OBAN)
EXPECTED = [("tide", {"port": "Oban"})]


@pytest.fixture(params=["messages", "chat"])
def client(request):
    return request.param


WAYS = [
    pytest.param([ended(TIDE)], id="the call only in the final response"),
    pytest.param([done(TIDE), ended(TIDE)], id="the call only in done"),
    pytest.param([BEGUN, ended(TIDE)], id="only in the final response"),
    pytest.param([BEGUN, done(TIDE), ended()], id="only in the item's done"),
    pytest.param([BEGUN, ARGUMENTS_DONE, done(call("tide")), ended()], id="only in their own done"),
    pytest.param([BEGUN, done(call("tide")), ended(TIDE)], id="empty in done and whole in the final response"),
    pytest.param([added(TIDE), done(call("tide")), ended()], id="only in added"),
    pytest.param([BEGUN, arguments(OBAN, A), ended()], id="only in deltas"),
    pytest.param([BEGUN, arguments(OBAN[:5], A), ARGUMENTS_DONE, ended()], id="begun in deltas"),
    pytest.param([BEGUN, arguments(OBAN, A), ARGUMENTS_DONE, done(TIDE), ended(TIDE)], id="everywhere"),
    pytest.param([BEGUN, arguments(OBAN, A), done(call("tide", '{"port": "Oban"}')), ended()], id="respelt"),
    pytest.param([BEGUN, arguments(OBAN[:5], A), BEGUN, arguments(OBAN[5:], A), ended()], id="added twice"),
    pytest.param([BEGUN, done(TIDE), done(TIDE), ended(TIDE)], id="done twice"),
    pytest.param([arguments(OBAN, A), done(TIDE), ended(TIDE)], id="never added"),
    pytest.param([done(TIDE), ended(TIDE | {"id": "fc_renamed"})], id="under another id in the final response"),
    pytest.param([done(call("tide", {"port": "Oban"})), ended()], id="as an object"),
]


@pytest.mark.parametrize("frames", WAYS)
def test_arguments_are_neither_lost_nor_doubled(heard, frames):
    reply = heard(CREATED, *frames)
    assert (reply.called, reply.ids, reply.stop) == (EXPECTED, ["call_1"], "calls")


@pytest.mark.parametrize("frames", WAYS)
def test_a_responses_client_gets_the_arguments_where_the_upstream_put_them(frames):
    events = attempt("responses", UPSTREAM, [CREATED, *frames]).events
    assert events[1:-1] == frames[:-1]
    assert {item["call_id"] for item in events[-1]["response"]["output"]} <= {"call_1"}


@pytest.mark.parametrize("keys", [(A, B), (at("fc_1"), at("fc_2")), (at(index=0), at(index=1))], ids=str)
def test_interleaved_calls_do_not_mix_and_text_waits_behind_them(heard, keys):
    a, b = keys
    frames = [BEGUN, added(call("moon", number=2), 1), arguments('{"night"', b), arguments(OBAN[:5], a)]
    frames += [delta("Asked.", at("msg_1", 2, 0)), arguments(":1}", b), done(call("moon", '{"night":1}', 2), 1)]
    reply = heard(CREATED, *frames, arguments(OBAN[5:], a), done(TIDE), ended())
    assert (reply.called, reply.text) == ([*EXPECTED, ("moon", {"night": 1})], "Asked.")
    assert reply.kinds in ([], ["tool_use", "tool_use", "text"])


def test_an_argument_delta_without_ids_belongs_to_the_latest_call(heard):
    frames = [BEGUN, arguments(OBAN, {}), added(call("moon", number=2), 1), arguments('{"night":1}', {})]
    assert heard(CREATED, *frames, ended()).called == [*EXPECTED, ("moon", {"night": 1})]


@pytest.mark.parametrize("ids", [{"id": None}, {"id": "fc_same"}], ids=["no item id", "one item id"])
def test_calls_that_differ_only_in_their_call_id_stay_apart(heard, ids):
    items = [TIDE | ids, call("tide", OBAN, 2) | ids]
    reply = heard(CREATED, done(items[0]), done(items[1], 1), ended(*items))
    assert (reply.called, reply.ids) == (EXPECTED * 2, ["call_1", "call_2"])


def test_a_call_whose_name_comes_late_waits_for_it_and_holds_nothing_up(heard):
    frames = [added(call("")), arguments(OBAN, A), delta("Asking.", at("msg_1", 1, 0)), done(TIDE)]
    reply = heard(CREATED, *frames, ended())
    assert (reply.text, reply.called) == ("Asking.", EXPECTED)
    assert reply.kinds in ([], ["text", "tool_use"])


def test_a_call_that_is_never_named_is_no_reason_to_stop_for_tools(heard):
    reply = heard(CREATED, added(call("")), arguments(OBAN, A), done(call("", OBAN)), ended(message("Six.")))
    assert (reply.text, reply.called, reply.stop) == ("Six.", [], "end")


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("Read", '{"file_path":"a","pages":""}', {"file_path": "a"}),
        ("Read", '{"file_path":"","pages":"1-2"}', {"file_path": "", "pages": "1-2"}),
        ("tide", '{"pages":"","new_string":""}', {"pages": "", "new_string": ""}),
    ],
)
def test_only_the_empty_pages_of_read_are_removed(stream, name, given, expected):
    frames = [CREATED, added(call(name)), arguments(given[:9], A), arguments(given[9:], A), ended(call(name, given))]
    assert hear("messages", UPSTREAM, frames, stream=stream).called == [(name, expected)]


@pytest.mark.parametrize("empty", ["", " ", None])
def test_empty_arguments_are_an_empty_object(heard, empty):
    assert heard(CREATED, BEGUN, done(call("tide", empty)), ended()).called == [("tide", {})]


@pytest.mark.parametrize("broken", ['{"port":', "[1]", "Oban"])
def test_without_mending_bad_arguments_are_an_error_where_input_must_be_an_object(stream, broken):
    reply = hear("messages", "openai", Response(response(call("tide", broken))), stream=stream)
    assert (reply.result.error, reply.called) == ("bad_reply", [])
    assert "`tide`" in reply.error


def test_bad_arguments_in_an_incomplete_json_reply_are_as_much_as_the_sdk_can_read():
    cut = incomplete(call("tide", '{"days":2,"port":"Ob', status="incomplete"))["response"]
    reply = hear("messages", UPSTREAM, Response(cut), stream=False)
    assert (reply.whole["content"][0]["input"], reply.stop) == ({"days": 2}, "length")


@pytest.mark.parametrize("sent", ["", '{"port":'], ids=["before its arguments", "within them"])
def test_a_call_marked_incomplete_is_never_run_even_if_the_response_claims_to_be_complete(client, sent):
    cut = call("tide", sent, status="incomplete")
    reply = hear(client, UPSTREAM, [CREATED, BEGUN, arguments(sent, A), done(cut), ended(cut)])
    assert reply.called == []


def test_a_placeholder_in_the_deltas_gives_way_to_the_final_arguments(client):
    frames = [CREATED, BEGUN, arguments("{}", A), ARGUMENTS_DONE, done(TIDE), ended(TIDE)]
    assert hear(client, "responses", frames).called == EXPECTED


def test_a_call_whose_final_arguments_contradict_its_deltas_is_not_run(client):
    reply = hear(client, "responses", [CREATED, BEGUN, arguments('{"port":"O"}', A), done(TIDE), ended(TIDE)])
    assert (reply.result.error, reply.called) == ("bad_reply", [])
