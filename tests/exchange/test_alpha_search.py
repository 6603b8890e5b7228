"""Codex's `/alpha/search`: passed to an upstream that has it, and otherwise answered by whoever can search."""

import json

import pytest

from tests.exchange.driver import TIDES, Conversation, Route, send
from tests.support import requests, wire
from tests.support.samples import capture
from tests.support.script import Reasoning, Search, Text
from tests.support.upstream import Response
from toolbridge.model.limits import MAX_SEARCHES

FINDINGS = [Search("tides", [TIDES]), Text("High tide is at six.")]
WITH_FINDER = Route("chat", search="responses")


def ask(route, *answers, settings=None, path="/v1/alpha/search", **fields):
    body = capture("codex-alpha-search") | fields
    body["settings"] |= {"external_web_access": True} | (settings or {})
    return send("responses", body, route, *answers, path=path)


def queries(*given):
    return {"search_query": [{"q": query} if isinstance(query, str) else query for query in given]}


@pytest.mark.parametrize("route", [Route("openai"), Route("chatgpt", search="messages")], ids=str)
@pytest.mark.parametrize("prefix", ["", "/v1", "/backend-api/codex"])
def test_it_passes_through_with_the_routes_model_to_an_upstream_that_has_it(route, prefix):
    body = capture("codex-alpha-search") | {"commands": {"open": [{"ref_id": "turn0search0"}]}, "novel": 1}
    answer = {"output": "Found.", "encrypted_output": "b3BhcXVl"}
    reply = Response(answer, headers={"x-request-id": "r1"})

    result = send("responses", body, route, reply, path=f"{prefix}/alpha/search?v=2").result

    [sent] = result.sent
    assert (sent.url, sent.json) == (
        f"http://{route.profile}.test/v1/alpha/search?v=2",
        body | {"model": "upstream-model"},
    )
    assert (result.status, result.json, result.headers["x-request-id"]) == (200, answer, "r1")


def test_the_upstreams_error_passes_back():
    error = wire.error("responses", "Slow down.")

    result = ask("openai", Response(error, 429, {"retry-after": "7"})).result

    assert (result.status, result.json, result.headers["retry-after"]) == (429, error, "7")


def test_the_bridges_envelopes_are_taken_out_of_the_history_that_passes_through():
    conversation = Conversation("responses")
    conversation.turn("messages", [Reasoning("Hm."), Text("So.")])

    sent = ask("openai", Response({"output": ""}), input=conversation.history).sent

    assert "tb1" not in json.dumps(sent)
    assert requests.text(sent) == "Hello.\nSo.\nGo on."


@pytest.mark.parametrize(
    "route",
    [*(Route("chat", search=finder) for finder in ("responses", "chatgpt", "messages")), Route("anthropic")],
    ids=str,
)
def test_each_query_is_otherwise_run_by_whoever_can_search_on_the_route(route):
    outcome = ask(route, FINDINGS, [Text("The moon is full.")], commands=queries("tides", "moon"))

    assert [requests.text(sent.json, "user") for sent in outcome.result.sent] == ["tides", "moon"]
    assert all(words in outcome.result.json["output"] for words in ("at six.", TIDES.url, "The moon is full."))


@pytest.mark.parametrize("command", ["screenshot", "weather"])
def test_a_command_that_cannot_be_served_says_so_and_the_rest_still_run(command):
    output = ask(WITH_FINDER, FINDINGS, commands=queries("tides") | {command: [{"ref_id": "a"}]}).result.json["output"]

    assert f"`{command}` cannot be served" in output
    assert "at six." in output


def test_with_nobody_to_search_the_answer_names_the_fix():
    result = ask("chat").result

    assert (result.status, result.sent) == (200, [])
    assert 'search = "' in result.json["output"]


@pytest.mark.parametrize("access", [False, "cached", "indexed"])
@pytest.mark.parametrize("route", [Route("messages"), Route("chat", search="messages")], ids=str)
def test_cache_only_search_is_not_run_live_and_the_answer_names_codexs_setting(route, access):
    result = ask(route, settings={"external_web_access": access}).result

    assert result.sent == []
    assert 'web_search = "live"' in result.json["output"]


def test_cache_only_search_stays_so_on_a_target_that_can_do_it():
    [sent] = ask(
        Route("chat", search="responses", search_table="cached_search = true"),
        FINDINGS,
        settings={"external_web_access": False},
    ).searched

    assert sent["tools"][0]["external_web_access"] is False


@pytest.mark.parametrize(
    ("domains", "expected"),
    [
        ([], [["a.example"]]),
        (["docs.a.example", "b.example"], [["docs.a.example"]]),
        (["example"], [["a.example"]]),
        (["nota.example"], []),
    ],
)
def test_a_querys_domains_narrow_the_allow_list_and_never_widen_it(domains, expected):
    settings = {"filters": {"allowed_domains": ["a.example"]}}

    outcome = ask(WITH_FINDER, FINDINGS, settings=settings, commands=queries({"q": "tides", "domains": domains}))

    assert [sent["tools"][0]["filters"]["allowed_domains"] for sent in outcome.searched] == expected


@pytest.mark.parametrize(
    ("settings", "code"),
    [({"filters": {"blocked_domains": ["a.example"]}}, "blocked_domains"), ({"safe_search": True}, "unsupported_tool")],
)
def test_a_setting_that_the_search_target_cannot_honour_is_refused(settings, code):
    assert '"finder"' in ask(WITH_FINDER, settings=settings).refusal(code)


def test_one_request_runs_a_bounded_number_of_searches():
    outcome = ask(WITH_FINDER, *[FINDINGS] * 50, commands=queries(*(f"query {n}" for n in range(50))))

    assert len(outcome.searched) == MAX_SEARCHES
    assert "limit" in outcome.result.json["output"]


@pytest.mark.parametrize("commands", [None, [], {"search_query": "tides"}, queries({"q": 5})], ids=str)
def test_malformed_commands_get_400(commands):
    assert ask(WITH_FINDER, commands=commands).refusal("malformed_request")
