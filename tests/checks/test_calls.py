"""`tool_choice` and the ban on parallel calls hold on an upstream that ignores them."""

import pytest

from tests.exchange import spelling
from tests.exchange.driver import Route, every_client, every_translation, send, streamed_and_json
from tests.exchange.spelling import request
from tests.support import requests
from tests.support.dialects import TRANSLATED
from tests.support.script import Call, Reasoning, Stop, Text, Usage

BREACHES = {
    "forced-and-text": ("read", [Reasoning("Hm."), Text("No need.")]),
    "forced-and-another": ("read", [Call("rm")]),
    "required-and-text": ("required", [Text("No need.")]),
    "none-and-a-call": ("none", [Call("rm")]),
}


def choosing(client, choice, stream):
    spelled = spelling.choice(client, choice) if choice in ("required", "none") else spelling.forcing(client, choice)
    usage = {"stream_options": {"include_usage": True}} if client == "chat" and stream else {}
    return request(client, tools=["read", "rm"], tool_choice=spelled, stream=stream, **usage)


@every_translation
@streamed_and_json
@pytest.mark.parametrize("breach", BREACHES)
def test_a_reply_that_breaks_the_choice_is_asked_for_once_more_and_both_are_paid_for(client, upstream, stream, breach):
    choice, wrong = BREACHES[breach]
    right = Text("Fine.") if choice == "none" else Call("read")

    outcome = send(
        client, choosing(client, choice, stream), upstream, [*wrong, Usage(output=7)], [right, Usage(output=4)]
    )

    reply = outcome.reply
    assert ([call.name for call in reply.calls], reply.text) == (([], "Fine.") if choice == "none" else (["read"], ""))
    assert reply.tokens[1] == 11
    assert "tool" in requests.text(outcome.asked[1], "user"), "the model is reminded"


@every_translation
@streamed_and_json
@pytest.mark.parametrize("breach", BREACHES)
def test_a_second_such_reply_is_an_error(client, upstream, stream, breach):
    choice, wrong = BREACHES[breach]

    outcome = send(client, choosing(client, choice, stream), upstream, wrong, wrong)

    assert (outcome.result.status, outcome.error) == (502, "bad_reply")
    assert "tool_choice" in outcome.result.json["error"]["message"]


@every_translation
def test_a_forbidden_call_after_streamed_text_is_an_error_and_is_never_delivered(client, upstream):
    outcome = send(client, choosing(client, "none", True), upstream, [Text("Let me."), Call("rm", {"path": "/all"})])

    assert outcome.error == "bad_reply"
    assert b"Let me." in outcome.result.body
    assert b"/all" not in outcome.result.body


@every_translation
@pytest.mark.parametrize("stop", ["length", "refusal"])
def test_a_reply_that_was_cut_or_refused_owes_no_call(client, upstream, stop):
    outcome = send(client, choosing(client, "read", False), upstream, [Text("I"), Stop(stop)])

    assert (outcome.error, len(outcome.asked)) == (None, 1)


@every_client
def test_between_two_peers_the_choice_is_the_upstreams_business(client):
    assert send(client, choosing(client, "read", False), client, Text("No need.")).reply.text == "No need."


@streamed_and_json
@pytest.mark.parametrize("route", [Route("ollama"), Route("chat", 'remove = ["tool_choice"]')], ids=str)
def test_unless_the_bridge_itself_has_loosened_it(route, stream):
    outcome = send("chat", choosing("chat", "read", stream), route, Text("No need."), Call("read"))

    assert ([call.name for call in outcome.reply.calls], outcome.reply.text) == (["read"], "")


def one_at_a_time(client, stream):
    banned = {"tool_choice": {"type": "auto", "disable_parallel_tool_use": True}}
    return request(client, tools=["read"], stream=stream) | (
        banned if client == "messages" else {"parallel_tool_calls": False}
    )


@pytest.mark.parametrize(("client", "upstream"), [pair for pair in TRANSLATED if pair[0] != "genai"])  # it has no ban
@streamed_and_json
def test_only_the_first_of_banned_parallel_calls_is_delivered(client, upstream, stream):
    answer = [Call("read", {"path": "first"}), Call("read", {"path": "second"}), Call("read", {"path": "third"})]

    outcome = send(client, one_at_a_time(client, stream), upstream, answer)

    assert ([call.arguments for call in outcome.reply.calls], outcome.reply.stop) == ([{"path": "first"}], "calls")
    assert "parallel_tool_calls" in outcome.result.report.notices


@pytest.mark.parametrize(("table", "delivered"), [("", 2), ('remove = ["parallel_tool_calls"]', 1)])
def test_between_two_peers_that_is_done_only_if_the_ban_was_not_sent(table, delivered):
    outcome = send("chat", one_at_a_time("chat", True), Route("chat", table), [Call("read"), Call("read")])

    assert len(outcome.reply.calls) == delivered


@pytest.mark.parametrize(
    ("required", "table", "kept"),
    [([], "", False), (["pages"], "", True), ([], "drop_empty_arguments = {}", True)],
    ids=["optional", "required", "turned-off"],
)
def test_an_empty_argument_is_removed_only_where_the_schema_and_the_profile_allow(required, table, kept):
    schema = {"type": "object", "properties": {"pages": {"type": "string"}}, "required": required}
    body = request("messages", tools=[spelling.function("messages", "Read", schema)])

    [call] = send("messages", body, Route("responses", table), Call("Read", {"pages": ""})).reply.calls

    assert ("pages" in call.arguments) == kept


@streamed_and_json
@pytest.mark.parametrize(("second", "error"), [({"path": "a"}, None), ({"path": 1}, "bad_reply")])
def test_a_strict_tool_that_could_not_be_sent_as_strict_is_checked_by_the_bridge(stream, second, error):
    optional = {"type": "object", "properties": {"path": {"type": "string"}}, "additionalProperties": False}
    body = request("messages", tools=[spelling.function("messages", "read", optional, strict=True)], stream=stream)

    outcome = send("messages", body, "openai", Call("read", {"stray": 1}), Call("read", second))

    assert (outcome.asked[0]["tools"][0]["strict"], outcome.error) == (False, error)
    assert b"stray" not in outcome.result.body


def requiring_one_of(name, *tools):
    choice = {"type": "allowed_tools", "mode": "required", "tools": [{"type": "function", "name": name}]}
    return request("responses", tools=tools, tool_choice=choice)


def test_a_deferred_tool_is_loaded_if_the_choice_allows_no_search_for_it():
    deferred = spelling.function("responses", "read", defer_loading=True)
    body = requiring_one_of("read", deferred, {"type": "tool_search", "execution": "client"})

    assert list(requests.tools(send("responses", body, "chat").sent)) == ["read"]


def test_a_required_call_that_no_declared_tool_could_make_is_refused():
    assert "`tool_choice`" in send("responses", requiring_one_of("rm", "read"), "chat").refusal("malformed_request")
