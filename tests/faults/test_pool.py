"""The shared pool: what it keeps, what it sends again, and how it gets to an upstream."""

import asyncio
import base64
import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import httpx2
import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from yarl import URL

from tests.benchmarks.soak import soak
from tests.faults.client import PATIENCE, ask, connect, send
from tests.faults.servers import CHUNKED, FAR, WHOLE, Proxy, chunked, far_away, interrupted
from tests.proxy.driving import read_flows
from tests.support import wire
from tests.support.bridge import route, upstream_table
from tests.support.script import Text
from tests.support.upstream import Close, Pause, Response
from toolbridge.network import connections
from toolbridge.network.pool import NetworkSettings, NoReply, Pool
from toolbridge.network.proxies import Proxies, UnusableProxy
from toolbridge.network.proxies import Proxy as Named
from toolbridge.network.trust import Trust

EVENTS = wire.stream("chat", [Text(WHOLE)])
ANSWER = [CHUNKED + chunked(EVENTS)]


def to(server):
    return upstream_table("chat", server) + route("chat")


def with_pool(use, **settings):
    async def run():
        pool = Pool(NetworkSettings(**settings))
        try:
            return await use(pool)
        finally:
            await pool.close()

    return asyncio.run(run())


async def get(pool, server):
    reply = await pool.open("GET", server.base_url, {})
    while await reply.read():
        pass
    return reply


def test_mixed_requests_to_an_upstream_that_closes_idle_connections_all_get_their_own_reply(tmp_path, authority):
    faults, figures = soak(160, tmp_path, authority)
    assert (faults, figures["answered"]) == ([], 160)


def test_clients_that_hang_up_after_the_last_event_share_one_connection(gateway, raw):
    for _ in range(3):
        ended = threading.Event()
        raw.answers.append(ending_late(ended))
        assert ask(gateway, "responses", "raw").answer == WHOLE
        assert ended.wait(PATIENCE)
    assert len(set(raw.peers)) == 1


def ending_late(ended):
    yield from (CHUNKED + chunked(EVENTS, end=b""), Pause(0.05), b"0\r\n\r\n", Pause(0.05))
    ended.set()


def test_a_request_is_sent_again_only_after_an_immediate_close_and_both_tries_are_reported(start_bridge, raw):
    bridge = start_bridge(to(raw), arguments=["-w", "saved.mitm"])
    raw.answers += [ANSWER, [Close()], ANSWER, [b"HTTP/1.1 2", Close()], ANSWER, [Pause(1), Close()]]
    assert [ask(bridge, "messages", "any").status for _ in range(5)] == [200, 200, 502, 200, 502]
    assert len(raw.peers) == 6
    bridge.stop()
    stale, again = read_flows(bridge.folder / "saved.mitm")[1].metadata["toolbridge"]["calls"]
    assert (stale["stale"], stale["status"], again["reused"], again["status"]) == (True, None, False, 200)
    assert again["connect_seconds"] > 0
    assert stale["ended_at"] <= again["sent_at"] < again["head_at"] <= again["first_byte_at"] <= again["ended_at"]


def test_idle_connections_are_bounded_in_number_and_age_and_keep_no_cookie(upstream, monkeypatch):
    monkeypatch.setattr(connections, "MAX_IDLE", 2)
    upstream.always(Response(b"ok", headers={"set-cookie": "a=b"}))

    async def reused(pool):
        return sum(reply.reused for reply in await asyncio.gather(*(get(pool, upstream) for _ in range(5))))

    async def use(pool):
        counts = [await reused(pool), await reused(pool)]
        monkeypatch.setattr(connections, "MAX_IDLE_AGE", 0)
        return [*counts, await reused(pool)]

    assert with_pool(use) == [0, 2, 0]
    assert not any("cookie" in request.headers for request in upstream.requests)


def test_a_pooled_connection_has_tcp_keep_alive(upstream):
    upstream.always(Response(b"ok"))

    async def use(pool):
        reply = await get(pool, upstream)
        connection = reply._protocol.transport.get_extra_info("socket")
        return connection.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)

    assert with_pool(use)


