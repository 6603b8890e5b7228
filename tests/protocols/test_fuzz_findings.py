"""Inputs that the fuzz tests once found, kept as examples. `hear` checks that each reply is well-formed."""

import pytest

from tests.protocols.frames import chat, messages
from tests.protocols.hearing import attempt, hear
from tests.support import wire
from tests.support.upstream import Response

URL = "https://harbour.example/"
TEXT = {"type": "text_delta", "text": "Six."}


@pytest.mark.parametrize(
    ("protocol", "frames"),
    [
        pytest.param(
            "messages",
            [messages.start(), *messages.block(0, {"type": "novel", "text": {"a": 1}}, TEXT), messages.ending()],
            id="a text delta for a field that holds an object",
        ),
        pytest.param(
            "chat",
            [chat.chunk(content="Six."), chat.chunk(content=[]), chat.chunk(content=[{}]), chat.chunk("stop")],
            id="content that turns into a list",
        ),
        pytest.param(
            "chat",
            [
                chat.fragment(0, "a", "tide", "{}"),
                chat.chunk("stop") | {"input": "a"},
                chat.usage(1, 1) | {"input": [1]},
            ],
            id="a string that turns into a list",
        ),
        pytest.param("chat", [chat.chunk("stop") | {"tool_calls": [{}]}], id="calls outside a choice"),
    ],
)
def test_a_stream_that_cannot_be_folded_is_the_upstreams_fault(protocol, frames):
    assert attempt(protocol, protocol, frames, stream=False).error in (None, "bad_reply")


@pytest.mark.parametrize("client", ["responses", "chat"])
def test_a_title_that_is_no_string_never_reaches_the_client(client, stream):
    cited = {"type": "text", "text": "Six.", "citations": [{"url": URL, "title": 1}]}
    reply = hear(client, "messages", Response(messages.message(cited)), stream=stream)
    assert reply.result.error == "bad_reply" or reply.citations == [(URL, URL, "Six.")]


@pytest.mark.parametrize("protocol", wire.PROTOCOLS)
@pytest.mark.parametrize("error", [{"code": "busy"}, {"message": None, "code": "busy"}, {"message": ["busy"]}], ids=str)
def test_an_error_with_no_readable_message_is_rewritten_for_a_client_of_the_same_protocol(protocol, error):
    assert "busy" in hear(protocol, protocol, Response({"type": "error", "error": error}, 500)).error


def test_a_gateways_openai_shaped_error_is_rewritten_for_a_messages_client():
    result = attempt("messages", "messages", Response(wire.error("chat", "Not today."), 500))
    assert (result.json["type"], result.json["error"]["message"]) == ("error", "Not today.")
