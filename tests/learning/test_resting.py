"""Which failures move a request to the next key or target, and who rests afterwards."""

import json
from itertools import product

import pytest

from tests import offline
from tests.exchange import spelling
from tests.learning.asking import Running, rejecting
from tests.protocols.sdks import accumulate
from tests.support import grammar, wire
from tests.support.dialects import PROTOCOLS
from tests.support.script import Call, Search, Source, Text, Usage
from tests.support.upstream import Reset
from toolbridge.config.credentials import Keyring
from toolbridge.exchange.commands import Closed, Head, Incoming, Respond, SendClient, SendUpstream
from toolbridge.exchange.exchange import Exchange
from toolbridge.model.errors import Code, Failure
from toolbridge.model.limits import USUAL_REST

OK = Text("Done.")
TWO_KEYS = 'api_key_env = ["KEY_A", "KEY_B"]'


def route(*profiles, first=""):
    """A route over the upstreams a, b and so on. `first` goes into the table of a."""
    names = "abc"[: len(profiles)]
    tables = [
        f'[upstreams.{name}]\nprofile = "{profile}"\nbase_url = "http://{name}.test/v1"\n'
        for name, profile in zip(names, profiles, strict=True)
    ]
    targets = [f"{name}/model" for name in names]
    return "\n".join([tables[0], first, *tables[1:], f"[[routes]]\nto = {targets}"])


def asked(result):
    return "".join(sent.url.removeprefix("http://")[0] for sent in result.sent)


def limited(seconds):
    return rejecting("Slow down.", 429, {"retry-after": str(seconds)})


MOVING = {
    "bad key": rejecting("Bad key.", 401),
    "bad key under 400": rejecting("API key not valid. Please pass a valid API key."),
    "unpaid": rejecting("Pay.", 402),
    "unpaid under 400": rejecting("Your credit balance is too low."),
    "forbidden": rejecting("Not for you.", 403),
    "no quota": rejecting("Spent.", 429, code="insufficient_quota"),
    "rate limit": rejecting("Slow down.", 429),
    "down": rejecting("Down.", 503),
    "unreachable": Reset(),
}
STAYING = {
    "bad request": rejecting("Wrong."),
    "bad request that is quoted": rejecting(f"Wrong: {'word ' * 50} insufficient balance"),
    "unknown model": rejecting("No such model.", 404),
    "unknown model under 503": rejecting("No channel.", 503, code="model_not_found"),
    "policy under 403": rejecting("Your input was flagged.", 403),
    "overflow under 500": rejecting("Prompt too long", 500),
}


@pytest.mark.parametrize("cause", MOVING)
def test_a_target_that_cannot_serve_gives_way_rests_and_then_serves_again(cause):
    bridge = Running(route("chat", "chat"))
    first = bridge.ask(MOVING[cause], OK)
    second = bridge.ask(OK, now=USUAL_REST - 1)
    third = bridge.ask(OK, now=USUAL_REST)
    assert (first.status, asked(first), asked(second), asked(third)) == (200, "ab", "b", "a")
    assert second.report.resting == {"a/model": 1}


@pytest.mark.parametrize("cause", STAYING)
def test_a_mistake_or_a_policy_refusal_moves_nothing(cause):
    bridge = Running(route("chat", "chat"))
    assert (asked(bridge.ask(STAYING[cause])), asked(bridge.ask(OK))) == ("a", "a")


@pytest.mark.parametrize(
    ("headers", "table", "seconds"),
    [
        ({"retry-after": "20"}, "", 20),
        ({"retry-after-ms": "1500"}, "", 1.5),
        ({"retry-after": "Sat, 02 Jan 2027 10:01:00 GMT", "date": "Sat, 02 Jan 2027 10:00:00 GMT"}, "", 60),
        ({"retry-after": "soon"}, "", USUAL_REST),
        ({"retry-after": "999999"}, "", 3600),
        ({"retry-after": "20"}, "max_rest = 5", 5),
    ],
)
def test_a_rest_lasts_as_long_as_the_upstream_asks_within_a_bound(headers, table, seconds):
    bridge = Running(route("chat", "chat", first=table))
    bridge.ask(rejecting("Slow down.", 429, headers), OK)
    assert bridge.ask(OK).report.resting == {"a/model": seconds}


def test_when_all_rest_the_one_that_is_ready_soonest_is_tried_and_its_success_ends_its_rest():
    bridge = Running(route("chat", "chat", "chat"))
    refused = bridge.ask(limited(50), limited(20), limited(90))
    assert (refused.status, refused.headers["retry-after"]) == (429, "20")
    assert asked(bridge.ask(OK)) == "b"
    assert list(bridge.ask(OK).report.resting) == ["a/model", "c/model"]


def test_a_fallbacks_bad_key_does_not_stop_a_client_that_need_only_wait():
    result = Running(route("chat", "chat")).ask(limited(20), MOVING["bad key"])
    assert (result.status, result.headers["x-toolbridge-upstream"]) == (429, "a/model")


