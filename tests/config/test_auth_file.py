"""`auth.json` is Codex's file. Whatever happens around a refresh, Codex stays logged in."""

import errno
import json
import os
import ssl
import stat
from datetime import UTC, datetime

import pytest

from tests.config.account import Account, jwt
from tests.support.needs import needs
from toolbridge.config import login
from toolbridge.config.credentials import Keyring
from toolbridge.model.errors import Failure


@pytest.fixture
def account(upstream, tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    return Account(tmp_path / "auth.json", upstream)


@pytest.fixture
def profile(load, account):
    return load(Account.settings(account.server)).find("any").targets[0].profile


@pytest.fixture
def refresh(account, profile):
    """Refreshes the login that is in the file when the test starts."""
    stale = account.log_in(0, id_token="kept")["tokens"]["access_token"]
    return lambda: login.refresh(profile, stale, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))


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


def test_a_write_that_fails_half_way_leaves_the_file_whole_and_no_copy_of_the_tokens(account, refresh, monkeypatch):
    before = account.saved
    monkeypatch.setattr(os, "fsync", failing(errno.ENOSPC))
    with pytest.raises(Failure, match="No space left"):
        refresh()
    assert account.saved == before
    assert [path for path in account.path.parent.iterdir() if "refresh-1" in path.read_text()] == []


def test_a_file_that_is_mounted_alone_and_cannot_be_replaced_still_gets_the_new_token(account, refresh, monkeypatch):
    monkeypatch.setattr(os, "replace", failing(errno.EBUSY))
    refresh()
    assert account.saved["tokens"]["refresh_token"] == "refresh-1"


def test_a_token_that_codex_has_already_replaced_is_not_refreshed(account, refresh):
    newer = account.log_in()
    refresh()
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
def test_a_file_with_no_usable_login_is_named_with_the_fix(account, profile, content):
    if content is not None:
        account.path.write_text(content)
    with pytest.raises(Failure, match=f"{account.path} holds no ChatGPT login. Run `codex login`"):
        Keyring({}).credential(profile)


@pytest.mark.parametrize(
    ("token", "extra"),
    [
        (jwt(chatgpt_account_id="claimed"), {"chatgpt-account-id": "claimed"}),
        (jwt(**{"https://api.openai.com/auth": "odd", "chatgpt_account_id": 1}), {}),
        ("opaque", {}),
    ],
)
def test_a_ready_token_in_a_variable_needs_no_file(profile, token, extra):
    credential = Keyring({"TOKEN": token}).credential(profile.model_copy(update={"api_key_env": "TOKEN"}))
    assert credential.headers == {"authorization": f"Bearer {token}"} | extra
