"""The upstream's own counter where it has one, and otherwise an estimate that says so."""

import pytest

from tests.exchange import spelling
from tests.exchange.driver import Route, send
from tests.exchange.spelling import request, user
from tests.support import requests, wire
from tests.support.upstream import Response

PATHS = {"messages": "/v1/messages/count_tokens", "responses": "/v1/responses/input_tokens"}
COUNTED = Response({"input_tokens": 42})

counting_clients = pytest.mark.parametrize("client", PATHS)


def count(client, route, *answers, history=(), **fields):
    body = request(client, *history, **fields)
    body.pop("max_tokens", None)
    return send(client, body, route, *answers, path=PATHS[client])


@counting_clients
@pytest.mark.parametrize("upstream", PATHS)
def test_the_upstreams_own_counter_gets_the_translated_request(client, upstream):
    outcome = count(client, Route(upstream, 'tool_aliases = { read = "look" }'), COUNTED, tools=["read"])

    assert outcome.result.sent[0].url.endswith(PATHS[upstream])
    assert (outcome.sent["model"], list(requests.tools(outcome.sent))) == ("upstream-model", ["look"])
    assert {"max_tokens", "max_output_tokens", "stream", "store", "include"}.isdisjoint(outcome.sent)
    assert (outcome.result.json["input_tokens"], outcome.notices) == (42, "")


@counting_clients
@pytest.mark.parametrize("upstream", PATHS)
@pytest.mark.parametrize("tools", [[], ["read"]], ids=["alone", "beside-others"])
def test_hosted_search_is_left_out_because_counters_reject_it(client, upstream, tools):
    outcome = count(
        client, upstream, COUNTED, tools=tools, search={}, tool_choice=spelling.forcing(client, "web_search")
    )

    assert "web_search" not in str(outcome.sent)


@counting_clients
@pytest.mark.parametrize("profile", ["chat", "chatgpt", "deepseek"])
def test_without_a_counter_there_is_an_estimate_with_a_notice(client, profile):
    outcome = count(client, profile, history=[user("word " * 1000)])

    assert outcome.result.sent == []
    assert 800 < outcome.result.json["input_tokens"] < 2000
    assert "estimate" in outcome.notices


@counting_clients
def test_an_image_is_not_estimated_by_the_length_of_its_data(client):
    image = spelling.image(client, "data:image/png;base64," + "A" * 2_000_000)

    assert count(client, "chat", history=[user([image])]).result.json["input_tokens"] < 5000


@counting_clients
@pytest.mark.parametrize("upstream", PATHS)
def test_a_gateway_that_lacks_the_counter_gets_an_estimate_but_other_errors_are_shown(client, upstream):
    missing, limited = (count(client, upstream, Response(wire.error(upstream, "No."), status)) for status in (404, 429))

    assert (missing.result.status, "estimate" in missing.notices) == (200, True)
    assert limited.result.status == 429
