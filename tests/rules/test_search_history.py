"""A search in the history reaches the next model, whoever ran it and whoever comes next."""

import json

import pytest

from tests.exchange import spelling
from tests.exchange.driver import MOON, TIDES, Conversation, Route, every_client, send, streamed_and_json
from tests.exchange.spelling import assistant, in_order, of_type, request, user
from tests.exchange.vendors import messages_reply
from tests.support import requests
from tests.support.samples import recording
from tests.support.script import Call, Reasoning, Search, Stop, Text, Usage
from tests.support.upstream import Response
from tests.support.wire import PROTOCOLS

SEARCHED = [Reasoning("One.", "b25l"), Search("tides", [TIDES]), Reasoning("Two.", "dHdv"), Text("At six.", [TIDES])]
USE = {"type": "server_tool_use", "id": "srvtoolu_late", "name": "web_search", "input": {"query": "late query"}}
PAGE = {"type": "web_search_result", **vars(TIDES), "encrypted_content": "cGFnZQ==", "page_age": None}
RESULT = {"type": "web_search_tool_result", "tool_use_id": USE["id"], "content": [PAGE]}
CALL = {"type": "tool_use", "id": "toolu_1", "name": "read", "input": {"path": "a"}}

translated_clients = pytest.mark.parametrize("client", ["responses", "chat"])


def saying(*blocks, stop="end_turn"):
    blocks = [spelling.text("messages", block) if isinstance(block, str) else block for block in blocks]
    return lambda sent: messages_reply(sent, blocks, stop)


def assistant_blocks(body):
    return [block for message in body["messages"] if message["role"] == "assistant" for block in message["content"]]


@every_client
@streamed_and_json
def test_anthropics_search_is_not_lost_from_history_and_keeps_its_thinking_apart(client, stream):
    conversation = Conversation(client, tools=["read"], search={}, stream=stream)
    conversation.turn("anthropic", SEARCHED)
    for action in [item["action"] for item in of_type(conversation.history, "web_search_call")]:
        del action["sources"]  # as Codex does

    blocks = assistant_blocks(conversation.turn("anthropic").sent)

    assert [block["type"] for block in blocks] == [
        "thinking",
        "server_tool_use",
        "web_search_tool_result",
        "thinking",
        "text",
    ]
    assert (blocks[1]["input"], blocks[2]["content"]) == ({"query": "tides"}, [PAGE])


@pytest.mark.parametrize("client", ["messages", "responses"])
@streamed_and_json
def test_openais_search_goes_back_to_it_as_a_search_item_in_place(client, stream):
    conversation = Conversation(client, tools=["read"], search={}, stream=stream)
    conversation.turn("openai", SEARCHED)

    items = conversation.turn("openai").sent["input"][1:-1]

    assert [item["type"] for item in items] == ["reasoning", "web_search_call", "reasoning", "message"]
    assert (items[1]["action"]["query"], items[1]["action"]["sources"]) == (
        "tides",
        [{"type": "url", "url": TIDES.url}],
    )


@pytest.mark.parametrize(
    ("client", "first"),
    [(c, u) for c in PROTOCOLS for u in ("messages", "responses") if u == "messages" or c not in ("chat", "genai")],
)
@pytest.mark.parametrize(
    "second", [Route("anthropic"), Route("chatgpt"), Route("chat"), Route("chat", search="messages")], ids=str
)
@pytest.mark.parametrize("sources", [[MOON], []], ids=["with-sources", "without"])
def test_a_search_is_replayed_once_to_any_other_upstream(client, first, second, sources):
    conversation = Conversation(client, tools=["read"], search={})
    conversation.turn(first, [Search("the query", sources), Text("At six.")])

    sent = conversation.turn(second).sent

    dumped = json.dumps(sent).replace('"queries": ["the query"]', "")
    assert dumped.count("the query") == 1
    assert all(source.url in dumped.partition("At six.")[0] for source in sources)
    assert in_order(sent, "At six.", "Go on.")


@streamed_and_json
def test_synthetic_search_blocks_do_not_break_replay_to_anthropic(stream):
    conversation = Conversation("messages", search={}, stream=stream)
    conversation.turn("responses", [Search("tides", [TIDES]), Search("nothing"), Text("At six.", [TIDES])])

    sent = conversation.turn("anthropic").sent

    assert {block["type"] for block in assistant_blocks(sent)} == {"text"}
    assert all(words in requests.text(sent, "assistant") for words in ("tides", "nothing", TIDES.url, "At six."))


@pytest.mark.parametrize(("use_id", "content"), [("call_1", "cGFnZQ=="), ("srvtoolu_1", "")])
def test_another_bridges_search_blocks_go_to_anthropic_as_text_too(use_id, content):
    blocks = [
        USE | {"id": use_id},
        RESULT | {"tool_use_id": use_id, "content": [PAGE | {"encrypted_content": content}]},
    ]

    sent = send(
        "messages", request("messages", user("One?"), assistant(blocks), user("Two?"), search={}), "anthropic"
    ).sent

    assert TIDES.url in requests.text(sent, "assistant")


