"""An engine's faults are told apart, and none passes for a search that found nothing."""

import pytest

from tests import offline
from tests.engines.services import ENGINES, TIDES, claude_search, engine_of, finding, settings
from tests.engines.test_searching import FINDER, asking, search
from tests.exchange import spelling
from tests.exchange.driver import send
from tests.support import requests
from tests.support.script import Search, Source, Text
from tests.support.upstream import Close, Response
from toolbridge.exchange.commands import SendUpstream
from toolbridge.exchange.memory import Memory
from toolbridge.model.limits import ENGINE_SECONDS

FORBIDDEN = Response(b"<!doctype html><title>403 Forbidden</title>", 403)


def brave_error(status, code):
    return Response({"type": "ErrorResponse", "error": {"status": status, "code": code, "detail": "No."}}, status)


def tavily_error(status):
    return Response({"detail": {"error": "No."}}, status)


@pytest.mark.parametrize(
    ("engine", "answer", "words"),
    [
        ("brave", brave_error(422, "SUBSCRIPTION_TOKEN_INVALID"), "Check BRAVE_API_KEY"),
        ("tavily", tavily_error(401), "Check TAVILY_API_KEY"),
        ("exa", Response({"error": "Invalid API key", "tag": "INVALID_API_KEY"}, 401), "Check EXA_API_KEY"),
        ("ollama-search", Response({"error": "unauthorized"}, 401), "Check OLLAMA_API_KEY"),
        ("searxng", FORBIDDEN, "Add `json` to `search.formats`"),
        ("searxng", Response(b"", 404), "Check base_url"),
        ("searxng", Response(b"", 302, {"location": "https://elsewhere.test/"}), "Check base_url"),
    ],
)
def test_a_mistake_in_the_setup_is_an_error_that_names_the_fix_and_is_not_retried(engine, answer, words):
    result = search(engine, answer).result

    assert (result.status, result.error, result.headers["x-should-retry"]) == (424, "engine_setup", "false")
    assert words in result.json["error"]["message"]
    assert engine in result.json["error"]["message"]


@pytest.mark.parametrize(
    ("engine", "answer", "code", "words"),
    [
        ("brave", brave_error(429, "RATE_LIMITED"), "too_many_requests", "rate limit"),
        ("brave", brave_error(429, "QUOTA_LIMITED"), "unavailable", "credit is spent"),
        ("brave", brave_error(422, "VALIDATION"), "invalid_tool_input", "rejected the query"),
        ("brave", Response({"error": {"code": "X"}}), "unavailable", "malformed"),
        ("tavily", tavily_error(432), "unavailable", "credit is spent"),
        ("tavily", tavily_error(433), "unavailable", "credit is spent"),
        ("tavily", Response({"error": {"code": "cap", "retry_after_seconds": 9}}, 403), "too_many_requests", "rate"),
        ("exa", Response({"tag": "NO_MORE_CREDITS"}, 402), "unavailable", "credit is spent"),
        ("exa", Response({"results": ["a"]}), "unavailable", "malformed"),
        ("ollama-search", Response(b"", 503), "unavailable", "HTTP 503"),
        ("searxng", Response({"results": [], "unresponsive_engines": [["a", "CAPTCHA"]]}), "unavailable", "a: CAPTCHA"),
        ("searxng", Response(b"<html>"), "unavailable", "malformed"),
        ("searxng", Response({"results": [{"url": None, "title": "Tides"}]}), "unavailable", "malformed"),
        ("tavily", Response(b"", 407), "unavailable", "HTTP 407"),
        ("searxng", Close(), "unavailable", "no reply"),
    ],
)
def test_a_fault_that_may_pass_fails_that_search_and_says_why(engine, answer, code, words):
    reply = search(engine, answer).reply

    assert [found.error for found in reply.found] == [code]
    assert words in reply.text


@pytest.mark.parametrize("engine", ENGINES)
def test_a_search_that_finds_nothing_has_not_failed(engine):
    reply = search(engine, finding()).reply

    assert (reply.searches, reply.text) == ([Search("tides", [])], "The search found nothing.")


def test_an_empty_query_is_sent_to_nobody():
    outcome = search("brave", query=" ")

    assert (outcome.to_engines, outcome.reply.found[0].error) == ([], "invalid_tool_input")


@pytest.mark.parametrize("odd", [None, 1, "x", [], [None], [[1]], {}, {"results": 1}])
@pytest.mark.parametrize("engine", ["searxng", "brave", "exa"])
def test_a_result_with_odd_values_does_not_cost_the_others(engine, odd):
    keys = ("title", "content", "description", "extra_snippets", "highlights", "publishedDate", "page_age")
    results = {"results": [{"url": odd}, {"url": TIDES.url} | dict.fromkeys(keys, odd)]}

    reply = search(engine, Response(results | {"web": results})).reply

    assert reply.found[0].urls == [TIDES.url]


def test_the_model_is_told_of_a_failed_search_and_the_answer_goes_on():
    body = spelling.request("responses", search={})

    outcome = send("responses", body, settings("tavily"), asking(), tavily_error(432), Text("I cannot search."))

    assert "tavily: its credit is spent" in requests.last_result(outcome.asked[1])
    assert outcome.reply.text == "I cannot search."


def test_each_fallback_is_tried_in_turn_whether_it_is_an_engine_or_a_model():
    route = settings(["searxng", "brave", "finder/search-model"], tables=FINDER)
    findings = [Search("tides", [Source(TIDES.url, "Tides")]), Text("At six.")]

    outcome = send("messages", claude_search(), route, FORBIDDEN, brave_error(429, "RATE_LIMITED"), findings)

    assert [each["target"] for each in outcome.result.report.searched] == ["searxng", "brave", "finder/search-model"]
    assert outcome.reply.searches == [Search("tides", [TIDES.url])]
    assert outcome.result.headers["x-toolbridge-upstream"] == "finder/search-model"


def test_a_spent_key_gives_way_to_the_next_and_rests():
    route = settings("exa", tables='[upstreams.exa]\napi_key_env = ["EXA_A", "EXA_B"]')
    shared = {"memory": Memory(), "keys": {"EXA_A": "first-key", "EXA_B": "second-key"}}

    first = send("messages", claude_search(), route, Response(b"", 402), finding(TIDES), **shared)
    second = send("messages", claude_search(), route, finding(TIDES), **shared)

    assert [len(first.to_engines), len(second.to_engines)] == [2, 1]
    assert second.reply.found[0].urls == [TIDES.url]


def test_an_engines_fault_never_moves_the_request_to_another_model():
    route = settings("exa").replace('"chat/upstream-model"', '["chat/first", "chat/second"]')

    outcome = send("chat", spelling.request("chat", search={}), route, asking(), Response(b"", 401))

    assert (outcome.error, [sent["model"] for sent in outcome.asked]) == ("engine_setup", ["first"])


def test_a_silent_engine_soon_gives_way_to_the_next():
    exchange = offline.start("messages", claude_search(), settings(["searxng", "tavily"]))
    exchange.start(0)

    commands = exchange.wake(ENGINE_SECONDS)

    assert [engine_of(command) for command in commands if isinstance(command, SendUpstream)] == ["tavily"]


@pytest.mark.parametrize(
    ("reply", "words"),
    [({"results": [], "error": "No index."}, "No index."), ({"results": [{"link": TIDES.url}]}, "`url`")],
)
def test_a_200_with_an_error_or_with_unreadable_results_is_a_failed_search(reply, words):
    heard = search("tavily", Response(reply)).reply

    assert [found.error for found in heard.found] == ["unavailable"]
    assert words in heard.text
