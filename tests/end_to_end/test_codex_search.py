"""The real Codex searches the web, though its model sits where Codex's hosted search does not exist."""

import pytest

from tests.support import requests
from tests.support.model import calling
from tests.support.script import Search, Source, Text

QUESTION = "When is high tide in Brest?"
TIDES = Source("https://example.com/tides", "Tide tables")
FINDINGS = [Search("tides in Brest", [TIDES]), Text("High tide is at 06:12.", cites=[TIDES])]
WEB_RUN = 'text(await tools.web__run({search_query: [{q: "tides in Brest"}]}))'
LIVE = {"web_search": "live"}


def searches(codex):
    return [item["action"]["query"] for item in codex.history() if item["type"] == "web_search_call"]


@pytest.mark.parametrize("searcher", ["responses", "messages"])
@pytest.mark.parametrize(
    ("model", "call", "seen_as_hosted"),
    [
        pytest.param("gpt-5.5", calling("web_search", {"query": "tides in Brest"}), ["tides in Brest"], id="hosted"),
        pytest.param(None, calling("exec", WEB_RUN), [], id="alpha-search"),
    ],
)
def test_a_model_on_chat_answers_from_the_routes_search(
    codex, bridge_to, upstream, searcher, model, call, seen_as_hosted
):
    upstream.enqueue(call, FINDINGS, Text("At 06:12."))

    run = codex.run(bridge_to("chat", search=searcher), QUESTION, model=model, built_in=True, config=LIVE)

    assert [request.protocol for request in upstream.requests] == ["chat", searcher, "chat"]
    _, search, after = (request.json for request in upstream.requests)
    assert search["model"] == "search-model"
    assert "tides in Brest" in requests.text(search)
    assert "High tide is at 06:12." in requests.last_result(after)
    assert TIDES.url in requests.last_result(after)
    assert searches(codex) == seen_as_hosted
    assert run.stdout.strip() == "At 06:12."


def test_findings_are_still_there_on_the_next_turn(codex, bridge_to, upstream):
    bridge = bridge_to("chat", search="responses")
    upstream.enqueue(calling("web_search", {"query": "tides in Brest"}), FINDINGS, Text("Early."), Text("At 06:12."))
    codex.run(bridge, QUESTION, model="gpt-5.5", config=LIVE)

    codex.run(bridge, "When exactly?", "resume", "--last", model="gpt-5.5", config=LIVE)

    next_turn = requests.text(upstream.requests[3].json)
    assert "High tide is at 06:12." in next_turn
    assert TIDES.url in next_turn


def test_cache_only_search_is_not_made_live_and_the_model_hears_why(codex, bridge_to, upstream):
    upstream.enqueue(calling("exec", WEB_RUN), Text("I cannot search."))

    codex.run(bridge_to("chat", search="messages"), QUESTION, built_in=True)

    assert [request.protocol for request in upstream.requests] == ["chat", "chat"]
    assert 'web_search = "live"' in requests.last_result(upstream.requests[1].json).replace('\\"', '"')


def test_a_search_on_messages_is_replayed_with_its_encrypted_results(codex, bridge_to, upstream):
    upstream.enqueue(FINDINGS, Text("You are welcome."))
    codex.run(bridge_to("messages"), QUESTION, model="gpt-5.5", config=LIVE)

    codex.run(bridge_to("messages"), "Thanks.", "resume", "--last", model="gpt-5.5", config=LIVE)

    assert searches(codex) == ["tides in Brest"]
    [turn] = [message for message in upstream.requests[1].json["messages"] if message["role"] == "assistant"]
    call, result, _ = turn["content"]
    assert (call["type"], result["tool_use_id"]) == ("server_tool_use", call["id"])
    assert result["content"][0]["encrypted_content"] == "cGFnZQ=="
