"""The real clients keep their vendor's address, and reach the bridge by HTTPS_PROXY."""

import pytest

from tests.support import requests
from tests.support.bridge import Bridge, route, upstream_table
from tests.support.model import calling
from tests.support.samples import ROOT
from tests.support.script import Text


@pytest.fixture(scope="module")
def proxy(tmp_path_factory, authority, shared_upstream):
    """The environment that sends a client through a bridge."""
    settings = upstream_table("chat", shared_upstream) + route("chat/upstream-model")
    vendors = ["-s", ROOT / "tests/support/side_requests.py"]
    with Bridge(tmp_path_factory.mktemp("bridge"), authority, settings, arguments=vendors) as bridge:
        certificate = str(authority.certificate)
        yield {"HTTPS_PROXY": bridge.url, "NODE_EXTRA_CA_CERTS": certificate, "CODEX_CA_CERTIFICATE": certificate}


def test_claude_code_runs_a_tool(claude, proxy, upstream):
    upstream.enqueue(calling("Bash", {"command": "echo 42 metres"}), Text("Deep."))

    run = claude.run(None, "How deep is it?", env=proxy)

    assert requests.last_result(upstream.requests[1].json).startswith("42 metres")
    assert run.stdout.strip() == "Deep."


@pytest.mark.parametrize("login", [False, True], ids=["api-key", "chatgpt-login"])
def test_codex_runs_a_tool(codex, proxy, upstream, login):
    upstream.enqueue(calling("exec_command", {"cmd": "echo $((6 * 7)) metres"}), Text("Deep."))
    if login:
        codex.log_in()

    run = codex.run(None, "How deep is it?", model="gpt-5.5", env=proxy)

    assert "42 metres" in requests.last_result(upstream.requests[1].json)
    assert run.stdout.strip() == "Deep."


def test_codex_accepts_the_model_list_and_loses_no_tools_to_it(codex, proxy, upstream):
    upstream.enqueue(Text("Deep."))
    codex.log_in()  # with an API key, the built-in provider is not asked for a list

    run = codex.run(None, "How deep is it?", model="gpt-5.5", env=proxy)

    assert "failed to refresh available models" not in run.stderr
    assert (codex.home / ".codex/models_cache.json").exists()
    assert {"apply_patch", "tool_search"} <= requests.tools(upstream.requests[0].json).keys()
