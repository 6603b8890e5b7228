"""Every path is run with marked keys, and the marks are then looked for everywhere."""

import json
import socket
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.faults.client import PAIRS, PATIENCE, SEARCH, ask, connect, receive, send
from tests.faults.multiplexed import INTERCEPT, Multiplexed
from tests.faults.servers import CHUNKED, WHOLE, chunked, halves, interrupted
from tests.support import wire
from tests.support.bridge import eventually, route, upstream_table
from tests.support.samples import ROOT
from tests.support.script import Call, Search, Source, Text
from tests.support.upstream import Close, Response
from tests.support.wire.sse import event

MARK = "Zq7Secret"
KEYS = {
    "UPSTREAM_KEY": f"sk-{MARK}/upstream+key=",
    "BRIDGE_KEY": f"tb-{MARK}-bridge-key",
}
HEADER_KEY = f"hk-{MARK}-header"
QUERY_KEY = f"qk-{MARK}-query"
CLIENT = {"authorization": f"Bearer {KEYS['BRIDGE_KEY']}", "x-api-key": f"ck-{MARK}-client", "cookie": f"id={MARK}-jar"}
READ = {"name": "read", "input_schema": {"type": "object"}}


def credentials(request):
    """What a careless server repeats in its errors."""
    return " ".join(value for value in (request.path, *request.headers.values()) if MARK in value)


def echo_in_error(request):
    return Response(wire.error(request.protocol, f"Bad key: {credentials(request)}", credentials(request)), 401)


def echo_in_page(request):
    return Response(f"<html>{'padding ' * 33}{credentials(request)}</html>".encode(), 500)


def echo_in_headers(request):
    echoed = dict.fromkeys(["x-request-id", "x-debug", "www-authenticate", "set-cookie"], credentials(request))
    return Response(wire.stream(request.protocol, [Text(WHOLE)]), headers=echoed)


def echo_in_redirect(request):
    return Response(b"", 302, {"location": f"/login/{quote(credentials(request), safe='')}"})


def echo_in_stream(request):
    return interrupted(event(wire.error("messages", f"Revoked: {credentials(request)}")), Close())(request)


def echo_under_200(request):
    if request.protocol != "responses":
        return Response(wire.error(request.protocol, credentials(request)))
    response = wire.reply("responses", []) | {"status": "failed", "error": {"message": credentials(request)}}
    return interrupted(event({"type": "response.failed", "response": response}), Close())(request)


def echo_escaped(request):
    return Response(json.dumps({"detail": credentials(request)}).replace("/", r"\/").encode(), 403)


ECHOES = [
    echo_in_error,
    echo_in_page,
    echo_in_headers,
    echo_in_redirect,
    echo_in_stream,
    echo_under_200,
    echo_escaped,
]


@pytest.fixture
def settings(upstream, raw, nobody, tmp_path):
    login = {"tokens": {"access_token": f"at-{MARK}-old", "refresh_token": f"rt-{MARK}-old"}}
    (tmp_path / "auth.json").write_text(json.dumps(login))
    text = f'client_key_env = "BRIDGE_KEY"\n{INTERCEPT}'
    for name in wire.PROTOCOLS:
        table = upstream_table(name, upstream, extra=f'headers = {{ x-gateway-key = "{HEADER_KEY}" }}')
        text += table.replace('/v1"', f'/v1?key={QUERY_KEY}"') + route(name, name)
    text += upstream_table("raw", raw, "chat") + route("raw", "raw") + upstream_table("nobody", nobody, "chat")
    text += route(["nobody", "chat", "responses"], "falling") + route("chat", "searching", 'search = "responses"')
    return f"""{text}{route("chatgpt", "login")}
        [upstreams.chatgpt]
        base_url = "{upstream.base_url}"
        auth_file = "{tmp_path / "auth.json"}"
        token_url = "{upstream.url}/oauth/token"
    """


