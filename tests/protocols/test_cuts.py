"""A stream can end anywhere. The client then has the complete reply or an error, and never half of a call."""

import random

import pytest

from tests.protocols.frames import chat
from tests.protocols.hearing import hear
from tests.protocols.streams import AFTER_A_PAUSE, STREAMS, WRITTEN, boundaries, load, protocol_of
from tests.support.script import Call, Text
from tests.support.upstream import Response
from tests.support.wire import reply as json_reply
from tests.support.wire.sse import event


def offsets(name, data):
    """Every event boundary, the bytes beside the last few, and some others."""
    ends = boundaries(data)
    near = {end - back for end in ends[-3:] for back in (1, 2, 3)}
    return sorted({0, *ends, *near, *random.Random(name).sample(range(len(data)), 60 if name in WRITTEN else 10)})


def hear_until(offset, client, name, stream):
    answers = [load(name)[:offset]], AFTER_A_PAUSE
    return hear(client, protocol_of(name), *answers, stream=stream, search=True, thorough=name in WRITTEN)


def content(reply):
    """All but the usage, which Chat sends after the finish reason that completes a reply."""
    return reply.text, reply.reasoning, reply.called, reply.found, reply.citations, reply.stop


@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_cut_anywhere_gives_the_complete_reply_or_an_error(client, name):
    data = load(name)
    whole = hear_until(len(data), client, name, stream=True)
    for offset in offsets(name, data):
        cut = hear_until(offset, client, name, stream=True)
        if cut.error is None and whole.error:
            assert cut.stop == "length", offset  # the upstream failed only after it had given this finish reason
        elif cut.error is None:
            assert content(cut) == content(whole), offset
        else:
            assert cut.result.error in ("stream_truncated", whole.result.error), offset
            assert cut.stop is None, offset
            assert all(call in whole.called for call in cut.called), offset
            assert whole.text.startswith(cut.text), offset


@pytest.mark.parametrize("name", WRITTEN)
def test_a_json_client_gets_an_http_error_for_a_cut_stream(client, name):
    data = load(name)
    whole = hear_until(len(data), client, name, stream=False)
    for offset in offsets(name, data):
        cut = hear_until(offset, client, name, stream=False)
        assert (cut.result.status, cut.result.error) == (502, "stream_truncated") or content(cut) == content(whole)


def test_a_json_reply_cut_anywhere_is_an_error(client, provider, stream):
    data = event(json_reply(provider, [Text("Six."), Call("tide", {"port": "Oban"})]), named=False)[6:].strip()
    for offset in range(0, len(data), 7):
        assert hear(client, provider, Response(data[:offset]), stream=stream).result.status == 502, offset


@pytest.mark.parametrize("last", [chat.chunk(content="High"), chat.fragment(0, "call_1", "tide", '{"port":')])
def test_a_cut_stream_never_looks_finished(client, last):
    reply = hear(client, "chat", [chat.chunk(role="assistant"), last])
    assert "stream_truncated" in reply.error
    assert (reply.called, reply.stop) == ([], None)