def test_a_fallback_that_refuses_is_skipped_but_a_first_target_that_refuses_is_final():
    body = spelling.request("messages", tools=[spelling.web_search("messages")])
    assert asked(Running(route("messages", "chat", "messages")).ask(MOVING["down"], OK, body=body)) == "ac"
    assert Running(route("chat", "messages")).ask(body=body).error == "search_unavailable"


def test_a_first_target_whose_key_is_not_set_sends_nothing_to_the_fallback():
    exchange = offline.start("chat", spelling.request("chat"), route("chat", "chat", first='api_key_env = "UNSET"'))
    exchange.start(0)
    exchange.receive(0, Failure(Code.missing_key, "UNSET is not set."), 0)
    assert (exchange.report.error, len(exchange.report.calls)) == ("missing_key", 1)


def test_keys_take_turns_before_the_next_target_and_rest_one_by_one():
    bridge = Running(route("chat", "chat", first='api_key_env = ["UNSET", "KEY_A", "KEY_B"]'))
    first = bridge.ask(rejecting("the-first-key is spent.", 429), OK)
    second = bridge.ask(limited(20), OK)
    assert (asked(first), asked(second)) == ("aa", "ab")
    assert [failed["key"] for each in (first, second) for failed in each.report.failed_attempts] == ["KEY_A", "KEY_B"]
    assert "the-first-key" not in json.dumps(first.report.failed_attempts)


def test_an_upstream_that_is_down_is_not_asked_with_its_other_keys():
    bridge = Running(route("chat", "chat", first=TWO_KEYS))
    assert (asked(bridge.ask(MOVING["down"], OK)), asked(bridge.ask(OK))) == ("ab", "b")


def test_a_search_targets_keys_take_turns_and_its_failure_is_not_held_against_the_model():
    finder = f'[upstreams.finder]\nprofile = "responses"\nbase_url = "http://finder.test/v1"\n{TWO_KEYS}\n'
    bridge = Running(finder + route("chat", "chat") + '\nsearch = "finder/model"')
    body = spelling.request("messages", tools=["read", spelling.web_search("messages")])
    call = Call("web_search", {"query": "tides"})
    found = [Search("tides", [Source("https://tides.example/", "Tides")]), Text("At six.")]

    assert asked(bridge.ask(call, limited(20), found, OK, body=body)) == "affa"
    failed = bridge.ask(call, MOVING["bad key"], MOVING["bad key"], body=body)
    assert (failed.status, asked(failed), list(failed.report.resting)) == (401, "aff", ["finder/model with KEY_A"])
    assert asked(bridge.ask(OK)) == "a"


def test_a_clients_own_key_never_rests_a_shared_target():
    bridge = Running('intercept = ["a.test"]\n' + route("chat", "chat"))

    def first_asked():
        body = json.dumps(spelling.request("chat")).encode()
        incoming = Incoming("POST", "/v1/chat/completions", {}, body, {"authorization": "Bearer own"})
        incoming.addressed = ("http", "a.test", 80)
        exchange = Exchange(incoming, offline.router(bridge.settings), Keyring({}), memory=bridge.memory)
        [sent] = exchange.start(0)
        exchange.receive(0, Head(429, {}), 0)
        exchange.receive(0, Closed(), 0)
        return sent.url

    assert first_asked() == first_asked() == "http://a.test/v1/chat/completions"


@pytest.mark.parametrize("preamble", [False, True], ids=["an HTTP error", "a stream that only begins"])
@pytest.mark.parametrize(("client", "first", "second"), list(product(PROTOCOLS, repeat=3)))
def test_a_fallback_continues_a_stream_that_keep_alives_have_begun(client, first, second, preamble):
    body = spelling.request(client, tools=["read"], stream=True, **spelling.usage_in_stream(client))
    exchange = offline.start(client, body, route(first, second))
    script = [Text("Six."), Call("read", {"path": "a"}), Usage(input=900, output=7)]
    stream = Head(200, {"content-type": "text/event-stream"})
    failing = [stream, wire.stream(first, script)[0]] if preamble else [Head(503, {})]

    commands = exchange.start(0)
    for call, inputs in enumerate([[*failing, Closed()], [stream, *wire.stream(second, script)]]):
        for number, given in enumerate(inputs):
            now = exchange.wake_at
            if number < 3:
                commands += exchange.wake(now)
            commands += exchange.receive(call, given, min(now, 200))

    [head] = [command for command in commands if isinstance(command, Respond)]
    data = b"".join(command.data for command in commands if isinstance(command, SendClient))
    assert sum(isinstance(command, SendUpstream) for command in commands) == 2
    result = offline.Result(exchange.report, status=head.status, headers=head.headers, body=data)
    grammar.check(client, result, thorough=client not in (first, second))
    reply = accumulate(client, data)
    assert (reply.text, reply.called, reply.tokens) == ("Six.", [("read", {"path": "a"})], (900, 7))
    assert data.count(b'"role":"assistant"') == 1 or client in ("responses", "genai")
    assert data.count(b"event: response.created") <= 1
