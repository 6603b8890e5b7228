"""`auth.json` is Codex's file. Whatever happens around a refresh, Codex stays logged in."""

import asyncio
import errno
import json
import os
import stat
import threading
from datetime import UTC, datetime

import pytest
from mitmproxy.test import taddons

from tests.config.account import Account, jwt
from tests.support.needs import needs
from tests.support.upstream import Response
from toolbridge.config.credentials import Keyring
from toolbridge.model.errors import Failure
from toolbridge.network.pool import Pool
from toolbridge.proxy import renewal

POOL = Pool()


@pytest.fixture
def account(upstream, tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    return Account(tmp_path / "auth.json", upstream)


@pytest.fixture
def connection(load, account):
    return load(Account.settings(account.server)).find("any").targets[0].connection


@pytest.fixture
def run(monkeypatch):
    """Runs a coroutine in a bridge's event loop, whose tasks live on until the next call."""
    monkeypatch.setattr(renewal, "SAVE_INTERVAL", 0.01)

    async def start():
        return taddons.context()

    with asyncio.Runner() as runner, runner.run(start()):
        yield runner.run
        runner.run(POOL.close())


@pytest.fixture
def refresh(account, connection, run):
    """Starts from an expired login. Each call returns the access token that a request would send."""
    account.log_in(0, id_token="kept")
    return lambda: run(renewal.usable_credential(Keyring({}), connection, POOL)).login_token


async def until(condition):
    async with asyncio.timeout(5):
        while not condition():
            await asyncio.sleep(0.01)


def files_beside(account):
    return {path.name for path in account.path.parent.iterdir()} - {"auth.json", "auth.json.lock", "toolbridge.toml"}


@pytest.mark.parametrize("mode", [0o600, 0o640])
def test_the_other_fields_and_the_mode_are_kept(account, refresh, mode):
    before, started = account.saved, datetime.now(UTC)
    account.path.chmod(mode)
    refresh()
    after = account.saved
    assert datetime.fromisoformat(after["last_refresh"]) >= started
    tokens = before["tokens"] | {"access_token": account.accepted, "refresh_token": "refresh-1"}
    assert after == before | {"tokens": tokens, "last_refresh": after["last_refresh"]}
    assert stat.S_IMODE(account.path.stat().st_mode) == mode


def test_a_bridge_that_runs_as_root_leaves_the_file_to_its_owner(account, refresh):
    needs(os.getuid() == 0, "root")
    os.chown(account.path, 1234, 5678)
    refresh()
    assert (account.grants, account.path.stat().st_uid, account.path.stat().st_gid) == (1, 1234, 5678)


def test_a_link_stays_a_link(account, refresh, tmp_path):
    real = account.path.rename(tmp_path / "synced.json")
    account.path.symlink_to(real)
    refresh()
    assert account.path.is_symlink()
    assert "refresh-1" in real.read_text()


def test_whoever_is_reading_the_file_meanwhile_gets_all_of_the_old_one(account, refresh):
    before = account.saved
    with account.path.open() as reader:
        refresh()
        assert json.load(reader) == before != account.saved


def failing(number):
    def call(*_):
        raise OSError(number, os.strerror(number))

    return call


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EDQUOT, errno.EIO])
def test_a_token_is_not_spent_if_its_successor_could_not_be_saved(account, refresh, monkeypatch, number):
    before = account.saved
    monkeypatch.setattr(os, "fsync", failing(number))
    with pytest.raises(Failure, match=f"{account.path} cannot be saved: {os.strerror(number)}"):
        refresh()
    assert (account.refreshes, account.saved, files_beside(account)) == ([], before, set())


def test_a_token_is_used_while_it_lasts_if_its_successor_could_not_be_saved(account, refresh, monkeypatch):
    account.log_in(50)
    monkeypatch.setattr(os, "fsync", failing(errno.ENOSPC))
    assert (refresh(), account.refreshes) == (account.accepted, [])


@pytest.fixture
def mend_disk(account, refresh):
    """Refreshes the login on a disk that breaks as the token is spent. The result mends the disk."""
    with pytest.MonkeyPatch.context() as patch:
        account.during_refresh = lambda: patch.setattr(os, "fsync", failing(errno.EIO))
        assert refresh() == account.accepted
        assert account.saved["tokens"]["refresh_token"] == "refresh-0"
        yield patch.undo


def test_a_login_that_cannot_be_saved_is_used_and_saved_once_that_works(account, refresh, run, mend_disk):
    assert (refresh(), len(account.refreshes)) == (account.accepted, 1)
    mend_disk()
    run(until(lambda: account.saved["tokens"]["refresh_token"] == "refresh-1"))
    assert files_beside(account) == set()


def test_an_unsaved_login_gives_way_to_a_new_one_from_codex(account, refresh, run, mend_disk):
    newer = account.log_in(refresh_token="codexs")
    mend_disk()
    assert refresh() == newer["tokens"]["access_token"]
    run(until(lambda: not files_beside(account)))
    assert account.saved == newer