def test_the_pool_does_not_repeat_a_get_by_itself(upstream):
    upstream.always(Close())
    with pytest.raises(NoReply):
        with_pool(lambda pool: get(pool, upstream))
    assert len(upstream.requests) == 1


@pytest.fixture
def certificate(tmp_path):
    """A self-signed client certificate, with its key."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=client")
    now, day = datetime.now(UTC), timedelta(days=1)
    signed = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day).sign(key, SHA256())
    secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    (tmp_path / "client.pem").write_bytes(secret + signed.public_bytes(Encoding.PEM))
    return str(tmp_path / "client.pem")


def test_a_warmed_up_connection_with_a_client_certificate_serves_a_request(start_upstream, authority, certificate):
    tls = authority.server_context()
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.load_verify_locations(certificate)
    server = start_upstream(tls=tls)

    async def use(pool):
        await pool.warm_up(server.base_url)
        return await get(pool, server)

    with pytest.raises(NoReply):
        with_pool(use, trust=Trust(verify=False))
    server.always(Response(b"ok"))
    assert with_pool(use, trust=Trust(verify=False, client_certificates=certificate)).reused


def test_the_pool_never_connects_to_the_bridge_itself(upstream):
    with pytest.raises(NoReply, match="the bridge's own address"):
        with_pool(lambda pool: get(pool, upstream), listeners=lambda: [("0.0.0.0", upstream.port)])


@pytest.mark.parametrize(
    ("url", "direct"),
    [
        ("https://api.test", False),
        ("https://notinner.test", False),
        ("https://a.inner.test", True),
        ("https://10.1.2.3", True),
        ("https://port.test:8443", True),
        ("https://port.test", False),
        ("https://localhost", True),
        ("https://[::1]", True),
    ],
)
def test_no_proxy_and_loopback_go_direct(monkeypatch, url, direct):
    monkeypatch.setenv("https_proxy", "proxy.test:3128")
    monkeypatch.setenv("no_proxy", ".inner.test, 10.0.0.0/8,port.test:8443")
    assert Proxies.from_environment().for_url(URL(url)) == (None if direct else URL("http://proxy.test:3128"))


@pytest.mark.parametrize("proxy", ["socks5://proxy.test", *(f"http://me:4711{mark}x@proxy.test" for mark in "/?#")])
def test_a_proxy_that_cannot_be_used_is_not_bypassed(monkeypatch, proxy):
    monkeypatch.setenv("https_proxy", proxy)
    monkeypatch.setenv("no_proxy", "")
    with pytest.raises(UnusableProxy, match="HTTPS_PROXY"):
        Proxies.from_environment().for_url(URL("https://api.test"))


def test_a_proxys_login_is_sent_as_utf_8_and_its_refusal_is_not_taken_for_the_upstreams(upstream):
    upstream.always(Response(b"<html>Log in.</html>", 407))
    proxy = URL(upstream.url).with_user("zoë").with_password("пароль%41:@")

    with pytest.raises(NoReply, match=r"the proxy refused .* 407\. Check its login"):
        with_pool(lambda pool: pool.fetch("GET", f"http://{FAR}/", {}), proxies=Proxies.only(Named("a test", proxy)))

    sent = upstream.requests[0].headers["proxy-authorization"].removeprefix("Basic ")
    assert base64.b64decode(sent).decode() == "zoë:пароль%41:@"


def test_the_usual_variables_name_a_proxy_and_a_further_authority(start_bridge, start_upstream, authority):
    secure = start_upstream(tls=authority.server_context(FAR))
    secure.always(Text(WHOLE))
    with Proxy(secure.port) as proxy:
        env = {"HTTPS_PROXY": proxy.url.replace("//", "//me:secret@"), "SSL_CERT_FILE": str(authority.certificate)}
        bridge = start_bridge(to(far_away(secure)), env=env)
        assert ask(bridge, "messages", "any").answer == WHOLE
    assert proxy.tunnels[0][1]["proxy-authorization"] == "Basic bWU6c2VjcmV0"
    assert f"through the proxy {proxy.url} (from HTTPS_PROXY)" in bridge.log
    assert "secret" not in bridge.log


def test_a_proxy_variable_that_names_the_bridge_is_not_followed(start_bridge, upstream):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    env = {"HTTPS_PROXY": f"http://localhost:{port}", "http_proxy": f"127.0.0.1:{port}"}

    bridge = start_bridge(to(upstream), env=env, options={"listen_port": port})

    assert bridge.logs("HTTPS_PROXY names the bridge itself")
    assert bridge.logs("HTTP_PROXY names the bridge itself")
    assert "through the proxy" not in bridge.log


def test_an_unrelated_sites_event_stream_is_left_to_mitmproxy(start_bridge, upstream):
    """mitmproxy modifies only a body that it has buffered."""
    bridge = start_bridge(to(upstream), options={"modify_body": "/~s/rain/sun"})
    upstream.always(Response([b"data: rain\n\n"]))

    assert httpx2.post(f"{upstream.url}/weather", json={}, proxy=bridge.url).text == "data: sun\n\n"


def test_a_certificate_error_names_the_fix(gateway):
    assert "SSL_CERT_FILE" in ask(gateway, "messages", "untrusted").error


@pytest.mark.parametrize(("limit", "fewest"), [("-Sn", 60), ("-n", 20)], ids=["soft", "hard"])
def test_past_the_limit_on_open_files_only_the_excess_fails(start_bridge, upstream, limit, fewest):
    bridge = start_bridge(to(upstream), launcher=["sh", "-c", f'ulimit {limit} 100 && exec "$@"', "sh"])
    upstream.enqueue(Text(WHOLE))
    assert ask(bridge, "messages", "any").answer == WHOLE
    upstream.always(interrupted(Pause(1)))
    with ThreadPoolExecutor(60) as clients:
        replies = list(clients.map(lambda _: ask(bridge, "messages", "any"), range(60)))
    assert sum(reply.finished for reply in replies) >= fewest
    assert {reply.code for reply in replies} <= {None, "too_many_connections"}
    assert "Traceback" not in bridge.log


def test_a_client_that_stops_reading_is_not_taken_for_a_silent_upstream(start_bridge, upstream):
    bridge = start_bridge(f"timeout = 0.5\n{to(upstream)}")
    upstream.enqueue(Response([b'data: {"choices": [{"delta": {"content": "%s"}}]}\n\n' % (b"x" * 100_000)] * 300))
    with connect(bridge) as connection:
        send(connection, "chat", "any")
        assert bridge.logs("client_timeout: toolbridge: the client stopped reading for 0.5 s", 10)


FILTER = """
def responseheaders(flow):
    if flow.response.stream:
        flow.response.stream = lambda data: data.replace(b"First", b"Other")
"""


def test_mitmproxys_options_and_filters_work_or_start_up_says_that_they_do_not(start_bridge, upstream, tmp_path):
    (tmp_path / "filter.py").write_text(FILTER)
    limited = {
        "body_size_limit": "1k",
        "modify_body": "/~s/a/b",
        "modify_headers": "/x-a/b",
        "block_list": "/no/404",
    }
    arguments = ["--mode", f"reverse:{upstream.url}", "-s", tmp_path / "filter.py"]
    bridge = start_bridge(to(upstream), options=limited | {"proxyauth": "me:secret"}, arguments=arguments)
    upstream.always(Text(WHOLE))
    login = {"authorization": "Basic bWU6c2VjcmV0"}
    assert ask(bridge, "messages", "any", headers=login).answer == WHOLE.replace("First", "Other")
    assert ask(bridge, "messages", "any").status == 401
    assert ask(bridge, "messages", "any", "x" * 2000, headers=login).status == 413
    assert len(upstream.requests) == 1
    assert all(f"toolbridge: {name} " in bridge.log for name in limited)
    assert "Traceback" not in bridge.log
