"""mitmproxy's reverse and upstream modes, and its options that change how bodies travel."""

import base64
import json

import pytest

from tests.faults.client import PAIRS, ask, connect, receive, send
from tests.faults.multiplexed import HOST, Multiplexed
from tests.faults.servers import WHOLE, Proxy, interrupted
from tests.support.bridge import KEY, Bridge, route, upstream_table
from tests.support.script import Text
from tests.support.upstream import Response, Stall, Upstream


@pytest.fixture(scope="module")
def secure(authority):
    with Upstream(tls=authority.server_context()) as server:
        server.always(Text(WHOLE))
        yield server


@pytest.fixture(scope="module")
def proxy(shared_upstream, secure):
    with Proxy(shared_upstream.port, secure.port) as server:
        yield server


@pytest.fixture(scope="module")
def chained(tmp_path_factory, authority, routes, secure, proxy):
    """A bridge that reaches everything through `proxy`."""
    folder = tmp_path_factory.mktemp("bridge")
    (folder / "auth.json").write_text(json.dumps({"tokens": {"access_token": "old", "refresh_token": "refresh"}}))
    login = f'auth_file = "auth.json"\ntoken_url = "{secure.url}/oauth/token"'
    settings = routes + upstream_table("secure", secure, "chat") + route("secure", "secure") + route("login", "login")
    settings += f'[upstreams.login]\nprofile = "chatgpt"\nbase_url = "{secure.base_url}"\n{login}'
    options = {"ssl_verify_upstream_trusted_ca": authority.certificate, "upstream_auth": "user:password"}
    with Bridge(folder, authority, settings, options=options, arguments=["--mode", f"upstream:{proxy.url}"]) as running:
        yield running
        assert "Traceback" not in running.log


@pytest.mark.parametrize("model", ["chat", "secure"])
def test_in_upstream_mode_a_request_goes_through_the_next_proxy(chained, proxy, upstream, model):
    upstream.always(Text(WHOLE))
    proxy.tunnels.clear()
    with connect(chained) as connection:
        for client in ("messages", "responses", "chat"):
            send(connection, client, model, stream=False)
            assert receive(connection).answer == WHOLE
    assert proxy.tunnels
    for _, headers in proxy.tunnels:
        assert headers["proxy-authorization"] == f"Basic {base64.b64encode(b'user:password').decode()}"
        assert KEY not in str(headers)
    assert not any("proxy-authorization" in request.headers for request in upstream.requests)


def test_in_upstream_mode_an_intercepted_client_is_bridged(chained, authority):
    with Multiplexed(chained, authority) as client:
        assert client.receive(client.send("responses", "secure")).answer == WHOLE


def test_a_tunnel_that_the_next_proxy_refuses_is_an_error_or_a_fallback(chained, upstream):
    upstream.enqueue(Text(WHOLE))
    with connect(chained) as connection:
        send(connection, "messages", "nobody")
        reply = receive(connection)
        assert (reply.status, reply.code) == (502, "upstream_unreachable")
        assert "403" in reply.error
        send(connection, "messages", "nobody-then-chat")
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
    assert len(proxy.tunnels) == len({request.peer_port for request in secure.requests[-3:]})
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
