import re
import subprocess

import openai
import pytest

from tests.cli.command import executable
from tests.support.bridge import StartupError, route, upstream_table
from tests.support.samples import ROOT
from tests.support.script import Text


@pytest.fixture
def toolbridge(toolbridge, upstream):
    toolbridge.configure(upstream_table("chat", upstream) + route("chat/upstream-model"))
    upstream.always(Text("Hi."))
    return toolbridge


def ask(served):
    with openai.OpenAI(base_url=f"{served.url}/v1", api_key="any") as client:
        return client.responses.create(model="any", input="Hello.").output_text


@pytest.mark.parametrize("web", [[], ["--web", "--no-web-open-browser", "--web-port", "0"]], ids=["plain", "web"])
def test_it_listens_on_loopback_and_logs_one_line_a_request(toolbridge, web):
    with toolbridge.serve(*web) as served:
        assert [ask(served), ask(served)] == ["Hi.", "Hi."]

    assert served.url.startswith("http://127.0.0.1:")
    lines = served.log.partition("stops the bridge.\n")[2].splitlines()
    assert ["responses any -> chat/upstream-model" in line for line in lines] == [True, True]


def test_mitmproxys_own_options_still_work(toolbridge):
    with toolbridge.serve("-w", "saved", "--set", "flow_detail=1", "--listen-host", "127.0.0.2") as served:
        ask(served)

    assert "POST http://127.0.0.2" in served.log
    assert b"upstream-model" in (toolbridge.project / "saved").read_bytes()


def test_with_no_routes_it_says_so_once_and_offers_no_base_url(toolbridge, start_bridge):
    toolbridge.configure("")
    with toolbridge.serve() as served:
        assert [served.log.count(words) for words in ("no routes", "BASE_URL", "HTTPS_PROXY=")] == [1, 0, 1]
    assert start_bridge().log.count("no routes") == 1


def test_a_port_in_use_is_named(toolbridge, upstream):
    with pytest.raises(
        StartupError, match=rf"(?s)failed to listen on 127.0.0.1:{upstream.port}.*pass -p .*did not start"
    ):
        toolbridge.serve("-p", str(upstream.port)).__enter__()


@pytest.mark.parametrize(("name", "arguments"), [("claude", "-p"), ("codex", "exec --skip-git-repo-check")])
def test_the_line_that_it_prints_for_a_client_works_as_pasted(toolbridge, request, name, arguments):
    client = request.getfixturevalue(name)
    quiet = " -c analytics.enabled=false -c features.plugins=false" if name == "codex" else ""
    executable(client.home / name, f'exec {client.binary}{quiet} "$@"')
    toolbridge.configure('client_key_env = "BRIDGE_KEY"' + toolbridge.settings.read_text())
    toolbridge.env["BRIDGE_KEY"] = "the-bridges-own-key"
    env = toolbridge.env | {"PATH": f"{client.home}:/usr/bin:/bin", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}

    with toolbridge.serve() as served:
        line = re.search(rf"^[A-Z].* {name} .*", served.log, re.MULTILINE)[0]
        options = {"env": env, "cwd": client.project, "capture_output": True, "text": True, "timeout": 120}
        run = subprocess.run(["sh", "-c", f"{line} {arguments}"], input="Hello.", **options)

    assert run.stdout.strip() == "Hi."
    assert "the-bridges-own-key" not in served.log


def test_codex_works_with_the_provider_that_the_docs_give(toolbridge, codex):
    page = (ROOT / "docs/clients.md").read_text(encoding="utf-8")
    provider = re.search(r"## Codex\n.*?```toml\n(.*?)```", page, re.DOTALL)[1]

    with toolbridge.serve() as served:
        (codex.home / ".codex/docs.config.toml").write_text(provider.replace("http://127.0.0.1:8080", served.url))
        run = codex.run(None, "Hello.", "--profile", "docs")

    assert run.stdout.strip() == "Hi."


def test_verbose_brings_back_mitmproxys_own_lines(toolbridge):
    with toolbridge.serve("-v") as served:
        ask(served)

    assert "client connect" in served.log
