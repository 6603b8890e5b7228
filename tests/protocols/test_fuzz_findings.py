"""Inputs that the fuzz tests once found, kept as examples. `hear` checks that each reply is well-formed."""

import pytest

from tests.protocols.frames import chat, messages, responses
from tests.protocols.hearing import answer, attempt, hear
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
        pytest.param(
            "messages",
            [messages.start(), *messages.block(0, {"type": "novel"}, {"type": []}), messages.ending()],
            id="a delta whose type is a list",
        ),
        pytest.param(
            "chat",
            [chat.fragment(0, "a", "tide", "{"), chat.fragment(0, arguments=[1]), chat.chunk("stop")],
            id="arguments that turn into a list",
        ),
        pytest.param("chat", [chat.chunk("stop") | {"tool_calls": [{}]}], id="calls outside a choice"),
    ],
)
def test_a_stream_that_cannot_be_folded_is_the_upstreams_fault(protocol, frames):
    assert attempt(protocol, protocol, frames, stream=False).error in (None, "bad_reply")


USE = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": 1}}
RESULT = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []}
MISTYPED = {
    "title": ("messages", messages.message({"type": "text", "text": "Six.", "citations": [{"url": URL, "title": 1}]})),
    "query": ("messages", messages.message(USE, RESULT)),
    "token count": ("messages", messages.message(cache_read_input_tokens=True)),
    "empty tool name": ("messages", messages.message(messages.use(""), stop="tool_use")),
    "opened page": ("responses", responses.response(responses.search("", action={"type": "open_page", "url": 1}))),
    "queries": ("responses", responses.response(responses.search("", action={"type": "search", "queries": [1]}))),
}


@pytest.mark.parametrize("field", MISTYPED)
def test_a_value_of_the_wrong_type_is_never_translated_into_an_ill_formed_reply(client, stream, field):
    provider, reply = MISTYPED[field]
    answers = [Response(reply)] * 2  # an empty reply is asked for again
    assert attempt(client, provider, *answers, stream=stream, search=True).error in (None, "bad_reply")


@pytest.mark.parametrize("protocol", wire.PROTOCOLS)
@pytest.mark.parametrize("error", [{"code": "busy"}, {"message": None, "code": "busy"}, {"message": ["busy"]}], ids=str)
def test_an_error_with_no_readable_message_is_rewritten_for_a_client_of_the_same_protocol(protocol, error):
    assert "busy" in hear(protocol, protocol, Response({"type": "error", "error": error}, 500)).error


def test_a_gateways_openai_shaped_error_is_rewritten_for_a_messages_client():
    result = attempt("messages", "messages", Response(wire.error("chat", "Not today."), 500))
    assert (result.json["type"], result.json["error"]["message"]) == ("error", "Not today.")


@pytest.mark.parametrize("search", [True, False], ids=["search offered", "search not offered"])
def test_a_search_that_the_final_response_restates_is_the_same_in_one_read_as_in_many(search):
    first, later = (responses.search("", action={"type": "open_page", "url": URL + path}) for path in "ab")
    reads = answer([responses.CREATED, responses.done(first), responses.ended(later)]).body
    many, one = (hear("messages", "responses", sent, search=search) for sent in (reads, [b"".join(reads)]))
    assert many == one
