"""A call that the token limit or a filter cut short is never presented as one to run."""

import pytest

from tests import offline
from tests.protocols.frames import chat, messages, responses
from tests.protocols.hearing import hear, question
from tests.protocols.sdks import accumulate
from tests.support import wire
from tests.support.dialects import TRANSLATED
from tests.support.script import Call, Stop
from tests.support.upstream import Response


def cut(provider, name, arguments, filtered=False):
    """A whole call to `moon`, and then one to `name` that gets as far as `arguments`."""
    match provider:
        case "messages":
            calls = [*messages.call(0, "moon", '{"night":1}'), *messages.call(1, name, arguments)]
            return [messages.start(), *calls, messages.ending("refusal" if filtered else "max_tokens"), messages.STOP]
        case "responses":
            whole, half = responses.call("moon", '{"night":1}'), responses.call(name, arguments, 2, status="incomplete")
            events = [responses.added(responses.call(name, number=2), 1)]
            events += [responses.arguments(arguments, responses.at("fc_2", 1)), responses.done(half, 1)]
            ending = responses.incomplete(whole, half, reason="content_filter" if filtered else "max_output_tokens")
            return [responses.CREATED, responses.done(whole), *events, ending]
        case "genai":  # its calls come whole or not at all
            return wire.stream("genai", [Call("moon", {"night": 1}), Stop("refusal" if filtered else "length")])
    calls = [chat.fragment(0, "a", "moon", '{"night":1}'), chat.fragment(1, "b", name, arguments)]
    return [*calls, chat.chunk("content_filter" if filtered else "length"), chat.DONE]


@pytest.mark.parametrize(("client", "provider"), TRANSLATED)
@pytest.mark.parametrize("name", ["tide", "Read"])
@pytest.mark.parametrize("arguments", ["", '{"port":"Ob', '{"units":{"height":"m"}'], ids=repr)
@pytest.mark.parametrize("filtered", [False, True], ids=["limit", "filter"])
def test_a_cut_call_is_never_finished_and_the_one_before_it_is(client, provider, name, arguments, filtered):
    reply = hear(client, provider, cut(provider, name, arguments, filtered))
    assert (reply.called, reply.stop) == ([("moon", {"night": 1})], "refusal" if filtered else "length")


@pytest.mark.parametrize("name", ["tide", "Read"])
@pytest.mark.parametrize("arguments", ["", '{"days":2,"port":"Ob', '{"units":{"days":[1,2', '{"port":'], ids=repr)
def test_the_json_form_of_a_cut_call_is_what_the_sdk_makes_of_the_stream(client, provider, name, arguments):
    streamed, whole = (hear(client, provider, cut(provider, name, arguments), stream=each) for each in (True, False))
    accumulated = accumulate(client, streamed.result.body)
    accumulated.usage = whole.usage  # each is an estimate, from a request of its own
    assert accumulated == whole


@pytest.mark.parametrize("tool", [{"type": "custom", "name": "patch"}, {"type": "tool_search", "execution": "client"}])
def test_a_cut_call_of_codexs_own_kinds_gets_no_done_event(provider, tool):
    body = question("responses")
    body["tools"].append(tool)
    to = offline.settings(provider, "tool_kinds = []")
    reply = hear("responses", to, cut(provider, tool.get("name", "tool_search"), '{"input":"*** Begin'), body=body)
    finished = [event["item"]["name"] for event in reply.result.events if event["type"] == "response.output_item.done"]
    assert (finished, reply.stop) == (["moon"], "length")


def test_the_last_call_of_a_messages_json_reply_at_the_token_limit_is_cut():
    whole = messages.message(messages.use("moon", night=1), messages.use("tide", 2, port="Oban"), stop="max_tokens")
    reply = hear("responses", "messages", Response(whole), stream=False)
    assert (reply.called, reply.stop) == ([("moon", {"night": 1})], "length")
