"""A protocol joins with no change to the source, and no restriction is lost on it for being unknown."""

import json

import pytest

from tests import offline
from tests.exchange import spelling
from tests.exchange.driver import TIDES, Outcome, every_client, streamed_and_json
from tests.exchange.spelling import LIMIT, SCHEMA, request
from tests.structure.toy import Toy
from tests.support import requests, wire
from tests.support.script import Call, Search
from tests.support.upstream import Response
from toolbridge.config.credentials import Keyring
from toolbridge.protocols import PROTOCOLS, register

# `web_search = true` claims what the protocol cannot do, and must change nothing.
TO_TOY = offline.settings("toy", 'mood = "merry"\nweb_search = true\ntool_aliases = { read = "peruse" }')
READS = {"calls": "peruse", "tag": "t1", "with": '{"path":"a"}'}
LINES = [
    {"by": "human", "says": "Read it."},
    {"by": "bot", "calls": "read", "tag": "t0", "with": "{}"},
    {"by": "tool", "tag": "t0", "says": "Empty."},
]


@pytest.fixture(autouse=True)
def toy():
    register(Toy())
    yield
    del PROTOCOLS["toy"]


def saying(*bits):
    return Response({"bits": [*bits, {"over": "done"}]})


def ask_toy(client, body, *answers, settings=TO_TOY):
    return Outcome(client, offline.run(client, body, settings, *answers))


@every_client
@streamed_and_json
def test_it_serves_as_an_upstream(client, stream):
    body = request(client, spelling.round_trip(client, Call("read")), tools=["read"], stream=stream)

    outcome = ask_toy(client, body, saying({"says": "Looking."}, READS))

    assert outcome.result.sent[0].url.startswith("http://main.test/v1/toy/upstream-model/")
    assert ([line["by"] for line in outcome.sent["lines"]], outcome.sent["mood"]) == (["human", "bot", "tool"], "merry")
    assert (outcome.reply.text, outcome.reply.calls) == ("Looking.", [Call("read", {"path": "a"}, "t1")])


@pytest.mark.parametrize("upstream", wire.PROTOCOLS)
@pytest.mark.parametrize("action", ["ask", "stream"])
def test_it_serves_as_a_client(upstream, action):
    body = {"lines": LINES, "skills": {"read": SCHEMA}}

    result = offline.run("toy", body, upstream, Call("read", '{"path":"a"}', "t1"), path=f"/toy/mine/{action}")

    assert (result.report.model, requests.results(result.sent[0].json)) == ("mine", {"t0": "Empty."})
    bits = result.events if action == "stream" else result.json["bits"]
    assert [(bit.get("calls"), bit.get("tag"), bit.get("over")) for bit in bits] == [
        ("read", "t1", None),
        (None, None, "done"),
    ]
    assert json.loads(bits[0]["with"]) == {"path": "a"}


def test_between_two_peers_its_own_frames_pass():
    result = offline.run("toy", {"lines": LINES}, TO_TOY, saying({"says": "Hi.", "novel": 1}), path="/toy/m/stream")

    assert result.events == [{"says": "Hi.", "novel": 1}, {"over": "done"}]


def test_its_key_goes_in_its_own_header():
    profile = offline.router(offline.settings("toy", 'api_key_env = "KEY"')).find("m").targets[0].profile
    keyring = Keyring({"KEY": "a-toy-key"})

    assert keyring.credential(profile.connection).headers == {"x-toy-key": "a-toy-key"}
    assert keyring.admits("KEY", {"x-toy-key": "a-toy-key"})


@pytest.mark.parametrize(
    "restriction",
    [{}, {"allowed_domains": ["a.example"]}, {"blocked_domains": ["a.example"]}, {"max_uses": 1}],
    ids=str,
)
def test_a_search_is_refused_whatever_its_restrictions(restriction):
    assert ask_toy("messages", request("messages", search=restriction)).refusal("search_unavailable")


def test_the_bridge_can_search_for_it():
    settings = offline.settings("toy", search="openai")
    asking = saying({"calls": "web_search", "tag": "t1", "with": '{"query":"tides"}'})
    body = request("messages", tools=["read"], search={})

    outcome = ask_toy("messages", body, asking, Search("tides", [TIDES]), saying({"says": "Six."}), settings=settings)

    assert (outcome.reply.searches, outcome.reply.text) == ([Search("tides", [TIDES.url])], "Six.")


@every_client
def test_a_call_that_tool_choice_forbids_is_not_delivered(client):
    body = request(client, tools=["read"], tool_choice=spelling.choice(client, "none"))

    outcome = ask_toy(client, body, saying(READS), saying(READS))

    assert (outcome.error, outcome.asked[0]["skills"]) == ("bad_reply", {})


def test_the_bridge_enforces_what_else_it_does_not_claim():
    def answer(*bits, **fields):
        return ask_toy("chat", request("chat", tools=["read"], **fields), saying(*bits), saying(*bits))

    assert answer({"says": "High tide."}, **{LIMIT["chat"]: 1}).reply.text == "High"
    assert answer({"says": "High tide."}, stop=" ").reply.text == "High"
    assert len(answer(READS, READS, parallel_tool_calls=False).reply.calls) == 1
    assert answer({"says": "Six."}, response_format={"type": "json_object"}).error == "bad_reply"


def test_hints_that_it_does_not_carry_are_noticed():
    body = request("chat", temperature=0.5, reasoning_effort="low", verbosity="low", prompt_cache_key="k")

    outcome = ask_toy("chat", body, saying({"says": "Hi."}))

    assert set(outcome.noticed) == {"temperature", "reasoning_effort", "verbosity", "prompt_cache_key", "usage"}
    assert "0.5" not in json.dumps(outcome.sent)
