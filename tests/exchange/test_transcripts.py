"""Clients keep the bridge's envelopes and ids in their transcripts, so those of every past format must still replay."""

import json

import pytest

from tests.exchange.driver import MOON, TIDES, Route, send
from tests.exchange.spelling import of_type
from tests.support import requests
from tests.support.bridge import PROFILES
from tests.support.samples import ROOT

OWN_VENDOR = {"messages": "anthropic", "responses": "openai", "chat": "deepseek"}


def replay(client, route):
    return send(client, json.loads((ROOT / f"fixtures/transcripts/tb1-{client}.json").read_bytes()), route).sent


@pytest.mark.parametrize("client", OWN_VENDOR)
@pytest.mark.parametrize("profile", PROFILES)
def test_a_kept_transcript_replays_anywhere_and_its_reasoning_only_where_it_was_made(client, profile):
    dumped = json.dumps(replay(client, profile))

    assert all(words in dumped for words in ("At six.", TIDES.url, "Findings of the bridge.", MOON.url, "It is full."))
    assert ("Summary of the bridge." in dumped) == (client == "responses")
    foreign = set(OWN_VENDOR.values()) - {OWN_VENDOR[client]}
    assert {vendor for vendor in foreign if f"Thought at {vendor}." in dumped} == foreign & {profile}


@pytest.mark.parametrize("client", ["responses", "chat"])
def test_a_kept_envelope_gives_anthropic_its_own_signature_and_search_back(client):
    sent = replay(client, "anthropic")

    assert [block["signature"] for block in of_type(sent, "thinking")] == ["signature-of-anthropic"]
    assert [page["encrypted_content"] for page in of_type(sent, "web_search_result")] == ["cGFnZQ=="]


def test_a_kept_search_id_gives_openai_its_own_id_back():
    assert of_type(replay("messages", "openai"), "web_search_call")[0]["id"].startswith("ws_0")


@pytest.mark.parametrize("client", OWN_VENDOR)
def test_a_kept_search_of_the_bridges_becomes_the_models_own_call_again(client):
    sent = replay(client, Route("chat", search="responses"))

    assert requests.calls(sent)[-1].arguments == {"query": "query of the bridge"}
    assert "Findings of the bridge." in requests.results(sent)["call_search"]
