"""Whole conversations between the official SDKs and real bridges, which remember nothing from turn to turn."""

import json
from contextlib import ExitStack
from itertools import cycle

import pytest

from tests.exchange import spelling
from tests.exchange.driver import TIDES, Conversation, assert_continues, every_client, streamed_and_json
from tests.support import contracts, replies, requests
from tests.support.bridge import Bridge, route, route_per_profile
from tests.support.dialects import DIALECTS
from tests.support.script import Call, Reasoning, Search, Text

LONG_NAME = "mcp__" + "a-server-with-a-long-name-" * 5
FINDINGS = [Search("as the finder put it", [TIDES]), Text("The finder says six.")]


@pytest.fixture(scope="module")
def twins(tmp_path_factory, authority, shared_upstream):
    """Two bridges with the same settings. The model `searching` is on DeepSeek, with OpenAI to search for it."""
    settings = route_per_profile(shared_upstream)
    settings += route("deepseek/upstream-model", "searching", 'search = "openai/search-model"')
    with (
        Bridge(tmp_path_factory.mktemp("bridge"), authority, settings) as first,
        Bridge(tmp_path_factory.mktemp("bridge"), authority, settings) as second,
        ExitStack() as stack,
    ):

        def sdks_of(bridge):
            return {
                protocol: stack.enter_context(dialect.sdk.connect(bridge.url, api_key="unused", max_retries=0))
                for protocol, dialect in DIALECTS.items()
            }

        yield [sdks_of(first), sdks_of(second)]


def ask(sdks, conversation, model, stream):
    """One turn, whose reply is kept as the SDK's users keep it."""
    client = conversation.client
    answer = DIALECTS[client].sdk.ask(sdks[client], conversation.body | {"model": model}, stream)
    reply = replies.read(client, answer.model_dump(mode="json", exclude_none=True, warnings=False))
    conversation.keep(reply)
    return reply


def start(client):
    # The OpenAI SDK streams Chat only with strict tools.
    tool = spelling.function(client, LONG_NAME, spelling.SCHEMA | {"additionalProperties": False}, strict=True)
    return Conversation(client, tools=[tool], search={})


def working(number):
    """A model that thinks, searches in whatever way it is offered, speaks and calls the client's tool."""

    def answer(request):
        if request.json["model"] == "search-model":
            return FINDINGS
        name, *others = sorted(requests.tools(request.json), key=lambda each: each == "web_search")
        searched = [Search(f"query {number}", [TIDES])] if others and request.protocol != "chat" else []
        asked = [Call("web_search", {"query": f"query {number}"})] if others and request.protocol == "chat" else []
        thought, call = (
            Reasoning(f"Thought {number}.", f"signature-{number}"),
            Call(name, {"path": str(number)}, "Read:0"),
        )
        return [thought, *searched, Text(f"Step {number}."), *asked, call]

    return answer


def take_turns(upstream, conversation, stream, turns):
    """What the model got in each turn, given pairs of a bridge's SDKs and a model."""
    bodies = []
    for number, (sdks, model) in enumerate(turns):
        upstream.forget()
        upstream.always(working(number))
        reply = ask(sdks, conversation, model, stream)
        assert (reply.text, [call.name for call in reply.calls]) == (f"Step {number}.", [LONG_NAME])
        sent = upstream.requests[0]
        contracts.check(sent.json, sent.headers, sent.protocol, "deepseek" if model == "searching" else model)
        assert [call.arguments["path"] for call in requests.calls(sent.json) if "path" in call.arguments] == [
            str(earlier) for earlier in range(number)
        ]
        assert spelling.in_order(sent.json, *(f"Step {earlier}." for earlier in range(number)))
        bodies.append(sent.json)
    return bodies


@every_client
@streamed_and_json
def test_a_conversation_survives_a_change_of_upstream_at_each_turn(twins, upstream, client, stream):
    models = ["anthropic", "chatgpt", "searching", "gemini-chat", "openai", "mistral", "kimi", "anthropic"]

    bodies = take_turns(upstream, start(client), stream, [(twins[0], model) for model in models])

    last = json.dumps(bodies[-1])
    assert [number for number in range(len(models)) if f"signature-{number}" in last] == [0]
    assert all(words in last for words in ("query 0", "query 2", "The finder says six.", TIDES.url))


@every_client
@streamed_and_json
@pytest.mark.parametrize("model", ["anthropic", "chatgpt", "searching"])
def test_a_conversation_survives_alternating_between_two_bridge_processes(twins, upstream, client, stream, model):
    *earlier, last = take_turns(upstream, start(client), stream, zip(cycle(twins), [model] * 4))

    for number, body in enumerate(earlier):
        assert_continues(body, last)
        assert f"Thought {number}." in json.dumps(last)
        assert f"query {number}" in json.dumps(last) or (client in ("chat", "genai") and model == "chatgpt")