def test_a_token_that_still_works_does_not_wait_out_a_slow_refresh(account, refresh, run, monkeypatch):
    monkeypatch.setattr(renewal, "PATIENCE", 0.01)
    old = account.log_in(50)["tokens"]["access_token"]
    account.during_refresh = (go_on := threading.Event()).wait
    try:
        assert [refresh(), refresh()] == [old, old]
    finally:
        go_on.set()
    run(until(lambda: account.saved["tokens"]["refresh_token"] == "refresh-1"))
    assert len(account.refreshes) == 1


def test_a_grant_of_only_a_refresh_token_is_saved(account, refresh, upstream):
    upstream.enqueue(Response({"refresh_token": "next", "access_token": None}))
    refresh()
    assert account.saved["tokens"]["refresh_token"] == "next"


def test_a_file_that_is_mounted_alone_and_cannot_be_replaced_still_gets_the_new_token(account, refresh, monkeypatch):
    monkeypatch.setattr(os, "replace", failing(errno.EBUSY))
    refresh()
    assert account.saved["tokens"]["refresh_token"] == "refresh-1"


def test_a_token_that_codex_has_already_replaced_is_not_refreshed(account, connection, run):
    newer = account.log_in()
    run(renewal.usable_credential(Keyring({}), connection, POOL, rejected="older"))
    assert (account.refreshes, account.saved) == ([], newer)


@pytest.mark.parametrize("grants", [0, 1], ids=["granted", "spent-by-codex"])
def test_a_login_that_codex_saves_meanwhile_stands(account, refresh, grants):
    account.grants = grants
    account.during_refresh = lambda: account.log_in(refresh_token="codexs", account_id="account-2")
    refresh()
    assert (account.saved["tokens"]["refresh_token"], account.saved["tokens"]["account_id"]) == ("codexs", "account-2")


def test_a_file_that_is_half_written_when_the_grant_comes_does_not_lose_the_grant(account, refresh):
    account.during_refresh = lambda: account.path.write_text('{"tok')
    refresh()
    assert account.saved["tokens"]["refresh_token"] == "refresh-1"


def test_a_login_that_codex_saves_just_after_spending_the_token_first_is_used(account, refresh, monkeypatch):
    read_answer = renewal.grant.read_answer

    def read_as_codex_saves(*answer):
        asyncio.get_running_loop().call_soon(lambda: account.log_in(refresh_token="codexs"))
        return read_answer(*answer)

    monkeypatch.setattr(renewal.grant, "read_answer", read_as_codex_saves)
    account.grants = 1
    assert refresh() == account.accepted
    assert account.saved["tokens"]["refresh_token"] == "codexs"


def test_a_request_that_finds_the_file_half_written_waits_for_the_rest(account, connection, run):
    async def read_as_codex_writes():
        account.path.write_text("")
        asyncio.get_running_loop().call_soon(account.log_in)
        return await renewal.usable_credential(Keyring({}), connection, POOL)

    assert run(read_as_codex_writes()).login_token == account.accepted


def test_a_change_to_an_api_key_meanwhile_is_not_undone(account, refresh):
    account.during_refresh = lambda: account.path.write_text('{"OPENAI_API_KEY": "sk-key"}')
    with pytest.raises(Failure, match="codex login"):
        refresh()
    assert (account.saved, files_beside(account)) == ({"OPENAI_API_KEY": "sk-key"}, set())


def test_a_log_out_meanwhile_is_not_undone(account, refresh):
    account.during_refresh = account.path.unlink
    with pytest.raises(Failure, match="codex login"):
        refresh()
    assert not account.path.exists()


@pytest.mark.parametrize(
    "content",
    [
        None,
        "",
        "[]",
        '{"OPENAI_API_KEY": "sk-key", "tokens": null}',
        '{"tokens": {"access_token": ""}}',
        '{"tokens": {"access_token": "a\\r\\nx-forged: 1"}}',
        '{"tokens": {"access_token": "a", "account_id": "\\u2028"}}',
    ],
)
def test_a_file_with_no_usable_login_is_named_with_the_fix(account, connection, content):
    if content is not None:
        account.path.write_text(content)
    with pytest.raises(Failure, match=f"{account.path} holds no ChatGPT login. Run `codex login`"):
        Keyring({}).credential(connection)


@pytest.mark.parametrize(
    ("token", "extra"),
    [
        (jwt(chatgpt_account_id="claimed"), {"chatgpt-account-id": "claimed"}),
        (jwt(**{"https://api.openai.com/auth": "odd", "chatgpt_account_id": 1}), {}),
        ("opaque", {}),
    ],
)
def test_a_ready_token_in_a_variable_needs_no_file(connection, token, extra):
    credential = Keyring({"TOKEN": token}).credential(connection.model_copy(update={"api_key_env": "TOKEN"}))
    assert credential.headers == {"authorization": f"Bearer {token}"} | extra