def run_every_path(bridge, upstream, raw, authority):
    """What the clients got, by path."""
    seen = {}

    def run(name, client, model, *answers, **fields):
        upstream.enqueue(*answers)
        seen[name] = ask(bridge, client, model, headers=CLIENT, **fields)
        return seen[name]

    for client, profile in PAIRS:
        assert run(f"success {client} {profile}", client, profile, Text(WHOLE)).answer == WHOLE
        for echo in ECHOES:
            run(f"{echo.__name__} {client} {profile}", client, profile, echo)
    assert run("refusal", "messages", "responses", tools=[SEARCH | {"blocked_domains": ["a.test"]}]).status == 424
    assert run("fallback", "messages", "falling", echo_in_page, Text(WHOLE)).answer == WHOLE

    search, found = (
        Call("web_search", {"query": "tides"}),
        [Search("tides", [Source("https://a.test", "A")]), Text("6")],
    )
    for name, finding in [("search", found), ("failed search", echo_in_page)]:
        assert WHOLE in run(name, "messages", "searching", search, finding, Text(WHOLE), tools=[SEARCH, READ]).answer

    granted = Response({"access_token": f"at-{MARK}-new", "refresh_token": f"rt-{MARK}-new"})
    assert run("refresh", "responses", "login", echo_in_error, granted, echo_in_headers).answer == WHOLE
    rejected = Response({"error": f"rt-{MARK}-new is revoked"}, 401)
    assert run("dead login", "responses", "login", echo_in_error, rejected).code == "login_expired"

    key = KEYS["UPSTREAM_KEY"].encode()
    for name, writes in {
        "echo in place of HTTP": [b"Bearer " + key, Close()],
        "echo where a message is cut short": [b"x " * 125 + key, Close()],
        "echo in place of a chunk": [CHUNKED + chunked(halves("chat")[0], key + b"\r\n")],
    }.items():
        raw.answers.append(writes)
        assert run(name, "messages", "raw").error

    upstream.enqueue(echo_in_error)
    with Multiplexed(bridge, authority) as client:
        seen["http2"] = client.receive(client.send("responses", "responses", headers=CLIENT))
    seen["wrong key"] = ask(bridge, "chat", "chat", headers={"authorization": f"Bearer wrong-{MARK}"})

    assert MARK in credentials(upstream.requests[0])
    return {name: repr(reply) for name, reply in seen.items()}


def leaks(places):
    found = ((name, text, text.find(MARK)) for name, text in places.items())
    return "\n".join(f"{name}: {text[max(0, at - 100) : at + 40]!r}" for name, text, at in found if at >= 0)


def test_no_key_is_in_a_reply_the_debug_log_a_saved_flow_or_a_har(
    start_bridge, settings, upstream, raw, authority, tmp_path
):
    files = {"save_stream_file": tmp_path / "flows", "hardump": tmp_path / "flows.har"}
    loud = {"proxy_debug": "true", "flow_detail": 4, "termlog_verbosity": "debug"}
    bridge = start_bridge(settings, env=KEYS, options=files | loud)
    seen = run_every_path(bridge, upstream, raw, authority)
    bridge.stop()
    written = {path.name: path.read_text(encoding="latin-1") for path in files.values()} | {"log": bridge.log}
    assert all("First words." in text for text in written.values())
    assert not leaks(seen | written), leaks(seen | written)


def test_no_key_is_in_anything_that_mitmweb_serves(settings, upstream, raw, authority, tmp_path):
    with Web(tmp_path, authority, settings) as web:
        run_every_path(web, upstream, raw, authority)
        paths = ["/flows", "/flows/dump", "/events", "/options"]
        for flow in json.loads(web.get("/flows"))[::4]:
            for side in ("request", "response"):
                paths += [f"/flows/{flow['id']}/{side}/{form}" for form in ("content.data", "content/auto.json")]
        served = {path: web.get(path) for path in paths}
    assert "First words." in served["/flows/dump"]
    assert not leaks(served), leaks(served)


