import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from tests.support.bridge import KEY, eventually, route, upstream_table
from tests.support.script import Text
from tests.support.upstream import Response

ENVIRONMENT = [sys.executable, "-c", "import json, os; print(json.dumps(dict(os.environ)))"]
SDKS = """
import anthropic, openai
messages = [{"role": "user", "content": "Hello."}]
print(anthropic.Anthropic().messages.create(model="any", max_tokens=50, messages=messages).content[0].text)
print(openai.OpenAI().responses.create(model="any", input="Hello.").output_text)
"""
ASK = """
import os, urllib.request
def ask():
    body = b'{"model": "any", "input": "Hello."}'
    return urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/responses", body).status
"""
COUNTS_INTERRUPTS = f"""{ASK}
import signal, sys
seen = []
signal.signal(signal.SIGINT, lambda *_: (seen.append(1), os.write(1, b"interrupted\\n")))
print("ready", flush=True)
sys.stdin.readline()
print(ask(), len(seen))
"""
WAITS = ["sh", "-c", 'echo "$ANTHROPIC_BASE_URL"; exec cat']


@pytest.fixture
def toolbridge(toolbridge, upstream):
    toolbridge.configure(upstream_table("chat", upstream) + route("chat/upstream-model"))
    upstream.always(Text("Hi."))
    return toolbridge


def is_listening(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url.strip()).port)) == 0


@pytest.mark.parametrize("settings", ["", 'client_key_env = "BRIDGE_KEY"'], ids=["open", "with-a-client-key"])
def test_both_sdks_reach_the_upstream_even_with_an_inherited_proxy(toolbridge, upstream, start_upstream, settings):
    toolbridge.configure(settings + toolbridge.settings.read_text())
    proxy = start_upstream()
    env = {"BRIDGE_KEY": "the-bridges-own-key", "HTTP_PROXY": proxy.url, "http_proxy": proxy.url}

    run = toolbridge("run", sys.executable, "-c", SDKS, env=env)

    assert run.stdout == "Hi.\nHi.\n"
    assert [request.headers["authorization"] for request in upstream.requests] == [f"Bearer {KEY}"] * 2
    assert proxy.requests == []


def test_the_command_keeps_its_environment_but_for_the_keys(toolbridge, upstream):
    unused = upstream_table("spare", upstream, "chat").replace("UPSTREAM_KEY", "SPARE_KEY")
    toolbridge.configure(unused + toolbridge.settings.read_text())
    keys = dict.fromkeys(["SPARE_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"], KEY)

    run = toolbridge("run", "--", *ENVIRONMENT, env={"EDITOR": "ed", "no_proxy": "example.com", **keys})

    env = json.loads(run.stdout)
    assert KEY not in run.stdout + run.stderr
    assert env["EDITOR"] == "ed"
    assert env["NO_PROXY"] == env["no_proxy"] == "example.com,127.0.0.1,localhost"


def test_the_command_has_the_streams_and_the_exit_code_and_nothing_is_left(toolbridge):
    before = set(toolbridge.folder.rglob("*"))

    run = toolbridge("run", "sh", "-c", 'cat; echo "$1 $ANTHROPIC_BASE_URL"; exit 7', "sh", "--help", input="typed ")

    typed, argument, url = run.stdout.split()
    assert (typed, argument, run.returncode) == ("typed", "--help", 7)
    assert not is_listening(url)
    assert set(toolbridge.folder.rglob("*")) == before


