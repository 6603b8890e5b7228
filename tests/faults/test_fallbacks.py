"""Later entries of `to` answer when an earlier one fails before the client has had any content."""

from itertools import product

import pytest

from tests.faults.client import PAIRS, SEARCH, ask
from tests.faults.servers import OPENING, WHOLE, halves, interrupted
from tests.support import requests, wire
from tests.support.script import Text
from tests.support.upstream import Close, Reset, Response
from tests.support.wire.sse import event


def failing(status, **headers):
    return lambda request: Response(wire.error(request.protocol, f"Failed with {status}."), status, headers)


def preamble_then(*steps):
    return lambda request: Response([halves(request.protocol)[0][0], *steps])


OVERLOADED = event(wire.error("messages", "Overloaded.", kind="overloaded_error"))


@pytest.mark.parametrize(("client", "first", "second"), list(product(wire.PROTOCOLS, repeat=3)))
@pytest.mark.parametrize(
    "fault",
    [
        failing(429, **{"retry-after": "60"}),
        failing(503),
        preamble_then(Reset()),
        preamble_then(Close()),
        preamble_then(OVERLOADED),
    ],
    ids=["429", "503", "reset", "cut-preamble", "overloaded-event"],
)
def test_the_next_entry_gets_the_request_translated_afresh(gateway, upstream, client, first, second, fault):
    upstream.enqueue(fault, Text(WHOLE))
    reply = ask(gateway, client, f"{first}-then-{second}", "Who is there?")
    assert reply.answer == WHOLE
    assert reply.headers["x-toolbridge-upstream"] == f"{second}/second-model"
    assert "retry-after" not in reply.headers
    sent = [
        (each.protocol, wire.model_of(each.path, each.json), requests.text(each.json)) for each in upstream.requests
    ]
    assert sent == [(first, "first-model", "Who is there?"), (second, "second-model", "Who is there?")]


@pytest.mark.parametrize("first", ["nobody", "untrusted"])
@pytest.mark.parametrize(("client", "second"), PAIRS)
def test_an_upstream_that_cannot_be_reached_is_passed_over(gateway, upstream, client, first, second):
    upstream.enqueue(Text(WHOLE))
    assert ask(gateway, client, f"{first}-then-{second}", stream=False).answer == WHOLE
    assert gateway.logs(f"{client} {first}-then-{second} -> {second}/second-model | after {first}/first-model")


@pytest.mark.parametrize(("client", "first"), PAIRS)
def test_nothing_falls_back_once_the_client_has_had_content(gateway, upstream, client, first):
    upstream.enqueue(interrupted(Close()), Text("A second answer."))
    reply = ask(gateway, client, f"{first}-then-chat")
    assert (reply.text, reply.finished, len(upstream.requests)) == (OPENING, False, 1)
    assert reply.error


@pytest.mark.parametrize(("client", "first"), PAIRS)
def test_a_json_client_gets_nothing_of_the_answer_that_broke(gateway, upstream, client, first):
    upstream.enqueue(interrupted(Close()), Text("A second answer."))
    assert ask(gateway, client, f"{first}-then-chat", stream=False).answer == "A second answer."


@pytest.mark.parametrize("status", [400, 404])
def test_an_error_that_is_the_requests_own_does_not_fall_back(gateway, upstream, status):
    upstream.enqueue(failing(status), Text(WHOLE))
    reply = ask(gateway, "chat", "responses-then-chat")
    assert (reply.status, reply.error, len(upstream.requests)) == (status, f"Failed with {status}.", 1)


def test_a_fallback_that_cannot_keep_a_restriction_is_sent_nothing(gateway, upstream):
    upstream.enqueue(failing(503), Text(WHOLE))
    reply = ask(gateway, "messages", "anthropic-then-responses", tools=[SEARCH | {"blocked_domains": ["example.com"]}])
    assert (reply.code, len(upstream.requests)) == ("blocked_domains", 1)
    assert "anthropic/first-model failed with 503" in reply.error


def test_when_every_entry_fails_the_error_names_them_all(gateway, upstream):
    upstream.enqueue(failing(429))
    reply = ask(gateway, "responses", "chat-then-nobody")
    assert (reply.status, reply.code) == (502, "upstream_unreachable")
    assert 'upstream "nobody"' in reply.error
    assert "chat/first-model failed with 429" in reply.error
