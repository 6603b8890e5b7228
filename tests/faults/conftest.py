import socket
from types import SimpleNamespace

import pytest

from tests.faults.multiplexed import INTERCEPT
from tests.faults.servers import RawUpstream
from tests.support import wire
from tests.support.bridge import Bridge, route, route_per_profile, upstream_table
from tests.support.upstream import Upstream


@pytest.fixture(scope="session")
def nobody():
    """An address that refuses connections."""
    with RawUpstream(listening=False) as server:
        yield server


@pytest.fixture(scope="session")
def deaf():
    """An address that takes connections, and never reads from them."""
    with socket.create_server(("127.0.0.1", 0), backlog=128) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}/v1"
        yield SimpleNamespace(base_url=f"http://{address}", tls=SimpleNamespace(base_url=f"https://{address}"))


@pytest.fixture(scope="session")
def untrusted(authority):
    """A server with a certificate that `gateway` has no reason to trust."""
    with Upstream(tls=authority.server_context()) as server:
        yield server


@pytest.fixture(scope="session")
def shared_raw():
    with RawUpstream() as server:
        yield server


@pytest.fixture
def raw(shared_raw):
    for kept in (shared_raw.answers, shared_raw.peers, shared_raw.closed):
        kept.clear()
    return shared_raw


@pytest.fixture(scope="session")
def routes(shared_upstream, shared_raw, nobody, deaf, untrusted):
    """A model is a profile on `upstream`, another server's name, or `FIRST-then-SECOND` for a fallback."""
    servers = {"raw": shared_raw, "nobody": nobody, "deaf": deaf, "deaf-tls": deaf.tls, "untrusted": untrusted}
    settings = INTERCEPT + route_per_profile(shared_upstream)
    for name, server in servers.items():
        settings += upstream_table(name, server, "chat") + route(f"{name}/upstream-model", name)
    settings = settings.replace("api_key_env =", "max_rest = 0\napi_key_env =")  # no test's fault outlasts it
    for first in (*wire.PROTOCOLS, *servers):
        for second in (*wire.PROTOCOLS, "nobody"):
            settings += route([f"{first}/first-model", f"{second}/second-model"], f"{first}-then-{second}")
    settings += route(["anthropic/first-model", "responses/second-model"], "anthropic-then-responses")
    return settings + route("chat/upstream-model", "searching", 'search = "responses/search-model"')


@pytest.fixture(scope="session")
def shared_gateway(tmp_path_factory, authority, routes):
    with Bridge(tmp_path_factory.mktemp("bridge"), authority, routes) as running:
        yield running


@pytest.fixture
def gateway(shared_gateway):
    """A bridge with `routes`. No test may leave a traceback in its log."""
    earlier = len(shared_gateway.log)
    yield shared_gateway
    assert "Traceback" not in shared_gateway.log[earlier:], shared_gateway.log[earlier:][-3000:]
