"""Clients at their default URLs, through `toolbridge serve`: by HTTPS_PROXY, and by the redirect that the docs give."""

import json
import os
import re
import shlex
import shutil
import socket
import ssl
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2
import pytest
from mitmproxy.net import encoding

from tests.cli.command import Served, Toolbridge, executable
from tests.support import requests
from tests.support.bridge import KEY, route, upstream_table
from tests.support.clients import CLIENT_KEY
from tests.support.isolation import is_isolated
from tests.support.needs import needs
from tests.support.samples import ROOT
from tests.support.script import Call, Reasoning, Text
from tests.support.upstream import Response, Upstream

OWN_ADDRESS, FAR_ADDRESS, FAR_ADDRESS_6 = "192.0.2.2", "203.0.113.10", "2001:db8:1::10"
NETWORK = f"""
    link set lo up
    link add near type veth peer name far
    link set near up
    link set far up
    address add {OWN_ADDRESS}/24 dev near
    address add 2001:db8::2/64 dev near nodad
    route add default via 192.0.2.1
    route add default via 2001:db8::1
"""
PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
HELLO = {"role": "user", "content": "Hello."}
SIDE_REQUESTS = ["-s", str(ROOT / "tests/support/side_requests.py")]
GENUINE = "genuine.example"  # a name that only the vendor's own certificate has


def documented(heading):
    page = (ROOT / "docs/interception.md").read_text(encoding="utf-8")
    return re.search(rf"### {heading}\n\n```sh\n(.*?)```", page, re.DOTALL)[1]


def shell(script, toolbridge):
    return subprocess.run(["sh", "-ec", script], env=toolbridge.env, check=True, capture_output=True, text=True).stdout


@contextmanager
def own_network():
    """Moves this thread, and all that it starts, into a new network with an address and a route that leads nowhere."""
    is_root = is_isolated() and Path("/proc/self/uid_map").read_text().split() == ["0", "0", "4294967295"]
    needs(is_root and os.geteuid() == 0, "root on Linux, to run the bridge under another group")
    needs(all(shutil.which(tool, path=PATH) for tool in ("ip", "nft", "setpriv")), "iproute2, nftables and setpriv")
    with open("/proc/thread-self/ns/net") as before:
        os.unshare(os.CLONE_NEWNET)
        try:
            subprocess.run(["ip", "-batch", "-"], input=NETWORK, env={"PATH": PATH}, text=True, check=True)
            yield
        finally:
            os.setns(before, os.CLONE_NEWNET)


@contextmanager
def redirected(toolbridge, command):
    with Served(toolbridge, "sh", "-c", f"exec {command}") as served:
        shell(documented("Redirect"), toolbridge)
        yield served
        shell(documented("Undo"), toolbridge)


class OnPort443(Upstream):
    def server_bind(self):
        self.server_address = ("127.0.0.1", 443)
        super().server_bind()


@pytest.fixture
def toolbridge(tmp_path, authority):
    toolbridge = Toolbridge(tmp_path)
    shutil.copytree(authority.folder, toolbridge.home / ".mitmproxy")
    executable(toolbridge.home / "sudo", '[ "$1" != --preserve-env ] || shift; exec "$@"')
    toolbridge.env["PATH"] = f"{toolbridge.home}:{toolbridge.env['PATH']}:{PATH}"
    return toolbridge


@dataclass
class Interception:
    """`vendor` is the API host `localhost`, and `upstream` serves the model `routed`."""

    vendor: Upstream
    upstream: Upstream
    trusted: ssl.SSLContext
    served: Served | None = None
    proxy: str | None = None

    def post(self, path, body, *, host="localhost", http2=False, zstd=False):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"x-api-key": CLIENT_KEY, "content-type": "application/json"}
        if zstd:
            data, headers["content-encoding"] = encoding.encode(data, "zstd"), "zstd"
        with httpx2.Client(proxy=self.proxy, verify=self.trusted, http2=http2, timeout=30) as client:
            return client.post(f"https://{host}:{self.vendor.port}{path}", content=data, headers=headers)

    def names_on_certificate(self, host):
        address = ("127.0.0.1", int(self.proxy.rpartition(":")[2]) if self.proxy else self.vendor.port)
        with socket.create_connection(address, timeout=30) as plain:
            if self.proxy:
                plain.sendall(b"CONNECT 127.0.0.1:%d HTTP/1.1\r\n\r\n" % self.vendor.port)
                plain.recv(1000)
            with self.trusted.wrap_socket(plain, server_hostname=host) as secure:
                return [name for _, name in secure.getpeercert()["subjectAltName"]]


