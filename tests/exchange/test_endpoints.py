"""The requests that name no model, and those that match no route."""

import json

import anthropic
import openai
import pytest

from tests import offline
from tests.exchange.driver import TIDES, Conversation, every_translation
from tests.exchange.spelling import HISTORY
from tests.support import contracts, requests, wire
from tests.support.script import Call, Reasoning, Search, Text
from toolbridge.config.credentials import Keyring
from toolbridge.exchange.commands import Forward, Incoming
from toolbridge.exchange.exchange import Exchange

ROUTES = """
[[routes]]
model = "fast"
to = "groq/small"

[[routes]]
model = "*"
to = ["openai/gpt-5.5", "anthropic/claude-opus-5-6"]
"""
ONE_ROUTE = ROUTES.split("\n\n")[0]
OPENAI = ("https", "api.openai.com", 443)
UPGRADE = {"connection": "Upgrade", "upgrade": "WebSocket"}


def first_command(settings, *request, **fields):
    [command] = Exchange(Incoming(*request, **fields), offline.router(settings), Keyring({})).start(0)
    return command


@pytest.mark.parametrize("path", ["/models", "/v1/models?limit=1000", "/backend-api/codex/models?client_version=1"])
def test_the_models_that_the_routes_serve_are_listed_in_a_shape_that_each_client_accepts(path):
    response = first_command(ROUTES, "GET", path, {})

    listing = json.loads(response.body)
    assert [openai.types.Model.model_validate(model).id for model in listing["data"]] == [
        "fast",
        "gpt-5.5",
        "anthropic/claude-opus-5-6",  # the bare name would be answered by another model
    ]
    assert all(anthropic.types.ModelInfo.model_validate(model).display_name for model in listing["data"])
    assert (response.status, listing["has_more"], listing["models"]) == (200, False, [])


def test_a_glob_is_never_listed_as_a_model():
    response = first_command('[[routes]]\nmodel = "claude-*"\nto = "anthropic"', "GET", "/v1/models", {})

    assert (response.status, json.loads(response.body)["data"]) == (200, [])


@pytest.mark.parametrize("addressed", [None, OPENAI], ids=["by-base-url", "intercepted"])
@pytest.mark.parametrize("path", ["/responses", "/v1/responses", "/backend-api/codex/responses"])
def test_a_websocket_upgrade_gets_426_at_once_while_any_route_exists(path, addressed):
    assert first_command(ONE_ROUTE, "GET", path, UPGRADE, addressed=addressed).status == 426


@pytest.mark.parametrize(
    ("settings", "path"), [("", "/v1/responses"), (ROUTES, "/v1/realtime")], ids=["no-route", "unclaimed"]
)
def test_any_other_websocket_upgrade_is_left_alone(settings, path):
    assert first_command(settings, "GET", path, UPGRADE, addressed=OPENAI) == Forward(None)


@every_translation
def test_an_intercepted_request_with_no_route_loses_the_bridges_envelopes_and_nothing_else(client, upstream):
    conversation = Conversation(client, tools=["read"], search={}, novel=1)
    searched = [] if upstream == "chat" else [Search("tides", [TIDES])]
    conversation.turn(upstream, [Reasoning("Hm."), *searched, Text("Looking."), Call("read")])
    conversation.history.append({"role": "user", "content": "Also this."})
    body = wire.body_for(client, conversation.body)

    forward = first_command(ONE_ROUTE, "POST", wire.PATHS[client], {}, json.dumps(body).encode(), addressed=OPENAI)

    cleaned = json.loads(forward.body)
    contracts.check(cleaned, {}, client, client)
    assert all(words in requests.text(cleaned) for words in ("Hello.", "Looking.", "Result of read.", "Also this."))
    assert cleaned | {HISTORY[client]: 0} == body | {HISTORY[client]: 0}


def test_a_base_url_with_one_v1_too_many_still_works():
    result = offline.run("messages", {"model": "m", "messages": []}, "chat", Text("Hi."), path="/v1/v1/messages")

    assert result.json["content"][0]["text"] == "Hi."
