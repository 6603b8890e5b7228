"""What Gemini CLI is started with, and where a client's key may be."""

from dataclasses import replace

import pytest
from mitmproxy import http

from tests import offline
from tests.exchange import spelling
from tests.faults.client import post
from tests.support.script import Text
from toolbridge.cli.clients import Access, gemini
from toolbridge.cli.setup import Problem
from toolbridge.config.credentials import Keyring
from toolbridge.exchange.commands import Incoming, Respond, SendUpstream
from toolbridge.exchange.exchange import Exchange
from toolbridge.proxy.claims import Claim

KEY = "AIza-client-key-for-tests"


@pytest.fixture
def access(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("GEMINI_MODEL", raising=False)
    return Access(offline.router(offline.settings("chat")), "http://127.0.0.1:1", "toolbridge", program="gemini")


def test_gemini_cli_starts_on_the_model_that_answers_and_is_told_of_lost_search(access):
    launch = gemini(access)

    assert (launch.env["GEMINI_MODEL"], launch.env["GOOGLE_GEMINI_BASE_URL"]) == ("main/upstream-model", access.url)
    assert "no web search" in launch.notes[0]


@pytest.mark.parametrize(
    ("model", "answerer"), [("gemini-3.5-flash-lite", "chat/größe"), ("gemini-2.5-pro", "chat/pro")]
)
def test_the_starting_model_answers_only_for_the_names_that_have_no_route(access, monkeypatch, model, answerer):
    routes = [f'[[routes]]\nmodel = "{name}"\nto = "chat/{to}"\n' for name, to in [("a", "größe"), ("*-pro", "pro")]]
    settings = '[upstreams.chat]\nbase_url = "http://chat.test/v1"\n' + "".join(routes)
    monkeypatch.setenv("GEMINI_CLI_CUSTOM_HEADERS", "x-team: tides")

    launch = gemini(replace(access, router=offline.router(settings)))
    headers = dict(entry.split(": ") for entry in launch.env["GEMINI_CLI_CUSTOM_HEADERS"].split(", "))
    result = offline.run("genai", spelling.request("genai", model=model), settings, Text("Six."), headers=headers)

    assert (headers["x-team"], result.report.upstream) == ("tides", answerer)


def test_a_project_whose_login_would_lead_past_the_bridge_is_refused(access, tmp_path):
    (tmp_path / ".gemini").mkdir()
    (tmp_path / ".gemini/settings.json").write_text('// Ours.\n{"security": {"auth": {"selectedType": "vertex-ai"}}}')

    with pytest.raises(Problem, match="vertex-ai"):
        gemini(access)


def test_a_key_in_the_query_leaves_the_flow_and_still_admits_and_can_be_passed_on():
    path = f"/v1beta/models/m:streamGenerateContent?key={KEY}&alt=sse"
    request, claim = http.Request.make("POST", f"http://bridge.test{path}"), Claim(None)

    claim.hide_credentials(request, {})
    incoming = claim.incoming(request)

    assert KEY not in request.url + incoming.path
    assert Keyring({"OURS": KEY}).admits("OURS", incoming.credentials)
    claim.return_credentials(request)
    assert request.path == path


def test_a_key_in_the_query_reaches_neither_the_upstream_nor_the_log(bridge, upstream):
    upstream.enqueue(Text("Six."))
    path = f"/v1beta/models/genai:streamGenerateContent?alt=sse&key={KEY}"

    assert post(bridge, path, b'{"contents": [{"parts": [{"text": "When?"}]}]}').answer == "Six."

    assert upstream.requests[0].path == "/v1/models/upstream-model:streamGenerateContent?alt=sse"
    assert bridge.logs("genai genai -> genai/upstream-model")
    assert KEY not in bridge.log


@pytest.mark.parametrize(("action", "outcome"), [("generateContent", SendUpstream), ("batchGenerateContent", Respond)])
def test_a_routed_models_prompt_stays_from_google_once_its_host_is_intercepted(action, outcome):
    host, body = "generativelanguage.googleapis.com", b'{"contents": [{"parts": [{"text": "When?"}]}]}'
    incoming = Incoming("POST", f"/v1beta/models/any:{action}", {}, body, addressed=("https", host, 443))
    router = offline.router(f'intercept = ["{host}"]\n{offline.settings("chat")}')

    [command] = Exchange(incoming, router, Keyring({})).start(0)

    assert isinstance(command, outcome)