def test_it_first_says_what_the_route_loses_and_where_the_log_is(toolbridge, tmp_path):
    run = toolbridge("run", "--log", tmp_path / "kept", sys.executable, "-c", f"{ASK}ask()")

    assert "no web search on chat" in run.stderr
    assert 'Add search = "tavily"' in run.stderr
    assert f"the log is {tmp_path / 'kept'}" in run.stderr
    assert "responses any -> chat/upstream-model" in (tmp_path / "kept").read_text()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--to", "openai/gpt-5.5", "touch", "ran"], 1, "OPENAI_API_KEY is not set"),
        (["--to", "opnai/gpt-5.5", "touch", "ran"], 1, '--to: "opnai" is not an upstream'),
        (["--config", "absent.toml", "touch", "ran"], 1, "absent.toml: cannot be read"),
        (["--config", os.devnull, "touch", "ran"], 1, "there are no routes. Pass --to"),
        (["--set", "listen_port=many", "touch", "ran"], 1, "listen_port"),
        (["--log", "absent/log", "touch", "ran"], 1, "absent/log: No such file"),
        (["no-such-client"], 127, '"no-such-client" is not a command'),
        ([], 2, "name the command"),
    ],
)
def test_it_fails_early_and_clearly(toolbridge, arguments, status, message):
    run = toolbridge("run", *arguments)

    assert run.returncode == status
    assert message in run.stderr
    assert "Traceback" not in run.stderr
    assert [*toolbridge.project.iterdir(), *toolbridge.temporary.iterdir()] == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_is_passed_on_and_shows_in_the_exit_code(toolbridge, number):
    with toolbridge.start("run", *WAITS) as run:
        url = run.stdout.readline()
        run.send_signal(number)

        assert run.wait(30) == 128 + number
    assert not is_listening(url)


def test_the_bridge_and_its_files_go_even_if_run_is_killed(toolbridge):
    with toolbridge.start("run", *WAITS) as run:
        url = run.stdout.readline()
        assert is_listening(url)
        run.kill()

        assert eventually(lambda: not is_listening(url) and not any(toolbridge.temporary.iterdir()), 30)


@contextmanager
def terminal():
    import fcntl
    import termios

    keyboard, device = os.openpty()
    try:
        yield keyboard, {"stdin": device, "preexec_fn": lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)}
    finally:
        os.close(keyboard)
        os.close(device)


def test_ctrl_c_reaches_the_client_once_and_spares_the_bridge(toolbridge):
    with (
        terminal() as (keyboard, attached),
        toolbridge.start("run", sys.executable, "-c", COUNTS_INTERRUPTS, **attached) as run,
    ):
        run.stdout.readline()
        os.write(keyboard, b"\x03")
        run.stdout.readline()
        os.write(keyboard, b"\n")

        assert run.stdout.read() == "200 1\n"
        assert run.wait(30) == 0


def test_neither_code_nor_settings_come_from_the_current_folder(toolbridge, upstream, start_upstream):
    elsewhere = start_upstream()
    (toolbridge.project / "toolbridge.toml").write_text(upstream_table("chat", elsewhere) + route("chat"))
    for module in ("toolbridge", "mitmproxy", "orjson", "sitecustomize"):
        (toolbridge.project / f"{module}.py").write_text("open('imported', 'w')")

    toolbridge("run", sys.executable, "-P", "-c", f"{ASK}ask()")

    assert (len(upstream.requests), elsewhere.requests) == (1, [])
    assert not (toolbridge.project / "imported").exists()


def test_web_starts_mitmweb_with_the_flows_in_it(toolbridge):
    reads_flows = f"{ASK}ask()\nprint(urllib.request.urlopen(input().replace('/?', '/flows?')).read())"
    web = ["--web", "--set", "web_open_browser=false"]

    with toolbridge.start("run", *web, sys.executable, "-c", reads_flows, stderr=subprocess.PIPE) as run:
        url = next(found[1] for line in run.stderr if (found := re.search(r"mitmweb is at (\S+)", line)))
        flows, _ = run.communicate(url, timeout=60)

    assert "/v1/responses" in flows


def test_set_can_send_the_bridges_own_requests_through_a_proxy(toolbridge, upstream):
    far, proxy = "http://far.test/v1", f"http://127.0.0.1:{upstream.port}"
    toolbridge.configure(f'[upstreams.far]\nprofile = "chat"\nbase_url = "{far}"\n' + route("far/upstream-model"))

    run = toolbridge("run", "--set", f"mode=upstream:{proxy}", sys.executable, "-c", f"{ASK}print(ask())")

    assert run.stdout == "200\n"
    assert [request.path for request in upstream.requests] == [f"{far}/chat/completions"]


def test_it_ends_with_the_cause_of_the_last_failed_request(toolbridge, upstream):
    upstream.always(Response({"error": {"message": "The model's loading."}}, 503))

    run = toolbridge("run", sys.executable, "-c", f"{ASK}\nask()")

    assert run.stderr.endswith("the failure: The model's loading.\n")
