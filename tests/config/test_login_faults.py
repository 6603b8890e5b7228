"""A real mitmdump meets signals and real disk faults in the middle of a refresh, and the login survives."""

import os
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from tests.config.account import ANSWER, Account
from tests.faults.client import PATIENCE, ask, connect, send
from tests.support.bridge import eventually
from tests.support.needs import needs
from tests.support.upstream import Stall

KILL_BEFORE_THE_RENAME = """
import os, signal
def running():
    os.replace = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
"""
CLOSE_THE_TERMINAL_ON_SIGUSR1 = """
import asyncio, logging, os, signal
def close():
    reading, writing = os.pipe()
    os.close(reading)
    os.dup2(writing, 1)
    logging.warning("a line that cannot be written")
def running():
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, close)
"""
NEVER_RETRY_A_SAVE = """
from toolbridge.proxy import renewal
renewal.SAVE_INTERVAL = 3600
"""
OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]
FILL_THE_DISK = "cat /dev/zero > filler || true"
READ_ONLY_FILE = "mount --bind auth.json auth.json && mount -o remount,bind,ro auth.json"


@pytest.fixture
def account(upstream, tmp_path):
    (tmp_path / "codex").mkdir()
    account = Account(tmp_path / "codex/auth.json", upstream)
    account.log_in(0)
    return account


@pytest.fixture
def start(start_bridge, account, tmp_path):
    """Starts a bridge on the account, with `script` as a further addon."""

    def start_with(script="", launcher=()):
        (tmp_path / "fault.py").write_text(script)
        env = {"CODEX_HOME": str(account.path.parent)}
        arguments = ["-s", tmp_path / "fault.py"]
        return start_bridge(Account.settings(account.server), env=env, arguments=arguments, launcher=launcher)

    return start_with


@pytest.mark.parametrize("how", [signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGUSR1], ids=lambda s: s.name)
def test_a_bridge_that_is_stopped_during_a_refresh_saves_the_login_first(account, start, how):
    bridge = start(CLOSE_THE_TERMINAL_ON_SIGUSR1, launcher=["env", "--default-signal=HUP"])
    account.during_refresh = (go_on := threading.Event()).wait
    with connect(bridge) as connection:
        send(connection, "messages", "any")
        assert eventually(lambda: account.refreshes, PATIENCE)
        bridge.process.send_signal(how)
        status = connection.getresponse().status
        bridge.process.send_signal(how)  # an impatient user
        go_on.set()
        bridge.process.wait(PATIENCE)
    assert (status, account.saved["tokens"]["refresh_token"]) == (503, "refresh-1")
    assert "Addon error" not in bridge.log


def test_a_bridge_that_is_killed_before_the_grant_leaves_a_login_that_the_next_one_refreshes(account, start):
    bridge, before = start(), account.saved
    account.server.enqueue(Stall())
    with connect(bridge) as connection:
        send(connection, "messages", "any")
        assert eventually(lambda: account.refreshes, PATIENCE)
        bridge.process.kill()
        bridge.process.wait(PATIENCE)
    assert account.saved == before
    assert ask(start(), "messages", "any").answer == ANSWER
    assert list(account.path.parent.glob(".*")) == []


@pytest.mark.parametrize("codex_logs_in", [False, True], ids=["recovered", "outdated"])
def test_what_a_bridge_killed_before_the_rename_left_is_saved_unless_outdated(account, start, codex_logs_in):
    bridge = start(KILL_BEFORE_THE_RENAME)
    with connect(bridge) as connection:
        send(connection, "messages", "any")
        assert bridge.process.wait(PATIENCE) == -signal.SIGKILL
    assert (account.grants, account.saved["tokens"]["refresh_token"]) == (1, "refresh-0")
    if codex_logs_in:
        account.log_in(refresh_token="codexs")
    expected = "codexs" if codex_logs_in else "refresh-1"

    bridge = start()
    assert eventually(lambda: not list(account.path.parent.glob(".*")), PATIENCE)
    assert account.saved["tokens"]["refresh_token"] == expected
    assert ask(bridge, "messages", "any").answer == ANSWER
    assert len(account.refreshes) == 1


class Disk:
    """A small disk for `auth.json`, in mounts that only one bridge sees. Permission bits would not hold root back."""

    def __init__(self, bridge, account):
        self.bridge = bridge
        self._folder = account.path.parent
        self.run("mount -t tmpfs -o size=256k tmpfs $PWD")
        account.path = Path(f"/proc/{bridge.process.pid}/root{account.path}")
        account.log_in(0)

    def run(self, script):
        enter = ["nsenter", f"--target={self.bridge.process.pid}", "--user", "--mount", "--preserve-credentials"]
        subprocess.run([*enter, "sh", "-c", f'cd "$0" && {{ {script}; }}', self._folder], check=True)


@pytest.fixture
def on_small_disk(start, account):
    allowed = shutil.which("unshare") and subprocess.run([*OWN_MOUNTS, "true"], check=False).returncode == 0
    needs(allowed, "user namespaces")
    return lambda script="": Disk(start(script, OWN_MOUNTS), account)


def test_no_token_is_spent_on_a_full_or_read_only_disk(account, on_small_disk):
    disk, before = on_small_disk(), account.saved
    for fault, repair, reason in [
        (FILL_THE_DISK, "rm filler", "No space left"),
        (READ_ONLY_FILE, "umount auth.json", "Read-only"),
        ("mount -o remount,bind,ro $PWD", "mount -o remount,bind,rw $PWD", "Read-only"),
    ]:
        disk.run(fault)
        assert f"auth.json cannot be saved: {reason}" in ask(disk.bridge, "messages", "any").error
        assert (account.refreshes, account.saved) == ([], before)
        disk.run(repair)
    assert ask(disk.bridge, "messages", "any").answer == ANSWER
    assert account.saved["tokens"]["refresh_token"] == "refresh-1"


@pytest.mark.parametrize("fault", [FILL_THE_DISK, "mount --bind auth.json auth.json"], ids=["full", "mounted-alone"])
def test_the_login_is_saved_on_a_disk_that_changes_during_the_refresh(account, on_small_disk, fault):
    disk = on_small_disk()
    account.during_refresh = lambda: disk.run(fault)
    assert ask(disk.bridge, "messages", "any").answer == ANSWER
    assert account.saved["tokens"]["refresh_token"] == "refresh-1"


def test_a_bridge_makes_a_last_try_at_saving_as_it_stops(account, on_small_disk):
    disk = on_small_disk(NEVER_RETRY_A_SAVE)
    account.during_refresh = lambda: disk.run(READ_ONLY_FILE)
    assert [ask(disk.bridge, "messages", "any").answer for _ in range(2)] == [ANSWER] * 2
    assert (len(account.refreshes), account.saved["tokens"]["refresh_token"]) == (1, "refresh-0")
    disk.run("umount auth.json")
    folder = os.open(account.path.parent, os.O_RDONLY)  # which keeps the disk after the bridge has gone
    try:
        disk.bridge.stop()
        account.path = Path(f"/proc/self/fd/{folder}/auth.json")
        assert account.saved["tokens"]["refresh_token"] == "refresh-1"
    finally:
        os.close(folder)
