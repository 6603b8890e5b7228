"""Who may spend the user's keys."""

import hmac
import json
import os
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from tests.faults.client import ask, connect, question, receive
from tests.faults.multiplexed import HOST
from tests.faults.servers import WHOLE
from tests.support import wire
from tests.support.bridge import Bridge, eventually
from tests.support.isolation import is_isolated
from tests.support.needs import needs
from tests.support.script import Text
from toolbridge.config.credentials import Keyring

KEY = "the-bridges-own-key"
BODY = json.dumps(question("chat", "chat", stream=False))


@pytest.fixture(scope="module")
def peer():
    """Another machine: a network namespace at the far end of a virtual cable. `curl` runs there."""
    tools = all(map(shutil.which, ["ip", "unshare", "nsenter", "curl"]))
    needs(tools and is_isolated() and os.getuid() == 0, "ip, unshare, nsenter, curl and root in a network namespace")
    holder = subprocess.Popen(["unshare", "--net", "cat"], stdin=subprocess.PIPE)
    namespace = f"/proc/{holder.pid}/ns/net"
    assert eventually(lambda: os.readlink(namespace) != os.readlink("/proc/self/ns/net"), 30)
    there, cable = ["nsenter", f"--net={namespace}"], f"tb{holder.pid}"
    subnet = f"10.{holder.pid // 256 % 256}.{holder.pid % 256}"

    def curl(*arguments):
        """The status and the body. The status is 0 if there was no reply."""
        command = [*there, "curl", "-q", "--silent", "--max-time", "30", "--write-out", "%{http_code}", *arguments]
        output = subprocess.run(list(map(str, command)), capture_output=True, text=True).stdout
        return int(output[-3:]), output[:-3]

    with holder:
        made = subprocess.run(f"ip link add {cable} type veth peer name far netns {holder.pid}".split())
        needs(made.returncode == 0, "virtual ethernet devices")
        for place, device, host in [([], cable, 1), (there, "far", 2)]:
            subprocess.run([*place, "ip", "address", "add", f"{subnet}.{host}/30", "dev", device], check=True)
            subprocess.run([*place, "ip", "link", "set", device, "up"], check=True)
        yield SimpleNamespace(curl=curl, bridge_host=f"{subnet}.1")


@pytest.fixture(scope="module")
def keyed(tmp_path_factory, authority, routes):
    settings = 'client_key_env = "BRIDGE_KEY"\n' + routes.replace("intercept = [", 'intercept = ["localhost", ')
    everywhere = "0.0.0.0" if is_isolated() else "127.0.0.1"
    folder, env = tmp_path_factory.mktemp("bridge"), {"BRIDGE_KEY": f"{KEY}\n"}
    with Bridge(folder, authority, settings, env=env, options={"listen_host": everywhere}) as running:
        yield running


@pytest.mark.parametrize("client", wire.PROTOCOLS)
@pytest.mark.parametrize("page", ["https://site.test", "null", ""])
@pytest.mark.parametrize("origin", ["", f"http://{HOST}"], ids=["by-base-url", "intercepted"])
def test_a_web_page_cannot_spend_a_key(gateway, upstream, client, page, origin):
    reply = ask(gateway, client, "chat", headers={"Origin": page, "content-type": "text/plain"}, origin=origin)
    assert (reply.status, reply.code, upstream.requests) == (403, "forbidden", [])
    assert "client_key_env" in reply.error


@pytest.mark.parametrize(
    "headers",
    [{"x-api-key": KEY}, {"Authorization": f"bearer {KEY}"}, {"x-api-key": KEY, "origin": "https://site.test"}],
)
def test_the_bridges_key_admits_a_client_and_goes_no_further(keyed, upstream, headers):
    upstream.enqueue(Text(WHOLE))
    assert ask(keyed, "messages", "messages", headers=headers).answer == WHOLE
    assert KEY not in str(upstream.requests[0].headers)


