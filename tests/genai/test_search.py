"""Google's search for every client, and every search for Gemini's clients."""

import pytest

from tests.exchange import spelling
from tests.exchange.driver import MOON, TIDES, Conversation, Route, assert_continues, send, streamed_and_json
from tests.pages.web import page
from tests.support import requests, wire
from tests.support.dialects import PROTOCOLS
from tests.support.samples import capture
from tests.support.script import Call, Search, Text
from tests.support.upstream import Response

FRENCH = "Marée haute 🌊 à six heures."
FOUND = [Search("tides", [TIDES, MOON]), Text("Voilà ☀. "), Text(FRENCH, cites=[TIDES])]
OTHERS = [protocol for protocol in PROTOCOLS if protocol != "genai"]


def searching(query="tides"):
    return Call("web_search", {"query": query})


@streamed_and_json
@pytest.mark.parametrize(("client", "upstream"), [*((each, "genai") for each in PROTOCOLS), ("genai", "messages")])
def test_a_citation_covers_the_same_words_in_bytes_and_in_characters(client, upstream, stream):
    reply = send(client, spelling.request(client, search={}, stream=stream), upstream, FOUND).reply

    assert reply.citations == [(TIDES.url, TIDES.title, FRENCH)]
    assert client == "chat" or reply.searches == [Search("tides", [TIDES.url, MOON.url])]


@pytest.mark.parametrize(
    ("segment", "words"),
    [
        ({"startIndex": 0, "endIndex": 4, "text": "six"}, "six"),
        ({"endIndex": 4}, "Voil"),
        ({"endIndex": 5}, "Voilà"),
        ({"endIndex": 999}, ""),
    ],
)
def test_wrong_offsets_lose_no_citation(segment, words):
    answer = wire.reply("genai", FOUND)
    answer["candidates"][0]["groundingMetadata"]["groundingSupports"][0]["segment"] = segment

    reply = send("responses", spelling.request("responses", search={}), "genai", Response(answer)).reply

    assert reply.citations == [(TIDES.url, TIDES.title, words)]


@pytest.mark.parametrize("client", OTHERS)
def test_beside_functions_each_search_is_a_grounded_request_of_its_own(client):
    body = spelling.request(client, tools=["read"], search={})

    outcome = send(client, body, "gemini", searching(), FOUND, Text(f"See {TIDES.url}."))

    first, grounded, last = outcome.asked
    assert [list(tool) for tool in first["tools"]] == [["functionDeclarations"]]
    assert (grounded["tools"], "toolConfig" in grounded) == ([{"googleSearch": {}}], False)
    assert FRENCH in requests.last_result(last)
    assert outcome.reply.cited_urls == [TIDES.url]


def test_one_grounded_request_is_one_use():
    body = spelling.request("messages", tools=["read"], search={"max_uses": 1})
    two_queries = [Search("moon"), *FOUND]

    outcome = send("messages", body, "gemini", searching(), two_queries, searching("more"), Text("Six."))

    assert [found.error for found in outcome.reply.found] == [None, "max_uses_exceeded"]
    assert sum(sent["tools"] == [{"googleSearch": {}}] for sent in outcome.asked) == 1


@pytest.mark.parametrize("tools", [[], ["read"]])
@pytest.mark.parametrize("restriction", ["allowed_domains", "blocked_domains"])
def test_a_domain_list_is_refused(restriction, tools):
    body = spelling.request("messages", tools=tools, search={restriction: ["tides.example"]})

    assert restriction in send("messages", body, "gemini").refusal(restriction)


def test_a_search_with_a_restriction_that_only_google_knows_is_refused_elsewhere():
    body = spelling.request("genai", search={"timeRangeFilter": {"startTime": "2026-01-01T00:00:00Z"}})

    assert "timeRangeFilter" in send("genai", body, "responses").refusal("unsupported_tool")


def test_an_answer_in_a_format_follows_its_search():
    body = spelling.request("chat", search={}, stream=True, response_format={"type": "json_object"})

    assert (
        send("chat", body, "genai", [Search("tides", [TIDES]), Text('{"high tide": 6}')]).reply.text
        == '{"high tide": 6}'
    )


@pytest.mark.parametrize("route", ["messages", "responses", "genai", Route("chat", search="genai")], ids=str)
def test_gemini_clis_search_runs_on_any_route_that_can_search(route):
    reply = send("genai", capture("gemini/search") | {"model": "any"}, route, FOUND).reply

    assert (reply.cited, FRENCH in reply.text) == ([TIDES], True)


@pytest.mark.parametrize("upstream", PROTOCOLS)
def test_url_context_opens_the_page_on_a_route_with_search(upstream):
    conversation = Conversation("genai", spelling.user(f"Read {TIDES.url}."), tools=[{"urlContext": {}}])
    route = Route(upstream, search="responses")

    first = conversation.turn(route, Call("web_fetch", {"url": TIDES.url}), page(), Text("At 06:12."))

    [candidate] = first.reply.whole["candidates"]
    assert "06:12" in requests.last_result(first.asked[-1])
    assert candidate["groundingMetadata"]["groundingChunks"] == [{"web": {"uri": TIDES.url, "title": "Tide tables"}}]
    assert candidate["urlContextMetadata"]["urlMetadata"] == [
        {"retrievedUrl": TIDES.url, "urlRetrievalStatus": "URL_RETRIEVAL_STATUS_SUCCESS"}
    ]
    assert_continues(first.asked[-1], conversation.turn(route).sent)