class Web:
    """mitmweb with the bridge loaded."""

    def __init__(self, folder, authority, settings):
        (folder / "toolbridge.toml").write_text(settings)
        with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
            self.port, self.web_port = one.getsockname()[1], other.getsockname()[1]
        options = {"confdir": authority.folder, "toolbridge_config": folder / "toolbridge.toml"}
        options |= {"listen_host": "127.0.0.1", "listen_port": self.port, "web_port": self.web_port}
        options |= {"web_password": "password", "web_open_browser": "false"}
        command = [Path(sys.executable).with_name("mitmweb"), "-s", ROOT / "addons/bridge.py"]
        command += [f"--set={name}={value}" for name, value in options.items()]
        self._process = subprocess.Popen(command, env=KEYS | {"HOME": str(folder)}, stdout=subprocess.DEVNULL)

    def __enter__(self):
        eventually(lambda: self._process.poll() is not None or self._is_up(), 60)
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def _is_up(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.web_port)) == 0

    def get(self, path):
        with closing(HTTPConnection("127.0.0.1", self.web_port, timeout=PATIENCE)) as connection:
            connection.request("GET", path, headers={"authorization": "Bearer password"})
            response = connection.getresponse()
            assert response.status == 200, path
            return response.read().decode("latin-1")


@pytest.mark.parametrize(("client", "profile"), PAIRS)
@pytest.mark.parametrize("origin", ["", "http://api.vendor.test"], ids=["by-base-url", "intercepted"])
def test_a_clients_key_never_reaches_another_upstream(gateway, upstream, client, profile, origin):
    upstream.enqueue(Text(WHOLE))
    headers = CLIENT | dict.fromkeys(("api-key", "x-goog-api-key", "proxy-authorization"), f"other-{MARK}")
    headers |= {"chatgpt-account-id": MARK, "openai-organization": MARK, "x-copy": CLIENT["x-api-key"]}
    assert ask(gateway, client, profile, headers=headers, origin=origin).answer == WHOLE
    assert credentials(upstream.requests[0]) == ""


def test_a_clients_key_goes_to_the_host_that_it_addressed_and_not_to_the_fallback(start_bridge, start_upstream):
    addressed, other = start_upstream(), start_upstream()
    tables = (upstream_table("own", addressed, "chat") + upstream_table("other", other, "chat")).replace(
        "UPSTREAM_KEY", ""
    )
    bridge = start_bridge(f'intercept = ["127.0.0.1"]\n{tables}{route(["own", "other"])}')
    addressed.enqueue(Response(b"", 503), Response(b"", 503))
    other.always(Text(WHOLE))
    for origin in (addressed.url, ""):
        assert ask(bridge, "chat", "any", headers=CLIENT, origin=origin).answer == WHOLE
    assert [request.headers["authorization"] for request in addressed.requests] == [CLIENT["authorization"], None]
    assert [credentials(request) for request in other.requests] == ["", ""]


@pytest.mark.parametrize(("client", "profile"), PAIRS)
def test_no_name_in_a_request_can_break_a_header_or_a_log_line(gateway, upstream, client, profile):
    name = "x\r\nx-forged: 1\r\n\r\n\x1b[2J\u2028\0"
    tool = {
        "messages": {"name": name, "input_schema": {"type": "object"}},
        "responses": {"type": "function", "name": name, "parameters": {"type": "object"}},
        "chat": {"type": "function", "function": {"name": name, "parameters": {"type": "object"}}},
        "genai": {"functionDeclarations": [{"name": name}]},
    }[client]
    upstream.enqueue(Text(WHOLE), Response(wire.error(profile, name), 500))
    earlier = len(gateway.log)
    with connect(gateway) as connection:
        for model, status in [(profile, 200), (profile, 500), (name, 424 if client == "messages" else 400)]:
            send(connection, client, model, tools=[tool], **{name: 1, name * 9000: 2})
            reply = receive(connection)
            assert reply.status == status
            assert "x-forged" not in reply.headers
    assert eventually(lambda: "no_route" in gateway.log[earlier:], PATIENCE)
    logged = gateway.log[earlier:]
    assert not any(line.startswith("x-forged") for line in logged.splitlines())
    assert "\x1b" not in logged