@pytest.fixture(params=["https-proxy", "redirect"])
def intercept(request, toolbridge, authority):
    redirect = request.param == "redirect"

    def start(settings="", *, trusts_vendor=True):
        tls = authority.server_context(GENUINE, "other.example")
        vendor = stack.enter_context((OnPort443 if redirect else Upstream)(tls))
        found = Interception(vendor, stack.enter_context(Upstream()), authority.client_context())
        routed = upstream_table("chat", found.upstream, extra='tool_aliases.tides = "gauge"') + route("chat", "routed")
        toolbridge.configure(f'intercept = ["localhost"]\n{routed}{settings.replace("PORT", str(vendor.port))}')
        trust = ["--set", f"ssl_verify_upstream_trusted_ca={authority.certificate}"] if trusts_vendor else []
        if redirect:
            command = documented("Start the bridge").replace("--to openai/gpt-5.5", shlex.join(trust))
            found.served = stack.enter_context(redirected(toolbridge, command))
        else:
            found.served = stack.enter_context(toolbridge.serve(*trust))
            found.proxy = found.served.url
        return found

    with ExitStack() as stack:
        if redirect:
            stack.enter_context(own_network())
        yield start


def asking(model, *messages, **fields):
    return {"model": model, "max_tokens": 50, "messages": [HELLO, *messages], **fields}


def at_vendor(model, host, extra=""):
    table = f'[upstreams.{model}]\nprofile = "messages"\nbase_url = "https://{host}:PORT/v1"\n{extra}\n'
    return table + route(model, model)


@pytest.mark.parametrize("http2", [False, True], ids=["http1", "http2"])
def test_a_renamed_tool_comes_back_restored_from_plain_and_zstd_requests(intercept, http2):
    net = intercept()
    net.upstream.always(Call("gauge", {"port": "Brest"}))
    body = asking("routed", tools=[{"name": "tides", "input_schema": {"type": "object"}}])

    replies = [net.post("/v1/messages", body, http2=http2, zstd=zstd) for zstd in (False, True)]

    assert [list(requests.tools(request.json)) for request in net.upstream.requests] == [["gauge"]] * 2
    assert [reply.json()["content"][0]["name"] for reply in replies] == ["tides"] * 2
    assert {reply.http_version for reply in replies} == {"HTTP/2" if http2 else "HTTP/1.1"}
    assert net.vendor.requests == []


def test_other_hosts_are_not_decrypted_and_other_paths_are_left_alone(intercept):
    net = intercept()
    net.vendor.always(Response(b"its own answer"))
    body = json.dumps(asking("routed"), indent=3).encode()

    replies = [net.post("/v1/files", body), net.post("/v1/messages", body, host="127.0.0.1")]

    assert [reply.content for reply in replies] == [b"its own answer"] * 2
    assert [(request.body, request.headers["x-api-key"]) for request in net.vendor.requests] == [(body, CLIENT_KEY)] * 2
    assert net.upstream.requests == []
    assert GENUINE in net.names_on_certificate("other.example")
    assert GENUINE not in net.names_on_certificate("localhost")


@pytest.mark.parametrize("zstd", [False, True], ids=["plain", "zstd"])
def test_a_request_with_no_route_passes_on_with_only_the_envelopes_removed(intercept, zstd):
    net = intercept()
    net.upstream.enqueue([Reasoning("Hm."), Text("Hi.")])
    net.vendor.always(Response(b"its own answer"))
    sealed, said = net.post("/v1/messages", asking("routed", thinking={"type": "adaptive"})).json()["content"]
    native = {"type": "thinking", "thinking": "So.", "signature": "c2lnbmF0dXJl"}

    def history(*first):
        turns = [{"role": "assistant", "content": content} for content in ([*first, said], [native, said])]
        return asking("unrouted", turns[0], HELLO, turns[1], HELLO, future_field={"kept": True})

    untouched = json.dumps(history(), indent=3).encode()
    replies = [net.post("/v1/messages", body, zstd=zstd) for body in (history(sealed), untouched)]

    assert sealed["signature"].startswith("tb1.")
    assert [reply.content for reply in replies] == [b"its own answer"] * 2
    cleaned, same = (encoding.decode(each.body, "zstd") if zstd else each.body for each in net.vendor.requests)
    assert json.loads(cleaned) == history()
    assert same == untouched
    assert [request.headers["x-api-key"] for request in net.vendor.requests] == [CLIENT_KEY] * 2


