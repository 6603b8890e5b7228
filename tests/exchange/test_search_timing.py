"""What a streaming client has been sent while a search, or the text after it, is still going on."""

import json

import pytest

from tests import offline
from tests.exchange.driver import MOON, TIDES, Route, every_client, search_capture, send
from tests.exchange.spelling import of_type, request
from tests.support import wire
from tests.support.dialects.openai_shared import cited
from tests.support.samples import capture
from tests.support.script import Call, Search, Source, Text
from toolbridge.exchange.commands import DropUpstream, Head, SendClient, SendUpstream

CLAUDE_CODE = {"user-agent": "claude-cli/2.1.358 (external, cli)"}


def feed(exchange, events):
    commands = exchange.start(0) + exchange.receive(0, Head(200, {"content-type": "text/event-stream"}), 0)
    return commands + [command for event in events for command in exchange.receive(0, event, 0)]


def shown(commands):
    return b"".join(command.data for command in commands if isinstance(command, SendClient))


@pytest.mark.parametrize(
    ("sources", "tools", "headers", "waits"),
    [
        ([TIDES], [], {}, False),
        ([TIDES], ["read"], CLAUDE_CODE, False),
        ([TIDES], [], CLAUDE_CODE, True),
        ([], [], {}, True),
    ],
    ids=["an-sdk", "claude-code-with-other-tools", "claude-codes-search", "no-sources"],
)
def test_text_streams_after_a_search_unless_the_result_waits_for_its_citations(sources, tools, headers, waits):
    exchange = offline.start(
        "messages", request("messages", tools=tools, search={}, stream=True), "responses", headers=headers
    )
    events = wire.stream("responses", [Search("tides", sources), Text("At six.")])
    first_delta = next(number for number, event in enumerate(events) if b"output_text.delta" in event)

    so_far = shown(feed(exchange, events[: first_delta + 1]))

    assert (b"At six." in so_far, b"web_search_tool_result" in so_far) == (not waits, not waits)


def test_text_streams_for_claude_codes_search_when_the_model_does_not_search():
    exchange = offline.start("messages", capture("claude-search-auto"), "openai", headers=CLAUDE_CODE)

    assert b"I know." in shown(feed(exchange, wire.stream("responses", [Text("I know.")])[:-2]))


def test_a_result_that_waited_has_the_titles_and_missing_sources_of_the_citations():
    tracked = [Source(f"{source.url}?utm_source=openai", source.title) for source in (TIDES, MOON, TIDES)]
    answer = [Search("a", [TIDES]), Search("b"), Text("At six.", tracked)]

    reply = send("messages", search_capture("claude-search-auto"), "responses", answer, headers=CLAUDE_CODE).reply

    results = [result["content"] for result in of_type(reply.whole, "web_search_tool_result")]
    assert [[page["title"] for page in pages] for pages in results] == [["Tides"], ["Moon"]]
    assert reply.text == cited(answer[-1])[0], "inline links stay in the text"
    assert reply.whole["usage"]["server_tool_use"]["web_search_requests"] == 2


@every_client
def test_text_before_a_search_that_the_bridge_runs_is_out_and_the_wait_is_filled_and_can_be_cancelled(client):
    body = request(client, tools=["read"], search={}, stream=True)
    exchange = offline.start(client, body, Route("chat", search="responses").settings)

    commands = feed(exchange, wire.stream("chat", [Text("Looking."), Call("web_search", {"query": "tides"})]))

    assert b"Looking." in shown(commands)
    assert json.loads([each for each in commands if isinstance(each, SendUpstream)][-1].body)["model"] == "search-model"
    assert shown(exchange.wake(exchange.wake_at)).strip().splitlines()[-1].startswith(b"data: {")
    exchange.hang_up(0)
    assert DropUpstream(1, cancel=True) in exchange.wake(0)
