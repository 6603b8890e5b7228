"""What `serve` and `run` keep private, and how they stop."""

import json
import os
import select
import signal
import stat
import subprocess
import time

import pytest
from mitmproxy import contentviews, io

from tests.config.account import Account
from tests.faults.client import PATIENCE, ask, connect, receive, send
from tests.faults.servers import OPENING, interrupted
from tests.support.bridge import KEY, eventually, route, upstream_table
from tests.support.script import Text
from tests.support.upstream import Stall
from toolbridge.proxy.labels import REDACTION_NOTE
from toolbridge.proxy.views.content_views import Verbatim


@pytest.fixture
def toolbridge(toolbridge, upstream):
    toolbridge.configure(upstream_table("chat", upstream) + route("chat/upstream-model"))
    return toolbridge


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("existed", [False, True], ids=["new", "overwritten"])
def test_only_the_user_can_read_the_files_that_are_written(toolbridge, existed):
    files = [toolbridge.project / name for name in ("log", "flows", "har")]
    for file in files if existed else ():
        file.touch()
        file.chmod(0o644)

    run = toolbridge("run", "--log", "log", "--set", "save_stream_file=flows", "--set", "hardump=har", "true")

    assert (run.returncode, [mode(file) for file in files]) == (0, [0o600] * 3)


def test_a_key_in_the_conversation_reaches_both_sides_and_no_saved_copy(toolbridge, upstream):
    said = f"My key is {KEY}."
    upstream.always(Text(said))

    with toolbridge.serve("-w", "flows", "--set", "hardump=har") as served:
        replies = [ask(served, "messages", "any", said, stream=stream) for stream in (True, False)]

    assert [reply.answer for reply in replies] == [said, said]
    assert [request.json["messages"][-1]["content"] for request in upstream.requests] == [said, said]
    for name in ("flows", "har"):
        saved = (toolbridge.project / name).read_bytes()
        assert b"My key is [redacted]" in saved
        assert KEY[-8:].encode() not in saved
    with (toolbridge.project / "flows").open("rb") as file:
        flows = list(io.FlowReader(file).stream())
    assert [REDACTION_NOTE in flow.comment for flow in flows] == [True] * 2
    assert json.loads(flows[1].response.content)["content"][0]["text"] == "My key is [redacted]."
    assert REDACTION_NOTE in Verbatim().prettify(b"", contentviews.Metadata(flow=flows[0]))
    assert mode(toolbridge.home / ".mitmproxy/mitmproxy-ca-cert.pem") & stat.S_IROTH


@pytest.mark.parametrize(
    "command",
    [
        ["serve", "--mode", "upstream:http://me:s3cret@127.0.0.1:9"],
        ["run", "--set", "mode=upstream:me:s3c@ret@proxy.test", "true"],
    ],
)
def test_a_password_in_a_proxy_mode_is_not_printed(toolbridge, command):
    run = toolbridge(*command)

    said = run.stdout + run.stderr
    assert (run.returncode, "s3c" in said, "ret@" in said) == (1, False, False)
    assert "[redacted]@" in said
    assert "upstream_auth" in said


def test_an_ill_formed_login_for_a_proxy_is_not_printed_and_the_routes_are_not_blamed(toolbridge):
    run = toolbridge("serve", "-p", "0", "--set", "upstream_auth=me@s3cret")

    said = run.stdout + run.stderr
    assert (run.returncode, "USER:PASSWORD" in said, "s3cret" in said, "no routes" in said) == (1, True, False, False)


@pytest.mark.parametrize("module", ["pydantic", "mitmproxy.tools"], ids=["command", "bridge"])
def test_ctrl_c_during_the_imports_leaves_no_traceback(toolbridge, module):
    toolbridge.env["PYTHONVERBOSE"] = "1"  # which names each import as it happens
    with toolbridge.start("serve", "-p", "0", stderr=subprocess.STDOUT) as process:
        next(line for line in process.stdout if line.startswith(f"import '{module}"))
        os.killpg(process.pid, signal.SIGINT)
        rest = process.stdout.read()

    assert (process.returncode, "Traceback" in rest) == (128 + signal.SIGINT, False)


@pytest.mark.parametrize(
    ("kill", "number"),
    [(os.killpg, signal.SIGHUP), (os.kill, signal.SIGHUP), (os.killpg, signal.SIGINT), (os.killpg, signal.SIGTERM)],
    ids=["closed-terminal", "hang-up", "ctrl-c", "terminate"],
)
def test_a_signal_ends_each_stream_with_an_error_and_leaves_no_traceback(toolbridge, upstream, kill, number):
    upstream.always(interrupted(Stall()))

    with toolbridge.serve() as served, connect(served) as idle, connect(served) as busy:
        idle.connect()
        send(busy, "messages", "any")
        assert eventually(lambda: select.select([busy.sock], [], [], 0)[0], PATIENCE)
        kill(served.process.pid, number)
        reply = receive(busy)
        assert served.process.wait(PATIENCE) == 128 + number

    assert (reply.text, reply.error) == (OPENING, "toolbridge: the bridge is stopping.")
    assert "Traceback" not in served.log
    assert "Exception" not in served.log


def test_the_command_waits_for_a_slow_refresh_of_the_login(toolbridge, start_upstream):
    account = Account(toolbridge.home / "auth.json", start_upstream())
    account.log_in(expires_in=-1)
    account.during_refresh = lambda: time.sleep(11)
    toolbridge.configure(Account.settings(account.server))
    toolbridge.env["CODEX_HOME"] = str(toolbridge.home)

    with toolbridge.serve() as served, connect(served) as connection:
        send(connection, "messages", "any")
        assert eventually(lambda: account.refreshes, PATIENCE)

    assert account.saved["tokens"]["refresh_token"] == "refresh-1"