def test_the_clients_key_goes_only_to_the_host_that_it_addressed_and_only_if_that_has_none(intercept):
    keyed = at_vendor("keyed", "localhost", 'api_key_env = "UPSTREAM_KEY"')
    net = intercept(at_vendor("same", "localhost") + keyed + at_vendor("elsewhere", "127.0.0.1"))
    net.vendor.always(Text("Hi."))
    net.upstream.always(Text("Hi."))

    for model in ("same", "keyed", "elsewhere", "routed"):
        net.post("/v1/messages", asking(model))

    assert [request.headers["x-api-key"] for request in net.vendor.requests] == [CLIENT_KEY, KEY, None]
    assert CLIENT_KEY not in str(net.upstream.requests[0].headers) + net.served.log


def test_a_server_with_an_untrusted_certificate_gets_nothing(intercept):
    net = intercept(at_vendor("keyed", "localhost", 'api_key_env = "UPSTREAM_KEY"'), trusts_vendor=False)

    bridged, passed_on = (net.post("/v1/messages", asking(model)) for model in ("keyed", "unrouted"))

    assert (bridged.status_code, passed_on.status_code) == (502, 502)
    assert bridged.headers["x-toolbridge-error"] == "upstream_unreachable"
    assert "the certificate of localhost was rejected" in bridged.text
    assert "verify failed" in passed_on.text
    assert net.vendor.requests == []


@contextmanager
def openai_upstream(toolbridge):
    """The docs' `openai`, moved to a scripted server that knows both clients' shell tools by another name."""
    with Upstream() as upstream:
        aliases = 'tool_aliases = { Bash = "shell", exec_command = "shell" }'
        toolbridge.configure(upstream_table("openai", upstream, extra=aliases))
        upstream.enqueue(lambda request: shell_call(request.json), Text("Done."))
        yield upstream


def shell_call(body):
    [argument] = requests.schema(requests.tools(body)["shell"])["required"]
    return Call("shell", {argument: "echo 42 metres"})


def ask(client, name, authority, **env):
    if name == "claude":
        env["NODE_EXTRA_CA_CERTS"] = str(authority.certificate)
        return client.run(None, "Measure.", "--allowedTools", "Bash", env=env)
    return client.run(None, "Measure.", model="gpt-5.5", env=env | {"CODEX_CA_CERTIFICATE": str(authority.certificate)})


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_real_client_runs_a_renamed_tool_through_https_proxy(request, toolbridge, authority, name):
    client = request.getfixturevalue(name)

    with openai_upstream(toolbridge) as upstream, toolbridge.serve("--to", "openai/gpt-5.5", *SIDE_REQUESTS) as served:
        run = ask(client, name, authority, HTTPS_PROXY=served.url)

    assert "42 metres" in requests.last_result(upstream.requests[1].json)
    assert run.stdout.strip() == "Done."


@pytest.mark.parametrize(
    ("name", "login", "address"),
    [
        ("claude", False, FAR_ADDRESS),
        ("claude", False, FAR_ADDRESS_6),
        ("codex", False, FAR_ADDRESS),
        ("codex", True, FAR_ADDRESS),
    ],
    ids=["claude", "claude-ipv6", "codex", "codex-chatgpt-login"],
)
def test_a_real_client_runs_a_renamed_tool_through_the_redirect(request, toolbridge, authority, name, login, address):
    client, hosts = request.getfixturevalue(name), toolbridge.folder / "hosts"
    hosts.write_text(f"127.0.0.1 localhost\n{address} api.anthropic.com api.openai.com chatgpt.com\n")
    inside = shlex.quote(f'mount --bind {hosts} /etc/hosts && exec {client.binary} "$@"')
    client.binary = executable(toolbridge.folder / name, f'exec unshare --mount sh -c {inside} sh "$@"')
    if login:
        client.log_in()
    command = f"{documented('Start the bridge').strip()} {shlex.join(SIDE_REQUESTS)}"

    with own_network(), openai_upstream(toolbridge) as upstream, redirected(toolbridge, command):
        run = ask(client, name, authority)

    assert "42 metres" in requests.last_result(upstream.requests[1].json)
    assert run.stdout.strip() == "Done."


def test_the_undo_gives_the_network_back(toolbridge, authority):
    with own_network(), OnPort443(authority.server_context(GENUINE)) as vendor:
        net = Interception(vendor, vendor, authority.client_context())
        shell(documented("Redirect"), toolbridge)
        with pytest.raises(ConnectionRefusedError):
            net.names_on_certificate("localhost")

        shell(documented("Undo"), toolbridge)

        assert GENUINE in net.names_on_certificate("localhost")
        assert shell("nft list ruleset", toolbridge) == ""
