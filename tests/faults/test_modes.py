"""mitmproxy's reverse and upstream modes, and its options that change how bodies travel."""

import base64
import json
from types import SimpleNamespace

import pytest

from tests.faults.client import PAIRS, ask, connect, receive, send
from tests.faults.multiplexed import HOST, Multiplexed
from tests.faults.servers import FAR, WHOLE, Proxy, far_away, interrupted
from tests.support.bridge import KEY, Bridge, route, upstream_table
from tests.support.dialects import PROTOCOLS
from tests.support.script import Text
from tests.support.upstream import Response, Stall, Upstream


@pytest.fixture(scope="module")
def secure(authority):
    with Upstream(tls=authority.server_context(FAR)) as server:
        server.always(Text(WHOLE))
        yield server


@pytest.fixture(scope="module")
def proxy(shared_upstream, secure):
    with Proxy(shared_upstream.port, secure.port) as server:
        yield server


@pytest.fixture(scope="module")
def chained(tmp_path_factory, authority, routes, secure, proxy, shared_upstream):
    """A bridge that reaches everything but loopback through `proxy`."""
    folder = tmp_path_factory.mktemp("bridge")
    (folder / "auth.json").write_text(json.dumps({"tokens": {"access_token": "old", "refresh_token": "refresh"}}))
    login = f'auth_file = "auth.json"\ntoken_url = "{far_away(secure).url}/oauth/token"'
    barred = SimpleNamespace(base_url=f"https://{FAR}:1/v1")
    settings = routes + route("login", "login") + route(["barred", "chat"], "barred-then-chat")
    for name, server in {"secure": far_away(secure), "plain": far_away(shared_upstream), "barred": barred}.items():
        settings += upstream_table(name, server, "chat") + route(name, name)
    settings += f'[upstreams.login]\nprofile = "chatgpt"\nbase_url = "{far_away(secure).base_url}"\n{login}'
    options = {"ssl_verify_upstream_trusted_ca": authority.certificate, "upstream_auth": "user:password"}
    with Bridge(folder, authority, settings, options=options, arguments=["--mode", f"upstream:{proxy.url}"]) as running:
        yield running
        assert "Traceback" not in running.log


@pytest.mark.parametrize("model", ["plain", "secure"])
def test_in_upstream_mode_a_request_goes_through_the_next_proxy(chained, proxy, upstream, model):
    upstream.always(Text(WHOLE))
    proxy.tunnels.clear()
    with connect(chained) as connection:
        for client in PROTOCOLS:
            send(connection, client, model, stream=False)
            assert receive(connection).answer == WHOLE
    assert proxy.tunnels
    for _, headers in proxy.tunnels:
        assert headers["proxy-authorization"] == f"Basic {base64.b64encode(b'user:password').decode()}"
        assert model == "plain" or KEY not in str(headers)  # a proxy can read all of plain HTTP
    assert not any("proxy-authorization" in request.headers for request in upstream.requests)


def test_in_upstream_mode_a_loopback_upstream_is_reached_directly(chained, proxy, upstream):
    upstream.enqueue(Text(WHOLE))
    proxy.tunnels.clear()
    assert ask(chained, "messages", "chat").answer == WHOLE
    assert proxy.tunnels == []


def test_start_up_names_the_next_proxy_without_its_login(chained, proxy):
    assert chained.log.count(f"through the proxy {proxy.url} (from upstream mode)") == 1
    assert "password" not in chained.log


def test_in_upstream_mode_an_intercepted_client_is_bridged(chained, authority):
    with Multiplexed(chained, authority) as client:
        assert client.receive(client.send("responses", "secure")).answer == WHOLE


def test_a_tunnel_that_the_next_proxy_refuses_is_an_error_or_a_fallback(chained, upstream):
    upstream.enqueue(Text(WHOLE))
    with connect(chained) as connection:
        send(connection, "messages", "barred")
        reply = receive(connection)
        assert (reply.status, reply.code) == (502, "upstream_unreachable")
        assert "403" in reply.error
        send(connection, "messages", "barred-then-chat")
        assert receive(connection).answer == WHOLE


def test_a_hang_up_closes_the_tunnel_to_the_upstream(chained, secure, authority):
    secure.enqueue(interrupted(Stall()))
    with Multiplexed(chained, authority) as client:
        stream = client.send("messages", "secure")
        client.read_until(lambda: client.replies[stream].body)
        client.cancel(stream)
        assert secure.requests[-1].peer_closed()


def test_a_login_is_refreshed_through_the_next_proxy_too(chained, secure, proxy):
    proxy.tunnels.clear()
    secure.enqueue(Response(b"", 401), Response({"access_token": "new"}))
    assert ask(chained, "responses", "login").answer == WHOLE
    assert secure.requests[-2].path == "/oauth/token"
    assert secure.requests[-2].peer_port not in {request.peer_port for request in secure.requests[:-2]}
    assert proxy.tunnels
    assert all(headers["proxy-authorization"] for _, headers in proxy.tunnels)


def test_in_reverse_mode_api_requests_are_bridged_and_the_rest_reach_the_server(
    start_bridge, start_upstream, routes, upstream
):
    behind = start_upstream()
    bridge = start_bridge(routes, arguments=["--mode", f"reverse:{behind.url}"])
    upstream.always(Text(WHOLE))
    behind.always(Response({"healthy": True}))
    with connect(bridge) as connection:
        for client, profile in PAIRS:
            send(connection, client, profile)
            assert receive(connection).answer == WHOLE
            connection.request("GET", "/health")
            assert receive(connection).frames == [{"healthy": True}]
    assert {request.path for request in behind.requests} == {"/health"}
    assert KEY not in str([str(request.headers) for request in behind.requests])


def test_mitmproxys_own_options_for_bodies_do_not_send_a_request_on_untranslated(start_bridge, routes, upstream):
    options = {"stream_large_bodies": 1, "store_streamed_bodies": "true", "anticomp": "true"}
    bridge = start_bridge(routes, options=options)
    upstream.always(Text(WHOLE))
    for client, profile in PAIRS:
        assert ask(bridge, client, profile, origin=f"http://{HOST}").answer == WHOLE
        assert upstream.requests[-1].protocol == profile
