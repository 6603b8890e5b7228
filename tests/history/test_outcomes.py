"""Every type in the SDKs has a declared outcome, and the bridge does what is declared."""

import json
from random import Random

import pytest

from tests.exchange import vendors
from tests.exchange.driver import send
from tests.exchange.spelling import assistant, request, user
from tests.history.sdk_types import UNIONS, Maker, members
from tests.support import requests, wire
from tests.support.script import Text
from tests.support.upstream import Response
from toolbridge.protocols import PROTOCOLS
from toolbridge.protocols.base.outcomes import TypeOutcome

OTHER = {"messages": "responses", "responses": "chat", "chat": "messages"}


def declared(protocol, title):
    [table] = [table for table in PROTOCOLS[protocol].types if table.title == title]
    return table.outcomes


def examples(protocol, title):
    """One value of each type, with only its required fields, and the outcome that is declared for it."""
    maker = Maker(Random(1), optional=0)
    for name, member in dict(members(protocol, title)).items():
        yield name, maker.object(member, name), declared(protocol, title)[name]


@pytest.mark.parametrize(("protocol", "title"), UNIONS)
def test_the_declared_types_are_those_of_the_sdk(protocol, title):
    assert set(declared(protocol, title)) == {name for name, _ in members(protocol, title)}


@pytest.mark.parametrize(("client", "title"), [key for key in UNIONS if "history" in key[1] or "Content" in key[1]])
def test_each_type_in_a_history_has_its_outcome(client, title):
    for name, value, outcome in examples(client, title):
        is_entry = client != "messages" and "history" in title
        if name == "server_tool_use":
            value["name"] = "web_fetch"
        if name in ("tool_addition", "tool_removal"):
            value["tool"] = {"type": "tool_reference", "name": "read"}  # and not an MCP server's, which is hosted
        history = [value] if is_entry else [assistant("So."), user([value])]

        result = send(client, request(client, user("Hi."), *history, tools=["read"]), OTHER[client])

        assert (result.error is not None) == (outcome is TypeOutcome.REFUSED), name
        if not result.error:
            assert (f"`{name}`]" in json.dumps(result.sent)) == (outcome is TypeOutcome.TEXT), name


@pytest.mark.parametrize("client", OTHER)
def test_each_type_of_tool_has_its_outcome(client):
    for name, tool, outcome in examples(client, "Tools"):
        if name.startswith("web_search"):
            continue  # the tests of search hold each version to its restrictions
        extra = {"tool_search": {"execution": "client"}, "namespace": {"tools": [{"type": "function", "name": "a"}]}}

        result = send(client, request(client, tools=["other", tool | extra.get(name, {})]), OTHER[client])

        offered = list(requests.tools(result.sent).values())[1:]
        assert bool(offered) == (outcome is not TypeOutcome.WITHHELD), name
        assert offered or name in result.noticed


def test_a_web_fetch_that_may_hold_an_unknown_restriction_is_refused():
    for tool in ({"type": "web_fetch_20990101"}, {"type": "web_fetch_20250910", "only_on": "Sundays"}):
        body = request("messages", tools=["read", tool | {"name": "web_fetch"}])

        assert "web_fetch" in send("messages", body, "chat").refusal("unsupported_tool")


def replying_with(upstream, item):
    def answer(sent):
        if upstream == "messages":
            return vendors.messages_reply(sent, [{"type": "text", "text": "First."}, item], "end_turn")
        reply = wire.reply(upstream, [Text("First.")])
        return Response(reply | {"output": [*reply["output"], item]})

    return answer


@pytest.mark.parametrize(("upstream", "title"), [key for key in UNIONS if "reply" in key[1]])
def test_a_hosted_tools_traffic_in_a_reply_is_dropped_with_a_notice(upstream, title):
    for name, item, outcome in examples(upstream, title):
        if outcome is TypeOutcome.WORDS:
            item |= {"name": "web_fetch"} if name == "server_tool_use" else {}

            result = send("chat", request("chat"), upstream, replying_with(upstream, item))

            assert result.reply.text == "First.", name
            assert f"output.{name}" in result.noticed


@pytest.mark.parametrize("upstream", ["messages", "responses"])
@pytest.mark.parametrize("words", [{"text": "Mind the gap."}, {"content": [{"type": "x", "text": "Mind the gap."}]}])
def test_the_words_of_an_unknown_item_in_a_reply_reach_the_user(upstream, words):
    result = send("chat", request("chat"), upstream, replying_with(upstream, {"type": "notice", "id": "n", **words}))

    assert result.reply.text.count("Mind the gap.") == 1
