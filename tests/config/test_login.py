"""The ChatGPT login, through a real mitmdump."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.config.account import ANSWER, HOUR, Account, jwt
from tests.faults.client import PATIENCE, ask, connect, send
from tests.support import wire
from tests.support.bridge import Bridge, eventually
from tests.support.upstream import Close, Response

every_client = pytest.mark.parametrize("client", wire.PROTOCOLS)


@pytest.fixture(scope="module")
def env(tmp_path_factory, shared_upstream):
    # The proxy must not be used, because the servers are on loopback.
    return {"CODEX_HOME": str(tmp_path_factory.mktemp("codex")), "http_proxy": shared_upstream.url}


@pytest.fixture(scope="module")
def logged_in(tmp_path_factory, authority, shared_upstream, env):
    with Bridge(tmp_path_factory.mktemp("bridge"), authority, Account.settings(shared_upstream), env=env) as running:
        yield running
        assert "has crashed" not in running.log


@pytest.fixture
def account(upstream, env):
    return Account(Path(env["CODEX_HOME"], "auth.json"), upstream)


@every_client
def test_a_fresh_login_is_sent_with_its_account_and_the_bridges_own_name(logged_in, account, client):
    before = account.log_in()
    assert ask(logged_in, client, "any", headers={"chatgpt-account-id": "the-clients"}).answer == ANSWER
    [call] = account.calls
    assert call.path == "/backend-api/codex/responses"
    assert (call.headers.get_all("chatgpt-account-id"), call.headers["originator"]) == (["account-1"], "toolbridge")
    assert (account.refreshes, account.saved) == ([], before)


@pytest.mark.parametrize(
    "claims", [{"chatgpt_account_id": "claimed"}, {"https://api.openai.com/auth": {"chatgpt_account_id": "claimed"}}]
)
def test_the_account_comes_from_the_id_token_if_the_file_names_none(logged_in, account, claims):
    account.log_in(account_id=None, id_token=jwt(**claims))
    assert ask(logged_in, "messages", "any").answer == ANSWER
    assert account.calls[0].headers["chatgpt-account-id"] == "claimed"


def test_codexs_own_originator_and_version_are_passed_on(logged_in, account):
    account.log_in()
    own = {"originator": "codex_cli_rs", "version": "0.173.0", "user-agent": "codex_cli_rs/0.173.0"}
    assert ask(logged_in, "responses", "any", headers=own).answer == ANSWER
    assert {name: account.calls[0].headers[name] for name in own} == own


@every_client
def test_a_404_says_that_some_models_are_served_to_codex_only(logged_in, account, upstream, client):
    account.log_in()
    upstream.enqueue(Response({"detail": "Model not found"}, 404))
    reply = ask(logged_in, client, "any")
    assert reply.status == (424 if client == "messages" else 404)
    assert "Model not found" in reply.error
    assert "only to Codex" in reply.error


@pytest.mark.parametrize("expires_in", [-HOUR, 30])
def test_a_token_is_refreshed_before_it_expires(logged_in, account, expires_in):
    account.log_in(expires_in)
    for _ in range(2):
        assert ask(logged_in, "messages", "any").answer == ANSWER
    [sent] = account.refreshes
    assert sent.pop("client_id").startswith("app_")
    assert sent == {"grant_type": "refresh_token", "refresh_token": "refresh-0"}
    assert account.server.requests[0].headers["content-type"] == "application/json"
    assert [call.headers["authorization"] for call in account.calls] == [f"Bearer {account.accepted}"] * 2


@every_client
def test_a_rejected_token_is_refreshed_and_the_request_sent_again(logged_in, account, client):
    account.log_in(access_token="revoked")
    assert ask(logged_in, client, "any").answer == ANSWER
    rejected, again = account.calls
    assert again.body == rejected.body
    assert account.saved["tokens"]["refresh_token"] == "refresh-1"


def test_a_new_token_that_is_rejected_too_is_not_refreshed_again(logged_in, account, upstream):
    account.log_in()
    rejection = Response(wire.error("responses", "No."), 401)
    upstream.enqueue(rejection, Response({"access_token": "new"}), rejection)
    reply = ask(logged_in, "messages", "any")
    assert (reply.status, len(account.refreshes), reply.headers["x-should-retry"]) == (401, 1, "false")
    assert "codex login" in reply.error


@pytest.mark.parametrize("stale", [{"expires_in": 0}, {"access_token": "revoked"}], ids=["expired", "rejected"])
def test_parallel_requests_in_two_bridges_share_one_refresh(logged_in, account, upstream, start_bridge, env, stale):
    bridges = [logged_in, start_bridge(Account.settings(upstream), env=env)]
    account.log_in(**stale)
    earlier = [bridge.log.count("client connect") for bridge in bridges]

    def all_have_come():
        return [bridge.log.count("client connect") - 10 for bridge in bridges] == earlier

    account.during_refresh = lambda: eventually(all_have_come, PATIENCE / 2)
    with ThreadPoolExecutor(20) as pool:
        replies = list(pool.map(lambda bridge: ask(bridge, "messages", "any"), bridges * 10))
    assert [reply.answer for reply in replies] == [ANSWER] * 20
    assert len(account.refreshes) == 1


@every_client
@pytest.mark.parametrize("refresh_token", ["spent", None])
def test_a_dead_token_says_to_log_in_and_a_new_login_needs_no_restart(logged_in, account, client, refresh_token):
    before = account.log_in(0, refresh_token=refresh_token)
    reply = ask(logged_in, client, "any")
    assert (reply.status, reply.code) == (424 if client == "messages" else 400, "login_expired")
    assert "`codex login`" in reply.error
    assert (account.calls, account.saved) == ([], before)
    account.log_in()
    assert ask(logged_in, client, "any").answer == ANSWER


@pytest.mark.parametrize(
    "fault",
    [
        Response(b"", 503),
        Response(b"<html>Just a moment", 403),
        Response(b"<html>"),
        Response(b"[]"),
        Response({}),
        Response(b"", 307, {"location": "/a"}),
        Close(),
    ],
    ids=["503", "firewall", "html", "list", "no-token", "redirect", "closed"],
)
def test_a_refresh_that_fails_for_now_keeps_the_login_for_the_next_try(logged_in, account, upstream, fault):
    before = account.log_in(0)
    upstream.enqueue(fault)
    reply = ask(logged_in, "messages", "any")
    assert (reply.status, len(upstream.requests), account.saved) == (502, 1, before)
    assert "could not be refreshed" in reply.error
    assert ask(logged_in, "messages", "any").answer == ANSWER


def test_a_client_that_hangs_up_during_a_refresh_does_not_lose_the_new_token(logged_in, account):
    account.log_in(0)
    account.during_refresh = (go_on := threading.Event()).wait
    with connect(logged_in) as connection:
        send(connection, "messages", "hung-up")
        assert eventually(lambda: account.refreshes, PATIENCE)
        port = connection.sock.getsockname()[1]
    assert logged_in.logs(f":{port}] client disconnect", PATIENCE)
    go_on.set()
    assert eventually(lambda: account.saved["tokens"]["refresh_token"] == "refresh-1", PATIENCE)
    assert logged_in.logs("messages hung-up", PATIENCE)
    assert all(call.peer_closed() for call in account.calls)


@pytest.mark.parametrize(
    "fault", [Response(b"", 503), Close(), Response({"error": "invalid_grant"}, 400)], ids=["503", "closed", "dead"]
)
def test_a_token_is_used_while_it_lasts_if_its_refresh_fails(logged_in, account, upstream, fault):
    before = account.log_in(50)
    upstream.enqueue(fault)
    assert ask(logged_in, "messages", "any").answer == ANSWER
    assert (len(account.refreshes), account.saved) == (1, before)
