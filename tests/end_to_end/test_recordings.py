"""Providers' replies, through a real mitmdump, as each official SDK hands them to its caller."""

import json
import re

import pytest

from tests.protocols import sdks
from tests.protocols.hearing import question
from tests.protocols.streams import WRITTEN, boundaries, load, protocol_of, split
from tests.support import replies
from tests.support.samples import recordings
from tests.support.upstream import Close, Reset, Response
from tests.support.wire import PROTOCOLS
from tests.support.wire.sse import parse

FAILURES = {
    "genai/error-429-retry-info.json": "You exceeded your current quota",
    "responses/failed-quota.sse": "You exceeded your current quota",
    "responses/error-400-orphan-reasoning.json": "without its required following item",
    "messages/error-400-effort.json": "effort level",
    "chat/groq-error-mid-stream.sse": "Tool call validation failed",
    "chat/openrouter-error-after-finish.sse": "Token limit reached",
}
CONTINUATIONS = {"messages/pause-turn-1.sse": "messages/pause-turn-2.sse"}
CHANGES_ITS_ID = "responses/tool-search-client.sse"  # which the SDK's accumulator rejects, with or without a bridge
MARKER = re.compile("\ue200.*?\ue201")


pytestmark = pytest.mark.filterwarnings("ignore:Pydantic serializer")  # the SDK has no model for an `api` source


def served(name):
    data = load(name)
    status = next((status for status in (400, 429) if f"-{status}-" in name), 200)
    return Response(split(data, boundaries(data)) if name.endswith(".sse") else data, status)


def said(name):
    """What the provider said, read without the bridge."""
    if name.endswith(".json"):
        return replies.read(protocol_of(name), json.loads(load(name)))
    events = parse(load(name))
    if name.startswith("chat/mistral"):
        for delta in (choice["delta"] for event in events for choice in event["choices"]):
            delta["tool_calls"] = [call | {"index": 0} for call in delta.get("tool_calls") or []]
            if isinstance(parts := delta.get("content"), list):
                thoughts = [thought["text"] for part in parts for thought in part["thinking"]]
                delta |= {"content": None, "reasoning_content": "".join(thoughts)}
    return replies.read_stream(protocol_of(name), events)


def is_grounded(name):
    return b"groundingChunks" in load(name)


def ask(bridge, client, name, stream, accumulated=True):
    provider = protocol_of(name)
    body = question(client, stream, search=provider != "chat", model=provider)
    if provider == "genai":  # beside functions, its search would be the bridge's to run
        body = question(client, stream, model=provider, **({"search": True, "tools": ()} if is_grounded(name) else {}))
    return sdks.ask(client, bridge.url, body) if accumulated else sdks.ask_for_events(bridge.url, body)


def as_function(call):
    name, arguments = call
    return name, {"input": arguments} if isinstance(arguments, str) else arguments


@pytest.mark.parametrize("name", [name for name in WRITTEN + recordings() if name not in FAILURES])
@pytest.mark.parametrize("client", PROTOCOLS)
def test_a_reply_reaches_the_sdk_intact_and_is_the_same_streamed_and_as_json(bridge, upstream, client, name):
    translated = client != protocol_of(name)
    names = [name, CONTINUATIONS[name]] if translated and name in CONTINUATIONS else [name]
    upstream.enqueue(*map(served, names * 2))
    whole = ask(bridge, client, name, stream=False)
    streamed = ask(bridge, client, name, stream=True, accumulated=translated or name != CHANGES_ITS_ID)
    originals = [said(name) for name in names]
    if translated and "think-tags" in name:
        originals[0].reasoning, originals[0].text = originals[0].text.removeprefix("<think>").split("</think>\n\n")

    assert streamed == whole
    assert whole.text == MARKER.sub("", "".join(original.text for original in originals))
    assert whole.reasoning == "".join(original.reasoning for original in originals)
    assert whole.usage.output >= sum(original.usage.output for original in originals)
    assert whole.stop == originals[-1].stop
    if whole.stop != "length":
        assert list(map(as_function, whole.called)) == [as_function(call) for call in originals[-1].called]
    assert {cited[:2] for cited in whole.citations} == {cited[:2] for each in originals for cited in each.citations}
    searches = [found for original in originals for found in original.found]
    if client == "genai":  # it lists the queries, and the pages of all of them together
        assert {found.query for found in whole.found} >= {each.query for each in searches if each.urls} - {None}
    elif client != "chat" and name != "genai/url-context.sse":  # whose pages come with no query
        for found, original in zip(whole.found, searches, strict=True):
            assert original.query in (found.query, None)
            assert set(found.urls) >= set(original.urls)


@pytest.mark.parametrize("name", FAILURES)
@pytest.mark.parametrize("stream", [True, False], ids=["streamed", "json"])
@pytest.mark.parametrize("client", PROTOCOLS)
def test_a_recorded_failure_reaches_the_sdk_as_an_error_with_its_message(bridge, upstream, client, stream, name):
    upstream.enqueue(served(name))
    reply = ask(bridge, client, name, stream)
    assert FAILURES[name] in reply.error
    assert reply.stop is None


@pytest.mark.parametrize("fault", [Close, Reset])
@pytest.mark.parametrize("name", [f"{provider}/calls.sse" for provider in PROTOCOLS])
@pytest.mark.parametrize("client", PROTOCOLS)
def test_a_connection_that_ends_in_mid_stream_is_an_error_to_the_sdk(bridge, upstream, client, name, fault):
    data = load(name)
    ends = boundaries(data)
    for offset, stream in [(ends[0], True), (len(data) // 2, True), (ends[-5], True), (ends[-5], False)]:
        upstream.enqueue(Response([data[:offset], fault()]))
        reply = ask(bridge, client, name, stream)
        assert re.search("stream_truncated|no reply from", reply.error), offset  # a reset can overtake the headers
        assert reply.stop is None, offset


@pytest.mark.parametrize("name", [f"{provider}/calls.sse" for provider in PROTOCOLS])
@pytest.mark.parametrize("client", PROTOCOLS)
def test_a_connection_that_closes_without_ending_its_body_has_still_given_a_whole_reply(bridge, upstream, client, name):
    upstream.enqueue(Response([load(name).rstrip(), Close()]))
    assert ask(bridge, client, name, stream=True).called == said(name).called
