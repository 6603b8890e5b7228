"""API keys: reading them, sending them, and taking them out of text."""

import json
from urllib.parse import quote

import pytest

from tests.faults.client import ask
from tests.offline import router
from tests.support import wire
from tests.support.bridge import route, upstream_table
from tests.support.script import Text
from toolbridge.config import routing
from toolbridge.config.credentials import Keyring, is_secret
from toolbridge.model.errors import Failure


def connection(name):
    return routing.load(None, name).find("any").targets[0].connection


@pytest.mark.parametrize("saved", ["sk-key", "sk-key\n", "sk-key\r\n", "  sk-key "])
def test_a_key_is_sent_in_its_protocols_header_without_the_space_around_it(saved):
    keyring = Keyring({"OPENAI_API_KEY": saved, "ANTHROPIC_API_KEY": saved})
    assert keyring.credential(connection("openai")).headers == {"authorization": "Bearer sk-key"}
    assert keyring.credential(connection("anthropic")).headers == {"x-api-key": "sk-key"}


@pytest.mark.parametrize("saved", ["", " \n", "sk-first\nx-second: line", "sk-first\u200b", "sk-first\u2026"])
def test_an_unusable_key_is_an_error_that_names_the_variable_and_not_its_value(saved):
    with pytest.raises(Failure, match="OPENAI_API_KEY") as raised:
        Keyring({"OPENAI_API_KEY": saved}).credential(connection("openai"))
    assert "sk-first" not in str(raised.value)


def test_an_upstream_with_no_variable_is_sent_no_key():
    assert Keyring({"OPENAI_API_KEY": "sk-key"}).credential(connection("ollama")).headers == {}


def test_the_bridges_key_comes_before_the_clients_own():
    own = {"authorization": "Bearer the-clients", "openai-project": "the-clients"}
    assert Keyring({}).credential(connection("openai"), own).headers == own
    assert Keyring({"OPENAI_API_KEY": "ours"}).credential(connection("openai"), own).headers == {
        "authorization": "Bearer ours"
    }


@pytest.mark.parametrize(
    "spell",
    [
        pytest.param(str, id="plain"),
        pytest.param(lambda key: json.dumps(key)[1:-1], id="json"),
        pytest.param(lambda key: json.dumps(key)[1:-1].replace("/", r"\/"), id="json-with-escaped-slashes"),
        pytest.param(quote, id="path"),
        pytest.param(lambda key: quote(key, safe=""), id="query"),
    ],
)
def test_a_key_that_was_sent_is_redacted_however_it_is_echoed(spell):
    key = 'sk/a+b="c"\\d'
    keyring = Keyring({"OPENAI_API_KEY": key})
    keyring.credential(connection("openai"))
    assert keyring.redact(f"Bad key {spell(key)}.") == "Bad key [redacted]."


@pytest.mark.parametrize("size", [1, 3, 7, 20])
@pytest.mark.parametrize("field", ["text", "delta", "content", "partial_json"])
def test_a_key_that_a_stream_cuts_into_pieces_is_redacted_and_no_event_is_lost(field, size):
    key = "sk-a/long+key-1234"
    keyring = Keyring({"OPENAI_API_KEY": key})
    keyring.credential(connection("openai"))
    said = f'It is "{key}", yes {key}{key}'
    events = [{field: said[start : start + size]} for start in range(0, len(said), size)]

    redacted = keyring.redact("".join(f"data: {json.dumps(event)}\n\n" for event in events))

    pieces = [event[field] for event in wire.sse.parse(redacted.encode())]
    assert ("".join(pieces), len(pieces)) == (said.replace(key, "[redacted]"), len(events))


@pytest.mark.parametrize(
    "name",
    ["Idempotency-Key", "x-idempotency-key", "Sec-WebSocket-Key", "x-prompt-cache-key", "pageToken", "x-author"],
)
def test_a_key_or_token_that_only_identifies_something_is_no_secret(name):
    assert not is_secret(name)


@pytest.mark.parametrize(
    "name", ["Authorization", "x-authorisation", "key", "x-gateway-key", "helicone-auth", "x-cache-key-secret"]
)
def test_any_other_name_of_a_key_is_a_secret(name):
    assert is_secret(name)


def test_from_start_up_every_token_of_a_login_and_every_key_in_the_settings_is_redacted(tmp_path, monkeypatch):
    tokens = {name: f"secret-{name}" for name in ("access_token", "refresh_token", "id_token")}
    (tmp_path / "auth.json").write_text(json.dumps({"tokens": tokens}))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    table = 'profile = "chat"\nbase_url = "http://far.test?key=secret-query"\nheaders = {x-key = "secret-header"}'
    keyring = Keyring({})

    keyring.missing(router(f"[upstreams.far]\n{table}" + route(["chatgpt/a", "far/b"])).reached())

    secrets = [*tokens.values(), "secret-query", "secret-header"]
    assert keyring.redact(" ".join(secrets)).split() == ["[redacted]"] * 5


def test_a_placeholder_key_does_not_garble_ordinary_words():
    keyring = Keyring({"OPENAI_API_KEY": "none"})
    keyring.credential(connection("openai"))
    assert keyring.redact("none of the models") == "none of the models"


def test_a_missing_key_is_named_at_start_up_and_to_the_client_and_other_routes_work(start_bridge, upstream):
    keyless = upstream_table("keyless", upstream, "chat").replace("UPSTREAM_KEY", "ABSENT_KEY")
    bridge = start_bridge(keyless + upstream_table("chat", upstream) + route("keyless", "keyless") + route("chat"))
    assert 'upstream "keyless": the environment variable ABSENT_KEY is not set' in bridge.log
    for client, status in [("messages", 424), ("responses", 400), ("chat", 400)]:
        reply = ask(bridge, client, "keyless")
        assert (reply.status, reply.code, upstream.requests) == (status, "missing_key", [])
        assert "ABSENT_KEY" in reply.error
    upstream.enqueue(Text("Hello."))
    assert ask(bridge, "messages", "other").answer == "Hello."
