"""Silence is filled with an event that the client counts, and the reply is none the worse for it."""

import pytest

from tests.protocols.hearing import hear
from tests.protocols.live import Live
from tests.protocols.sdks import accumulate
from tests.protocols.streams import boundaries, load, split
from tests.support import grammar, wire
from tests.support.script import Text


@pytest.mark.parametrize("begun", [False, True], ids=["before any content", "in mid-text"])
def test_a_keep_alive_is_an_event_with_data_even_while_the_upstream_sends_comments(client, provider, begun):
    live = Live(client, provider)
    live.feed(*wire.stream(provider, [Text("Six.")])[: -3 if begun else 0], b": waiting\n\n")
    before = len(live.result.events)
    live.wait()
    kinds = [event.get("type") or event.get("object") or event["candidates"] for event in live.result.events[before:]]
    assert (
        kinds[-1]
        == {
            "messages": "ping",
            "responses": "response.in_progress",
            "chat": "chat.completion.chunk",
            "genai": [{"content": {"role": "model", "parts": [{"text": ""}]}, "index": 0}],
        }[client]
    )


@pytest.mark.parametrize("first", [0, 1], ids=["from the start", "after the first event"])
def test_keep_alives_between_all_events_leave_a_reply_that_the_sdk_reads_unchanged(client, provider, first):
    data = load(f"{provider}/calls.sse")
    live = Live(client, provider)
    for number, event in enumerate(split(data, boundaries(data))):
        if number >= first and b"[DONE]" not in event:
            live.wait()
        live.feed(event)
    grammar.check(client, live.result, thorough=client != provider)
    assert accumulate(client, live.result.body) == live.reply == hear(client, provider, [data])


def test_a_failure_after_a_keep_alive_is_the_clients_error_event(client, provider):
    live = Live(client, provider)
    live.wait()
    live.feed(wire.error(provider, "It fell over."))
    grammar.check(client, live.result, thorough=client != provider)
    assert "It fell over." in live.reply.error


def test_a_json_client_gets_nothing_before_its_reply(client, provider):
    live = Live(client, provider, stream=False)
    live.wait()
    assert live.result.status is None
