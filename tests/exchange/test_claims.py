"""Which requests the bridge keeps from an API host, and who may use it."""

import gzip
import json

import pytest

from tests import offline
from tests.faults.client import question
from toolbridge.config.credentials import Keyring
from toolbridge.exchange.commands import Forward, Incoming, SendUpstream
from toolbridge.exchange.exchange import Exchange
from toolbridge.model.limits import MAX_REQUEST

EVERYTHING = offline.settings("chat")
ONE_MODEL = offline.settings("chat", route='model = "routed"')
OPENAI = ("https", "api.openai.com", 443)
ENDINGS = {"messages": "/messages", "responses": "/responses", "chat": "/chat/completions"}


def exchange(settings, method, path, body=b"", headers=None, addressed=OPENAI, **fields):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    incoming = Incoming(method, path, headers or {}, data, addressed=addressed, **fields)
    return Exchange(incoming, offline.router(settings), Keyring({"BRIDGE_KEY": "the-bridges-key"}))


def outcome(*request, **fields):
    [command] = exchange(*request, **fields).start(0)
    if isinstance(command, Forward):
        return "forwarded"
    if isinstance(command, SendUpstream):
        return "bridged"
    return command.headers.get("x-toolbridge-error", "served")


@pytest.mark.parametrize("protocol", ENDINGS)
@pytest.mark.parametrize("prefix", ["/api/v1", "/openai/v1", "/v1beta/openai", "/v1/", "//v1", "/v1/x/..", "/V1"])
def test_an_api_path_under_any_prefix_is_bridged_if_its_model_has_a_route(protocol, prefix):
    path = f"{prefix}{ENDINGS[protocol]}/?beta=true"

    assert outcome(ONE_MODEL, "POST", path, question(protocol, "routed")) == "bridged"
    assert outcome(ONE_MODEL, "POST", path, question(protocol, "other")) == "forwarded"


def test_an_escaped_api_path_is_bridged():
    assert outcome(ONE_MODEL, "POST", "/v1/chat%2Fcompletions", question("chat", "routed")) == "bridged"


@pytest.mark.parametrize("way", [{}, {"addressed": None, "fronts_server": True}], ids=["intercepted", "reverse"])
@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("POST", "/v1/threads/thread_1/messages", {"role": "user", "content": "Hi.", "metadata": {"model": "m"}}),
        ("POST", "/forum/messages", b"text=Hi"),
        ("GET", "/v1/threads/thread_1/messages", b""),
        ("GET", "/backend-api/models", b""),
    ],
)
def test_a_path_that_only_ends_like_an_api_path_is_passed_on(method, path, body, way):
    assert outcome(EVERYTHING, method, path, body, **way) == "forwarded"


def test_a_body_that_may_name_a_routed_model_and_cannot_be_read_is_refused():
    assert outcome(ONE_MODEL, "POST", "/api/v1/responses", b'{"model": "routed",') == "malformed_request"


def upload(model):
    line = json.dumps({"custom_id": "1", "method": "POST", "url": "/v1/responses", "body": {"model": model}})
    return f'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\n{line}\n\r\n--b--\r\n'.encode()


@pytest.mark.parametrize("prefix", ["/v1", "/api/v1"])
@pytest.mark.parametrize(
    ("path", "write"),
    [
        ("/completions", lambda model: {"model": model, "prompt": "Hi."}),
        ("/complete", lambda model: {"model": model, "prompt": "Hi."}),
        (
            "/messages/batches",
            lambda model: {"requests": [7, {"params": {"model": "x"}}, {"params": {"model": model}}]},
        ),
        ("/files", upload),
    ],
)
def test_a_batch_or_a_legacy_completion_is_refused_if_it_names_a_routed_model(prefix, path, write):
    assert outcome(ONE_MODEL, "POST", prefix + path, write("routed")) == "unbridged_api"
    assert outcome(ONE_MODEL, "POST", prefix + path, write("other")) == "forwarded"


def test_a_compressed_legacy_completion_is_refused_too():
    body = gzip.compress(b'{"model": "routed"}')

    assert outcome(ONE_MODEL, "POST", "/v1/completions", body, {"content-encoding": "gzip"}) == "unbridged_api"


def test_an_upload_to_the_vendor_has_no_size_limit():
    assert exchange(EVERYTHING, "POST", "/v1/files").screen(MAX_REQUEST + 1) == []


@pytest.mark.parametrize(
    "host", ["site.example", "site.example:8080", "localhost.site.example", "127.0.0.1.nip.io", "["]
)
@pytest.mark.parametrize(("method", "path"), [("GET", "/v1/models"), ("POST", "/v1/chat/completions")])
def test_another_sites_host_is_refused_unless_the_request_has_the_bridges_key(host, method, path):
    request = (method, path, question("chat", "any"), {"host": host})
    keyed, key = f'client_key_env = "BRIDGE_KEY"\n{EVERYTHING}', {"x-api-key": "the-bridges-key"}

    assert outcome(EVERYTHING, *request, addressed=None) == "forbidden"
    assert outcome(keyed, *request, addressed=None, credentials=key) in ("served", "bridged")


@pytest.mark.parametrize(
    "host",
    ["127.0.0.1:1", "[::1]:1", "0.0.0.0", "LocalHost.:1", "laptop:1", "host.docker.internal:1", "api.openai.com"],
)
def test_a_host_that_no_site_can_own_is_served(host):
    assert outcome(EVERYTHING, "GET", "/v1/models", b"", {"host": host}, addressed=None) == "served"