@pytest.mark.parametrize("offered", [None, "", KEY[:-1], f"{KEY}x", KEY.upper(), "[redacted]", "clé"])
def test_any_other_key_is_refused(keyed, upstream, offered):
    reply = ask(keyed, "messages", "messages", headers={} if offered is None else {"x-api-key": offered})
    assert (reply.status, reply.code, upstream.requests) == (401, "unauthorized", [])


def test_the_list_of_models_needs_the_key_too(keyed):
    with connect(keyed) as connection:
        connection.request("GET", "/v1/models")
        assert receive(connection).status == 401


def test_the_key_is_compared_in_constant_time(monkeypatch):
    monkeypatch.setattr(hmac, "compare_digest", lambda offered, expected: offered == b"what it says goes")
    keyring = Keyring({"BRIDGE_KEY": KEY})
    assert keyring.admits("BRIDGE_KEY", {"x-api-key": "what it says goes"})
    assert not keyring.admits("BRIDGE_KEY", {"x-api-key": KEY})


def test_without_a_key_another_machine_is_shut_out_and_this_ones_own_address_is_not(
    peer, start_bridge, routes, upstream
):
    bridge = start_bridge(routes, options={"listen_host": peer.bridge_host})
    url = f"http://{peer.bridge_host}:{bridge.port}/v1/chat/completions"
    assert peer.curl(url, "--data", BODY, "--header", "x-forwarded-for: 127.0.0.1") == (0, "")
    assert bridge.logs("client_key_env")
    assert upstream.requests == []
    upstream.enqueue(Text(WHOLE))
    assert WHOLE in subprocess.check_output(["curl", "-q", "--silent", url, "--data", BODY], text=True)


@pytest.mark.parametrize("way", ["by-base-url", "by-proxy"])
def test_another_machine_is_served_with_the_key_and_not_without(peer, keyed, upstream, authority, way):
    address = f"http://{peer.bridge_host}:{keyed.port}"
    tunnel = ["--proxy", address, "--cacert", authority.certificate, f"https://{HOST}/v1/chat/completions"]
    request = ["--data", BODY, *(tunnel if way == "by-proxy" else [f"{address}/v1/chat/completions"])]
    assert (peer.curl(*request)[0], upstream.requests) == (401, [])
    upstream.enqueue(Text(WHOLE))
    status, body = peer.curl(*request, "--header", f"x-api-key: {KEY}")
    assert status == 200
    assert WHOLE in body


@pytest.mark.parametrize("path", ["/private", "/v1/chat/completions", "/v1/models"])
@pytest.mark.parametrize("way", ["proxy", "tunnel", "host-header", "claimed-proxy", "claimed-tunnel"])
def test_another_machine_cannot_use_the_bridge_as_a_proxy_even_with_the_key(peer, keyed, upstream, way, path):
    address = f"http://{peer.bridge_host}:{keyed.port}"
    target = {
        "proxy": ["--proxy", address, upstream.url + path],
        "tunnel": ["--proxy", address, "--proxytunnel", upstream.url + path],
        "host-header": [address + path, "--header", f"host: 127.0.0.1:{upstream.port}"],
        "claimed-proxy": ["--proxy", address, f"http://localhost:{upstream.port}{path}"],
        "claimed-tunnel": ["--proxy", address, "--proxytunnel", f"http://localhost:{upstream.port}{path}"],
    }[way]
    status, _ = peer.curl(*target, "--header", f"x-api-key: {KEY}", "--data", BODY.replace('"chat"', '"unrouted"'))
    assert status in (0, 400, 403, 404)
    assert upstream.requests == []
    assert "Traceback" not in keyed.log


def test_another_machine_gets_no_proxy_while_a_late_import_fails(peer, start_bridge, routes, upstream, tmp_path):
    script = tmp_path / "reinstalling.py"
    script.write_text("import sys\nsys.modules['psutil'] = None")
    bridge = start_bridge(routes, options={"listen_host": peer.bridge_host}, arguments=["-s", script])

    status, _ = peer.curl("--proxy", f"http://{peer.bridge_host}:{bridge.port}", upstream.url, "--data", BODY)

    assert (status, upstream.requests) == (0, [])
    assert bridge.logs("import of psutil halted")
