"""What `serve` and `run` keep private, and how they stop."""

import stat
import time

import pytest

from tests.config.account import Account
from tests.faults.client import PATIENCE, connect, send
from tests.support.bridge import eventually, route, upstream_table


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