def test_a_failed_search_and_page_actions_are_replayed_as_what_they_were():
    failed = {"type": "web_search_tool_result_error", "error_code": "unavailable"}
    cases = [({"query": "q"}, failed), ({"url": TIDES.url}, []), ({"url": TIDES.url, "pattern": "six"}, [])]
    blocks = []
    for number, (action, content) in enumerate(cases):
        blocks += [USE | {"id": f"srvtoolu_{number}", "input": action}]
        blocks += [RESULT | {"tool_use_id": f"srvtoolu_{number}", "content": content}]

    sent = send(
        "messages", request("messages", user("One?"), assistant([*blocks, USE]), user("Two?")), "responses"
    ).sent

    assert [(item["action"]["type"], item["status"]) for item in of_type(sent, "web_search_call")] == [
        ("search", "failed"),
        ("open_page", "completed"),
        ("find_in_page", "completed"),
    ]


@translated_clients
@streamed_and_json
def test_a_paused_search_does_not_look_finished_because_the_turn_is_continued(client, stream):
    conversation = Conversation(client, search={}, stream=stream)

    outcome = conversation.turn("messages", saying("Looking. ", USE, stop="pause_turn"), saying(RESULT, "At six."))

    assert outcome.asked[1]["messages"][-1] == assistant([spelling.text("messages", "Looking. "), USE])
    assert outcome.asked[1]["tools"] == outcome.asked[0]["tools"]
    assert (outcome.reply.text, outcome.reply.stop, outcome.reply.tokens) == ("Looking. At six.", "end", (20, 20))
    assert outcome.reply.searches == ([] if client == "chat" else [Search("late query", [TIDES.url])])
    assert [block for block in assistant_blocks(conversation.turn("messages").sent) if block["type"] != "text"] == [
        USE,
        RESULT,
    ]


@streamed_and_json
def test_a_messages_client_gets_the_pause_to_continue_itself(stream):
    outcome = send(
        "messages", request("messages", search={}, stream=stream), "messages", saying(USE, stop="pause_turn")
    )

    assert (len(outcome.asked), outcome.reply.stop) == (1, "pause")


@translated_clients
def test_a_turn_that_pauses_for_ever_ends_as_incomplete(client):
    outcome = send(client, request(client, search={}), "messages", *[[Search("again", [TIDES]), Stop("pause")]] * 100)

    assert len(outcome.asked) < 100
    assert outcome.reply.stop in ("pause", "length")


def test_a_continued_turn_gets_only_what_is_left_of_the_limits_and_is_not_forced_again():
    body = request("responses", search={"max_uses": 3}, max_output_tokens=1000, tool_choice={"type": "web_search"})

    outcome = send("responses", body, "messages", [Search("a", [TIDES]), Usage(output=300), Stop("pause")], Text("So."))

    second = outcome.asked[1]
    assert (second["tools"][0]["max_uses"], second["max_tokens"], second["tool_choice"]) == (2, 700, {"type": "auto"})


@every_client
@streamed_and_json
@pytest.mark.parametrize("then", PROTOCOLS)
def test_a_result_that_comes_one_reply_late_finds_its_search(client, stream, then):
    conversation = Conversation(client, tools=["read"], search={}, stream=stream)
    first = conversation.turn("messages", saying(USE, CALL, stop="tool_use"))
    assert first.reply.calls == [Call("read", {"path": "a"}, "toolu_1")]

    second = conversation.turn("messages", saying(RESULT, "At six."))
    assert USE in assistant_blocks(second.sent)
    assert client != "responses" or second.reply.searches == [Search("late query", [TIDES.url])]

    third = conversation.turn(then).sent
    assert in_order(third, "late query", TIDES.url, "At six.")


@translated_clients
@pytest.mark.parametrize("then", PROTOCOLS)
def test_a_search_whose_late_result_can_no_longer_come_is_left_out(client, then):
    conversation = Conversation(client, tools=["read"], search={})
    conversation.turn("messages", saying(USE, CALL, stop="tool_use"))
    conversation.history.append(user("Never mind."))

    sent = conversation.turn(then).sent

    assert "late query" not in json.dumps(sent)
    assert "Result of read." in requests.text(sent)


@translated_clients
def test_a_recorded_pause_is_continued_and_its_searches_replayed(client):
    answers = [Response([recording(f"messages/pause-turn-{number}.sse")]) for number in (1, 2)]
    uses = sum(answer.body[0].count(b'"type":"server_tool_use"') for answer in answers)
    conversation = Conversation(client, search={}, stream=True)

    assert conversation.turn("messages", *answers).reply.stop == "end"

    sent = conversation.turn("messages").sent
    assert len(of_type(sent, "server_tool_use")) == len(of_type(sent, "web_search_tool_result")) == uses > 0
