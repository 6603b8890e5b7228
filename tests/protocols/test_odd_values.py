"""Values that JSON allows and that Python, or a fast parser, is apt to choke on or to change."""

import json

import pytest

from tests.protocols.hearing import attempt, hear, next_turn, question
from tests.protocols.sdks import accumulate
from tests.support import requests, wire
from tests.support.dialects import PROTOCOLS
from tests.support.script import Call, Text
from tests.support.upstream import Response

HUGE = {"serial": 2**64, "debt": -(2**63) - 1, "stars": [10**40]}


@pytest.fixture(params=[wire.stream, wire.reply], ids=["from a stream", "from json"])
def spoken(request, provider):
    """A script as the upstream's bytes, with each `@` replaced."""

    def spell(script, at=b"@"):
        said = request.param(provider, script)
        return Response((b"".join(said) if isinstance(said, list) else json.dumps(said).encode()).replace(b"@", at))

    return spell


@pytest.mark.parametrize("name", ["tide", "Read"])
def test_integers_past_64_bits_get_through_and_go_back(client, provider, stream, spoken, name):
    reply = hear(client, provider, spoken([Call(name, HUGE)]), stream=stream)
    assert repr(reply.called) == repr([(name, HUGE)])
    [sent] = attempt(client, provider, Text("Six."), body=next_turn(client, reply)).sent
    assert repr(requests.calls(sent.json)[0].arguments) == repr(HUGE)


def test_a_lone_surrogate_in_an_event_is_replaced(client, provider, stream, spoken):
    reply = hear(client, provider, spoken([Text("a@b"), Call("tide", {"port": "c@d"})], rb"\udc8d"), stream=stream)
    assert (reply.text, reply.called) == ("a\ufffdb", [("tide", {"port": "c\ufffdd"})])


@pytest.mark.parametrize("provider", ["responses", "chat"])
def test_a_lone_surrogate_escaped_within_arguments_gets_through_and_goes_back(client, provider, stream, spoken):
    reply = hear(client, provider, spoken([Call("tide", r'{"port": "c\ud83dd"}')]), stream=stream)
    reply = accumulate(client, reply.result.body) if stream else reply
    assert reply.called[0][1]["port"] in ("c\ud83dd", "c\ufffdd")
    for upstream in wire.PROTOCOLS:
        assert attempt(client, upstream, Text("Six."), body=next_turn(client, reply)).status == 200


def test_an_escaped_surrogate_pair_that_two_deltas_share_stays_one_character(client, provider, stream):
    reply = hear(client, provider, [Call("tide", {"port": "a🌊🌊🌊🌊"})], stream=stream)
    assert reply.called == [("tide", {"port": "a🌊🌊🌊🌊"})]


@pytest.mark.parametrize("upstream", PROTOCOLS)
def test_chat_calls_and_results_with_no_ids_pair_up_by_their_order(upstream):
    calls = [{"type": "function", "function": {"name": name, "arguments": "{}"}} for name in ("tide", "moon")]
    results = [{"role": "tool", "content": said} for said in ("At six.", "Full.")]
    body = question("chat")
    body["messages"] += [{"role": "assistant", "tool_calls": calls}, *results]

    [sent] = attempt("chat", upstream, Text("Done."), body=body).sent

    answered = [(call.name, requests.results(sent.json)[call.id]) for call in requests.calls(sent.json)]
    assert answered == [("tide", "At six."), ("moon", "Full.")]
