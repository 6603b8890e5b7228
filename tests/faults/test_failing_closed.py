"""Whatever happens to the script, the settings or the addon, the vendor never gets a routed request."""

import json
import os
import shutil
import socket
from http.client import HTTPException
from pathlib import Path

import pytest

from tests.faults.client import PATIENCE, ask, connect, post, question, receive
from tests.faults.servers import WHOLE
from tests.support.bridge import Bridge, eventually, route, upstream_table
from tests.support.dialects import PROTOCOLS
from tests.support.samples import ROOT
from tests.support.script import Text
from tests.support.upstream import Response, Upstream


@pytest.fixture(scope="module")
def shared_vendor():
    with Upstream() as server:
        yield server


@pytest.fixture
def vendor(shared_vendor, upstream):
    """Where the clients believe that they are sending their requests."""
    upstream.always(Text(WHOLE))
    shared_vendor.forget()
    shared_vendor.always(Response({"from": "the vendor"}))
    return shared_vendor


@pytest.fixture(scope="module")
def settings(shared_upstream):
    return 'intercept = ["127.0.0.1"]\n' + upstream_table("chat", shared_upstream) + route("chat/first")


@pytest.fixture(scope="module")
def fragile(tmp_path_factory, authority, settings):
    saboteur = ["-s", Path(__file__).with_name("saboteur.py")]
    with Bridge(tmp_path_factory.mktemp("bridge"), authority, settings, arguments=saboteur) as running:
        yield running


def answered_by(bridge, vendor):
    reply = ask(bridge, "chat", "any", origin=vendor.url)
    assert vendor.requests == []
    assert reply.answer == WHOLE
    return reply.headers["x-toolbridge-upstream"]


def test_the_bridge_outlives_bad_settings_at_a_reload_a_broken_script_and_a_deleted_one(
    tmp_path, authority, settings, vendor
):
    script = Path(shutil.copy(ROOT / "addons/toolbridge/proxy/script.py", tmp_path))

    with Bridge(tmp_path, authority, settings, script=script) as bridge:
        file = tmp_path / "toolbridge.toml"

        def reload(expected):
            earlier = len(bridge.log)
            os.utime(script)
            assert eventually(lambda: expected in bridge.log[earlier:], PATIENCE)
            return answered_by(bridge, vendor)

        file.write_text(settings.replace("to =", "too ="))
        assert reload("routes[0].too") == "chat/first"
        file.write_text("")
        assert reload("no routes") == "chat/first"
        file.unlink()
        assert reload("cannot be read") == "chat/first"
        file.write_text(settings.replace("first", "second"))
        assert reload("Loading script") == "chat/second"
        script.write_text("import a_package_that_is_being_reinstalled")
        assert reload("ModuleNotFoundError") == "chat/second"
        script.unlink()
        assert bridge.logs("Un-loading script", PATIENCE)
        assert answered_by(bridge, vendor) == "chat/second"


def test_a_bridge_that_is_added_to_a_running_proxy_with_bad_settings_takes_no_connection(tmp_path, authority, vendor):
    script = tmp_path / "later.py"
    script.touch()

    with Bridge(tmp_path, authority, "[[route]]", script=script) as bridge:
        shutil.copy(ROOT / "addons/bridge.py", script)
        assert bridge.logs("is not a setting", PATIENCE)
        with pytest.raises((OSError, HTTPException)):
            ask(bridge, "chat", "any", origin=vendor.url)

    assert vendor.requests == []


@pytest.mark.parametrize(
    "bug",
    [
        "proxy.addon is_stranger 1",  # in client_connected, for the connection after the one that plants it
        "proxy.layer BridgeLayer.__init__ 1",  # in next_layer
    ],
)
def test_a_hook_that_raises_closes_its_connection_and_no_other(fragile, vendor, bug):
    order = fragile.folder / "sabotage"
    order.write_text(bug)
    with socket.create_connection(("127.0.0.1", fragile.port)):
        assert eventually(lambda: not order.exists(), PATIENCE)

    with pytest.raises((OSError, HTTPException)):
        ask(fragile, "chat", "any", origin=vendor.url)

    assert answered_by(fragile, vendor) == "chat/first"


def test_a_tunnel_is_refused_if_the_hook_that_vets_it_raises(fragile, vendor):
    (fragile.folder / "sabotage").write_text("proxy.addon is_stranger 1")

    with connect(fragile) as connection:
        connection.set_tunnel("127.0.0.1", vendor.port)
        with pytest.raises(OSError, match="500"):
            connection.connect()


def test_a_gateways_prefix_is_bridged_a_batch_is_refused_and_another_call_is_logged(fragile, vendor):
    body = json.dumps(question("chat", "any"))

    assert post(fragile, f"{vendor.url}/api/v1/chat/completions", body).answer == WHOLE
    assert post(fragile, f"{vendor.url}/api/chat/completions", body.replace("model", r"mod\u0065l")).answer == WHOLE
    assert post(fragile, f"{vendor.url}/v1/chat/completions;v=1#top", body).answer == WHOLE
    batch = post(fragile, f"{vendor.url}/v1/messages/batches", f'{{"requests": [{{"params": {body}}}]}}')
    assert "batches are not bridged" in batch.error
    assert vendor.requests == []

    assert post(fragile, f"{vendor.url}/v1/embeddings?key=hidden", body).frames == [{"from": "the vendor"}]
    assert fragile.logs("not bridged: POST 127.0.0.1/v1/embeddings | HTTP 200")


@pytest.mark.parametrize("method", ["HEAD", "POST"])
@pytest.mark.parametrize("target", ["/", "http://0.0.0.0:{port}/"])
@pytest.mark.parametrize("name", ["0.0.0.0", "alias.test", "127.1"])
def test_the_bridge_never_passes_on_a_request_for_its_own_port(fragile, method, target, name):
    with connect(fragile) as connection:
        connection.request(method, target.format(port=fragile.port), headers={"host": f"{name}:{fragile.port}"})
        reply = receive(connection)

    assert (reply.status, reply.code) == (404, "not_found")


def test_in_reverse_mode_another_sites_host_is_refused_and_only_routed_requests_are_kept_from_the_server(
    start_bridge, settings, vendor
):
    bridge = start_bridge(settings, arguments=["--mode", f"reverse:{vendor.url}"])
    body = json.dumps(question("chat", "any"))

    assert post(bridge, "/v1/chat/completions", body, {"host": "site.example"}).code == "forbidden"
    assert post(bridge, "/api/v1/chat/completions", body).answer == WHOLE
    assert post(bridge, "/v1/threads/1/messages", "{}").frames == [{"from": "the vendor"}]
    assert [request.path for request in vendor.requests] == ["/v1/threads/1/messages"]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_an_idempotency_key_reaches_an_upstream_of_the_clients_protocol(gateway, upstream, protocol):
    upstream.enqueue(Text(WHOLE))

    ask(gateway, protocol, protocol, headers={"Idempotency-Key": "once-only-1234"})

    assert upstream.requests[0].headers["idempotency-key"] == "once-only-1234"
